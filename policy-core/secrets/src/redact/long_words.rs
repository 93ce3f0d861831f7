//! Finds the words that are long enough to be a token.
//!
//! The text is read a page at a time, in short loops without a branch, because long words are too frequent for
//! the processor to predict.

use wide::{i8x16, u8x16, u64x2};

use super::marks::bits;
use super::window::array;

pub(super) const SHORTEST: usize = 20;
pub(super) const BLOCKS: usize = 64;
pub(super) const PAGE: usize = BLOCKS * 64;
/// A page is read with the block after it, in which its last word may end.
pub(super) type Page = [u8; PAGE + 64];

/// The long words of one page.
pub(super) struct LongWords {
    /// For each block of 64 bytes, a bit where one starts.
    pub starts: [u64; BLOCKS],
    /// A bit for each block that has any.
    pub blocks: u64,
}

impl LongWords {
    /// Where each starts in its page.
    pub(super) fn places(&self) -> impl Iterator<Item = usize> {
        bits(self.blocks).flat_map(|block| bits(self.starts[block]).map(move |start| block * 64 + start))
    }
}

/// Calls `visit` with where each page of `text` starts, and the page. Zeros fill the last one.
#[inline(always)]
pub(super) fn pages(text: &[u8], mut visit: impl FnMut(usize, &Page)) {
    let mut padded = Vec::new();
    for first in (0..text.len()).step_by(PAGE) {
        let rest = &text[first..];
        if rest.len() < size_of::<Page>() {
            padded.clear();
            padded.extend(rest);
            padded.resize(size_of::<Page>(), 0);
        }
        visit(first, rest.first_chunk().unwrap_or_else(|| array(&padded, 0)));
    }
}

/// As [`pages`], with the long words of each.
#[inline(always)]
pub(super) fn for_each_page(text: &[u8], mut visit: impl FnMut(usize, &Page, &LongWords)) {
    let (mut words, mut long) = ([0; BLOCKS + 2], LongWords { starts: [0; BLOCKS], blocks: 0 });
    pages(text, |first, page| {
        words[0] = words[BLOCKS];
        mark_words(page, &mut words);
        long.blocks = mark_long_words(&words, &mut long.starts);
        visit(first, page, &long);
    });
}

/// Sets a bit for each byte that a word may hold. `words[0]` is for the block before the page.
#[inline(never)]
fn mark_words(page: &Page, words: &mut [u64; BLOCKS + 2]) {
    for (words, block) in words[1..].iter_mut().zip(page.as_chunks::<64>().0) {
        let sixteen = |at: usize| {
            let lanes = u8x16::from_array(*array(block, at));
            let is = |byte: u8| lanes.simd_eq(u8x16::splat(byte));
            let others = within(lanes, b'0', b'9') | within(lanes, b'-', b'.') | is(b'_');
            u64::from((within(lanes | u8x16::splat(32), b'a', b'z') | others).to_bitmask()) << at
        };
        *words = sixteen(0) | sixteen(16) | sixteen(32) | sixteen(48);
    }
}

/// All ones in the lanes from `low` to `high`, which a shift makes the lowest signed numbers.
#[inline(always)]
pub(super) fn within(lanes: u8x16, low: u8, high: u8) -> u8x16 {
    let shifted = (lanes + u8x16::splat(128 - low)).cast_signed();
    i8x16::splat((129 + high - low) as i8).simd_gt(shifted).cast_unsigned()
}

/// Sets a bit where a word of `SHORTEST` bytes starts, and returns a bit for each block that has any.
#[inline(never)]
fn mark_long_words(words: &[u64; BLOCKS + 2], starts: &mut [u64; BLOCKS]) -> u64 {
    let long = |words: u64x2| {
        [1u32, 2, 4, 8, SHORTEST as u32 - 16].into_iter().fold(words, |long, by| long & long >> by)
    };
    for (pair, starts) in starts.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        let [before, here, after] =
            [0, 1, 2].map(|at| u64x2::from([words[2 * pair + at], words[2 * pair + at + 1]]));
        let across = long(here >> 32u32 | after << 32u32) << 32u32;
        *starts = ((long(here) | across) & !(here << 1u32 | before >> 63u32)).to_array();
    }
    starts.iter().rev().fold(0, |blocks, &starts| blocks << 1 | u64::from(starts != 0))
}
