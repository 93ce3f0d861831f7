//! Tells where a mask must keep the length of what it hides: in binary data, and in a *frame*, which is data
//! whose length was announced in advance, as by `Content-Length`.
//!
//! Reading every byte for this would slow all output. It is enough to read the start of the stream,
//! what follows each frame, and what comes just before a mask.

use std::ops::Range;

use wide::u8x16;

use super::recent::{KEPT, Recent, Text};
use super::window::{array, has_control};

/// How much is read at the start of the stream and after a frame.
const WATCHED: u64 = 8 << 10;
/// A binary byte before this offset makes the whole stream binary. A later one affects only the next `KEPT`
/// bytes.
const HEAD: u64 = 1024;
/// No line that announces a length is longer.
const MAX_LINE: usize = 96;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Text,
    Framed,
    Binary,
}

pub(super) struct Framing {
    read_to: u64,
    watched: Range<u64>,
    /// The start of the current line.
    line: Vec<u8>,
    /// The length from a `Content-Length` header, kept until the blank line that ends the headers.
    announced: Option<u64>,
    framed_to: u64,
    binary_to: u64,
}

impl Default for Framing {
    fn default() -> Self {
        Self {
            read_to: 0,
            watched: 0..WATCHED,
            line: Vec::new(),
            announced: None,
            framed_to: 0,
            binary_to: 0,
        }
    }
}

impl Framing {
    /// The format at `offset`, given what comes before it. Offsets must not decrease.
    pub(super) fn at(&mut self, recent: &Recent, chunk: Text<'_>, offset: u64) -> Format {
        self.follow(recent, chunk, offset);
        let from = self.read_to.max(offset.saturating_sub(KEPT as u64));
        if self.binary_to != u64::MAX {
            let mut next = from;
            while next < offset {
                next = self.read_line(recent, chunk, next..offset);
            }
        }
        if offset < self.binary_to {
            Format::Binary
        } else if offset < self.framed_to {
            Format::Framed
        } else {
            Format::Text
        }
    }

    /// Reads the bytes of `watched` that `Recent` is about to drop, now that output has reached `written`.
    pub(super) fn follow(&mut self, recent: &Recent, chunk: Text<'_>, written: u64) {
        while self.binary_to != u64::MAX {
            let range = self.read_to.max(self.watched.start)
                ..self.watched.end.min(written.saturating_sub(KEPT as u64));
            if range.is_empty() {
                break;
            }
            self.read_line(recent, chunk, range);
        }
    }

    /// Reads the first line of `range`, or skips several lines that cannot affect the format. Returns the
    /// offset that it reached.
    fn read_line(&mut self, recent: &Recent, chunk: Text<'_>, range: Range<u64>) -> u64 {
        if range.start != self.read_to {
            self.line.clear();
        }
        let [earlier, later] = recent.slices(chunk, range.clone());
        let bytes = if earlier.is_empty() { later } else { earlier };
        // The next header follows a body at once, with no line break between them.
        let in_body = self.framed_to.checked_sub(range.start).filter(|&left| left > 0);
        let bytes = &bytes[..in_body.map_or(bytes.len(), |left| left.min(bytes.len() as u64) as usize)];
        if self.line.is_empty() && self.announced.is_none() && in_body.is_none() && range.start > 0 {
            // Skipping plain lines past the range does no harm, and saves reading them for the next masks.
            let [earlier, later] = recent.slices(chunk, range.start..range.start + KEPT as u64);
            let length = plain_lines(if earlier.is_empty() { later } else { earlier });
            if length > 0 {
                self.read_to = range.start + length as u64;
                return self.read_to;
            }
        }
        let newline = memchr::memchr(b'\n', bytes);
        let bytes = &bytes[..newline.map_or(bytes.len(), |at| at + 1)];
        self.read_to = range.start + bytes.len() as u64;
        self.note_binary(bytes, range.start);
        if in_body.is_none() {
            self.line.extend(&bytes[..bytes.len().min(MAX_LINE - self.line.len())]);
            if newline.is_some() {
                self.end_line();
                self.line.clear();
            }
        }
        self.read_to
    }

    fn note_binary(&mut self, bytes: &[u8], offset: u64) {
        // No UTF-8 text starts like this; a pickle and a MessagePack map do.
        if offset == 0 && matches!(bytes[0], 0x80..=0xc1 | 0xf8..) {
            self.binary_to = u64::MAX;
        }
        // Eight bytes at a time: nearly no line has a control byte before its end.
        let (words, rest) = bytes.trim_ascii_end().as_chunks();
        let has_control = |word: &[u8; 8]| has_control(u64::from_le_bytes(*word));
        if !words.iter().any(has_control) && !rest.iter().copied().any(is_binary) {
            return;
        }
        for (at, _) in (offset..).zip(bytes).filter(|(_, byte)| is_binary(**byte)) {
            self.binary_to = self.binary_to.max(if at < HEAD { u64::MAX } else { at + KEPT as u64 });
        }
    }

