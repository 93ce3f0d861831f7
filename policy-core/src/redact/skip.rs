//! Finds the few places in a chunk that the matcher must look at. It may name too many, never too few.
//!
//! A run of 16 bytes without a gap covers one of the grams sampled every 9 bytes. A run with gaps
//! has 8 bytes just before its last gap or just after it, and a tail has them just before.

use wide::u8x16;

use super::bloom::hash;
use super::gap::{self, Code, ESCAPE};
use super::index::{GRAM, Index, shift_in};
use super::needle::RUN;

const STRIDE: usize = RUN - GRAM + 1;
/// How far past the end of a survey its loads may reach.
pub(super) const SLACK: usize = 80;

/// The second tier, for needles too short for the samples above.
#[derive(Default)]
pub(super) struct ShortSieve {
    needles: Vec<Vec<u8>>,
    built_from: usize,
    /// Flags by the hash of a few bytes; empty when there is no short needle.
    flags: Option<Box<[u8; FLAGS]>>,
    /// The widths of a sample and of a piece beside a gap, and the distance between samples.
    sample: usize,
    piece: usize,
    stride: usize,
}

const FLAGS: usize = 1 << 15;
static NO_FLAGS: [u8; FLAGS] = [0; FLAGS];
const SAMPLE: u8 = 1;
const BEFORE_GAP: u8 = 2;
const AFTER_GAP: u8 = 4;
const NEEDLE_END: u8 = 8;

#[inline(always)]
fn flag_slot(key: u64) -> usize {
    (hash(key) >> 49) as usize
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
            flags.get_mut(flag_slot(key)).into_iter().for_each(|flags| *flags |= flag);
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
    pub(super) fn view(&self) -> SieveView<'_> {
        let unused = |width: usize| (64 - 8 * width.max(1)) as u32;
        SieveView {
            flags: self.flags.as_deref().unwrap_or(&NO_FLAGS),
            sample: unused(self.sample),
            piece: unused(self.piece),
        }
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
        self.flags.get(flag_slot(key)).copied().unwrap_or_default()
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
    fn starts_piece(self, ahead: u64) -> bool {
        self.flags(ahead & u64::MAX >> self.piece) & AFTER_GAP != 0
    }
}

/// A chunk whose bytes can be loaded without a bounds check anywhere before `end + SLACK`.
#[derive(Clone, Copy)]
struct Padded<'a> {
    bytes: &'a [u8],
    end: usize,
}

impl Padded<'_> {
    #[inline(always)]
    fn load<const N: usize>(self, at: usize) -> [u8; N] {
        debug_assert!(at + N <= self.bytes.len());
        // SAFETY: `Survey::take` checked that `end + SLACK` is within `bytes`, and its loops load
        // nothing beyond that. The tests run with the assertion above.
        unsafe { self.bytes.as_ptr().add(at).cast::<[u8; N]>().read_unaligned() }
    }

    #[inline(always)]
    fn gram(self, at: usize) -> u64 {
        u64::from_le_bytes(self.load(at))
    }

    /// A bit for each of 16 bytes that may start a gap. Tabs are left out: code is full of them.
    #[inline(always)]
    fn controls(self, at: usize) -> u64 {
        let bytes = u8x16::from_array(self.load(at));
        let shifted = bytes - u8x16::splat(b'\n');
        shifted.min(u8x16::splat(ESCAPE - b'\n')).simd_eq(shifted).to_bitmask().into()
    }

    /// How many of 16 bytes are blank before one is not.
    #[inline(always)]
    fn blanks(self, at: usize) -> usize {
        let bytes = u8x16::from_array(self.load(at));
        (bytes.simd_eq(u8x16::splat(b' ')) | bytes.simd_eq(u8x16::splat(b'\t'))).to_bitmask().trailing_ones()
            as usize
    }
}

#[derive(Default)]
pub(super) struct Survey {
    /// Sorted. The last is the end of what was surveyed.
    pub suspects: Vec<u32>,
    controls: Vec<u32>,
    /// The start and end of each gap.
    gaps: Vec<[u32; 2]>,
    gap_count: usize,
}

impl Survey {
    /// Surveys `chunk[start..end]`, which follows a visible byte and the bytes in `window`.
    pub(super) fn take(&mut self, index: &Index, chunk: &[u8], start: usize, end: usize, window: u64) {
        self.suspects.clear();
        self.gap_count = 0;
        // A needle may have begun just before, too lately for the matcher to have noticed.
        self.suspects.push(start as u32);
        if start < GRAM || end + SLACK > chunk.len() {
            return self.suspects.push(end as u32);
        }
        let chunk = Padded { bytes: chunk, end };
        let controls = self.find_controls(chunk, start);
        self.sample(index, chunk, start);
        if index.sieve.flags.is_some() {
            self.sample_short(&index.sieve, chunk, start);
            self.check_gaps::<true>(index, chunk, start, controls, window);
        } else {
            self.check_gaps::<false>(index, chunk, start, controls, window);
        }
        self.suspects.retain(|&at| (at as usize) < end);
        self.suspects.sort();
        self.suspects.push(end as u32);
    }

