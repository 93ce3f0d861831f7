//! Makes the copy of a file by replacing the byte ranges that hold secrets.

use std::cmp::Reverse;
use std::ops::Range;

use memchr::memmem;
use policy_secrets::secret::name::Reading;
use policy_secrets::secret::parts::{self, Part};
use policy_secrets::secret::shape;
use policy_types::environment::Variable;

use super::contents::Stored;
use super::sieve::Sieve;

/// A name and its value.
pub(super) type Pair = (Vec<u8>, Vec<u8>);

/// A secret, and where it stands in its file.
pub(super) struct ValueRange {
    pub range: Range<usize>,
    pub name: Vec<u8>,
    pub value: Vec<u8>,
    /// Whether the name is a variable's, which a policy may keep.
    pub is_variable: bool,
    /// What takes the range's place in the copy.
    pub replacement: Vec<u8>,
}

impl ValueRange {
    pub(super) fn variable(&self) -> Variable<'_> {
        Variable { name: &self.name, value: &self.value }
    }

    /// A secret that is simply cut out.
    pub(super) fn bare(start: usize, name: &[u8], value: &[u8]) -> Self {
        let range = start..start + value.len();
        Self { range, name: name.into(), value: value.into(), is_variable: false, replacement: Vec::new() }
    }
}

/// Each line of `text` without its end, and where it starts.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    memchr::memchr_iter(b'\n', text).chain([text.len()]).map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        (start, text[start..end].strip_suffix(b"\r").unwrap_or(&text[start..end]))
    })
}

/// Whether `piece` is unlike any ordinary word or name.
pub(super) fn is_no_word(piece: &[u8]) -> bool {
    !shape::is_weak(piece) && (piece.iter().any(u8::is_ascii_digit) || shape::is_random(piece))
}

/// Whether `piece` can be cut out of code without breaking its syntax or removing an ordinary word.
fn can_be_cut(piece: &[u8]) -> bool {
    is_no_word(piece) && !piece.iter().any(|byte| b"$`'\"\\\n(){}".contains(byte))
}

/// The credentials that are recognised by their shape or their position, as in a URL or a header. Each is
/// named after its field or, if it has none, after the file.
pub(super) fn credentials(text: &[u8], file_name: &str) -> Vec<ValueRange> {
    let mut spans = Vec::new();
    for (start, line) in lines(text) {
        let parts = parts::credentials_in(Reading::Identifier, line);
        let has_url = !parts.is_empty() && memmem::find(line, b"://").is_some();
        for Part { bytes, field, .. } in parts {
            // A part that was decoded has no place of its own.
            let place = bytes.first().and_then(|first| line.element_offset(first));
            let Some(at) = place.or_else(|| memmem::find(line, &bytes)) else { continue };
            let is_in_url =
                has_url && line[..at].ends_with(b":") && line[at + bytes.len()..].starts_with(b"@");
            if can_be_cut(&bytes) || (is_in_url && !bytes.iter().any(|byte| b"$`'\"".contains(byte))) {
                spans.push(ValueRange::bare(
                    start + at,
                    field.as_deref().unwrap_or(file_name.as_bytes()),
                    &bytes,
                ));
            }
        }
    }
    spans
}

/// Merges `more` into the sorted `spans`, dropping each range of `more` that overlaps a range that is kept.
pub(super) fn with_others(spans: Vec<ValueRange>, mut more: Vec<ValueRange>) -> Vec<ValueRange> {
    more.retain(|other| {
        let next = spans.partition_point(|span| span.range.end <= other.range.start);
        spans.get(next).is_none_or(|span| span.range.start >= other.range.end)
    });
    more.extend(spans);
    more.sort_by_key(|span| (span.range.start, Reverse(span.range.end)));
    more.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    more
}

/// The text of `span` with the stand-in or the dummy for its value, if it has one. What follows the value is left
/// out, but for a closing quote.
fn with_stand_in(text: &[u8], span: &ValueRange, sieve: &Sieve<'_>) -> Option<Vec<u8>> {
    let has_dummy = span.is_variable && sieve.policy.decide_name(&span.name).is_dummy();
    let dummy = || Some(sieve.given(&span.name).filter(|_| has_dummy)?.to_vec());
    let stand_in = sieve.stand_ins.for_secret(&span.value).map(Vec::from);
    let stand_in = stand_in.or_else(|| sieve.stand_ins.for_variable(span.variable())).or_else(dummy)?;
    let whole = &text[span.range.clone()];
    let before = &whole[..memmem::rfind(whole, &span.value)?];
    let quote = before.last().filter(|byte| b"\"'".contains(byte));
    let is_syntax =
        |byte: &u8| b"\"'\\$`".contains(byte) || (quote.is_none() && b" &;#<>|(){}".contains(byte));
    let is_safe = !stand_in.iter().any(is_syntax) && memmem::find(before, &span.value).is_none();
    is_safe.then(|| before.iter().chain(&stand_in).chain(quote).copied().collect())
}

/// The text without its withheld secrets, and those secrets.
pub(super) fn copy(
    text: &[u8],
    spans: &[ValueRange],
    sieve: &Sieve<'_>,
    stored: &Stored,
) -> (Vec<u8>, Vec<Pair>) {
    let mut repeated = Vec::new();
    for (name, part) in sieve.withheld_in(text).iter().filter(|(_, part)| can_be_cut(part)) {
        repeated.extend(memmem::find_iter(text, part).map(|at| ValueRange::bare(at, name, part)));
    }
    let is_withheld = |span: &&ValueRange| !(span.is_variable && sieve.keeps(span.variable()));
    let is_in_a_span = |other: &ValueRange| {
        let next = spans.partition_point(|span| span.range.end <= other.range.start);
        spans.get(next).is_some_and(|span| span.range.start < other.range.end)
    };
    repeated.retain(|other| !is_in_a_span(other));
    let repeated = with_others(Vec::new(), repeated);
    let mut withheld: Vec<_> = spans.iter().filter(is_withheld).chain(&repeated).collect();
    withheld.retain(|span| !stored.contains(&span.value));
    withheld.sort_by_key(|span| span.range.start);

    let (mut copy, mut copied) = (Vec::with_capacity(text.len()), 0);
    for span in &withheld {
        copy.extend(&text[copied..span.range.start]);
        copy.extend(with_stand_in(text, span, sieve).as_ref().unwrap_or(&span.replacement));
        copied = span.range.end;
    }
    copy.extend(&text[copied..]);
    (copy, withheld.into_iter().map(|span| (span.name.clone(), span.value.clone())).collect())
}

#[test]
fn of_overlapping_ranges_the_first_and_longest_is_kept() {
    let spans = [(0, "ab"), (0, "abcd"), (4, "ef"), (5, "fg")];
    let spans = spans.map(|(start, value)| ValueRange::bare(start, b"", value.as_bytes()));
    let kept = with_others(Vec::new(), spans.into());
    assert_eq!(Vec::from_iter(kept.into_iter().map(|span| span.range)), [0..4, 4..6]);
}
