//! Finds what to replace in a request's body, so that JSON stays valid.
//!
//! One search of the body as it is gives the *suspects*, the stretches that may hold a secret. Only if there
//! are any is the JSON walked, and only they are decoded and searched again.

use std::collections::BTreeSet;
use std::ops::Range;

use policy_secrets::redact::{Hit, WholeParts};
use policy_secrets::secret::fields::is_name_byte;

use super::escapes;
use super::guesses::Guesses;
use super::issued::IssuedMarkers;
use super::opaque::OpaqueStrings;
use super::scalars::{self, Scalar};

/// A suspect is read with this many bytes on either side, which tell where a token starts and ends.
const MARGIN: usize = 32;

pub(super) struct Replacement {
    pub place: Range<usize>,
    pub marker: u32,
    /// What stands on either side of the marker. One that replaces a number has to be a string.
    pub quote: Quote,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quote {
    None,
    Plain,
    Escaped,
}

impl Quote {
    pub(super) fn text(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Plain => "\"",
            Self::Escaped => "\\\"",
        }
    }
}

pub(super) struct RequestMasker<'a> {
    pub secrets: &'a WholeParts,
    pub markers: &'a mut IssuedMarkers,
    pub guesses: &'a mut Guesses,
    /// The names of the secrets that stay, in strings that must not change.
    pub passed: &'a mut BTreeSet<String>,
}

impl RequestMasker<'_> {
    /// What to replace in `body`, in order. `is_nested` says that `body` is the arguments of a tool's call.
    pub(super) fn in_body(&mut self, body: &[u8], is_nested: bool) -> Vec<Replacement> {
        let suspects = self.suspects(body);
        if suspects.is_empty() {
            return Vec::new();
        }
        let (mut ahead, mut opaque, mut all) = (&suspects[..], OpaqueStrings::default(), Vec::new());
        let walked = scalars::walk(body, |scalar, around| {
            let Range { start, end } = scalar.place;
            while ahead.first().is_some_and(|suspect| suspect.end <= start) {
                ahead = &ahead[1..];
            }
            let here = &ahead[..ahead.iter().take_while(|suspect| suspect.start < end).count()];
            if here.is_empty() {
                return;
            }
            if !is_nested && opaque.holds(body, around, &body[start..end]) {
                let near = here.iter().map(|suspect| &body[suspect.start.max(start)..suspect.end.min(end)]);
                let hits = near.flat_map(|text| self.secrets.find(text)).filter(|hit| hit.is_known);
                return self.passed.extend(hits.map(|hit| hit.name.to_owned()));
            }
            let is_arguments = !is_nested && around.last().is_some_and(|object| object.key == b"arguments");
            all.extend(self.in_scalar(body, scalar, here, is_arguments));
        });
        if walked.is_some() { all } else { self.in_text(body) }
    }

    /// In order, and apart from each other.
    fn suspects(&self, body: &[u8]) -> Vec<Range<usize>> {
        let around = |place: Range<usize>, margin| place.start.saturating_sub(margin)..place.end + margin;
        let mut suspects: Vec<_> =
            self.secrets.suspects(body).into_iter().map(|place| around(place, MARGIN)).collect();
        // The search knows each form with the escapes that JSON demands. Any other escape may hide one.
        escapes::find_optional(body, |at, character| {
            let Some(reach) = self.secrets.reach_of(character).map(|reach| reach * escapes::GROWTH) else {
                return;
            };
            match suspects.last_mut() {
                Some(last) if last.start + reach <= at && at < last.end => {
                    last.end = last.end.max(at + reach)
                }
                _ => suspects.push(around(at..at, reach)),
            }
        });
        suspects.sort_unstable_by_key(|suspect| suspect.start);
        let mut joined: Vec<Range<usize>> = Vec::new();
        for suspect in suspects {
            let Range { start, end } =
                joined.pop_if(|last| suspect.start <= last.end).unwrap_or(suspect.clone());
            // The start of a word could pass for a token, where all of it is a stand-in.
            let end = end.max(suspect.end).min(body.len());
            joined.push(start..end + body[end..].iter().take_while(|&&byte| is_name_byte(byte)).count());
        }
        joined
    }

    fn in_scalar(
        &mut self,
        body: &[u8],
        scalar: &Scalar,
        suspects: &[Range<usize>],
        is_arguments: bool,
    ) -> Vec<Replacement> {
        let Range { start, end } = scalar.place;
        let text = &body[start..end];
        if !scalar.is_string {
            let hits = self.secrets.find(text);
            let marker = hits.first().map(|hit| self.markers.issue(hit, text));
            return Vec::from_iter(marker.map(|marker| Replacement {
                place: start..end,
                marker,
                quote: Quote::Plain,
            }));
        }
        if is_arguments {
            let found = self.in_body(&escapes::decode(text), true);
            return placed(found, text, start).collect();
        }
        let boundary = |at: usize| escapes::boundary(text, at.clamp(start, end) - start);
        let mut all = Vec::new();
        for suspect in suspects {
            let from = boundary(suspect.start);
            let escaped = &text[from..boundary(suspect.end)];
            all.extend(placed(self.in_text(&escapes::decode(escaped)), escaped, start + from));
        }
        all
    }

    fn in_text(&mut self, text: &[u8]) -> Vec<Replacement> {
        self.guesses.judge_those_in(text, self.secrets);
        let hits = self.secrets.find(text);
        let replacement = |hit: Hit<'_>| {
            let marker = self.markers.issue(&hit, &text[hit.place.clone()]);
            Replacement { place: hit.place, marker, quote: Quote::None }
        };
        hits.into_iter().map(replacement).collect()
    }
}

/// Moves what was `found` in the decoded text to where it is in `escaped`, which starts at `start`.
fn placed(found: Vec<Replacement>, escaped: &[u8], start: usize) -> impl Iterator<Item = Replacement> {
    let mut position = escapes::positions(escaped);
    found.into_iter().map(move |Replacement { place, marker, quote }| Replacement {
        place: start + position(place.start)..start + position(place.end),
        marker,
        quote: if quote == Quote::None { quote } else { Quote::Escaped },
    })
}
