//! Works out from a chunk's marks where to look: for a gram, and for a dump. Each may name too many places,
//! never too few.

use wide::bytemuck::cast;
use wide::{u8x16, u64x2};

use super::marks::{Marks, PAGE, SPAN, Span, bits};
use super::recent::Text;
use super::rows::LIST_START;

/// For each block, a bit for each of its places.
pub(super) type Page = [u64; PAGE / 64];

/// The places of the bits that are set for the span at `first`.
#[inline(always)]
fn each(marks: u64x2, first: usize, mut visit: impl FnMut(usize)) {
    for (first, marks) in [first, first + 64].into_iter().zip(marks.to_array()) {
        bits(marks).for_each(|place| visit(first + place));
    }
}

/// A bit for each word that has no mark.
#[inline(always)]
fn empty_words(marks: u64x2) -> u32 {
    cast::<_, u8x16>(marks).simd_eq(u8x16::splat(0)).to_bitmask()
}

/// Fills in the places of the page at `first` where a gram would tell of a match, and returns a bit for each
/// block that has any. Without `tails`, the grams that end a line are left out.
#[inline(never)]
pub(super) fn gram_starts(marks: &Marks, first: usize, tails: bool, page: &mut Page) -> u64 {
    let tails = u64x2::splat(if tails { u64::MAX } else { 0 });
    let mut blocks = 0;
    marks.for_each_span(
        first,
        #[inline(always)]
        |place, span| {
            let spread =
                |marks: u64x2| [1u32, 2, 4].into_iter().fold(marks, |marks, shift| marks | marks >> shift);
            let blocked = spread(span.outside(0)) | spread(span.outside(1)) << 8u32;
            let within_word = span.before(Span::spelling, 0) & !(span.controls(1) & tails);
            // The bytes that a run of 16 has after an aligned word, it need not have before it.
            let [before, word, after] = [-1, 0, 1].map(|shift| cast::<_, u8x16>(span.outside(shift)));
            let spared = (after - u8x16::splat(1)) & !after;
            let in_runs = (before & !spared | word).simd_eq(u8x16::splat(0)) & u8x16::splat(1);
            let places = !(blocked | within_word) | cast::<_, u64x2>(in_runs);
            page.as_chunks_mut().0[place] = places.to_array();
            blocks |= u64::from(places.simd_eq(u64x2::splat(0)).to_bitmask() ^ 3) << (2 * place);
        },
    );
    blocks
}

/// The controls that follow no byte marked as outside.
#[inline(always)]
pub(super) fn cuts(span: Span<'_>) -> u64x2 {
    span.controls(0) & !span.before(Span::outside, 0)
}

/// Lists the end of each line that is shorter than a gram, its indentation aside, if both it and the line
/// before it end in the alphabet.
#[inline(never)]
pub(super) fn short_line_ends(marks: &Marks, first: usize, listed: &mut Vec<usize>) {
    listed.clear();
    marks.for_each_span(
        first,
        #[inline(always)]
        |place, span| {
            // Of each 64 marks only the upper 32 count. The lower ones say what came before.
            let [early, late] = [-4, 0].map(
                #[inline(always)]
                |shift| {
                    let (cuts, spelling) =
                        (span.controls(shift) & !(span.outside(shift) << 1u32), span.spelling(shift));
                    // This adds the cuts, and one in case there was an earlier cut, to all that is no spelling.
                    // Each is carried to where the next line's spelling starts.
                    let sum = cuts - spelling;
                    let near =
                        [1u32, 2, 4].into_iter().fold(sum & spelling, |near, shift| near | near << shift);
                    cuts & (sum | near)
                },
            );
            let ends = early >> 32u32 | late & u64x2::splat(u64::MAX << 32);
            if empty_words(ends) != 0xffff {
                note(ends.to_array(), first + place * SPAN, listed);
            }
        },
    );
}

#[cold]
#[inline(never)]
fn note(marks: [u64; 2], first: usize, listed: &mut Vec<usize>) {
    each(marks.into(), first, |at| listed.push(at));
}

/// Adds the offsets where a dump may start: a line that starts with `00`, or a list of numbers.
#[inline(never)]
pub(super) fn dump_starts(marks: &Marks, first: usize, text: Text<'_>, starts: &mut Vec<u64>) {
    for place in bits(spans_with_numbers(marks, first)) {
        let first = first + place * SPAN;
        let span = marks.span(first);
        let [here, later] = [0, 4].map(
            #[inline(always)]
            |shift| {
                // Text is spelt with two digits or more, and no cell has four characters, as a year does.
                let spelling = span.spelling(shift);
                let is_short = spelling >> 1u32 & !(spelling >> 2u32 & spelling >> 3u32);
                let cells = span.digits(shift) & !span.before(Span::spelling, shift) & is_short;
                // A list's cells start 3 to 6 bytes apart.
                (1..LIST_START).fold(cells, |chain, _| {
                    let near = chain | chain >> 1u32;
                    cells & (near | near >> 2u32) >> 3u32
                })
            },
        );
        let lists = here | later << 32u32;
        let next_is_digit = span.digits(0) >> 1u32 | span.digits(1) << 7u32;
        let lines = span.digits(0) & next_is_digit & span.before(Span::controls, 0);
        if empty_words(lists | lines) != 0xffff {
            let lists = cast::<_, u128>(lists);
            each(lines | cast::<_, u64x2>(lists), first, |at| {
                if lists >> (at - first) & 1 == 1 || text.bytes[at..].starts_with(b"00") {
                    starts.push(text.offset(at));
                }
            });
        }
    }
}

/// A quicker test than that of `dump_starts`. Returns a bit for each span of the page that passes.
#[inline(never)]
fn spans_with_numbers(marks: &Marks, first: usize) -> u64 {
    // What follows 64 marks is not looked at, and taken to fit.
    let next = |marks: u64x2| marks >> 1u32 | u64x2::splat(1 << 63);
    let mut spans = 0;
    marks.for_each_span(
        first,
        #[inline(always)]
        |place, span| {
            let (spelling, digits) = (span.spelling(0), span.digits(0));
            let lines = digits & next(digits) & span.before(Span::controls, 0);
            // This leaves out colour codes. A list may lose its first cell to it, unless that is in the last word.
            let in_codes = span.controls(0) << 10u32 >> 8u32;
            let cells = digits
                & next(spelling)
                & !(spelling << 1u32 | spelling >> 2u32 & spelling >> 3u32 | in_codes);
            // A list has cells in two words in a row.
            let without_cells = empty_words(cells);
            let passes = empty_words(lines) & (without_cells | without_cells >> 1) != 0xffff;
            spans |= u64::from(passes) << place;
        },
    );
    spans
}
