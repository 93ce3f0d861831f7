//! The second tier of the survey, for needles too short for its samples.

use super::window::shift_in;

#[derive(Default)]
pub(super) struct ShortSieve {
    needles: Vec<Vec<u8>>,
    built_from: usize,
    /// Flags by the hash of a few bytes; empty when there is no short needle.
    flags: Option<Box<[u8; FLAGS]>>,
    /// The widths of a sample and of a piece beside a gap, and the distance between samples.
    sample: usize,
    piece: usize,
    pub stride: usize,
}

const FLAGS: usize = 1 << 15;
const SAMPLE: u8 = 1;
const BEFORE_GAP: u8 = 2;
const AFTER_GAP: u8 = 4;
const NEEDLE_END: u8 = 8;

#[inline(always)]
fn flag_slot(key: u64) -> usize {
    ((key as u32).wrapping_mul(0x9e37_79b1) >> 17) as usize
}

impl ShortSieve {
    pub(super) fn add(&mut self, needle: &[u8]) {
        if !needle.is_empty() {
            self.needles.push(needle.to_vec());
        }
    }

    pub(super) fn rebuild(&mut self) {
        let Some(shortest) = self.needles.iter().map(Vec::len).min() else { return };
        let sample = shortest.min(4);
        let shape = (sample, shortest.div_ceil(2).min(3), (shortest - sample + 1).min(8));
        if shape != (self.sample, self.piece, self.stride) {
            (self.sample, self.piece, self.stride) = shape;
            (self.flags, self.built_from) = (None, 0);
        }
        let flags = self.flags.get_or_insert_with(|| Box::new([0; FLAGS]));
        let mut set = |bytes: &[u8], flag: u8| {
            let key = bytes.iter().fold(0, |window, &byte| shift_in(window, byte)) >> (64 - 8 * bytes.len());
            flags[flag_slot(key)] |= flag;
        };
        for needle in self.needles.iter().skip(self.built_from) {
            needle.windows(self.sample).rev().take(self.stride).for_each(|bytes| set(bytes, SAMPLE));
            needle.windows(self.piece).for_each(|bytes| set(bytes, BEFORE_GAP));
            needle.windows(self.piece).take(self.piece).skip(1).for_each(|bytes| set(bytes, AFTER_GAP));
            needle.windows(self.sample).last().into_iter().for_each(|bytes| set(bytes, NEEDLE_END));
        }
        self.built_from = self.needles.len();
    }

    #[inline(always)]
    pub(super) fn view(&self) -> Option<SieveView<'_>> {
        let unused = |width: usize| (64 - 8 * width.max(1)) as u32;
        Some(SieveView {
            flags: self.flags.as_deref()?,
            sample: unused(self.sample),
            piece: unused(self.piece),
        })
    }
}

/// `sample` and `piece` are the bits of a window that those leave unused.
#[derive(Clone, Copy)]
pub(super) struct SieveView<'a> {
    flags: &'a [u8; FLAGS],
    sample: u32,
    piece: u32,
}

impl SieveView<'_> {
    #[inline(always)]
    fn flags(self, key: u64) -> u8 {
        self.flags[flag_slot(key)]
    }

    /// The lowest bit is set if `ahead` may start with a sample.
    #[inline(always)]
    pub(super) fn probe(self, ahead: u64) -> u8 {
        self.flags(ahead & u64::MAX >> self.sample)
    }

    #[inline(always)]
    pub(super) fn starts_needles_end(self, ahead: u64) -> bool {
        self.probe(ahead) & NEEDLE_END != 0
    }

    #[inline(always)]
    pub(super) fn ends_needle(self, window: u64) -> bool {
        self.flags(window >> self.sample) & NEEDLE_END != 0
    }

    #[inline(always)]
    pub(super) fn ends_piece(self, window: u64) -> bool {
        self.flags(window >> self.piece) & BEFORE_GAP != 0
    }

    #[inline(always)]
    pub(super) fn starts_piece(self, ahead: u64) -> bool {
        self.flags(ahead & u64::MAX >> self.piece) & AFTER_GAP != 0
    }
}