    #[inline(never)]
    fn sample(&mut self, index: &Index, chunk: Padded<'_>, start: usize) {
        let bloom = index.bloom.view();
        let mut block = start;
        while block < chunk.end {
            let places: [usize; 8] = std::array::from_fn(|step| block + step * STRIDE);
            if places.iter().fold(0, |any, &at| any | bloom.probe(chunk.gram(at))) & 1 == 1 {
                self.confirm(index, chunk, block);
            }
            block += 8 * STRIDE;
        }
    }

    #[cold]
    #[inline(never)]
    fn confirm(&mut self, index: &Index, chunk: Padded<'_>, block: usize) {
        let places = (0..8).map(|step| block + step * STRIDE);
        self.suspects.extend(places.filter(|&at| index.find(chunk.gram(at)).is_some()).map(|at| at as u32));
    }

    #[inline(never)]
    fn sample_short(&mut self, sieve: &ShortSieve, chunk: Padded<'_>, start: usize) {
        let (view, stride) = (sieve.view(), sieve.stride);
        let mask = u64::MAX >> view.sample;
        let flags = |at: usize| view.flags(chunk.gram(at) & mask);
        let mut block = start;
        while block < chunk.end {
            let places: [usize; 8] = std::array::from_fn(|step| block + step * stride);
            if places.iter().fold(0, |any, &at| any | flags(at)) & SAMPLE != 0 {
                let near_an_end = |at: usize| (at..at + stride).any(|at| flags(at) & NEEDLE_END != 0);
                let hits = (0..8)
                    .map(|step| block + step * stride)
                    .filter(|&at| flags(at) & SAMPLE != 0 && near_an_end(at));
                self.suspects.extend(hits.map(|at| at as u32));
            }
            block += 8 * stride;
        }
    }

    /// Lists the control bytes, and returns how many. Most blocks have four or fewer, so four
    /// places are always written: that costs less than a mispredicted branch.
    #[inline(never)]
    fn find_controls(&mut self, chunk: Padded<'_>, start: usize) -> usize {
        let room = chunk.end - start + 128;
        if self.controls.len() < room {
            self.controls.resize(room, 0);
        }
        let (mut count, mut block) = (0, start);
        while block < chunk.end {
            let mut bits =
                (0..4).fold(0, |bits, part| bits | chunk.controls(block + part * 16) << (part * 16));
            let mut next = count;
            count += bits.count_ones() as usize;
            while let Some(places) = self.controls.get_mut(next..next + 4) {
                for place in places {
                    *place = block as u32 + bits.trailing_zeros();
                    bits &= bits.wrapping_sub(1);
                }
                if bits == 0 {
                    break;
                }
                next += 4;
            }
            block += 64;
        }
        self.controls.get(..count).map_or(0, |found| found.partition_point(|&at| (at as usize) < chunk.end))
    }

    #[inline(never)]
    fn check_gaps<const SHORT: bool>(
        &mut self,
        index: &Index,
        chunk: Padded<'_>,
        start: usize,
        controls: usize,
        mut window: u64,
    ) {
        if self.gaps.len() < controls {
            self.gaps.resize(controls, [0; 2]);
        }
        let (bloom, sieve) = (index.bloom.view(), index.sieve.view());
        let (mut visible_from, mut indent_end, mut count) = (start, 0, 0);
        for &at in self.controls.iter().take(controls) {
            let at = at as usize;
            let [byte] = chunk.load(at);
            let mut end = at + 1;
            if !gap::is_break(byte) {
                match gap::code(chunk.bytes.get(at..).filter(|_| byte == ESCAPE).unwrap_or_default()) {
                    Code::Colour(length) => end = at + length,
                    _ => continue,
                }
            }
            if byte != ESCAPE || at == indent_end {
                let mut blanks = chunk.blanks(end);
                end += blanks;
                while blanks == 16 && end < chunk.end {
                    blanks = chunk.blanks(end);
                    end += blanks;
                }
                indent_end = end;
            }
            // Shifts in the last bytes of the line without a branch, however short the line is.
            let half = (at - visible_from).min(GRAM) * 4;
            window = window >> half >> half | chunk.gram(at - GRAM) & !(u64::MAX >> half >> half);
            let ahead = chunk.gram(end);
            let short = SHORT && sieve.ends_piece(window) | sieve.starts_piece(ahead);
            if ((bloom.probe(window) | bloom.probe(ahead)) & 1 == 1) | short
                && (short || index.find(window).is_some() || index.find(ahead).is_some())
            {
                self.suspects.push(at as u32);
            }
            if let Some(gap) = self.gaps.get_mut(count) {
                *gap = [at as u32, end as u32];
            }
            (visible_from, count) = (end, count + 1);
        }
        self.gap_count = count;
    }

    /// The position `count` visible bytes before `position`.
    pub(super) fn rewind(&self, mut position: usize, mut count: usize) -> usize {
        let gaps = self.gaps.get(..self.gap_count).unwrap_or_default();
        let earlier = gaps.partition_point(|[start, _]| (*start as usize) < position);
        for &[start, end] in gaps.iter().take(earlier).rev() {
            let visible = position.saturating_sub(end as usize);
            if visible >= count {
                break;
            }
            (position, count) = (start as usize, count - visible);
        }
        position.saturating_sub(count)
    }
}
