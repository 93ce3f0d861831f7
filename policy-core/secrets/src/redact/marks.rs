//! One pass over a chunk that sorts its bytes into a few classes. A *mark* is one bit that says whether a
//! byte is in a class. A *word* is 8 bytes that start at a multiple of 8, so its marks for a class fill one
//! byte.

use wide::bytemuck::cast;
use wide::{u8x16, u64x2};

use super::alphabet::{Alphabet, Classes};
use super::window::{GRAM, array};

/// A *span* is the 128 bytes whose marks fit in one vector.
pub(super) const SPAN: usize = 128;
/// A *page* is the number of bytes that each pass that makes the shortlist handles at a time.
pub(super) const PAGE: usize = 4096;
/// How many words before and after a span can be read with it.
const NEIGHBOURS: usize = 4;
const AROUND: usize = SPAN / GRAM + 2 * NEIGHBOURS;
/// Padding, in words, before and after a chunk's marks, so that every word has neighbours.
const MARGIN: usize = 16;

/// One list of marks for each field of `Classes`. Past the chunk's last span, the lists hold stale marks from
/// an earlier, longer chunk.
#[derive(Default)]
pub(super) struct Marks {
    outside: Vec<u8>,
    spelling: Vec<u8>,
    special: Vec<u8>,
    /// How many spans the chunk has.
    count: usize,
}

/// Which of two rare bytes a chunk has.
#[derive(Clone, Copy, Default)]
pub(super) struct Rare {
    pub zero: bool,
    pub escape: bool,
}

/// The marks of a span and its neighbours. Each method returns one class's marks for the 128 bytes that begin
/// `shift` words after the span's start.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    outside: &'a [u8; AROUND],
    spelling: &'a [u8; AROUND],
    special: &'a [u8; AROUND],
}

#[inline(always)]
fn load(marks: &[u8; AROUND], shift: isize) -> u64x2 {
    cast(*array::<16>(marks, NEIGHBOURS.wrapping_add_signed(shift)))
}

impl Span<'_> {
    #[inline(always)]
    pub(super) fn outside(self, shift: isize) -> u64x2 {
        load(self.outside, shift)
    }

    #[inline(always)]
    pub(super) fn spelling(self, shift: isize) -> u64x2 {
        load(self.spelling, shift)
    }

    #[inline(always)]
    pub(super) fn controls(self, shift: isize) -> u64x2 {
        load(self.special, shift) & !self.spelling(shift)
    }

    #[inline(always)]
    pub(super) fn digits(self, shift: isize) -> u64x2 {
        load(self.special, shift) & self.spelling(shift)
    }

    /// Marks each byte whose preceding byte is in `class`, which is one of the methods above.
    #[inline(always)]
    pub(super) fn before(self, class: impl Fn(Self, isize) -> u64x2, shift: isize) -> u64x2 {
        class(self, shift) << 1u32 | class(self, shift - 1) >> 7u32
    }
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
    pub(super) fn take(&mut self, alphabet: &Alphabet, chunk: &[u8]) -> Rare {
        self.count = chunk.len().div_ceil(SPAN);
        let words = (chunk.len() / GRAM + 1).next_multiple_of(PAGE / GRAM) + 2 * MARGIN;
        if self.outside.len() < words {
            self.outside.resize(words, u8::MAX);
            self.spelling.resize(words, 0);
            self.special.resize(words, 0);
        }
        let classify = alphabet.classifier();
        // A lane of these vectors becomes zero once it has seen a zero byte or an escape byte, respectively.
        let [mut zeros, mut escapes] = [u8x16::splat(u8::MAX); 2];
        // Taking a whole span at a time lets the compiler unroll the inner loop.
        let mut mark = |bytes: &[u8; SPAN], mut marks: [&mut [u8; 16]; 3]| {
            for (at, bytes) in bytes.as_chunks().0.iter().enumerate() {
                let lanes = u8x16::from_array(*bytes);
                (zeros, escapes) =
                    (zeros.min(lanes), escapes.min(lanes ^ u8x16::splat(super::alphabet::ESCAPE)));
                let Classes { outside, spelling, special } = classify(lanes);
                for (marks, class) in marks.iter_mut().zip([outside, spelling, special]) {
                    marks.as_chunks_mut().0[at] = (class.to_bitmask() as u16).to_le_bytes();
                }
            }
        };
        let (spans, rest) = chunk.as_chunks::<SPAN>();
        let mut last = [b' '; SPAN];
        last[..rest.len()].copy_from_slice(rest);
        let [outside, spelling, special] = [&mut self.outside, &mut self.spelling, &mut self.special]
            .map(|marks| &mut marks[MARGIN..].as_chunks_mut::<16>().0[..=spans.len()]);
        for at in 0..=spans.len() {
            mark(spans.get(at).unwrap_or(&last), [&mut outside[at], &mut spelling[at], &mut special[at]]);
        }
        let [zero, escape] = [zeros, escapes].map(|lowest| lowest.simd_eq(u8x16::splat(0)).any());
        Rare { zero, escape }
    }

    /// Visits each span of the page at `first`, with its index in the page.
    #[inline(always)]
    pub(super) fn for_each_span(&self, first: usize, mut visit: impl FnMut(usize, Span<'_>)) {
        // With a known size, the loop needs no bounds check.
        let page =
            |marks| array::<{ PAGE / GRAM + 2 * NEIGHBOURS }>(marks, MARGIN - NEIGHBOURS + first / GRAM);
        let (outside, spelling, special) = (page(&self.outside), page(&self.spelling), page(&self.special));
        for place in 0..(self.count - first / SPAN).min(PAGE / SPAN) {
            let at = place * (SPAN / GRAM);
            visit(
                place,
                Span {
                    outside: array(outside, at),
                    spelling: array(spelling, at),
                    special: array(special, at),
                },
            );
        }
    }

    /// Where each page starts.
    pub(super) fn pages(&self) -> impl Iterator<Item = usize> {
        (0..self.count * SPAN).step_by(PAGE)
    }

    /// The span that starts at byte `first`.
    #[inline(always)]
    pub(super) fn span(&self, first: usize) -> Span<'_> {
        let [outside, spelling, special] = [&self.outside, &self.spelling, &self.special]
            .map(|marks| array(marks, MARGIN - NEIGHBOURS + first / GRAM));
        Span { outside, spelling, special }
    }

    /// The last place that is marked as outside, among the 8 before `at`.
    pub(super) fn last_outside(&self, at: usize) -> Option<usize> {
        let marks = (u16::from_le_bytes(*array(&self.outside, MARGIN - 1 + at / GRAM)) >> (at % GRAM)) as u8;
        at.checked_sub(marks.leading_zeros() as usize + 1).filter(|_| marks != 0)
    }
}
