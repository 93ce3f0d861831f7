//! Finds the gaps that a match may end at or reach across, in text with colour codes.
//!
//! A run that contains gaps has a gram just before or just after its last gap, and a tail has a gram just
//! before the gap that ends it. In both cases the gap follows a byte of the alphabet. Such a gap is a *cut*.

use super::index::Index;
use super::marks::{Marks, PAGE, SPAN, bits};
use super::window::{BLANK, GRAM, ahead, behind};
use super::{gap, places};

/// The 8 visible bytes before a cut, and the 8 bytes after it. Each side is accurate only up to the nearest
/// byte outside the alphabet.
type Sides = [u64; 2];

#[derive(Default)]
pub(super) struct Cuts {
    /// Where each cut starts, counted from the start of its page.
    starts: Vec<u16>,
    sides: Vec<Sides>,
}

impl Cuts {
    pub(super) fn check(&mut self, index: &Index, marks: &Marks, chunk: &[u8], suspects: &mut Vec<u32>) {
        let mut last = (BLANK, 0);
        for first in marks.pages() {
            let starts = list(marks, first, &mut self.starts);
            self.sides.resize(self.sides.len().max(starts.len()), [BLANK; 2]);
            let sides = &mut self.sides[..starts.len()];
            last = read(chunk, first, starts, last, sides);
            for (starts, sides) in starts.chunks(64).zip(sides.chunks(64)) {
                let has_gram = |place: usize| sides[place].iter().any(|&side| index.find(side).is_some());
                let places = bits(probe(index, sides)).filter(|&place| has_gram(place));
                suspects.extend(places.map(|place| first as u32 + u32::from(starts[place])));
            }
        }
    }
}

/// Where the cuts of the page at `first` start. `room` is a buffer that is reused between calls.
#[inline(never)]
fn list<'a>(marks: &Marks, first: usize, room: &'a mut Vec<u16>) -> &'a [u16] {
    room.resize(PAGE + 68, 0);
    let (places, mut count) = (room.as_mut_slice(), 0usize);
    marks.for_each_span(
        first,
        #[inline(always)]
        |place, span| {
            let from = place * SPAN;
            for (from, mut mask) in
                [from as u16, from as u16 | 64].into_iter().zip(places::cuts(span).to_array())
            {
                let mut next = count;
                count = count.wrapping_add(mask.count_ones() as usize);
                // Most masks have three bits or fewer. Always writing three costs less than a mispredicted
                // branch.
                while let Some(three) = places[next..].first_chunk_mut::<3>() {
                    for place in three {
                        *place = from.wrapping_add(mask.trailing_zeros() as u16);
                        mask &= mask.wrapping_sub(1);
                    }
                    if mask == 0 {
                        break;
                    }
                    next = next.wrapping_add(3);
                }
            }
        },
    );
    &places[..count]
}

/// Fills in `sides` for each cut. `last` and the result carry over from page to page: the visible bytes
/// before the latest cut, and where that cut ended.
#[inline(never)]
fn read(chunk: &[u8], first: usize, starts: &[u16], last: (u64, usize), sides: &mut [Sides]) -> (u64, usize) {
    let (mut before, mut end) = last;
    for (&start, sides) in starts.iter().zip(sides) {
        let at = first.wrapping_add(start.into());
        let Some(visible) = at.checked_sub(end) else {
            // This control byte lies inside the previous cut.
            *sides = [BLANK; 2];
            continue;
        };
        let around = chunk.get(at.wrapping_sub(GRAM)..).and_then(<[u8]>::first_chunk::<48>);
        let usual = around.and_then(|around| {
            let length = gap::usual_length(around.last_chunk()?)?;
            Some((ahead(around, 0), length, u64::from_le_bytes(*around.get(GRAM + length..)?.first_chunk()?)))
        });
        let (raw, length, after) = usual.unwrap_or_else(|| unusual(chunk, at));
        // Shifts in the bytes since the last cut without a branch, however few they are.
        let half = visible.min(GRAM) * 4;
        before = before >> half >> half | raw & !(u64::MAX >> half >> half);
        (end, *sides) = (at.wrapping_add(length), [before, after]);
    }
    (before, end)
}

/// The bytes before the gap at `at`, its length, and the bytes after it.
#[cold]
#[inline(never)]
fn unusual(chunk: &[u8], at: usize) -> (u64, usize, u64) {
    let end = gap::end(chunk, at);
    (behind(chunk, at), end - at, ahead(chunk, end))
}

/// A bit for each cut that may have a gram beside it.
#[inline(never)]
fn probe(index: &Index, sides: &[Sides]) -> u64 {
    let bloom = index.bloom.view();
    sides
        .iter()
        .rev()
        .fold(0, |mask, &[before, after]| mask << 1 | (bloom.probe(before) | bloom.probe(after)) & 1)
}
