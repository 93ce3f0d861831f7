//! Reads the assignment or the URL around an `=` or a `:`.

use std::ops::Range;

use policy_syntax::url::Login;

use super::rows::Read;
use super::sign::may_name_a_credential;
use crate::secret::assigned::{self, Syntax};
use crate::secret::fields::{is_scheme, split_name};
use crate::secret::name::{self, Reading};
use crate::secret::{label, shape};

/// A value is judged by at most this many of its first bytes, which limits how much output is held back.
pub(super) const JUDGED: usize = 160;
/// How many bytes before the `=` or `:` are read to find the name.
pub(super) const BEHIND: usize = 128;
/// The names of the two halves of a URL's login.
pub(super) const URL_PASSWORD: &str = "URL_PASSWORD";
pub(super) const URL_TOKEN: &str = "URL_TOKEN";

/// How a value ends.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Quote(u8),
    /// At a space, a quote or one of the given bytes.
    Word(&'static [u8]),
    /// At a space alone.
    Space,
    Line,
}

impl Ending {
    /// How many of `bytes` belong to the value.
    pub(super) fn length(self, bytes: &[u8]) -> usize {
        let belongs = |byte: u8| match self {
            Self::Quote(quote) => byte >= b' ' && byte != quote && byte != b'\\',
            Self::Word(ends) => byte > b' ' && !b"\"'`\\".contains(&byte) && !ends.contains(&byte),
            Self::Space => byte > b' ',
            Self::Line => byte >= b' ',
        };
        bytes.iter().take_while(|&&byte| belongs(byte)).count()
    }
}

pub(super) struct Value {
    pub name: String,
    pub place: Range<usize>,
    /// How the value will end, if it may continue past the bytes that were judged.
    pub rest: Option<Ending>,
}

/// The result of examining one position, and the earliest position at which a value could start.
pub(super) type Examined = (Read<Value>, usize);

/// Examines the `=` or `:` at `at`. With `ended`, a value that runs to the end of `text` counts as complete.
pub(super) fn examine(text: &[u8], at: usize, ended: bool) -> Examined {
    let before = &text[at.saturating_sub(BEHIND)..at];
    let sign = match text[at..] {
        [b':', b'/', ..] => return login(text, at, ended),
        [_] if !ended => return (Read::Open, text.len()),
        [b'=', b'=' | b'~', ..] => return (Read::No, at),
        [b':', b'=', ..] | [b'=', b'>', ..] => 2,
        [b'=', ..] | [b':', b' ' | b'"' | b'\'' | b'\\', ..] => 1,
        _ => return (Read::No, at),
    };
    let (ahead, name) = split_name(before);
    // `AWS::IAM::AccessKey` is a type.
    let Some(reading) = (may_name_a_credential(name) && !ahead.ends_with(b"::"))
        .then(|| name::read(name))
        .filter(|reading| reading.is_credential())
    else {
        return (Read::No, at);
    };
    let skip =
        |from: usize, byte: u8| from + text[from..].iter().take(8).take_while(|&&next| next == byte).count();
    let spaced = skip(at + sign, b' ');
    let opening = skip(spaced, b'\\');
    let is_tight = text[at] == b'=' && sign == 1 && spaced == at + 1 && before.ends_with(name);
    let (mut start, syntax, ending) = match text.get(opening) {
        None if !ended => return (Read::Open, spaced),
        Some(&quote @ (b'"' | b'\'' | b'`')) => (opening + 1, Syntax::Quoted, Ending::Quote(quote)),
        _ => {
            let (syntax, ending) = unquoted(ahead, name, is_tight, at <= BEHIND);
            (spaced, syntax, ending)
        }
    };
    let word = Ending::Word(b"").length(&text[start..text.len().min(start + 8)]);
    let has_scheme = is_scheme(&text[start..start + word]) && text.get(start + word) == Some(&b' ');
    if has_scheme {
        start += word + 1;
    }
    let length = ending.length(&text[start..text.len().min(start + JUDGED)]);
    if length < JUDGED && start + length == text.len() && !ended {
        return (Read::Open, start);
    }
    let whole = &text[start..start + length];
    let value = if syntax == Syntax::Quoted || length == JUDGED { whole } else { trimmed(whole, ending) };
    // In code, a line's value is followed by a comma or a semicolon.
    let is_statement = syntax == Syntax::Line && matches!(whole.trim_ascii_end().last(), Some(b',' | b';'));
    let syntax = if is_statement { Syntax::Expression } else { syntax };
    if !assigned::is_credential(name, reading, syntax, value) {
        return (Read::No, at);
    }
    let rest = (start + value.len() == text.len() || length == JUDGED).then_some(ending);
    (Read::Found(Value { name: label(name), place: start..start + value.len(), rest }), start)
}

