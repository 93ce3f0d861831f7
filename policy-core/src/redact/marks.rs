//! One pass over a chunk that sorts its bytes into a few classes, with a bit for each byte and class.
//! A *word* is 8 bytes that start at a multiple of 8, so each word has one byte of marks.

use wide::bytemuck::cast;
use wide::{i8x16, u8x16, u64x2};

use super::alphabet::Alphabet;
use super::gap;
use super::recent::Text;
use super::rows::LIST_START;
use super::window::{GRAM, array};

/// Marks before and after those of a chunk, so that each word has neighbours.
const MARGIN: usize = 16;

/// Past the end of a chunk, the lists hold whatever a longer one left there.
#[derive(Default)]
pub(super) struct Marks {
    /// Most bytes that are outside the alphabet.
    outside: Vec<u8>,
    /// The bytes that may start a gap.
    controls: Vec<u8>,
    /// Letters, digits and `_`.
    spelling: Vec<u8>,
    digits: Vec<u8>,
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

/// Sets the lanes of the bytes from `low` to `high`.
#[inline(always)]
fn within(lanes: u8x16, low: u8, high: u8) -> i8x16 {
    // Moves the range down to the lowest signed values, so that one comparison finds it.
    let shifted = lanes + u8x16::splat(0x80u8.wrapping_sub(low));
    i8x16::splat(i8::MIN + (high - low + 1).cast_signed()).simd_gt(shifted.cast_signed())
}

/// For each 64 bytes from byte `first` on, their marks. With `shift`, those of bytes that many words later.
#[inline(always)]
fn masks(marks: &[u8], first: usize, shift: isize) -> impl Iterator<Item = u64> {
    let from = (MARGIN + first / GRAM).wrapping_add_signed(shift);
    marks[from..].as_chunks().0.iter().map(|mask| u64::from_le_bytes(*mask))
}

/// As `masks`, for the byte before each.
#[inline(always)]
fn masks_before(marks: &[u8], first: usize) -> impl Iterator<Item = u64> {
    masks(marks, first, 0).zip(masks(marks, first, -1)).map(|(here, earlier)| here << 1 | earlier >> 7)
}

impl Marks {
    /// Marks `chunk`. Returns true if it has no zero byte and no escape.
    #[inline(never)]
    pub(super) fn take(&mut self, alphabet: &Alphabet, chunk: &[u8]) -> bool {
        let words = (chunk.len() / GRAM + 1).next_multiple_of(16) + 2 * MARGIN;
        if self.outside.len() < words {
            self.outside.resize(words, u8::MAX);
            for marks in [&mut self.controls, &mut self.spelling, &mut self.digits] {
                marks.resize(words, 0);
            }
        }
        let find_outside = alphabet.outside();
        // In blocks of a known size, so that the inner loop is unrolled.
        // Zero in each lane that has seen a zero byte or an escape.
        let mut lowest = u8x16::splat(u8::MAX);
        let mut mark = |bytes: &[u8; 128], mut marks: [&mut [u8; 16]; 4]| {
            for (at, bytes) in bytes.as_chunks().0.iter().enumerate() {
                let lanes = u8x16::from_array(*bytes);
                lowest = lowest.min(lanes.min(lanes ^ u8x16::splat(gap::ESCAPE)));
                let digits = within(lanes, b'0', b'9');
                let letters = within(lanes | u8x16::splat(32), b'a', b'z');
                let spelling = digits | letters | lanes.simd_eq(u8x16::splat(b'_')).cast_signed();
                let classes = [find_outside(bytes), gap::controls(bytes), spelling, digits];
                for (marks, class) in marks.iter_mut().zip(classes) {
                    marks.as_chunks_mut().0[at] = (class.to_bitmask() as u16).to_le_bytes();
                }
            }
        };
        let (blocks, rest) = chunk.as_chunks::<128>();
        let mut last = [b' '; 128];
        last[..rest.len()].copy_from_slice(rest);
        let [outside, controls, spelling, digits] =
            [&mut self.outside, &mut self.controls, &mut self.spelling, &mut self.digits]
                .map(|marks| &mut marks[MARGIN..].as_chunks_mut::<16>().0[..=blocks.len()]);
        for at in 0..=blocks.len() {
            let bytes = blocks.get(at).unwrap_or(&last);
            mark(bytes, [&mut outside[at], &mut controls[at], &mut spelling[at], &mut digits[at]]);
        }
        !lowest.simd_eq(u8x16::splat(0)).any()
    }

