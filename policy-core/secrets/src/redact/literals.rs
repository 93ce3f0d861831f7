//! The needles that are masked only whole, sorted so that text can be followed through them byte by byte.

use std::ops::Range;

use super::sampler::{HEAD, Sampler};

/// A literal of at least this length is matched across a line break. A shorter one would match by chance.
pub(super) const WRAPPABLE: usize = 12;

pub(super) struct Literal {
    pub bytes: Box<[u8]>,
    pub secret: u16,
    /// For a weak secret: the names after which it is masked, besides any credential's.
    pub weak: Option<Vec<Box<[u8]>>>,
}

#[derive(Default)]
pub(super) struct Literals {
    all: Vec<Literal>,
    /// `None` while there is no literal.
    sampler: Option<Sampler>,
    /// The first two bytes of the literals: indexed by the first byte, with a bit for the second modulo 64.
    starts: Vec<u64>,
    /// `below[b]` is the number of literals whose first byte is less than `b`, for `b` up to 256.
    below: Vec<usize>,
}

impl Literals {
    pub(super) fn add(&mut self, literal: Literal) {
        self.all.push(literal);
    }

    /// Call this after adding, and before looking.
    pub(super) fn prepare(&mut self) {
        if self.all.is_empty() {
            return;
        }
        // Among literals with equal bytes the first wins, so one that is masked everywhere sorts before a
        // weak one.
        self.all.sort_by(|a, b| (&a.bytes, a.weak.is_some()).cmp(&(&b.bytes, b.weak.is_some())));
        self.all.dedup_by(|a, b| a.bytes == b.bytes && (b.weak.is_none() || a.weak == b.weak));
        self.sampler = Sampler::new(&self.all.iter().map(|literal| &*literal.bytes).collect::<Vec<_>>());
        self.starts = vec![0; 256];
        for Literal { bytes, .. } in &self.all {
            self.starts[usize::from(bytes[0])] |= bytes.get(1).map_or(u64::MAX, |second| 1 << (second % 64));
        }
        self.below = (0..=256)
            .map(|byte| self.all.partition_point(|literal| u16::from(literal.bytes[0]) < byte))
            .collect();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// False if no literal starts with `first` and then, if that is known, `second`.
    #[inline(always)]
    pub(super) fn may_start(&self, first: u8, second: Option<u8>) -> bool {
        self.starts[usize::from(first)] & second.map_or(u64::MAX, |second| 1 << (second % 64)) != 0
    }

    /// Adds each position from `from` on where a literal's head may appear without a gap in it.
    pub(super) fn sample(&self, text: &[u8], from: usize, places: &mut Vec<usize>) {
        if let Some(sampler) = &self.sampler {
            sampler.find(text, from, places);
        }
    }

    /// Calls `found` with each literal that `text` holds without a gap, and where it starts.
    pub(super) fn find(&self, text: &[u8], mut found: impl FnMut(usize, &Literal)) {
        let mut places = Vec::new();
        // The sampler leaves a text that is shorter than a head to its caller.
        places.extend(if text.len() < HEAD && !self.is_empty() { 0..text.len() } else { 0..0 });
        self.sample(text, 0, &mut places);
        for start in places {
            let mut range = self.everything();
            for (depth, &byte) in text[start..].iter().enumerate() {
                range = self.narrow(&range, depth, byte);
                match self.at(range.clone()).first() {
                    Some(literal) if literal.bytes.len() == depth + 1 => found(start, literal),
                    Some(_) => {}
                    None => break,
                }
            }
        }
    }

    pub(super) fn everything(&self) -> Range<usize> {
        0..self.all.len()
    }

    pub(super) fn at(&self, range: Range<usize>) -> &[Literal] {
        &self.all[range]
    }

    /// The literals in `range` whose byte at `depth` is `byte`. All of `range` must share their first `depth`
    /// bytes.
    pub(super) fn narrow(&self, range: &Range<usize>, depth: usize, byte: u8) -> Range<usize> {
        if depth == 0 {
            return self.below[usize::from(byte)]..self.below[usize::from(byte) + 1];
        }
        let within = &self.all[range.clone()];
        let start = within.partition_point(|literal| literal.bytes.get(depth) < Some(&byte));
        let length = within[start..].partition_point(|literal| literal.bytes[depth] == byte);
        range.start + start..range.start + start + length
    }
}
