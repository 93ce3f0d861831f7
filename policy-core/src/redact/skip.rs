//! Finds the few places in a chunk that the matcher must look at. It may name too many, never too few.
//!
//! A run of 16 bytes without a gap covers one of the grams sampled every 9 bytes. A run with gaps
//! has 8 bytes just before its last gap or just after it, and a tail has them just before.
//!
//! Each pass is a short loop of its own, with hardly a branch: one long loop runs out of registers.

use wide::{i8x16, u8x16};

use super::gap::{self, Code, ESCAPE};
use super::index::{GRAM, Index};
use super::needle::RUN;
use super::sieve::SieveView;

const STRIDE: usize = RUN - GRAM + 1;
const SAMPLES: usize = 8;
/// How far past the end of a survey its loads may reach.
pub(super) const SLACK: usize = 80;

/// A chunk whose bytes can be loaded without a bounds check anywhere before `end + SLACK`.
#[derive(Clone, Copy)]
struct Padded<'a> {
    bytes: &'a [u8],
    end: usize,
}

impl<'a> Padded<'a> {
    #[inline(always)]
    fn load<const N: usize>(self, at: usize) -> &'a [u8; N] {
        debug_assert!(at + N <= self.bytes.len());
        // SAFETY: `Survey::take` checked that `end + SLACK` is within `bytes`, and its loops load
        // nothing beyond that. The tests run with the assertion above.
        unsafe { &*self.bytes.as_ptr().add(at).cast() }
    }

    #[inline(always)]
    fn gram(self, at: usize) -> u64 {
        u64::from_le_bytes(*self.load(at))
    }

    /// How many of 16 bytes are blank before one is not.
    #[inline(always)]
    fn blanks(self, at: usize) -> usize {
        let bytes = u8x16::from_array(*self.load(at));
        (bytes.simd_eq(u8x16::splat(b' ')) | bytes.simd_eq(u8x16::splat(b'\t'))).to_bitmask().trailing_ones()
            as usize
    }

    #[inline(always)]
    fn after_blanks(self, mut at: usize) -> usize {
        loop {
            let blanks = self.blanks(at);
            at += blanks;
            if blanks < 16 || at >= self.end {
                return at;
            }
        }
    }

    /// The length of the colour code at `at`, or 0.
    #[inline(always)]
    fn colour(self, at: usize) -> usize {
        // Nearly every code fits in 16 bytes, whose parameters can be counted at once.
        let bytes = self.load::<16>(at);
        let digits = u8x16::from_array(*bytes) - u8x16::splat(b'0');
        let length =
            (digits.min(u8x16::splat(b';' - b'0')).simd_eq(digits).to_bitmask() | 3).trailing_ones() as usize;
        match (bytes, bytes.get(length)) {
            ([ESCAPE, b'[', ..], Some(b'm' | b'K')) => length + 1,
            ([ESCAPE, ..], _) => self.unusual_colour(at),
            _ => 0,
        }
    }

    #[cold]
    fn unusual_colour(self, at: usize) -> usize {
        if let Code::Colour(length) = gap::code(self.bytes.get(at..).unwrap_or_default()) {
            length
        } else {
            0
        }
    }
}

/// A bit for each byte that may start a gap. Tabs are left out: code is full of them.
#[inline(always)]
fn controls(block: &[u8; 64]) -> u64 {
    let of = |bytes: &[u8; 16]| {
        // Moves the range from LF to ESC down to the lowest signed values, so that one comparison finds it.
        let shifted =
            i8x16::from_array(bytes.map(u8::cast_signed)) + i8x16::splat(i8::MIN.wrapping_sub(b'\n' as i8));
        u64::from(shifted.simd_lt(i8x16::splat(i8::MIN + (ESCAPE - b'\n') as i8 + 1)).to_bitmask())
    };
    block.as_chunks().0.iter().rev().fold(0, |bits, bytes| bits << 16 | of(bytes))
}

/// A gap, and the last visible bytes before it.
#[derive(Clone, Copy, Default)]
struct Gap {
    window: u64,
    start: u32,
    end: u32,
}

