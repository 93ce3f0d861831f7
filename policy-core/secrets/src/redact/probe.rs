//! Finds long literals by a *sparse probe*: it looks up 8 bytes of the text at every 8th to 16th position.
//!
//! A literal of `stride + 7` bytes has one of its last `stride` grams at such a position, wherever it stands.

use super::literals::Literal;
use super::marks::bits;
use super::window::{GRAM, array};
use crate::bloom::Bloom;

/// The shortest literal that a probe can find.
pub(super) const SHORTEST: usize = 8 + GRAM - 1;
/// How many positions are probed in one loop without a branch.
const ROUND: usize = 256;

#[derive(Default)]
pub(super) struct Probe {
    literals: Vec<Literal>,
    /// Sorted: a gram, its literal, and where it starts in that.
    grams: Vec<(u64, u32, u32)>,
    bloom: Bloom,
    stride: usize,
}

fn gram(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(*array(bytes, at))
}

impl Probe {
    pub(super) fn add(&mut self, literal: Literal) {
        self.literals.push(literal);
    }

    /// Call this after adding, and before looking.
    pub(super) fn prepare(&mut self) {
        self.literals.sort_by(|a, b| a.bytes.cmp(&b.bytes));
        self.literals.dedup_by(|a, b| a.bytes == b.bytes);
        let fits = |stride: &usize| self.literals.iter().all(|one| one.bytes.len() >= stride + GRAM - 1);
        self.stride = [16, 12].into_iter().find(fits).unwrap_or(8);
        self.bloom = Bloom::new(self.literals.len() * self.stride);
        self.grams.clear();
        for (literal, Literal { bytes, .. }) in (0..).zip(&self.literals) {
            // The last grams, because a token starts with a prefix that other text has too.
            for at in (0..=bytes.len() - GRAM).rev().take(self.stride) {
                self.bloom.insert(gram(bytes, at));
                self.grams.push((gram(bytes, at), literal, at as u32));
            }
        }
        self.grams.sort_unstable();
    }

    /// Calls `found` with each literal in `text`, and where it starts.
    pub(super) fn find(&self, text: &[u8], mut found: impl FnMut(usize, &Literal)) {
        let mut confirm = |at: usize| {
            let gram = gram(text, at);
            if !self.bloom.view().contains(gram) {
                return;
            }
            let grams = &self.grams[self.grams.partition_point(|entry| entry.0 < gram)..];
            for &(_, literal, offset) in grams.iter().take_while(|entry| entry.0 == gram) {
                let literal = &self.literals[literal as usize];
                if let Some(start) = at.checked_sub(offset as usize)
                    && text[start..].starts_with(&literal.bytes)
                {
                    found(start, literal);
                }
            }
        };
        let (mut hits, mut at) = ([0; ROUND], 0);
        while let Some(bytes) = text.get(at..at + ROUND * self.stride) {
            match self.stride {
                16 => round::<16>(&self.bloom, bytes, &mut hits),
                12 => round::<12>(&self.bloom, bytes, &mut hits),
                _ => round::<8>(&self.bloom, bytes, &mut hits),
            }
            for (first, eight) in (0..ROUND).step_by(8).zip(hits.as_chunks().0) {
                for bit in bits(u64::from_le_bytes(*eight) & 0x0101_0101_0101_0101) {
                    confirm(at + (first + bit / 8) * self.stride);
                }
            }
            at += bytes.len();
        }
        (at..text.len().saturating_sub(GRAM - 1)).step_by(self.stride).for_each(confirm);
    }
}

/// Sets the lowest bit of each position that may have a gram. Storing each answer keeps the compiler from doing all
/// the loads first, for which it has too few registers.
#[inline(never)]
fn round<const STRIDE: usize>(bloom: &Bloom, bytes: &[u8], hits: &mut [u8; ROUND]) {
    let (bloom, steps) = (bloom.view(), &bytes.as_chunks::<STRIDE>().0[..ROUND]);
    for (hits, steps) in hits.as_chunks_mut::<8>().0.iter_mut().zip(steps.as_chunks::<8>().0) {
        for (hit, step) in hits.iter_mut().zip(steps) {
            *hit = bloom.probe(gram(step, 0)) as u8;
        }
    }
}

#[test]
fn a_literal_is_found_at_every_alignment() {
    for length in SHORTEST..25 {
        let (mut probe, literal) = (Probe::default(), &b"Zr8Kq2Lm9Xw4Tb7Yc1VdHs5Ne"[..length]);
        probe.add(Literal { bytes: literal.into(), secret: 0, weak: None });
        probe.prepare();
        for at in 0..4200 {
            let mut starts = Vec::new();
            let text = [&b" ".repeat(at), literal, &b" ".repeat(4200 - 1 - at)].concat();
            probe.find(&text, |start, _| starts.push(start));
            assert_eq!(starts, [at]);
        }
    }
}