    fn end_line(&mut self) {
        let is_first = self.read_to == self.line.len() as u64;
        let line = self.line.trim_ascii_end();
        if let Some(length) = header(line, "content-length:").and_then(number) {
            self.announced = Some(length);
        } else if header(line, "transfer-encoding:").is_some_and(|coding| coding.ends_with(b"chunked"))
            || (is_first && opens_framed_protocol(&self.line))
        {
            self.framed_to = u64::MAX;
        } else if line.is_empty()
            && let Some(length) = self.announced.take()
        {
            self.framed_to = self.read_to.saturating_add(length);
            self.watched = self.framed_to..self.framed_to.saturating_add(WATCHED);
        }
    }
}

/// How many bytes of whole lines can be skipped at the start of `bytes`, because they have no binary byte and
/// no framing header. The count may be too low.
fn plain_lines(bytes: &[u8]) -> usize {
    let mut length = 0;
    for (at, bytes) in bytes.array_windows::<17>().enumerate().step_by(16) {
        let [here, next] = [0, 1].map(|from| u8x16::from_array(*array(bytes, from)));
        let within = |lanes: u8x16, low: u8, high: u8| {
            lanes.max(u8x16::splat(low)).min(u8x16::splat(high)).simd_eq(lanes)
        };
        // `Transfer-Encoding:` ends in `g:`, and `Content-Length:` in `h:`.
        let ends_name = within(here | u8x16::splat(32), b'g', b'h') & next.simd_eq(u8x16::splat(b':'));
        if (ends_name | within(here, 0, 6) | within(here, 0x10, 0x17)).any() {
            break;
        }
        let newlines = here.simd_eq(u8x16::splat(b'\n')).to_bitmask();
        length = newlines.checked_ilog2().map_or(length, |last| at + last as usize + 1);
    }
    length
}

/// A control byte that neither text nor a terminal's codes use.
fn is_binary(byte: u8) -> bool {
    (byte <= 6) | (0x10..=0x17).contains(&byte)
}

fn header<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (start, value) = line.split_at_checked(name.len())?;
    start.eq_ignore_ascii_case(name.as_bytes()).then(|| value.trim_ascii())
}

fn number(digits: &[u8]) -> Option<u64> {
    std::str::from_utf8(digits).ok()?.parse().ok()
}

/// The first line of Redis's protocol, of an `ar` archive, or of git's packets, batches and exports.
fn opens_framed_protocol(line: &[u8]) -> bool {
    let is_redis = matches!(line, [b'*' | b'$', count @ .., b'\r', b'\n'] if number(count).is_some());
    let is_packet = line.starts_with(format!("{:04x}", line.len()).as_bytes()) && line.len() > 5;
    let words: Vec<_> = line.trim_ascii_end().split(|&byte| byte == b' ').collect();
    let is_batch = matches!(words[..], [id, _, size]
        if id.len() >= 40 && id.iter().all(u8::is_ascii_hexdigit) && number(size).is_some());
    is_redis || is_packet || is_batch || line == b"blob\n" || line == b"!<arch>\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_after(text: &[u8]) -> Format {
        Framing::default().at(&Recent::default(), Text { bytes: text, start: 0 }, text.len() as u64)
    }

    #[test]
    fn colours_bells_and_other_alphabets_are_text() {
        assert_eq!(format_after("é\x1b[1m\x07\x08\t\r\n".as_bytes()), Format::Text);
    }

    #[test]
    fn an_early_binary_byte_counts_to_the_end_and_a_late_one_for_a_while() {
        let text = "line\n".repeat(5000);
        assert_eq!(format_after(format!("name\0{text}").as_bytes()), Format::Binary);
        assert_eq!(format_after(format!("{text}\0 ").as_bytes()), Format::Binary);
        assert_eq!(format_after(format!("{text}\0{text}").as_bytes()), Format::Text);
    }

    #[test]
    fn frames_are_followed_from_one_to_the_next() {
        let head = |length: usize| format!("Content-Length: {length}\r\nContent-Type: x\r\n\r\n");
        for length in [2, 50_000] {
            let (frame, body) = (head(length) + &"x".repeat(length), "y".repeat(9000));
            assert_eq!(
                format_after(format!("{frame}{frame}{}{body}", head(9001)).as_bytes()),
                Format::Framed
            );
            assert_eq!(format_after(format!("{frame}{frame}{}{body}", head(9000)).as_bytes()), Format::Text);
        }
    }

    #[test]
    fn other_protocols_are_known_by_their_first_line() {
        for start in [
            "*2\r\n$3\r\n",
            "000eversion 2\n",
            "blob\nmark :1\n",
            "HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\n",
        ] {
            assert_eq!(format_after(start.as_bytes()), Format::Framed, "{start}");
        }
    }
}
