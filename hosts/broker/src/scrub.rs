//! Replaces each form of a secret in a stream, however the stream is cut, and keeps its length.

use std::sync::Arc;

use hyper::HeaderMap;
use hyper::body::Bytes;
use hyper::header::HeaderValue;

use crate::needle::{Needle, Notation, Outcome, Replacement};

/// The forms to find. Where several match at one place, the first wins.
pub(crate) struct Needles {
    notation: Arc<Notation>,
    all: Vec<Arc<Needle>>,
    /// For each pair of bytes, whether a match may start with it.
    may_start: Box<[bool; 1 << 16]>,
}

/// What a search of some text has found.
struct Search {
    /// The text with its replacements, unless it needs none.
    replaced: Option<Vec<u8>>,
    /// Where the first match that more text could complete starts.
    open_from: usize,
    held_from: usize,
}

impl Needles {
    pub(crate) fn new(replacements: Vec<Replacement>, notation: Notation) -> Arc<Self> {
        let none = Self { notation: notation.into(), all: Vec::new(), may_start: Box::new([false; 1 << 16]) };
        Arc::new(none).and(replacements)
    }

    /// These needles, and `more`.
    pub(crate) fn and(self: &Arc<Self>, more: Vec<Replacement>) -> Arc<Self> {
        if more.is_empty() {
            return self.clone();
        }
        let (mut all, mut may_start) = (self.all.clone(), self.may_start.clone());
        for form in more {
            for pair in self.notation.starts(&form.found) {
                may_start[usize::from(u16::from_le_bytes(pair))] = true;
            }
            all.push(Needle::new(form, &self.notation).into());
        }
        Arc::new(Self { notation: self.notation.clone(), all, may_start })
    }

    /// The first place from `from` on where a match may start. The last byte is always one.
    fn next_start(&self, text: &[u8], from: usize) -> usize {
        let mut pairs = text[from..].array_windows();
        let found = pairs.position(|&pair| self.may_start[usize::from(u16::from_le_bytes(pair))]);
        found.map_or(text.len() - 1, |offset| from + offset)
    }

    fn search(&self, text: &[u8]) -> Search {
        let mut search = Search { replaced: None, open_from: text.len(), held_from: text.len() };
        let mut from = 0;
        while from < text.len() {
            let start = self.next_start(text, from);
            from = start + 1;
            for needle in &self.all {
                match needle.follow(&self.notation, text, start, false) {
                    Outcome::None => {}
                    Outcome::Open { held_from } => {
                        search.open_from = search.open_from.min(start);
                        search.held_from = search.held_from.min(held_from);
                    }
                    Outcome::Whole(characters) => {
                        from = characters.last().map_or(from, |(place, _)| place.end);
                        let copy = search.replaced.get_or_insert_with(|| text.to_vec());
                        needle.replace(&self.notation, characters, copy);
                        break;
                    }
                }
            }
        }
        search
    }

    /// Replaces secrets in the headers' values, and removes any header whose name holds one.
    pub(crate) fn scrub_headers(&self, headers: &mut HeaderMap) {
        let holds_secret = |name: &[u8]| {
            self.all.iter().any(|needle| {
                let mut starts = 0..(name.len() + 1).saturating_sub(needle.len());
                starts.any(|start| {
                    matches!(needle.follow(&self.notation, name, start, true), Outcome::Whole(_))
                })
            })
        };
        let named: Vec<_> = headers.keys().filter(|name| holds_secret(name.as_ref())).cloned().collect();
        for name in named {
            headers.remove(name);
        }
        for value in headers.values_mut() {
            if let Some(replaced) = self.search(value.as_bytes()).replaced {
                *value = HeaderValue::from_bytes(&replaced).unwrap_or(HeaderValue::from_static(""));
            }
        }
    }

    pub(crate) fn scrub(&self, text: &[u8]) -> Vec<u8> {
        self.search(text).replaced.unwrap_or_else(|| text.into())
    }
}

/// Scrubs one stream. It holds back only what looks like the start of a secret and would be replaced. A start
/// that is too faint for that is passed on but remembered, so that the rest is still replaced.
pub(crate) struct Scrubber {
    pub needles: Arc<Needles>,
    /// The stream as it came, from the start of the first match that is still open.
    open: Bytes,
    /// How many bytes of `open` have been passed on.
    passed: usize,
}

impl Scrubber {
    pub(crate) fn new(needles: Arc<Needles>) -> Self {
        Self { needles, open: Bytes::new(), passed: 0 }
    }

    /// Returns the scrubbed bytes that can be passed on now.
    pub(crate) fn push(&mut self, chunk: Bytes) -> Bytes {
        let text = if self.open.is_empty() { chunk } else { [&self.open[..], &chunk].concat().into() };
        let Search { replaced, open_from, held_from } = self.needles.search(&text);
        let ready = self.passed..held_from.max(self.passed);
        (self.open, self.passed) = (text.slice(open_from..), ready.end - open_from);
        replaced.map_or(text, Bytes::from).slice(ready)
    }

    /// Returns the bytes still held back, at the end of the stream.
    pub(crate) fn finish(&mut self) -> Bytes {
        Bytes::from(self.needles.scrub(&std::mem::take(&mut self.open)))
            .slice(std::mem::take(&mut self.passed)..)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubber() -> Scrubber {
        let form = Replacement { found: b"sk-sk-real".into(), shown: b"sk-sk-fake".into(), is_faint: false };
        let escapes = (0..0x80).map(|byte| vec![format!("%{byte:02x}")]).collect();
        Scrubber::new(Needles::new(vec![form], Notation { escapes, gaps: vec!["\n".into()] }))
    }

    #[test]
    fn a_key_is_replaced_however_the_stream_is_cut() {
        let text = b"ssk-sk-sk-realsk%2Dsk-r%65al sk-sk-rea";
        for size in 1..=text.len() {
            let mut scrubber = scrubber();
            let mut shown: Vec<u8> =
                text.chunks(size).flat_map(|chunk| scrubber.push(chunk.to_vec().into())).collect();
            shown.extend(scrubber.finish());
            assert_eq!(shown, b"ssk-sk-sk-fakesk%2Dsk-f%61ke sk-sk-rea", "{size}");
        }
    }

    #[test]
    fn a_faint_start_is_passed_on_at_once_and_the_rest_is_still_replaced() {
        let mut scrubber = scrubber();
        assert_eq!(scrubber.push("data: sk-sk-r\n".into()), "data: sk-sk-r\n");
        assert_eq!(scrubber.push("eal".into()), "ake");
    }
}
