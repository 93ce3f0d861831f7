//! The last bytes of a stream, so that what spans two chunks can be read in one piece.

use std::ops::Range;

/// How many bytes are remembered after they have been written out. No finder looks further back.
pub(super) const KEPT: usize = 2048;

/// Some bytes of a stream, and the offset of the first.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub bytes: &'a [u8],
    pub start: u64,
}

impl<'a> Text<'a> {
    pub(super) fn end(self) -> u64 {
        self.offset(self.bytes.len())
    }

    pub(super) fn offset(self, at: usize) -> u64 {
        self.start + at as u64
    }

    /// Where `offset` is in `bytes`.
    pub(super) fn place(self, offset: u64) -> usize {
        (offset - self.start) as usize
    }

    /// The part of `range` that is here.
    fn within(self, range: Range<u64>) -> &'a [u8] {
        let place = |offset: u64| self.place(offset.clamp(self.start, self.end()));
        &self.bytes[place(range.start)..place(range.end)]
    }
}

#[derive(Default)]
pub(super) struct Recent {
    bytes: Vec<u8>,
    start: u64,
}

impl Recent {
    pub(super) fn text(&self) -> Text<'_> {
        Text { bytes: &self.bytes, start: self.start }
    }

    /// One or two texts that together cover `chunk`, each with `KEPT` bytes of context before its new bytes.
    /// Of a large chunk, only the start is copied.
    pub(super) fn views<'a>(&'a mut self, chunk: Text<'a>) -> impl Iterator<Item = Text<'a>> {
        let is_large = chunk.bytes.len() > 2 * KEPT;
        self.bytes.extend(if is_large { &chunk.bytes[..KEPT] } else { chunk.bytes });
        std::iter::once(self.text()).chain(is_large.then_some(chunk))
    }

    /// The bytes of `range`: those from before `chunk`, and those in it.
    pub(super) fn slices<'a>(&'a self, chunk: Text<'a>, range: Range<u64>) -> [&'a [u8]; 2] {
        let earlier = range.start.min(chunk.start)..range.end.min(chunk.start);
        [self.text().within(earlier), chunk.within(range)]
    }

    /// Takes in `chunk`, and forgets what is more than `KEPT` before `written`.
    pub(super) fn keep(&mut self, chunk: Text<'_>, written: u64) {
        let from = written.saturating_sub(KEPT as u64);
        if from >= self.text().end() {
            self.bytes.clear();
            self.start = from;
        }
        self.bytes.extend(chunk.within(self.text().end()..chunk.end()));
        // Old bytes are dropped only occasionally, so that small writes do not each move the whole buffer.
        if from > self.start + 2 * KEPT as u64 {
            self.bytes.drain(..self.text().place(from));
            self.start = from;
        }
    }
}

#[test]
fn a_range_may_span_two_chunks() {
    let mut recent = Recent::default();
    let first: Vec<u8> = (0..10_000).map(|at| at as u8).collect();
    recent.keep(Text { bytes: &first, start: 0 }, 9_990);
    let second = Text { bytes: b"next", start: 10_000 };
    assert_eq!(recent.slices(second, 9_998..10_002), [&first[9_998..], b"ne"]);
    assert_eq!(recent.text().start, 9_990 - KEPT as u64);
}
