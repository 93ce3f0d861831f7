//! Finds where a literal may start, from a sample of 3 or 4 bytes that is taken every few bytes.

use wide::bytemuck::cast;
use wide::{u8x16, u32x4};

use super::marks::bits;
use super::window::{ahead, array};
use crate::bloom::Bloom;

/// A literal is found by its *head*: at most this many of its first bytes.
pub(super) const HEAD: usize = 8;
const SLOTS: usize = 1 << 16;
/// Samples are taken this many at a time, in short loops without a branch, because chance hits are too
/// frequent for the processor to predict.
const BATCH: usize = 256;
/// Four samples must fit in a vector.
const MAX_STRIDE: usize = 4;

pub(super) struct Sampler {
    /// Indexed by a sample's hash. Bit `n` is set if the sample may start `n` bytes into a head.
    slots: Box<[u8; SLOTS]>,
    /// The multiplier that hashes four bytes. It is shifted left so that bytes past the sample's width drop
    /// out.
    factor: u32,
    /// The distance between samples.
    stride: usize,
    /// The heads, each cut to the length of the shortest. `head_mask` cuts eight bytes to that length.
    heads: Bloom,
    head_mask: u64,
}

fn key(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |key, &byte| key << 8 | u64::from(byte))
}

impl Sampler {
    /// `None` if there is no literal.
    pub(super) fn new(literals: &[&[u8]]) -> Option<Self> {
        let head = literals.iter().map(|literal| literal.len().min(HEAD)).min()?;
        // The width is a trade-off: a wide sample has fewer chance hits, and a narrow one allows a longer
        // stride.
        let width = (head / 2 + 1).min(if head < 7 { 3 } else { 4 });
        let mut sampler = Self {
            slots: Box::new([0; SLOTS]),
            factor: 0x9e37_79b1 << (32 - 8 * width),
            stride: (head - width + 1).min(MAX_STRIDE),
            heads: Bloom::new(literals.len()),
            head_mask: u64::MAX >> (64 - 8 * head),
        };
        for literal in literals {
            sampler.heads.insert(key(&literal[..head]));
            for (place, sample) in literal.windows(width).take(sampler.stride).enumerate() {
                sampler.slots[sampler.slot(key(sample))] |= 1 << place;
            }
        }
        Some(sampler)
    }

    fn slot(&self, bytes: u64) -> usize {
        ((bytes as u32).wrapping_mul(self.factor) >> 16) as usize
    }

    /// Adds each position from `from` on where a literal's head may appear without a gap in it.
    pub(super) fn find(&self, text: &[u8], from: usize, places: &mut Vec<usize>) {
        if text.len() < HEAD {
            return;
        }
        let has_head = |start: usize| self.heads.view().contains(ahead(text, start) & self.head_mask);
        let mut confirm = |at: usize, mut found: u8| {
            while found != 0 {
                let start = at.checked_sub(found.trailing_zeros() as usize);
                places.extend(start.filter(|&start| start >= from && has_head(start)));
                found &= found - 1;
            }
        };
        let (mut at, mut hashes, mut found) = (from, [u32x4::ZERO; BATCH / 4], [0; BATCH]);
        while let Some(bytes) = text[at..].first_chunk() {
            self.hash(bytes, &mut hashes);
            look_up(&self.slots, &hashes, &mut found);
            for (first, found) in (0..).step_by(64).zip(found.as_chunks().0) {
                for sample in bits(nonzero(found)) {
                    confirm(at + (first + sample) * self.stride, found[sample]);
                }
            }
            at += BATCH * self.stride;
        }
        for at in (at..text.len()).step_by(self.stride) {
            confirm(at, self.slots[self.slot(ahead(text, at))]);
        }
    }

    /// The upper half of each hash is its sample's slot.
    #[inline(never)]
    fn hash(&self, bytes: &[u8; BATCH * MAX_STRIDE], hashes: &mut [u32x4; BATCH / 4]) {
        let stride = self.stride.min(MAX_STRIDE);
        let picks = u8x16::from_array(std::array::from_fn(|lane| (lane / 4 * stride + lane % 4) as u8));
        for (step, hashes) in hashes.iter_mut().enumerate() {
            let samples = u8x16::from_array(*array(bytes, step * 4 * stride)).shuffle(picks);
            *hashes = cast::<_, u32x4>(samples) * u32x4::splat(self.factor);
        }
    }
}

#[inline(never)]
fn look_up(slots: &[u8; SLOTS], hashes: &[u32x4; BATCH / 4], found: &mut [u8; BATCH]) {
    let halves: &[[u16; 2]] = wide::bytemuck::cast_slice(hashes);
    for (found, halves) in found.as_chunks_mut::<16>().0.iter_mut().zip(halves.as_chunks::<16>().0) {
        for (found, [_, upper]) in found.iter_mut().zip(halves) {
            *found = slots[usize::from(*upper)];
        }
    }
}

/// A bit for each byte that is not zero.
#[inline(always)]
fn nonzero(bytes: &[u8; 64]) -> u64 {
    let zeros =
        bytes.as_chunks().0.iter().map(|&some| u8x16::from_array(some).simd_eq(u8x16::ZERO).to_bitmask());
    !zeros.rev().fold(0, |all, sixteen| all << 16 | u64::from(sixteen))
}

#[test]
fn a_literal_is_found_at_every_alignment() {
    for length in 1..12 {
        let literal = &b"acme2027!xyz"[..length];
        let sampler = Sampler::new(&[literal]).unwrap();
        for at in 0..2500 {
            let mut places = Vec::new();
            sampler.find(&[&b" ".repeat(at), literal, &b" ".repeat(2500 - at)].concat(), 0, &mut places);
            assert_eq!(places, [at]);
        }
    }
}
