//! Finds the few places in a chunk that the finders must look at. It may name too many, never too few.
//!
//! A match of random material has a gram in one of these places:
//!
//! - A run of 16 without a gap covers 8 bytes that start at a multiple of 8.
//! - A piece starts where a word of the text does, and so does what follows a line break.
//! - A tail ends where its line does.
//! - Where lines are shorter than a gram, a gram ends at the end of such a line.
//! - Where there are colour codes, `cuts` looks on both sides of each gap.
//!
//! Each pass is a short loop of its own, with hardly a branch: one long loop runs out of registers, and a
//! branch on each look-up makes the next look-up wait. The passes use wrapping arithmetic although nothing
//! wraps, because an overflow check is a branch too.

use std::ops::Range;

use super::cuts::Cuts;
use super::index::Index;
use super::marks::{Marks, PAGE, Rare};
use super::recent::Text;
use super::{gap, look_up, places};

/// For a chunk shorter than this, running the matcher on every byte is quicker than making a shortlist.
const WORTH_A_SHORTLIST: usize = 128;

#[derive(Default)]
pub(super) struct Shortlist {
    suspects: Vec<u32>,
    /// The offsets of the last chunk, or an empty range if that chunk was too small for a shortlist.
    pub range: Range<u64>,
    /// The offsets in that chunk where a dump may start.
    pub dump_starts: Vec<u64>,
    rare: Rare,
    marks: Marks,
    cuts: Cuts,
    /// A buffer that `check_short_lines` reuses.
    listed: Vec<usize>,
}

/// The offsets after which a stream is known to have no zero byte (so no UTF-16) and no escape byte (so no
/// colour code).
#[derive(Clone, Copy)]
pub(super) struct Plain {
    pub no_zero_from: u64,
    pub no_escape_from: u64,
}

impl Plain {
    pub(super) const UNKNOWN: Self = Self { no_zero_from: u64::MAX, no_escape_from: u64::MAX };
}

impl Shortlist {
    /// Reads a chunk and returns its sorted *suspects*. Every match within the chunk has a suspect at most
    /// 16 visible bytes after its start. Returns `None` if the chunk is too small for a shortlist.
    pub(super) fn take(&mut self, index: &Index, text: Text<'_>) -> Option<&[u32]> {
        let chunk = text.bytes;
        self.dump_starts.clear();
        if chunk.len() < WORTH_A_SHORTLIST {
            self.range = 0..0;
            return None;
        }
        self.suspects.clear();
        self.range = text.start..text.end();
        self.rare = self.marks.take(&index.alphabet, chunk);
        for first in self.marks.pages() {
            places::dump_starts(&self.marks, first, text, &mut self.dump_starts);
        }
        self.check_grams(index, chunk);
        if self.rare.escape {
            self.cuts.check(index, &self.marks, chunk, &mut self.suspects);
        } else {
            self.check_short_lines(index, chunk);
        }
        self.suspects.sort();
        Some(&self.suspects)
    }

    pub(super) fn plain(&self) -> Plain {
        let from = |has: bool| if has || self.range.is_empty() { u64::MAX } else { self.range.start };
        Plain { no_zero_from: from(self.rare.zero), no_escape_from: from(self.rare.escape) }
    }

    fn check_grams(&mut self, index: &Index, chunk: &[u8]) {
        let mut page = [0; PAGE / 64];
        for first in (0..chunk.len()).step_by(PAGE) {
            // With colour codes, `cuts` checks the gram before each line's end, so that is not needed here.
            let blocks = places::gram_starts(&self.marks, first, !self.rare.escape, &mut page);
            look_up::page(index, chunk, first, &page, blocks, &mut self.suspects);
        }
    }

    fn check_short_lines(&mut self, index: &Index, chunk: &[u8]) {
        for first in self.marks.pages() {
            places::short_line_ends(&self.marks, first, &mut self.listed);
            // Most short lines are like `#endif`: they have a visible byte that no needle holds.
            let may_fit = |&&end: &&usize| self.marks.last_outside(end).is_none_or(|at| chunk[at] <= b' ');
            for &end in self.listed.iter().filter(may_fit) {
                if gap::gram_before(chunk, end, &index.alphabet)
                    .is_some_and(|gram| index.find(gram).is_some())
                {
                    self.suspects.push(end as u32);
                }
            }
        }
    }
}
