//! Credentials in the fields of a value: `password=…`, `X-Api-Key: …`, `--token …`.

use policy_syntax::url;

use super::evidence::{Look, is_credential, is_typed_password, look};
use super::name::{self, Reading};
use super::shape::{self, is_weak};
use super::{random, token};

/// How far to search for a field's end. The limit keeps the work linear in the value's length.
const MAX_FIELD: usize = 4096;

pub(crate) fn is_scheme(word: &[u8]) -> bool {
    [&b"bearer"[..], b"basic", b"token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme))
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// Splits `text` into what precedes its last name, and that name. Closing quotes and spaces are dropped.
pub fn split_name(text: &[u8]) -> (&[u8], &[u8]) {
    let is_padding = |byte: &&u8| matches!(byte, b'"' | b'\'' | b'\\' | b' ' | b']');
    let text = &text[..text.len() - text.iter().rev().take(4).take_while(is_padding).count()];
    text.split_at(text.len() - text.iter().rev().take(64).take_while(|&&byte| is_name_byte(byte)).count())
}

/// Calls `each` with the name and the value of each field that holds a credential. `outer` is the reading of
/// the name of the variable whose value is `text`.
pub fn for_each<'a>(outer: Reading, text: &'a [u8], mut each: impl FnMut(&'a [u8], &'a [u8])) {
    let mut taken = 0;
    for at in memchr::memchr2_iter(b'=', b':', text) {
        let (sign, after) = (text[at], &text[at + 1..]);
        if at < taken || (sign == b':' && !matches!(after.first(), Some(b' ' | b'"' | b'\''))) {
            continue;
        }
        let (before, field) = split_name(&text[..at]);
        let reading = match name::read(field) {
            _ if field.is_empty() => continue,
            _ if field == b"PWD" && at > 3 => Reading::Password,
            // If the variable's name suggests a credential, as for a list of headers, any random field may be
            // it.
            Reading::Plain if outer == Reading::NearCredential || outer.is_credential() => {
                Reading::NearCredential
            }
            Reading::Plain | Reading::Label | Reading::Identifier | Reading::Public => continue,
            reading => reading,
        };
        let after = &after[after.iter().take_while(|&&byte| byte == b' ').count()..];
        let value = without_scheme(value_of(before, field, sign, after));
        if is_secret(reading, sign, value) {
            taken = at + value.len();
            each(field, value);
            // The field may really end at its first space, so its first word is reported as a secret too.
            let first = value.split(u8::is_ascii_whitespace).next().filter(|first| first.len() < value.len());
            if let Some(first) = first.filter(|first| first.len() >= 8 && look(first) >= Look::Chosen) {
                each(field, first);
            }
        }
    }
}

fn is_secret(reading: Reading, sign: u8, value: &[u8]) -> bool {
    let is_enough = match reading {
        Reading::Password if sign == b'=' => true,
        // Prose has colons too: "password: is required".
        _ if value
            .split(|&byte| byte == b' ')
            .next()
            .is_some_and(|first| first.len() < value.len() && is_weak(first)) =>
        {
            false
        }
        Reading::Password => !is_weak(value),
        Reading::Credential => value.len() >= 8 && !is_weak(value),
        Reading::Ambiguous if sign == b'=' && is_typed_password(value) => true,
        _ => value.len() >= 16 && look(value) >= Look::Random,
    };
    is_enough && is_credential(reading, value) && !shape::is_placeholder(value) && !shape::is_path(value)
}

fn without_scheme(value: &[u8]) -> &[u8] {
    let scheme = value.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    match value[scheme..].strip_prefix(b" ").or_else(|| value[scheme..].strip_prefix(b"%20")) {
        Some(token) if is_scheme(&value[..scheme]) => token.trim_ascii(),
        _ => value,
    }
}

/// The value that `after` starts with. What stands `before` the field tells how fields are kept apart.
fn value_of<'a>(before: &[u8], field: &[u8], sign: u8, after: &'a [u8]) -> &'a [u8] {
    let after = &after[..after.len().min(MAX_FIELD)];
    match after {
        [quote @ (b'"' | b'\''), rest @ ..] if let Some(end) = closing(rest, *quote) => return &rest[..end],
        [b'{', rest @ ..]
            if before.ends_with(b";")
                && let Some(end) = closing(rest, b'}') =>
        {
            return &rest[..end];
        }
        _ => {}
    }
    let line = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
    let separators: &[u8] = match before.trim_ascii_end().last() {
        _ if before.ends_with(b"\n") => b"",
        // The whole field is quoted, as an argument may be.
        Some(quote @ (b'"' | b'\''))
            if !before.ends_with(b" ")
                && let Some(end) = closing(line, *quote) =>
        {
            return &line[..end];
        }
        Some(b'?' | b'&') => b"& ",
        Some(b';') => b";",
        Some(b',') => b", ",
        _ if field.starts_with(b"-") => b" ",
        None => b";&, ",
        Some(_) if sign == b':' => b",",
        Some(_) if before.ends_with(b" ") => b"; ",
        Some(_) => b";&, ",
    };
    // A separator ends the field only if another field follows it. Otherwise it is part of the password.
    let ends = |&at: &usize| separators.contains(&line[at]) && starts_field(&line[at + 1..], line[at]);
    line[..(0..line.len()).find(ends).unwrap_or(line.len())].trim_ascii()
}

