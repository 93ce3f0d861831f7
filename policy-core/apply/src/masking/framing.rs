//! Cuts a response into *frames*, each of which holds at most one JSON document. The first bytes tell how.

use std::borrow::Cow;

use serde_json::Value;

use super::aws_events;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    /// Server-sent events.
    Events,
    /// JSON objects: one, one on each line, or the items of an array that arrive one by one.
    Objects,
    AwsEvents,
    /// No model's answer. It passes as it comes.
    Other,
}

impl Framing {
    /// `None` while `start` is too short to tell.
    fn of(start: &[u8]) -> Option<Self> {
        const MARK: &[u8] = "\u{feff}".as_bytes();
        let text = start.strip_prefix(MARK).unwrap_or(start).trim_ascii_start();
        let fields = [&b":"[..], b"data:", b"event:", b"id:", b"retry:"];
        match text {
            [b'{' | b'[', ..] => Some(Self::Objects),
            [0, ..] => aws_events::is_start(start).map(|is| if is { Self::AwsEvents } else { Self::Other }),
            _ if fields.iter().any(|field| text.starts_with(field)) => Some(Self::Events),
            _ if fields.iter().chain([&MARK]).any(|field| field.starts_with(text)) => None,
            _ => Some(Self::Other),
        }
    }

    /// The JSON in `frame`.
    pub(super) fn document(self, frame: &[u8]) -> Option<Cow<'_, str>> {
        match self {
            Self::Events => {
                let text = String::from_utf8_lossy(frame);
                Some(
                    Vec::from_iter(lines(&text).filter_map(|line| line.strip_prefix("data:")))
                        .join("\n")
                        .into(),
                )
            }
            Self::Objects => frame.starts_with(b"{").then(|| String::from_utf8_lossy(frame)),
            Self::AwsEvents => aws_events::document(frame).map(Cow::from),
            Self::Other => None,
        }
    }

    /// `frame` with another document.
    pub(super) fn with_document(self, frame: &[u8], document: &Value) -> Vec<u8> {
        match self {
            Self::Events => {
                let text = String::from_utf8_lossy(frame);
                let others = lines(&text).filter(|line| !line.is_empty() && !line.starts_with("data:"));
                let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
                format!(
                    "{}data: {document}{end}{end}",
                    String::from_iter(others.flat_map(|line| [line, end]))
                )
                .into()
            }
            Self::AwsEvents => aws_events::with_document(frame, document),
            Self::Objects | Self::Other => document.to_string().into(),
        }
    }
}

fn lines(event: &str) -> impl Iterator<Item = &str> {
    event.trim_start_matches('\u{feff}').split(['\r', '\n'])
}

/// Collects a response's bytes until they make a frame. It reads each byte once, however they are cut.
#[derive(Default)]
pub(super) struct Framer {
    pub framing: Option<Framing>,
    pub waiting: Vec<u8>,
    /// How much of the next frame has been read.
    read: usize,
    /// Within an object: how many braces are open, and whether a string is.
    depth: usize,
    in_string: bool,
}

impl Framer {
    /// The frames that `chunk` completes. With `is_last`, what is left is one too.
    pub(super) fn push(&mut self, chunk: &[u8], is_last: bool) -> Vec<Vec<u8>> {
        let mut bytes = std::mem::take(&mut self.waiting);
        bytes.extend_from_slice(chunk);
        self.framing = self.framing.or_else(|| Framing::of(&bytes));
        let (mut frames, mut start) = (Vec::new(), 0);
        while start < bytes.len()
            && let Some(length) =
                self.frame_length(&bytes[start..]).or(is_last.then_some(bytes.len() - start))
        {
            frames.push(bytes[start..start + length].to_vec());
            (start, self.read) = (start + length, 0);
        }
        bytes.drain(..start);
        self.waiting = bytes;
        frames
    }

    fn frame_length(&mut self, bytes: &[u8]) -> Option<usize> {
        match self.framing? {
            Framing::Events => self.event_length(bytes),
            Framing::Objects if bytes[0] == b'{' => self.object_length(bytes),
            Framing::Objects => Some(memchr::memchr(b'{', bytes).unwrap_or(bytes.len())),
            Framing::AwsEvents => aws_events::length(bytes),
            Framing::Other => Some(bytes.len()),
        }
    }

    /// An event ends with an empty line, and a line with CR, LF or both. A comment needs no empty line.
    fn event_length(&mut self, bytes: &[u8]) -> Option<usize> {
        let from = std::mem::replace(&mut self.read, bytes.len());
        let ends_event = |&at: &usize| {
            matches!(bytes[..=at], [b':', .., b'\n'] | [b'\n'] | [b'\r', b'\n'])
                || [&b"\n\n"[..], b"\n\r\n", b"\r\r"].iter().any(|end| bytes[..=at].ends_with(end))
        };
        memchr::memchr2_iter(b'\r', b'\n', &bytes[from..])
            .map(|at| from + at)
            .find(ends_event)
            .map(|at| at + 1)
    }

    fn object_length(&mut self, bytes: &[u8]) -> Option<usize> {
        while let Some(byte) = bytes.get(self.read) {
            self.read += 1;
            match byte {
                b'"' => self.in_string = !self.in_string,
                b'\\' if self.in_string => self.read += 1,
                b'{' if !self.in_string => self.depth += 1,
                b'}' if !self.in_string => self.depth -= 1,
                _ => {}
            }
            if self.depth == 0 {
                return Some(self.read);
            }
        }
        None
    }
}