    /// Lists the blocks of 64 bytes with places where a gram would tell of a match, and returns how many.
    #[inline(never)]
    pub(super) fn gram_starts(&self, length: usize, blocks: &mut Vec<(usize, u64)>) -> usize {
        blocks.resize(blocks.len().max(length / 64 + 4), (0, 0));
        let mut count = 0;
        for first in (0..length).step_by(128) {
            // The marks of 128 bytes, from one word before them to one word after.
            let from = MARGIN - 1 + first / GRAM;
            let (outside, controls, spelling) =
                (array(&self.outside, from), array(&self.controls, from), array(&self.spelling, from));
            let load = |marks: &[u8; 18], from: usize| u8x16::from_array(*array(marks, from));
            let halves = |marks: &[u8; 18], from: usize| cast::<_, u64x2>(load(marks, from));
            let spread =
                |marks: u64x2| [1u32, 2, 4].into_iter().fold(marks, |marks, shift| marks | marks >> shift);
            let blocked = spread(halves(outside, 1)) | spread(halves(outside, 2)) << 8u32;
            let within_word = halves(spelling, 1) << 1u32 | halves(spelling, 0) >> 7u32;
            let at_edges = !blocked & (!within_word | halves(controls, 2));
            // The bytes that a run of 16 has after an aligned word, it need not have before it.
            let (before, word, after) = (load(outside, 0), load(outside, 1), load(outside, 2));
            let spared = (after - u8x16::splat(1)) & !after;
            let in_runs = (before & !spared | word).simd_eq(u8x16::splat(0)) & u8x16::splat(1);
            for (first, places) in
                [first, first + 64].into_iter().zip((at_edges | cast::<_, u64x2>(in_runs)).to_array())
            {
                blocks[count] = (first, places);
                count += usize::from(places != 0);
            }
        }
        count
    }

    /// Calls `each` with the end of each line that is shorter than a gram, its indentation aside, if both
    /// it and the line before it end in the alphabet.
    #[inline(never)]
    pub(super) fn short_line_ends(&self, length: usize, mut each: impl FnMut(usize)) {
        let (mut carry, mut earlier_starts) = (false, 0);
        for ((first, cuts), spelling) in
            (0..length).step_by(64).zip(self.cuts(0)).zip(masks(&self.spelling, 0, 0))
        {
            // Adding a cut's bit carries it over all that is no spelling, to where the next line's starts.
            let (sum, overflows) = (!spelling).overflowing_add(cuts);
            let (sum, overflows_again) = sum.overflowing_add(carry.into());
            let (reached, starts) = (sum ^ !spelling ^ cuts, sum & spelling);
            let near = [1, 2, 3].into_iter().fold(starts << 1, |near, shift| near | near << shift);
            // A line that starts in one block's last bytes ends in the next one's first.
            let ends = cuts & (reached | near | if earlier_starts >> 57 == 0 { 0 } else { 0x7f });
            (carry, earlier_starts) = (overflows | overflows_again, starts);
            bits(ends).map(|place| first + place).filter(|&end| end < length).for_each(&mut each);
        }
    }

    /// For each 64 bytes from byte `first` on, those that may start a gap and follow no byte marked as outside.
    #[inline(always)]
    pub(super) fn cuts(&self, first: usize) -> impl Iterator<Item = u64> {
        masks(&self.controls, first, 0)
            .zip(masks_before(&self.outside, first))
            .map(|(controls, outside)| controls & !outside)
    }

    /// Adds the places in `chunk` where a dump may start: a line that starts with `00`, or a list of numbers.
    #[inline(never)]
    pub(super) fn dump_starts(&self, text: Text<'_>, starts: &mut Vec<u64>) {
        let chunk = text.bytes;
        for first in (0..chunk.len()).step_by(128) {
            // The marks of 128 bytes, from one word before them to four words after.
            let from = MARGIN - 1 + first / GRAM;
            let (digits, spelling, controls) =
                (array(&self.digits, from), array(&self.spelling, from), array(&self.controls, from));
            let halves = |marks: &[u8; 21], from: usize| cast::<_, u64x2>(*array::<16>(marks, from));
            let before =
                |marks: &[u8; 21], from: usize| halves(marks, from) << 1u32 | halves(marks, from - 1) >> 7u32;
            let [here, later] = [1, 5].map(|from| halves(digits, from) & !before(spelling, from));
            let next_is_digit = halves(digits, 1) >> 1u32 | halves(digits, 2) << 7u32;
            let lines = here & before(controls, 1) & next_is_digit;
            // A list's cells start 3 to 6 bytes apart. Most text fails at the third.
            let longer = |all: u64x2, chain: u64x2| {
                let near = chain | chain >> 1u32;
                all & (near | near >> 2u32) >> 3u32
            };
            // Text is spelt with two digits or more.
            let [here, later] = [here & halves(spelling, 1) >> 1u32, later & halves(spelling, 5) >> 1u32];
            let threes = [here, later].map(|all| longer(all, longer(all, all)));
            if (lines | threes[0] | threes[1]).to_array() == [0; 2] {
                continue;
            }
            // No cell has four characters, as a year does.
            let is_long = |spelling: u64x2| spelling >> 1u32 & spelling >> 2u32 & spelling >> 3u32;
            let cells = [here & !is_long(halves(spelling, 1)), later & !is_long(halves(spelling, 5))];
            let [here, later] = cells.map(|all| (1..LIST_START).fold(all, |chain, _| longer(all, chain)));
            for ((first, lists), lines) in
                [first, first + 64].into_iter().zip((here | later << 32u32).to_array()).zip(lines.to_array())
            {
                let is_start = |&at: &usize| {
                    lists >> at & 1 == 1 || chunk[chunk.len().min(first + at)..].starts_with(b"00")
                };
                starts.extend(bits(lists | lines).filter(is_start).map(|at| text.offset(first + at)));
            }
        }
    }
}
