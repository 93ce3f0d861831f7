//! Finds the few places in a chunk that the finders must look at. It may name too many, never too few.
//!
//! A match of random material has a gram in one of these places:
//!
//! - A run of 16 without a gap covers 8 bytes that start at a multiple of 8.
//! - A piece starts where a word of the text does, and so does what follows a line break.
//! - A tail ends where its line does.
//! - Where lines are shorter than a gram, one ends at the end of such a line.
//! - Where there are colour codes, `cuts` looks on both sides of each gap.
//!
//! Each pass is a short loop of its own, with hardly a branch: one long loop runs out of registers,
//! and a branch on each look-up makes the next one wait.

use std::ops::Range;

use super::cuts::Cuts;
use super::gap;
use super::index::Index;
use super::marks::{Marks, bits};
use super::recent::Text;
use super::window::{GRAM, ahead, array};

/// Below this the matcher alone is quicker.
const WORTH_A_SURVEY: usize = 128;

#[derive(Default)]
pub(super) struct Survey {
    suspects: Vec<u32>,
    /// The offsets of the last chunk, or none if it was too small, and those where a dump may start.
    pub surveyed: Range<u64>,
    pub dump_starts: Vec<u64>,
    /// Whether it has neither a zero byte nor an escape, and so no UTF-16 and no colour code.
    is_plain: bool,
    marks: Marks,
    cuts: Cuts,
    /// Room for the blocks of 64 bytes with places still to look up: where each starts, and those places.
    blocks: Vec<(usize, u64)>,
}

impl Survey {
    /// Sorted places, one of which is at most 16 visible bytes past the start of any match within `chunk`.
    pub(super) fn take(&mut self, index: &Index, text: Text<'_>) -> Option<&[u32]> {
        let chunk = text.bytes;
        self.dump_starts.clear();
        if chunk.len() < WORTH_A_SURVEY {
            self.surveyed = 0..0;
            return None;
        }
        self.suspects.clear();
        self.surveyed = text.start..text.end();
        self.is_plain = self.marks.take(&index.alphabet, chunk);
        self.marks.dump_starts(text, &mut self.dump_starts);
        let count = self.marks.gram_starts(chunk.len(), &mut self.blocks);
        look_up(index, chunk, &mut self.blocks[..count], &mut self.suspects);
        if !self.is_plain {
            self.cuts.check(index, &self.marks, chunk, &mut self.suspects);
        } else {
            self.marks.short_line_ends(chunk.len(), |end| {
                if gap::gram_before(chunk, end, &index.alphabet)
                    .is_some_and(|gram| index.find(gram).is_some())
                {
                    self.suspects.push(end as u32);
                }
            });
        }
        self.suspects.sort();
        Some(&self.suspects)
    }

    /// The offset from which on the stream is known to have no zero byte and no escape.
    pub(super) fn plain_from(&self) -> u64 {
        if self.is_plain && !self.surveyed.is_empty() { self.surveyed.start } else { u64::MAX }
    }
}

/// Adds the places of `blocks` where a gram starts. Each round takes three places from each block, whether
/// it has that many or not, and keeps the blocks that have more.
#[inline(never)]
fn look_up(index: &Index, chunk: &[u8], mut blocks: &mut [(usize, u64)], suspects: &mut Vec<u32>) {
    let bloom = index.bloom.view();
    while !blocks.is_empty() {
        let mut kept = 0;
        for at in 0..blocks.len() {
            let (first, places) = blocks[at];
            let (mut rest, mut any) = (places, 0);
            if let Some(bytes) = chunk.get(first..first.wrapping_add(64 + GRAM)) {
                for _ in 0..3 {
                    any |= bloom.probe(u64::from_le_bytes(*array(bytes, rest.trailing_zeros() as usize)));
                    rest &= rest.wrapping_sub(1);
                }
            } else {
                any = 1;
            }
            if any & 1 == 1 {
                confirm(index, chunk, first, places, suspects);
                continue;
            }
            blocks[kept] = (first, rest);
            kept += usize::from(rest != 0);
        }
        blocks = &mut blocks[..kept];
    }
}

#[cold]
#[inline(never)]
fn confirm(index: &Index, chunk: &[u8], first: usize, places: u64, suspects: &mut Vec<u32>) {
    let mut follows_gram = false;
    for at in bits(places).map(|place| first + place).take_while(|&at| at + GRAM <= chunk.len()) {
        // Two in a row are hardly ever chance, so the second is spared the table.
        let gram = ahead(chunk, at);
        follows_gram =
            if follows_gram { index.bloom.view().contains(gram) } else { index.find(gram).is_some() };
        if follows_gram {
            suspects.push(at as u32);
        }
    }
}
