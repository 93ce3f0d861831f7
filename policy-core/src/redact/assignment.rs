//! Finds credential-shaped assignments, such as `X_TOKEN=…`, whose value was never known.
//!
//! Agents print source code too, so `token = getToken()` and `password: string` must stay readable.

use super::mask::{Label, Mask};
use super::sign::{self, may_name_a_credential};
use crate::secret::name::{self, Reading};
use crate::secret::parts::{is_placeholder, is_scheme, name_before};
use crate::secret::shape::{self, is_weak};
use crate::text::label;

/// As much as `name_before` reads.
const BEHIND: usize = 72;
/// A value is judged by its first bytes, which bounds what is held.
const JUDGED: usize = 64;

#[derive(Default)]
pub(super) struct Assignments {
    /// The end of the input so far, from a little before `next`.
    recent: Vec<u8>,
    /// Where in `recent` to go on.
    next: usize,
    /// Within a value that is being masked: its quote, or 0.
    masking: Option<u8>,
    pub masks: Vec<Mask>,
}

enum Found {
    Nothing,
    /// More bytes must come. A value would start at this place or later.
    Open(usize),
    Value {
        start: usize,
        quote: u8,
    },
}

fn in_value(byte: u8, quote: u8) -> bool {
    byte > b' ' && byte != b'\\' && if quote == 0 { !b"\"'`,;&<>".contains(&byte) } else { byte != quote }
}

/// Looks at the `=` or `:` at `at`. With `ended`, judges a value that the text stops in.
fn examine(text: &[u8], at: usize, ended: bool) -> Found {
    let Some((before, [sign, after @ ..])) = text.split_at_checked(at) else { return Found::Nothing };
    match (sign, after.first()) {
        (b':', None) => return Found::Open(text.len()),
        (b':', Some(b'/')) => return url_password(text, at),
        (b'=', _) | (_, Some(b' ' | b'"' | b'\'' | b'\\')) => {}
        _ => return Found::Nothing,
    }
    // The last letter of a credential word, of a name in capitals, or of `_V1`.
    let last = before.iter().rev().take(5).find(|byte| !matches!(byte, b'"' | b'\'' | b'\\' | b' '));
    if !matches!(
        last,
        Some(b'n' | b'y' | b't' | b'd' | b's' | b'e' | b'l' | b'h' | b'A'..=b'Z' | b'0'..=b'9')
    ) {
        return Found::Nothing;
    }
    let name = name_before(before);
    let reading = if may_name_a_credential(name) { name::read(name) } else { Reading::Plain };
    if !reading.is_credential() || after.first() == Some(&b'=') {
        return Found::Nothing;
    }
    let skip = |from: usize, byte: u8| {
        from + text.iter().skip(from).take(8).take_while(|&&next| next == byte).count()
    };
    let opening = skip(skip(at + 1, b' '), b'\\');
    let quote = text.get(opening).copied().filter(|byte| b"\"'`".contains(byte)).unwrap_or(0);
    let word = |start: usize| {
        let rest = &text[start..];
        &rest[..rest.iter().take(JUDGED).take_while(|&&byte| in_value(byte, quote)).count()]
    };
    let mut start = opening + usize::from(quote != 0);
    if is_scheme(word(start)) && text.get(start + word(start).len()) == Some(&b' ') {
        start += word(start).len() + 1;
    }
    let value = word(start);
    let is_open = value.len() < JUDGED && start + value.len() == text.len();
    let is_variable = *sign == b'=' && before.ends_with(name) && !name.iter().any(u8::is_ascii_lowercase);
    match !is_open || ended {
        true if is_credential(reading, value, quote != 0, is_variable) => Found::Value { start, quote },
        _ if is_open => Found::Open(start),
        _ => Found::Nothing,
    }
}

/// Looks at the `:/` at `at`, for `://user:password@`.
fn url_password(text: &[u8], at: usize) -> Found {
    let address = match &text[at + 2..] {
        [] => return Found::Open(text.len()),
        [b'/', address @ ..] => address,
        _ => return Found::Nothing,
    };
    let in_login = |byte: &&u8| in_value(**byte, 0) && !matches!(byte, b'@' | b'/');
    let (login, rest) = address.split_at(address.iter().take(2 * JUDGED).take_while(in_login).count());
    let password = login.splitn(2, |&byte| byte == b':').nth(1).unwrap_or_default();
    let start = at + 3 + login.len() - password.len();
    match rest.first() {
        // An assignment, which is judged at its own sign.
        _ if login.iter().take_while(|&&byte| byte != b':').any(|&byte| byte == b'=') => Found::Nothing,
        None if login.len() < 2 * JUDGED => Found::Open(start),
        Some(b'@') if is_credential(Reading::Password, password, true, false) => {
            Found::Value { start, quote: b'@' }
        }
        _ => Found::Nothing,
    }
}

/// What stands in an example file.
fn is_sample(value: &[u8]) -> bool {
    let value = value.to_ascii_lowercase();
    value.starts_with(b"your")
        || ["changeme", "placeholder", "xxxxxx"]
            .iter()
            .any(|word| memchr::memmem::find(&value, word.as_bytes()).is_some())
}

fn is_credential(reading: Reading, value: &[u8], quoted: bool, is_variable: bool) -> bool {
    let is_code = || !quoted && value.iter().any(|byte| matches!(byte, b'(' | b'['));
    let is_mixed = || value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic);
    value.len() >= if reading == Reading::Password { 6 } else { 8 }
        && !(is_placeholder(value) || shape::is_harmless(value) || is_code() || is_sample(value))
        && (shape::is_random(value) || (quoted && is_mixed()) || (is_variable && !is_weak(value)))
}

impl Assignments {
    /// Reads `chunk`, which ends at offset `end`, and returns the offset before which all is
    /// settled. With `paused`, judges what it has.
    pub(super) fn read(&mut self, chunk: &[u8], end: u64, paused: bool) -> u64 {
        self.recent.extend(chunk);
        let text = &self.recent[..];
        let offset = |at: usize| end - (text.len() - at) as u64;
        let mut settled = text.len();
        let mut opened = None;
        while let Some(rest) = text.get(self.next..) {
            if let Some(quote) = self.masking {
                let length = rest.iter().take_while(|&&byte| in_value(byte, quote)).count();
                if length > 0 {
                    let (continues, label) =
                        (opened.is_none(), Label::Assigned(opened.take().unwrap_or_default()));
                    self.masks.push(Mask {
                        start: offset(self.next),
                        end: offset(self.next + length),
                        label,
                        continues,
                    });
                }
                self.next += length;
                if self.next == text.len() {
                    break;
                }
                self.masking = None;
                continue;
            }
            let Some(sign) = sign::next(text, self.next) else {
                self.next = text.len();
                break;
            };
            match examine(text, sign, paused) {
                Found::Nothing => self.next = sign + 1,
                Found::Open(start) => {
                    (self.next, settled) = (sign, if paused { text.len() } else { start });
                    break;
                }
                Found::Value { start, quote } => {
                    opened = text.get(..sign).map(|before| {
                        if quote == b'@' { "URL_PASSWORD".into() } else { label(name_before(before)) }
                    });
                    (self.next, self.masking) = (start, Some(quote));
                }
            }
        }
        let settled = offset(settled);
        let done = self.next.saturating_sub(BEHIND);
        self.recent.drain(..done);
        self.next -= done;
        settled
    }
}
