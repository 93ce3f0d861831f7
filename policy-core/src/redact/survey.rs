//! Finds the few places in a chunk that the matcher must look at. It may name too many, never too few.
//!
//! A run of 16 bytes without a gap lies within the alphabet, and one of its grams is a word. `cuts` finds
//! the matches that have a gap, and needles under 16 bytes are sampled for.
//!
//! Each pass is a short loop of its own, with hardly a branch: one long loop runs out of registers,
//! and a branch on each look-up makes the next one wait.

use super::cuts::Cuts;
use super::index::Index;
use super::marks::{Marks, PAGE, bits};
use super::sieve::SieveView;
use super::window::{GRAM, ahead};
use crate::bloom;

/// Below this the matcher alone is quicker.
const WORTH_A_SURVEY: usize = 128;
const SAMPLES: usize = 8;

type Page = [[u8; GRAM]; PAGE];

#[derive(Default)]
pub(super) struct Survey {
    suspects: Vec<u32>,
    marks: Marks,
    cuts: Cuts,
}

impl Survey {
    /// Sorted places, one of which is at most 16 visible bytes past the start of any match within `chunk`.
    pub(super) fn take(&mut self, index: &Index, chunk: &[u8]) -> Option<&[u32]> {
        if chunk.len() < WORTH_A_SURVEY {
            return None;
        }
        self.suspects.clear();
        self.marks.take(&index.alphabet, chunk);
        self.check_words(index, chunk);
        self.cuts.check(index, &self.marks, chunk, &mut self.suspects);
        if let Some(sieve) = index.sieve.view() {
            self.sample_short(sieve, index.sieve.stride.min(GRAM), chunk);
        }
        self.suspects.sort();
        Some(&self.suspects)
    }

    #[inline(never)]
    fn check_words(&mut self, index: &Index, chunk: &[u8]) {
        let bloom = index.bloom.view();
        let (pages, rest) = chunk.as_chunks().0.as_chunks();
        for (first, page) in (0..).step_by(PAGE).zip(pages) {
            let wanted = self.marks.in_runs(first);
            let is_dense = wanted.count_ones() as usize > PAGE / 2;
            let hits =
                wanted & if is_dense { probe_all(index, page) } else { probe_some(bloom, page, wanted) };
            if hits != 0 {
                self.confirm_words(index, chunk, first, hits);
            }
        }
        let first = pages.len() * PAGE;
        self.confirm_words(index, chunk, first, self.marks.in_runs(first) & !(u64::MAX << rest.len()));
    }

    #[cold]
    #[inline(never)]
    fn confirm_words(&mut self, index: &Index, chunk: &[u8], first: usize, words: u64) {
        let (bloom, at) = (index.bloom.view(), |place: usize| (first + place) * GRAM);
        let hits =
            bits(words).fold(0, |hits, place| hits | (bloom.probe(ahead(chunk, at(place))) & 1) << place);
        // Two in a row are hardly ever chance, and are spared the look-up.
        let paired = hits << 1 | hits >> 1;
        let is_gram =
            |&place: &usize| paired >> place & 1 == 1 || index.find(ahead(chunk, at(place))).is_some();
        self.suspects.extend(bits(hits).filter(is_gram).map(|place| at(place) as u32));
    }

    #[inline(never)]
    fn sample_short(&mut self, sieve: SieveView<'_>, stride: usize, chunk: &[u8]) {
        let mut block = 0;
        while let Some(bytes) = chunk.get(block..).and_then(<[u8]>::first_chunk::<{ SAMPLES * GRAM }>) {
            if (0..SAMPLES).fold(0, |any, step| any | sieve.probe(ahead(bytes, step * stride))) & 1 == 1 {
                self.confirm_short(sieve, stride, chunk, block);
            }
            block += SAMPLES * stride;
        }
        for block in (block..chunk.len()).step_by(SAMPLES * stride) {
            self.confirm_short(sieve, stride, chunk, block);
        }
    }

    #[cold]
    #[inline(never)]
    fn confirm_short(&mut self, sieve: SieveView<'_>, stride: usize, chunk: &[u8], block: usize) {
        let is_near_an_end = |at: usize| {
            (at..chunk.len().min(at + stride)).any(|at| sieve.starts_needles_end(ahead(chunk, at)))
        };
        let places = (block..chunk.len()).step_by(stride).take(SAMPLES);
        let hits = places.filter(|&at| sieve.probe(ahead(chunk, at)) & 1 == 1);
        self.suspects.extend(hits.filter(|&at| is_near_an_end(at)).map(|at| at as u32));
    }
}

/// A bit for each of the `wanted` words that may be a gram, and perhaps for the first word.
#[inline(always)]
fn probe_some(bloom: bloom::View<'_>, page: &Page, mut wanted: u64) -> u64 {
    let mut hits = 0;
    while wanted != 0 {
        for _ in 0..4 {
            let place = wanted.trailing_zeros();
            let word = page[place as usize % PAGE];
            hits |= (bloom.probe(u64::from_le_bytes(word)) & 1).wrapping_shl(place);
            wanted &= wanted.wrapping_sub(1);
        }
    }
    hits
}

/// Four bits for each four words of which one may be a gram.
#[inline(never)]
fn probe_all(index: &Index, page: &Page) -> u64 {
    let bloom = index.bloom.view();
    let any = |four: &[[u8; GRAM]; 4]| {
        four.iter().fold(0, |any, word| any | bloom.probe(u64::from_le_bytes(*word)))
    };
    page.as_chunks().0.iter().rev().fold(0, |hits, four| hits << 4 | any(four) & 1) * 0b1111
}
