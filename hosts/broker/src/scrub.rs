//! Replaces each form of a key in a stream, however the stream is cut, and keeps its length.

use std::sync::Arc;

use hyper::HeaderMap;
use hyper::body::Bytes;
use hyper::header::HeaderValue;
use memchr::memmem::Finder;

/// The byte strings to find (the forms of each key), each with its replacement.
pub(crate) struct Needles(Vec<(Finder<'static>, Vec<u8>)>);

impl Needles {
    pub(crate) fn new(replacements: Vec<(Vec<u8>, Vec<u8>)>) -> Self {
        Self(
            replacements
                .into_iter()
                .map(|(found, shown)| (Finder::new(&found).into_owned(), shown))
                .collect(),
        )
    }

    /// `text` with each needle replaced, unless it holds none.
    fn replaced(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut copy: Option<Vec<u8>> = None;
        for (finder, shown) in &self.0 {
            let mut from = 0;
            while let Some(offset) = finder.find(&copy.as_deref().unwrap_or(text)[from..]) {
                let start = from + offset;
                from = start + shown.len();
                copy.get_or_insert_with(|| text.to_vec())[start..from].copy_from_slice(shown);
            }
        }
        copy
    }

    /// The length of the longest suffix of `text` that is the start of a needle.
    fn unfinished(&self, text: &[u8]) -> usize {
        let started = |needle: &[u8]| {
            let end = &text[text.len().saturating_sub(needle.len() - 1)..];
            memchr::memchr_iter(needle[0], end)
                .map(|at| &end[at..])
                .find(|rest| needle.starts_with(rest))
                .map(<[u8]>::len)
        };
        self.0.iter().filter_map(|(finder, _)| started(finder.needle())).max().unwrap_or(0)
    }

    /// Replaces keys in the headers' values, and removes any header whose name holds a key.
    pub(crate) fn scrub_headers(&self, headers: &mut HeaderMap) {
        let holds_key = |name: &[u8]| {
            let mut needles = self.0.iter().map(|(finder, _)| finder.needle());
            needles.any(|needle| name.windows(needle.len()).any(|part| part.eq_ignore_ascii_case(needle)))
        };
        let named: Vec<_> = headers.keys().filter(|name| holds_key(name.as_ref())).cloned().collect();
        for name in named {
            headers.remove(name);
        }
        for value in headers.values_mut() {
            if let Some(replaced) = self.replaced(value.as_bytes()) {
                *value = HeaderValue::from_bytes(&replaced).unwrap_or(HeaderValue::from_static(""));
            }
        }
    }

    pub(crate) fn scrub_text(&self, text: &str) -> String {
        self.replaced(text.as_bytes())
            .map_or_else(|| text.into(), |bytes| String::from_utf8_lossy(&bytes).into())
    }
}

/// Scrubs one stream. It holds back only a suffix that could be the start of a key, so a complete server-sent
/// event is never delayed.
pub(crate) struct Scrubber {
    pub needles: Arc<Needles>,
    held: Bytes,
}

impl Scrubber {
    pub(crate) fn new(needles: Arc<Needles>) -> Self {
        Self { needles, held: Bytes::new() }
    }

    /// Returns the scrubbed bytes that can be passed on now.
    pub(crate) fn push(&mut self, mut chunk: Bytes) -> Bytes {
        if !self.held.is_empty() {
            chunk = [&self.held[..], &chunk].concat().into();
        }
        if let Some(replaced) = self.needles.replaced(&chunk) {
            chunk = replaced.into();
        }
        self.held = chunk.split_off(chunk.len() - self.needles.unfinished(&chunk));
        chunk
    }

    /// Returns the bytes still held back, at the end of the stream.
    pub(crate) fn finish(&mut self) -> Bytes {
        std::mem::take(&mut self.held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubber() -> Scrubber {
        Scrubber::new(Needles::new(vec![(b"sk-sk-real".into(), b"sk-sk-fake".into())]).into())
    }

    #[test]
    fn a_key_is_replaced_however_the_stream_is_cut() {
        let text = b"ssk-sk-sk-realsk-sk-real sk-sk-rea";
        for size in 1..=text.len() {
            let mut scrubber = scrubber();
            let mut shown: Vec<u8> =
                text.chunks(size).flat_map(|chunk| scrubber.push(chunk.to_vec().into())).collect();
            shown.extend(scrubber.finish());
            assert_eq!(shown, b"ssk-sk-sk-fakesk-sk-fake sk-sk-rea", "{size}");
        }
    }

    #[test]
    fn a_whole_event_is_passed_on_at_once() {
        assert_eq!(scrubber().push("data: sk-\n\n".into()), "data: sk-\n\n");
    }
}