/// The syntax and the ending of an unquoted value, judged by the text `ahead` of its name. `is_tight` means
/// `name=value` with no space around the `=`.
fn unquoted(ahead: &[u8], name: &[u8], is_tight: bool, may_start_stream: bool) -> (Syntax, Ending) {
    let line = memchr::memrchr(b'\n', ahead).map(|newline| &ahead[newline + 1..]);
    let line = line.or(may_start_stream.then_some(ahead));
    // Indentation, a list's dash, a diff's sign and a line's number may come before a name.
    let starts_line = line.is_some_and(|line| {
        let line = line.strip_suffix(b"export ").unwrap_or(line);
        line.iter().all(|byte| b" \t-+#:0123456789".contains(byte) || !byte.is_ascii())
    });
    let is_variable = name::is_variable(name);
    match ahead.last() {
        Some(b'?' | b'&') if is_tight => (Syntax::Bare, Ending::Word(b"&#<>)")),
        Some(b';') if is_tight => (Syntax::Bare, Ending::Word(b";")),
        _ if is_tight && starts_line && (is_variable || !ahead.ends_with(b" ")) => {
            (Syntax::Bare, Ending::Space)
        }
        _ if is_tight && (is_variable || name.starts_with(b"-")) => (Syntax::Bare, Ending::Word(b"")),
        _ if starts_line && !is_tight => (Syntax::Line, Ending::Line),
        _ => (Syntax::Expression, Ending::Word(b",;&<>)")),
    }
}

/// Without the comment or the punctuation that follows an unquoted value.
fn trimmed(value: &[u8], ending: Ending) -> &[u8] {
    let comment = memchr::memmem::find(value, b" #").filter(|_| matches!(ending, Ending::Line));
    let value = value[..comment.unwrap_or(value.len())].trim_ascii_end();
    &value[..value.len() - value.iter().rev().take_while(|byte| b",;".contains(byte)).count()]
}

/// Looks at the `:/` at `at`, for `://user:password@` and `://token@`.
fn login(text: &[u8], at: usize, ended: bool) -> (Read<Value>, usize) {
    let start = at + 3;
    let address = match &text[at + 2..] {
        [] if !ended => return (Read::Open, text.len()),
        [b'/', address @ ..] => &address[..address.len().min(JUDGED)],
        _ => return (Read::No, at),
    };
    let authority = &address[..Ending::Word(b"/<>").length(address)];
    if authority.len() < JUDGED && start + authority.len() == text.len() && !ended {
        return (Read::Open, start);
    }
    let Some(Login { user, password, .. }) = Login::in_authority(authority) else { return (Read::No, at) };
    let found = |name: &str, place: Range<usize>| {
        (
            Read::Found(Value {
                name: name.into(),
                place: start + place.start..start + place.end,
                rest: None,
            }),
            start,
        )
    };
    if let Some(password) = password
        && assigned::is_credential(b"password", Reading::Password, Syntax::Quoted, password)
    {
        return found(URL_PASSWORD, user.len() + 1..user.len() + 1 + password.len());
    }
    if shape::is_token_as_user(user) && !assigned::is_sample(user) {
        return found(URL_TOKEN, 0..user.len());
    }
    (Read::No, at)
}
