//! One pass over a chunk that notes, in a bit for each byte, those outside the alphabet and those that may
//! start a gap.
//! A *word* is 8 bytes that start at a multiple of 8, so each word has one byte of marks.

use wide::u8x16;

use super::alphabet::Alphabet;
use super::gap;
use super::window::{GRAM, array};

/// Words are judged this many at a time, with one bit for each.
pub(super) const PAGE: usize = 64;
/// Marks before and after those of a chunk, so that each word has neighbours.
const MARGIN: usize = 8;

/// Past the end of a chunk, both lists hold whatever a longer one left there.
#[derive(Default)]
pub(super) struct Marks {
    outside: Vec<u8>,
    controls: Vec<u8>,
}

/// The places of the set bits, lowest first.
#[inline(always)]
pub(super) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then_some(mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(place)
    })
}

impl Marks {
    #[inline(never)]
    pub(super) fn take(&mut self, alphabet: &Alphabet, chunk: &[u8]) {
        let words = (chunk.len() / GRAM + 1).next_multiple_of(PAGE);
        if self.controls.len() < words {
            self.outside.resize(words + 2 * MARGIN, u8::MAX);
            self.controls.resize(words, 0);
        }
        let find_outside = alphabet.outside();
        let mark = |bytes: &[u8], outside: &mut [u8], controls: &mut [u8]| {
            let marks = outside.as_chunks_mut().0.iter_mut().zip(controls.as_chunks_mut().0);
            for (bytes, (outside, controls)) in bytes.as_chunks().0.iter().zip(marks) {
                *outside = (find_outside(bytes).to_bitmask() as u16).to_le_bytes();
                *controls = (gap::controls(bytes).to_bitmask() as u16).to_le_bytes();
            }
        };
        // In blocks of a known size, so that the inner loop is unrolled.
        let (blocks, rest) = chunk.as_chunks::<128>();
        let mut last = [0; 128];
        last[..rest.len()].copy_from_slice(rest);
        let outside = self.outside[MARGIN..].as_chunks_mut::<16>().0;
        let controls = self.controls.as_chunks_mut::<16>().0;
        for (bytes, (outside, controls)) in blocks.iter().zip(outside.iter_mut().zip(&mut *controls)) {
            mark(bytes, outside, controls);
        }
        mark(&last, &mut outside[blocks.len()], &mut controls[blocks.len()]);
    }

    /// Which of the words of a page, from word `first` on, lie within 16 bytes of the alphabet.
    #[inline(always)]
    pub(super) fn in_runs(&self, first: usize) -> u64 {
        let marks: &[u8; PAGE + 2] = array(&self.outside, MARGIN - 1 + first);
        let sixteen = |from: usize| {
            let load = |at| u8x16::from_array(*array(marks, at));
            let (before, word, after) = (load(from), load(from + 1), load(from + 2));
            // The bytes that a run has after the word, it need not have before it.
            let spared = (after - u8x16::splat(1)) & !after;
            u64::from((before & !spared | word).simd_eq(u8x16::splat(0)).to_bitmask()) << from
        };
        sixteen(0) | sixteen(16) | sixteen(32) | sixteen(48)
    }

    /// For each 64 bytes from byte `first` on, those that may start a gap and follow no byte marked as outside.
    #[inline(always)]
    pub(super) fn cuts(&self, first: usize) -> impl Iterator<Item = u64> {
        fn masks(marks: &[u8], from: usize) -> impl Iterator<Item = u64> {
            marks[from..].as_chunks().0.iter().map(|mask| u64::from_le_bytes(*mask))
        }
        let word = first / GRAM;
        let outside = masks(&self.outside, MARGIN + word).zip(masks(&self.outside, word));
        masks(&self.controls, word)
            .zip(outside)
            .map(|(controls, (here, earlier))| controls & !(here << 1 | earlier >> 63))
    }
}
