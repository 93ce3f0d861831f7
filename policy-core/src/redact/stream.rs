//! One stream of text: runs the matchers over each chunk, and writes out what they have settled.

use super::assignment::Assignments;
use super::gap;
use super::index::Index;
use super::mask::{Label, Mask};
use super::matcher::Matcher;
use super::recent::{Recent, Text};
use super::survey::Survey;
use super::window::GRAM;
use super::writer::Writer;
use crate::interface::{Output, Sighting};

/// Visible bytes that the matcher reads before a suspect: a match starts at most 16 before it.
const WARM_UP: usize = 20;

pub(super) struct Stream {
    matcher: Matcher,
    survey: Survey,
    assignments: Option<Assignments>,
    recent: Recent,
    writer: Writer,
    /// The offset of the next byte to come.
    end: u64,
    /// For a scan: the end of the last mask, and the line that the next chunk starts on.
    masked_to: u64,
    line: u64,
}

/// What the streams of one redactor have masked.
#[derive(Default)]
pub(super) struct Tally {
    /// By each secret's place among the names.
    pub masked: Vec<bool>,
    pub altered_binary: bool,
}

impl Stream {
    pub(super) fn new(mask_assignments: bool) -> Self {
        Self {
            matcher: Matcher::new(),
            survey: Survey::default(),
            assignments: mask_assignments.then(Assignments::default),
            recent: Recent::default(),
            writer: Writer::default(),
            end: 0,
            masked_to: 0,
            line: 1,
        }
    }

    pub(super) fn reconsider(&mut self, index: &Index) {
        self.matcher.reconsider(index);
    }

    /// Finds the masks in `chunk`, and returns the offset before which no more can start.
    fn read(&mut self, index: &Index, chunk: &[u8]) -> u64 {
        let (matcher, base) = (&mut self.matcher, self.end);
        let mut position = matcher.resume(index, chunk, base);
        if let Some(suspects) = self.survey.take(index, chunk) {
            // A match may have begun in the last chunk, or go on in the next; and a secret may be added
            // that the last few bytes begin.
            position = matcher.run(index, chunk, base, position, 0);
            for suspect in suspects.iter().map(|&at| at as usize).chain([chunk.len() - GRAM]) {
                if matcher.is_done_with(index, base + suspect as u64) {
                    continue;
                }
                let warm_from = gap::rewind(chunk, position, suspect, WARM_UP, &index.alphabet);
                if warm_from > position {
                    matcher.restart();
                }
                position = matcher.run(index, chunk, base, warm_from, suspect);
            }
        }
        matcher.run(index, chunk, base, position, chunk.len());
        self.end += chunk.len() as u64;
        let settled = matcher.settled(index, self.end);
        self.assignments
            .as_mut()
            .map_or(settled, |assignments| settled.min(assignments.read(chunk, self.end, false)))
    }

    /// Takes the masks that start before `settled`, in order.
    fn ready(&mut self, settled: u64) -> Vec<Mask> {
        let take = |masks: &mut Vec<Mask>| {
            let later = masks.split_off(masks.partition_point(|mask| mask.start < settled));
            std::mem::replace(masks, later)
        };
        let mut masks =
            if self.matcher.masks.is_empty() { Vec::new() } else { take(&mut self.matcher.masks) };
        if let Some(assignments) = self.assignments.as_mut().filter(|found| !found.masks.is_empty()) {
            masks.extend(take(&mut assignments.masks));
            masks.sort_by_key(|mask| (mask.start, !mask.continues));
        }
        masks
    }

    /// Writes out everything before `settled`. `chunk` holds the newest bytes.
    fn write(&mut self, index: &Index, tally: &mut Tally, chunk: &[u8], settled: u64, flush: bool) -> Output {
        let chunk = Text { bytes: chunk, start: self.end - chunk.len() as u64 };
        for mask in self.ready(settled) {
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

    pub(super) fn push(&mut self, index: &Index, tally: &mut Tally, chunk: &[u8]) -> Output {
        let settled = self.read(index, chunk);
        self.write(index, tally, chunk, settled, false)
    }

    pub(super) fn idle(&mut self, index: &Index, tally: &mut Tally) -> Vec<u8> {
        let settled = self.matcher.pause(index, self.end);
        if let Some(assignments) = &mut self.assignments {
            assignments.read(b"", self.end, true);
        }
        self.write(index, tally, b"", settled, true).text
    }

    fn end_input(&mut self, index: &Index) {
        self.matcher.finish(index, self.end);
        if let Some(assignments) = &mut self.assignments {
            assignments.read(b"", self.end, true);
        }
    }

    fn reset(&mut self) {
        *self = Self { survey: std::mem::take(&mut self.survey), ..Self::new(self.assignments.is_some()) };
    }

    pub(super) fn finish(&mut self, index: &Index, tally: &mut Tally) -> Vec<u8> {
        self.end_input(index);
        let text = self.write(index, tally, b"", self.end, true).text;
        self.reset();
        text
    }

    pub(super) fn scan(&mut self, index: &Index, chunk: &[u8], last: bool) -> Vec<Sighting> {
        let base = self.end;
        let mut settled = self.read(index, chunk);
        if last {
            self.end_input(index);
            settled = self.end;
        }
        // Every finished line is settled, so a mask from an earlier chunk is on this one's first line.
        let mut counted = 0;
        let mut sightings: Vec<Sighting> = Vec::new();
        let newlines = |from: usize, to: usize| memchr::memchr_iter(b'\n', &chunk[from..to]).count();
        for mask in self.ready(settled) {
            let at = mask.start.saturating_sub(base) as usize;
            self.line += newlines(std::mem::replace(&mut counted, at), at) as u64;
            let known = matches!(mask.label, Label::Known(_));
            if !mask.continues && (known || mask.start >= self.masked_to) {
                sightings.push(Sighting {
                    line: self.line,
                    name: mask.label.name(&index.names).to_owned(),
                    known,
                });
            }
            self.masked_to = self.masked_to.max(mask.end);
        }
        self.line += newlines(counted, chunk.len()) as u64;
        if last {
            self.reset();
        }
        sightings.dedup();
        sightings
    }
}
