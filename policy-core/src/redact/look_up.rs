//! Looks up the places of a page, to tell at which of them a gram starts.

use super::index::Index;
use super::marks::bits;
use super::places::Page;
use super::window::{GRAM, ahead, array};

/// The places of a block's aligned words.
const WORD_STARTS: u64 = 0x0101_0101_0101_0101;

/// Adds the places where a gram starts, of the page at `first`. `blocks` are those that have any places.
pub(super) fn page(
    index: &Index,
    chunk: &[u8],
    first: usize,
    page: &Page,
    blocks: u64,
    suspects: &mut Vec<u32>,
) {
    let (bytes, mut rest) = (&chunk[first..], *page);
    // The last blocks of a chunk have too few bytes after them for the quick way.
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

/// Takes three places off each of `blocks`, whether it has that many or not. Returns the blocks that
/// have more, and those that may have a gram.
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

/// Whether most aligned words are places, as in base64. A sample of eight blocks tells.
fn is_dense(page: &Page) -> bool {
    page.iter().step_by(8).map(|places| (places & WORD_STARTS).count_ones()).sum::<u32>() >= 44
}

/// Takes every aligned word off `page`, which spares finding each. Returns the blocks that may have a gram.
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
    // Two in a block are hardly ever chance, and are spared the table.
    let is_gram = |&place: &usize| hits.count_ones() > 1 || index.find(gram(place)).is_some();
    suspects.extend(bits(hits).filter(is_gram).map(|place| (first + place) as u32));
}
