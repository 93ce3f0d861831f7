//! One stream of text: runs the finders over each chunk, and writes out what they have settled.

use policy_types::interface::{Output, Sighting};

use super::dump::Dumps;
use super::index::Index;
use super::known::KnownFinder;
use super::mask::{Label, Mask};
use super::recent::{Recent, Text};
use super::shortlist::Shortlist;
use super::unknown::UnknownFinder;
use super::writer::Writer;

#[derive(Default)]
pub(super) struct Stream {
    shortlist: Shortlist,
    known: KnownFinder,
    dumps: Dumps,
    unknown: Option<UnknownFinder>,
    recent: Recent,
    /// Masks that were found, but must wait until no other mask can start before them.
    masks: Vec<Mask>,
    writer: Writer,
    /// Only for `scan`: the offset up to which lines are counted, the number of line ends before that offset,
    /// and the end of the last mask.
    counted_to: u64,
    newlines: u64,
    masked_to: u64,
}

/// What the streams of one redactor have masked.
#[derive(Default)]
pub(super) struct Tally {
    /// Whether each secret was masked, in the order of `Index::names`.
    pub masked: Vec<bool>,
    pub altered_binary: bool,
}

/// What a redactor's streams do besides masking known secrets.
#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    pub mask_assignments: bool,
    /// The streams are strings out of a document, so no mask need keep its length.
    pub is_text: bool,
}

impl Stream {
    pub(super) fn new(options: Options) -> Self {
        Self {
            unknown: options.mask_assignments.then(UnknownFinder::default),
            writer: Writer::new(options.is_text),
            ..Self::default()
        }
    }

    pub(super) fn reconsider(&mut self, index: &Index) {
        self.known.matcher.reconsider(index);
    }

    fn next_chunk<'a>(&self, bytes: &'a [u8]) -> Text<'a> {
        Text { bytes, start: self.recent.text().end() }
    }

    /// Finds the masks in `chunk`, and returns the offset before which no more can start.
    fn read(&mut self, index: &Index, chunk: Text<'_>) -> u64 {
        let material = self.known.read_material(index, &mut self.shortlist, chunk, &mut self.masks);
        let mut others = chunk.end();
        for text in self.recent.views(chunk) {
            others = self.known.read_literals(index, text, self.shortlist.plain(), false, &mut self.masks);
            others = others.min(self.dumps.read(index, text, &self.shortlist, false, &mut self.masks));
            if let Some(unknown) = &mut self.unknown {
                others = others.min(unknown.read(text, false, &mut self.masks));
            }
        }
        material.min(others)
    }

    /// Masks what is recognisable so far, because the source has paused or `ended`.
    fn pause(&mut self, index: &Index, ended: bool) {
        let text = self.recent.text();
        self.known.pause(index, text, ended, &mut self.masks);
        if ended {
            self.dumps.read(index, text, &self.shortlist, true, &mut self.masks);
        }
        self.dumps.pause(index, &mut self.masks);
        if let Some(unknown) = &mut self.unknown {
            unknown.read(text, true, &mut self.masks);
        }
    }

    /// Sorts the masks, and returns how many of them start before `settled`.
    fn ready(&mut self, settled: u64) -> usize {
        self.masks.sort_by_key(Mask::order);
        self.masks.partition_point(|mask| mask.start < settled)
    }

    /// Writes out everything before `settled`. `chunk` holds the newest bytes.
    fn write(
        &mut self,
        index: &Index,
        tally: &mut Tally,
        chunk: Text<'_>,
        settled: u64,
        flush: bool,
    ) -> Output {
        let ready = self.ready(settled);
        for mask in self.masks.drain(..ready) {
            if let Label::Known(secret) = mask.label
                && !mask.continues
            {
                tally.masked[usize::from(secret)] = true;
            }
            self.writer.add(mask);
        }
        let output = self.writer.write(&index.names, &self.recent, chunk, settled, flush);
        tally.altered_binary |= self.writer.altered_binary;
        self.recent.keep(chunk, self.writer.written());
        output
    }

    pub(super) fn push(&mut self, index: &Index, tally: &mut Tally, bytes: &[u8]) -> Output {
        let chunk = self.next_chunk(bytes);
        let settled = self.read(index, chunk);
        self.write(index, tally, chunk, settled, false)
    }

    /// Releases all that is held. After `ended`, the stream takes no more.
    pub(super) fn flush(&mut self, index: &Index, tally: &mut Tally, ended: bool) -> Vec<u8> {
        if !ended && self.known.is_cut_in_literal(self.recent.text()) {
            return Vec::new();
        }
        self.pause(index, ended);
        let chunk = self.next_chunk(b"");
        self.write(index, tally, chunk, chunk.end(), true).text
    }

    /// Starts a new stream, reusing the shortlist's buffers.
    pub(super) fn reset(&mut self, options: Options) {
        *self = Self { shortlist: std::mem::take(&mut self.shortlist), ..Self::new(options) };
        self.shortlist.range = 0..0;
    }

    pub(super) fn scan(&mut self, index: &Index, bytes: &[u8], last: bool) -> Vec<Sighting> {
        let chunk = self.next_chunk(bytes);
        let mut settled = self.read(index, chunk);
        if last {
            self.recent.keep(chunk, self.counted_to);
            self.pause(index, true);
            settled = chunk.end();
        }
        let ready = self.ready(settled);
        let mut sightings = Vec::new();
        for mask in self.masks.drain(..ready).collect::<Vec<_>>() {
            self.count_lines(chunk, mask.start);
            let known = matches!(mask.label, Label::Known(_));
            if !mask.continues && (known || mask.start >= self.masked_to) {
                let name = mask.label.name(&index.names).to_owned();
                sightings.push(Sighting { line: self.newlines + 1, name, known });
            }
            self.masked_to = self.masked_to.max(mask.end);
        }
        self.count_lines(chunk, settled);
        self.recent.keep(chunk, self.counted_to);
        sightings.dedup();
        sightings
    }

    fn count_lines(&mut self, chunk: Text<'_>, to: u64) {
        let to = to.max(self.counted_to);
        for bytes in self.recent.slices(chunk, self.counted_to..to) {
            self.newlines += memchr::memchr_iter(b'\n', bytes).count() as u64;
        }
        self.counted_to = to;
    }
}
