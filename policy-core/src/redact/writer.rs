//! Turns masks into output: the text between them, and a marker for each.

use std::collections::VecDeque;

use super::framing::{Format, Framing};
use super::mask::Mask;
use super::recent::{Recent, Text};
use crate::interface::Output;

/// Pads a marker to the length of what it hides.
const PADDING: u8 = b'*';

#[derive(Default)]
pub(super) struct Writer {
    /// In order, and apart from each other.
    masks: VecDeque<Mask>,
    /// The offset of the first byte not yet written or masked.
    written: u64,
    masked_to: u64,
    framing: Framing,
    /// Whether the last marker did, which what continues it must too.
    keeps_length: bool,
    pub altered_binary: bool,
}

impl Writer {
    /// Takes masks in the order of their starts. Those that overlap become one.
    pub(super) fn add(&mut self, mut mask: Mask) {
        match self.masks.back_mut() {
            Some(last) if mask.start < last.end || (mask.continues && mask.start == last.end) => {
                last.end = last.end.max(mask.end);
            }
            _ if mask.end <= self.masked_to => {}
            _ => {
                mask.continues |= mask.start < self.masked_to;
                // A pause may have let out the start of it.
                (mask.start, mask.end) = (mask.start.max(self.written), mask.end.max(self.written));
                self.masks.push_back(mask);
            }
        }
    }

    /// Writes out everything before `settled`. Unless it must `flush`, it may wait for a mask to grow.
    pub(super) fn write(
        &mut self,
        names: &[String],
        recent: &Recent,
        chunk: Text<'_>,
        mut settled: u64,
        flush: bool,
    ) -> Output {
        let mut text = Vec::with_capacity(if self.masks.is_empty() { 0 } else { chunk.bytes.len() + 64 });
        while let Some(mask) = self.masks.pop_front() {
            let length = (mask.end - mask.start) as usize;
            let name = mask.label.name(names);
            if !mask.continues {
                let format = self.framing.at(recent, chunk, mask.start);
                self.keeps_length = format != Format::Text;
                self.altered_binary |= format == Format::Binary;
                // Which marker fits depends on the length, and that must not depend on how the input is cut.
                let may_grow = mask.end >= settled && !flush;
                if self.keeps_length && may_grow && length < marker_length(name) {
                    settled = mask.start;
                    self.masks.push_front(mask);
                    break;
                }
            }
            for bytes in recent.slices(chunk, self.written..mask.start) {
                text.extend(bytes);
            }
            let before = text.len();
            if !mask.continues {
                write_marker(&mut text, name, if self.keeps_length { length } else { usize::MAX });
            }
            if self.keeps_length {
                text.resize(before + length, PADDING);
            }
            (self.written, self.masked_to) = (mask.end, mask.end);
        }
        let settled = settled.max(self.written);
        let [earlier, later] = recent.slices(chunk, self.written..settled);
        text.extend(earlier);
        let end = settled.saturating_sub(chunk.start) as usize;
        self.written = settled;
        self.framing.follow(recent, chunk, settled);
        Output { text, start: (end - later.len()) as u32, end: end as u32, holding: settled < chunk.end() }
    }

    pub(super) fn written(&self) -> u64 {
        self.written
    }
}

fn marker_length(name: &str) -> usize {
    "[redacted:]".len() + name.len()
}

/// The fullest marker that fits in `room` bytes, if any does.
fn write_marker(text: &mut Vec<u8>, name: &str, room: usize) {
    if room >= marker_length(name) {
        for piece in ["[redacted:", name, "]"] {
            text.extend(piece.as_bytes());
        }
    } else if room >= "[redacted]".len() {
        text.extend(b"[redacted]");
    }
}
