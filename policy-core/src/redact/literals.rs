//! The needles that are masked only whole, sorted so that text can be followed through them byte by byte.

use std::ops::Range;

use super::window::{ahead, array};

/// A literal is found by a sample of its first bytes, at most this many.
pub(super) const HEAD: usize = 8;
/// A literal this long may go on in the next line. Shorter ones are spelt across lines by chance.
pub(super) const WRAPPABLE: usize = 12;
const SLOTS: usize = 1 << 16;

pub(super) struct Literal {
    pub bytes: Box<[u8]>,
    pub secret: u16,
    /// For a weak secret: the names after which it is masked, besides any credential's.
    pub weak: Option<Vec<Box<[u8]>>>,
}

#[derive(Default)]
pub(super) struct Literals {
    all: Vec<Literal>,
    /// By the hash of a sample, a bit for each place in a head that it may be from.
    /// `None` while there is no literal.
    slots: Option<Box<[u8; SLOTS]>>,
    /// For each first byte, a bit for each second byte modulo 64.
    starts: Vec<u64>,
    /// For each byte, and for 256, how many literals start with a lower one.
    below: Vec<usize>,
    /// Hashes four bytes. It is shifted so that those past a sample's width drop out.
    factor: u32,
    /// The distance between samples.
    stride: usize,
}

#[inline(always)]
fn slot(key: u32, factor: u32) -> usize {
    (key.wrapping_mul(factor) >> 16) as usize
}

fn key(bytes: &[u8]) -> u32 {
    bytes.iter().rev().fold(0, |key, &byte| key << 8 | u32::from(byte))
}

impl Literals {
    pub(super) fn add(&mut self, literal: Literal) {
        self.all.push(literal);
    }

    /// Call this after adding, and before looking.
    pub(super) fn prepare(&mut self) {
        let Some(head) = self.all.iter().map(|literal| literal.bytes.len().min(HEAD)).min() else { return };
        // Of two with the same bytes the first counts, so one that needs no name comes first.
        self.all.sort_by(|a, b| (&a.bytes, a.weak.is_some()).cmp(&(&b.bytes, b.weak.is_some())));
        self.all.dedup_by(|a, b| a.bytes == b.bytes && (b.weak.is_none() || a.weak == b.weak));
        // A wider sample is seldom met by chance, and a narrower one allows a longer stride.
        let width = (head / 2 + 1).min(if head < 7 { 3 } else { 4 });
        (self.factor, self.stride) = (0x9e37_79b1 << (32 - 8 * width), head - width + 1);
        let mut slots = Box::new([0; SLOTS]);
        self.starts = vec![0; 256];
        for Literal { bytes, .. } in &self.all {
            for (place, sample) in bytes[..head].windows(width).enumerate() {
                slots[slot(key(sample), self.factor)] |= 1 << place;
            }
            self.starts[usize::from(bytes[0])] |= bytes.get(1).map_or(u64::MAX, |second| 1 << (second % 64));
        }
        self.slots = Some(slots);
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

    /// Adds each place from `from` on where a literal's head may stand whole, in order.
    pub(super) fn sample(&self, text: &[u8], from: usize, places: &mut Vec<usize>) {
        match self.stride {
            1 => self.sample_every::<1>(text, from, places),
            2 => self.sample_every::<2>(text, from, places),
            3 => self.sample_every::<3>(text, from, places),
            4 => self.sample_every::<4>(text, from, places),
            _ => self.sample_every::<5>(text, from, places),
        }
    }

    #[inline(never)]
    fn sample_every<const STRIDE: usize>(&self, text: &[u8], from: usize, places: &mut Vec<usize>) {
        let Some(slots) = self.slots.as_deref().filter(|_| text.len() >= HEAD) else { return };
        let factor = self.factor;
        let probe = |four: u32| slots[slot(four, factor)];
        let mut note = |at: usize, found: u8| {
            let starts = (0..STRIDE).rev().filter(|place| found >> place & 1 == 1);
            places.extend(starts.filter_map(|place| at.checked_sub(place)).filter(|&start| start >= from));
        };

        let mut at = from;
        // Eight samples at a time, with one branch for all.
        while let Some(block) = text[at..].first_chunk::<40>() {
            let sample = |step: usize| probe(u32::from_le_bytes(*array(block, step * STRIDE)));
            if (0..8).fold(0, |any, step| any | sample(step)) != 0 {
                (0..8).for_each(|step| note(at.wrapping_add(step * STRIDE), sample(step)));
            }
            at = at.wrapping_add(8 * STRIDE);
        }
        for at in (at..text.len()).step_by(STRIDE) {
            note(at, probe(ahead(text, at) as u32));
        }
    }

    pub(super) fn everything(&self) -> Range<usize> {
        0..self.all.len()
    }

    pub(super) fn at(&self, range: Range<usize>) -> &[Literal] {
        &self.all[range]
    }

    /// Those of `range`, which all start alike for `depth` bytes, that go on with `byte`.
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

#[test]
fn sampling_finds_a_literal_at_every_alignment() {
    for length in 1..12 {
        let mut literals = Literals::default();
        let bytes = &b"acme2027!xyz"[..length];
        literals.add(Literal { bytes: bytes.into(), secret: 0, weak: None });
        literals.prepare();
        for at in 0..90 {
            let mut places = Vec::new();
            literals.sample(&[&b" ".repeat(at), bytes, &b" ".repeat(90 - at)].concat(), 0, &mut places);
            assert_eq!(places, [at]);
        }
    }
}