/// The position of the closing quote. A quote that is escaped, doubled or in the middle of a word is skipped.
fn closing(text: &[u8], quote: u8) -> Option<usize> {
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let next = text.get(at + 1);
        if byte == quote && next.is_none_or(|next| b" \t\r\n;,&)]}\"'".contains(next) && *next != quote) {
            return Some(at);
        }
        at += if next == Some(&quote) && (byte == b'\\' || byte == quote) { 2 } else { 1 };
    }
    None
}

/// Whether `text`, which follows `separator`, is the next field or option, or nothing.
fn starts_field(text: &[u8], separator: u8) -> bool {
    let text = &text[text.iter().take(8).take_while(|&&byte| byte == b' ').count()..];
    let in_name = |byte: &&u8| is_name_byte(**byte) || (**byte == b' ' && separator == b';');
    let name = &text[..text.iter().take(64).take_while(in_name).count()];
    let is_spelt = name.len() >= 2 && (name.len() < 4 || random::evidence(name).sum::<i32>() < 60);
    let is_url = separator == b' ' && url::after_scheme(&text[..text.len().min(40)]).is_some();
    (text.is_empty() && separator != b'&')
        || is_url
        || (separator == b' ' && text.starts_with(b"-"))
        || (is_spelt && (text[name.len()..].starts_with(b"=") || text[name.len()..].starts_with(b": ")))
}

/// Calls `each` with the credentials that a word announces, as in `--token X` and `Bearer X`, and with
/// well-known tokens.
pub(super) fn for_each_announced<'a>(text: &'a [u8], mut each: impl FnMut(&'a [u8])) {
    let mut before: &[u8] = b"";
    for word in text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
        let flag = before.strip_prefix(b"-").filter(|flag| !flag.contains(&b'=') && !word.starts_with(b"-"));
        let reading =
            if is_scheme(before) { Reading::Ambiguous } else { flag.map_or(Reading::Plain, name::read) };
        let bare = shape::unquoted(word);
        if reading.is_credential()
            && !is_weak(bare)
            && look(bare) >= Look::Chosen
            && !shape::is_placeholder(bare)
        {
            each(bare);
        }
        word.split(|&byte| !token::is_token_byte(byte) || byte == b'=')
            .filter(|piece| token::is_known_token(piece))
            .for_each(&mut each);
        before =
            word.rsplit(|byte| b"\"':=".contains(byte)).next().filter(|last| is_scheme(last)).unwrap_or(word);
    }
}

#[test]
fn a_field_runs_to_its_real_end() {
    for (text, secret) in [
        ("-Xmx1g -Ddb.password=Xk9e&oju,MF;K6 -Dmode=a", "Xk9e&oju,MF;K6"),
        ("Server=db;Password=a b&c,d;e9;User Id=sa", "a b&c,d;e9"),
        ("Server=db;Pwd={Wi;ntr2027zq};", "Wi;ntr2027zq"),
        ("jdbc:x://db/app?password=a;b&9x!&ssl=true", "a;b&9x!"),
        ("host=db password='it\\'s 42' user=app", "it\\'s 42"),
        ("cache:6380,password=Ti;Wf&9,ssl=True", "Ti;Wf&9"),
        ("db:\n  password: Xk9#B0, cx\n  user: app", "Xk9#B0, cx"),
    ] {
        let mut found = Vec::new();
        for_each(Reading::Plain, text.as_bytes(), |_, value| found.push(value));
        assert_eq!(found, [secret.as_bytes()], "{text}");
    }
}
