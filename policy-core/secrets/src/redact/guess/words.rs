//! Long random words that a credential's name announces without being assigned them: `ENV API_KEY …`,
//! `getenv("API_KEY", "…")`, `<password>…`, or a `name` and a `value` in Kubernetes.

use std::ops::Range;

use wide::u8x16;

use super::{LONGEST, bare, is_drawn};
use crate::redact::long_words::within;
use crate::redact::sign::may_name_a_credential;
use crate::redact::window::array;
use crate::secret::assigned::{self, Syntax};
use crate::secret::fields::is_name_byte;
use crate::secret::name;
use crate::secret::token::is_token_byte;

/// How many bytes before a word are read to find the name.
pub(super) const BEHIND: usize = 160;
/// A word of base64 may have had fewer bytes than this before its first long run without a `/` or a `+`.
const LEAD: usize = 16;

/// The name before the long word at `start`, and the place of the whole value.
#[inline(always)]
pub(super) fn announced(text: &[u8], start: usize) -> Option<(&[u8], Range<usize>)> {
    let around = start.checked_sub(LEAD).and_then(|from| text[from..].first_chunk());
    around.is_none_or(is_worth_a_look).then(|| examine(text, start))?
}

/// Most long words are names with no digit, or lie deep in base64.
#[inline(always)]
fn is_worth_a_look(around: &[u8; LEAD + 32]) -> bool {
    let [before, first, second] = [0, LEAD, LEAD + 16].map(|at| u8x16::from_array(*array(around, at)));
    let delimiters = within(before, b' ', b'\'') | within(before, b':', b'>');
    (delimiters.to_bitmask() != 0)
        & ((within(first, b'0', b'9') | within(second, b'0', b'9')).to_bitmask() != 0)
}

#[inline(never)]
fn examine(text: &[u8], start: usize) -> Option<(&[u8], Range<usize>)> {
    let start = value_start(text, start)?;
    let name = name_before(&text[start.saturating_sub(BEHIND)..start])?;
    let length = text[start..].iter().take(LONGEST + 1).take_while(|&&byte| is_token_byte(byte)).count();
    let value = &text[start..start + length];
    let value = value.strip_suffix(b".").unwrap_or(value);
    let reading = name::read(name);
    (reading.is_credential()
        && is_drawn(value)
        && assigned::is_credential(name, reading, Syntax::Quoted, value))
    .then_some((name, start..start + value.len()))
}

/// Where the value starts, if it follows a blank, a quote, a tag or the `:-` of a default.
fn value_start(text: &[u8], word: usize) -> Option<usize> {
    if text[..word].ends_with(b":") {
        return (text[word] == b'-').then_some(word + 1);
    }
    let in_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/+".contains(byte);
    let start = word - text[..word].iter().rev().take(LEAD).take_while(in_base64).count();
    matches!(text[..start], [.., b' ' | b'"' | b'\'' | b'>']).then_some(start)
}

/// The last word of `before` but for those that only introduce a value, if it may be a credential's name.
fn name_before(mut before: &[u8]) -> Option<&[u8]> {
    let (mut is_introduced, mut is_a_line_above, mut is_prose) = (false, false, true);
    loop {
        let (rest, between) = before.split_at(before.iter().rposition(u8::is_ascii_alphanumeric)? + 1);
        let length = rest.iter().rev().take_while(|&&byte| is_name_byte(byte)).count();
        let (rest, written) = rest.split_at(rest.len() - length);
        // Nothing is left of an escape such as `\n`, and a number may be a line's.
        let (escape, word) = written.split_at(usize::from(rest.ends_with(b"\\")));
        let is_filler = matches!(word, b"value" | b"default" | b"type" | b"str" | b"string");
        let is_passed =
            is_filler || word.is_empty() || (is_introduced && word.iter().all(u8::is_ascii_digit));
        if !is_passed && (!may_name_a_credential(word) || rest.ends_with(b"[redacted:")) {
            return None;
        }
        is_introduced |= is_filler || between.starts_with(b": >") || between.starts_with(b": |");
        is_a_line_above |= between.contains(&b'\n') || (is_passed && escape == b"n");
        is_prose &= between.iter().all(u8::is_ascii_whitespace);
        if !is_passed {
            // In `git log`, a subject may end in "password", and a hash come next.
            let is_near = is_introduced || !is_a_line_above;
            let is_plain = !is_prose || word.starts_with(b"--") || name::is_variable(word);
            return (is_near && is_plain).then(|| bare(word));
        }
        before = rest;
    }
}