#[derive(Default)]
pub(super) struct Survey {
    /// Sorted. The last is the end of what was surveyed.
    pub suspects: Vec<u32>,
    controls: Vec<u32>,
    gaps: Vec<Gap>,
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
        self.controls.resize(self.controls.len().max(end - start + 128), 0);
        let count = find_controls(chunk, start, &mut self.controls);
        self.gaps.resize(self.gaps.len().max(count), Gap::default());
        self.gap_count = count;
        find_gaps(chunk, start, window, self.controls.get(..count).unwrap_or_default(), &mut self.gaps);
        self.check_gaps(index, chunk);
        self.sample(index, chunk, start);
        if let Some(sieve) = index.sieve.view() {
            self.sample_short(sieve, index.sieve.stride, chunk, start);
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
            let (strides, _) = chunk.load::<{ SAMPLES * STRIDE }>(block).as_chunks::<STRIDE>();
            // A branch for each: without, Cranelift loads all eight first and runs out of registers.
            if strides.iter().any(|[gram @ .., _]| bloom.contains(u64::from_le_bytes(*gram))) {
                self.confirm(index, chunk, block);
            }
            block += SAMPLES * STRIDE;
        }
    }

    #[cold]
    #[inline(never)]
    fn confirm(&mut self, index: &Index, chunk: Padded<'_>, block: usize) {
        let places = (0..SAMPLES).map(|step| block + step * STRIDE);
        self.suspects.extend(places.filter(|&at| index.find(chunk.gram(at)).is_some()).map(|at| at as u32));
    }

    #[inline(never)]
    fn sample_short(&mut self, sieve: SieveView<'_>, stride: usize, chunk: Padded<'_>, start: usize) {
        let mut block = start;
        while block < chunk.end {
            let places: [usize; SAMPLES] = std::array::from_fn(|step| block + step * stride);
            if places.iter().any(|&at| sieve.probe(chunk.gram(at)) & 1 == 1) {
                self.confirm_short(sieve, stride, chunk, block);
            }
            block += SAMPLES * stride;
        }
    }

    #[cold]
    #[inline(never)]
    fn confirm_short(&mut self, sieve: SieveView<'_>, stride: usize, chunk: Padded<'_>, block: usize) {
        let is_near_an_end = |at: usize| (at..at + stride).any(|at| sieve.starts_needles_end(chunk.gram(at)));
        let hits =
            (0..SAMPLES).map(|step| block + step * stride).filter(|&at| sieve.probe(chunk.gram(at)) & 1 == 1);
        self.suspects.extend(hits.filter(|&at| is_near_an_end(at)).map(|at| at as u32));
    }

    #[inline(never)]
    fn check_gaps(&mut self, index: &Index, chunk: Padded<'_>) {
        // Only a gap after a byte that some needle holds can cut one. Few lines of code end in such a byte.
        let gaps = self.gaps.get(..self.gap_count).unwrap_or_default();
        let mut count = 0;
        for (position, gap) in (0..).zip(gaps) {
            self.controls.get_mut(count).into_iter().for_each(|slot| *slot = position);
            count += usize::from(index.alphabet.holds((gap.window >> 56) as u8));
        }
        let (bloom, sieve) = (index.bloom.view(), index.sieve.view());
        for gap in self.controls.iter().take(count).filter_map(|&position| gaps.get(position as usize)) {
            let (window, ahead) = (gap.window, chunk.gram(gap.end as usize));
            let is_known = || index.find(window).or_else(|| index.find(ahead)).is_some();
            if ((bloom.probe(window) | bloom.probe(ahead)) & 1 == 1 && is_known())
                || sieve.is_some_and(|sieve| sieve.ends_piece(window) | sieve.starts_piece(ahead))
            {
                self.suspects.push(gap.start);
            }
        }
    }

    /// The position `count` visible bytes before `position`.
    pub(super) fn rewind(&self, mut position: usize, mut count: usize) -> usize {
        let gaps = self.gaps.get(..self.gap_count).unwrap_or_default();
        let earlier = gaps.partition_point(|gap| (gap.start as usize) < position);
        for gap in gaps.iter().take(earlier).rev() {
            let visible = position.saturating_sub(gap.end as usize);
            if visible >= count {
                break;
            }
            (position, count) = (gap.start as usize, count - visible);
        }
        position.saturating_sub(count)
    }
}

/// Lists the control bytes in `found`, and returns how many. Most blocks have four or fewer, so
/// four places are always written: that costs less than a mispredicted branch.
#[inline(never)]
fn find_controls(chunk: Padded<'_>, start: usize, found: &mut [u32]) -> usize {
    let (mut count, mut block) = (0, start);
    while block < chunk.end {
        let mut bits = controls(chunk.load(block));
        let mut next = count;
        count += bits.count_ones() as usize;
        while let Some(places) = found.get_mut(next..).and_then(<[u32]>::first_chunk_mut::<4>) {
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
    found.get(..count).map_or(0, |found| found.partition_point(|&at| (at as usize) < chunk.end))
}

/// Lists a gap for each of `controls` in `found`. One that starts no gap gives an empty one.
#[inline(never)]
fn find_gaps(chunk: Padded<'_>, start: usize, mut window: u64, controls: &[u32], found: &mut [Gap]) {
    let (mut end, mut indent_end) = (start, 0);
    for (&start, gap) in controls.iter().zip(found) {
        let at = start as usize;
        // Shifts in the last bytes of the line without a branch, however short the line is.
        let half = (at - end).min(GRAM) * 4;
        window = window >> half >> half | chunk.gram(at - GRAM) & !(u64::MAX >> half >> half);
        let [byte] = *chunk.load(at);
        // As a mask, since two comparisons would become a jump table.
        if (1u32 << b'\n' | 1 << b'\r').wrapping_shr(byte.into()) & 1 == 1 {
            end = chunk.after_blanks(at + 1);
            indent_end = end;
        } else {
            end = at + chunk.colour(at);
            if at == indent_end {
                end = chunk.after_blanks(end);
                indent_end = end;
            }
        }
        *gap = Gap { window, start, end: end as u32 };
    }
}
