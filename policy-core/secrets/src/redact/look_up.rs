//! Checks the candidate positions (*places*) that `places.rs` chose in a page, to find where a gram starts.

use super::index::Index;
use super::marks::bits;
use super::places::Page;
use super::window::{GRAM, ahead, array};

/// A bit for every eighth byte of a 64-byte block, where its aligned words start.
const WORD_STARTS: u64 = 0x0101_0101_0101_0101;

/// Adds to `suspects` the places where a gram starts in the page at `first`. `blocks` has a bit for each
/// block that has any places.
pub(super) fn page(
    index: &Index,
    chunk: &[u8],
    first: usize,
    page: &Page,
    blocks: u64,
    suspects: &mut Vec<u32>,
) {
    let (bytes, mut rest) = (&chunk[first..], *page);
    // `round` reads 8 bytes past a block, so the last blocks of a chunk go straight to `confirm`.
    let last = u64::MAX.unbounded_shl((bytes.len().saturating_sub(GRAM) / 64) as u32);
    let (mut hits, mut left) = (last, blocks & !last);
    if left.count_ones() > 60 && is_dense(page) {
        hits |= words(index, bytes, &mut rest);
    }
    while left != 0 {
        let (kept, found) = round(index, bytes, &mut rest, left);
        (left, hits) = (kept, hits | found);
    }
    for block in bits(hits & blocks) {
        confirm(index, chunk, first + block * 64, page[block], suspects);
    }
}

/// Probes and clears three places in each of `blocks`, even in a block with fewer, to avoid a branch. Returns
/// the blocks that have places left, and the blocks that may have a gram.
#[inline(never)]
fn round(index: &Index, bytes: &[u8], page: &mut Page, mut blocks: u64) -> (u64, u64) {
    let (bloom, mut kept, mut hits) = (index.bloom.view(), 0, 0);
    while blocks != 0 {
        let block = blocks.trailing_zeros() as usize % 64;
        let (bytes, mut rest, mut any) = (&bytes[block * 64..block * 64 + 64 + GRAM], page[block], 0);
        for _ in 0..3 {
            any |= bloom.probe(u64::from_le_bytes(*array(bytes, rest.trailing_zeros() as usize)));
            rest &= rest.wrapping_sub(1);
        }
        page[block] = rest;
        kept |= u64::from(rest != 0) << block;
        hits |= (any & 1) << block;
        blocks &= blocks - 1;
    }
    (kept, hits)
}

/// Whether most aligned words are places, as in base64, going by a sample of eight blocks.
fn is_dense(page: &Page) -> bool {
    page.iter().step_by(8).map(|places| (places & WORD_STARTS).count_ones()).sum::<u32>() >= 44
}

/// Probes every aligned word and clears it from `page`, which is faster on a dense page than finding each
/// place. Returns the blocks that may have a gram.
#[inline(never)]
fn words(index: &Index, bytes: &[u8], page: &mut Page) -> u64 {
    let (bloom, mut hits) = (index.bloom.view(), 0);
    for ((bytes, places), block) in bytes.as_chunks::<64>().0.iter().zip(page).zip(0..64) {
        let any =
            bytes.as_chunks().0.iter().fold(0, |any, word| any | bloom.probe(u64::from_le_bytes(*word)));
        *places &= !WORD_STARTS;
        hits |= (any & 1).wrapping_shl(block);
    }
    hits
}

/// Adds those `places` of the block at `first` where a gram starts.
#[inline(never)]
fn confirm(index: &Index, chunk: &[u8], first: usize, places: u64, suspects: &mut Vec<u32>) {
    let (bloom, gram) = (index.bloom.view(), |place: usize| ahead(chunk, first + place));
    let hits = bits(places)
        .take_while(|place| first + place + GRAM <= chunk.len())
        .fold(0, |hits, place| hits | (bloom.probe(gram(place)) & 1) << place);
    // Two filter hits in one block are rarely chance, so they are accepted without a look-up in the table.
    let is_gram = |&place: &usize| hits.count_ones() > 1 || index.find(gram(place)).is_some();
    suspects.extend(bits(hits).filter(is_gram).map(|place| (first + place) as u32));
}
