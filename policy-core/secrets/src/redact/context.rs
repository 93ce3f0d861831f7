//! Tells whether a weak secret (a short word or number) appears where a credential belongs. Anywhere else it
//! is left unmasked, as ordinary text.

use std::ops::Range;

use super::gap;
use crate::secret::fields::{is_name_byte, is_scheme};
use crate::secret::name;

/// How much of the text before a weak secret is read.
const BEHIND: usize = 192;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Surrounding {
    /// After one of the secret's own names.
    Own,
    /// After another credential's name, or as a URL's password.
    Credential,
    /// The verdict depends on bytes that have not arrived yet.
    Open,
    No,
}

/// Judges the weak secret at `place`, whose own names are `names`.
pub(super) fn judge(names: &[Box<[u8]>], text: &[u8], place: Range<usize>, paused: bool) -> Surrounding {
    let raw = &text[place.start.saturating_sub(BEHIND)..place.start];
    // A match in the middle of a word does not count. But `m`, `K` and `B` may be the end of a colour code.
    if raw.last().is_none_or(|byte| byte.is_ascii_alphanumeric() && !b"mKB".contains(byte)) {
        return Surrounding::No;
    }
    let before = without_colours(raw);
    let after = &text[place.end..];
    let verdict = verdict_after(names, &before);
    match after {
        [b'@', ..] if before.ends_with(b":") && verdict != Surrounding::Own => Surrounding::Credential,
        [] if !paused && (verdict != Surrounding::No || before.ends_with(b":")) => Surrounding::Open,
        [b'-' | b'_' | b'.' | b':'] if !paused && verdict != Surrounding::No => Surrounding::Open,
        // The match is only the start of a longer word, a name or a URL.
        [next, ..] | [b'-' | b'_' | b'.', next, ..] if next.is_ascii_alphanumeric() => Surrounding::No,
        [b':', b'/', ..] | [b'(', ..] => Surrounding::No,
        _ => verdict,
    }
}

fn without_colours(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        plain.extend(gap::visible(line));
        plain.extend(line.last().filter(|&&byte| byte == b'\n'));
    }
    plain
}

/// Splits `text` into what precedes its last name, that name, and the punctuation after the name.
fn last_name(text: &[u8]) -> (&[u8], &[u8], &[u8]) {
    let is_between = |byte: &&u8| b" \t\n\"'`\\=:>,]|".contains(byte);
    let (rest, between) = text.split_at(text.len() - text.iter().rev().take_while(is_between).count());
    let (rest, name) =
        rest.split_at(rest.len() - rest.iter().rev().take_while(|&&byte| is_name_byte(byte)).count());
    (rest, name, between)
}

fn verdict_after(names: &[Box<[u8]>], before: &[u8]) -> Surrounding {
    let (rest, mut name, between) = last_name(before);
    if between.is_empty() || between.contains(&b'\n') {
        return Surrounding::No;
    }
    let is_pair = between.contains(&b',') && between.ends_with(b"'") | between.ends_with(b"\"");
    let mut is_assigned =
        between.iter().any(|byte| b"=:>".contains(byte)) || is_pair || name.starts_with(b"-");
    // In Kubernetes's `name: X` then `value: Y`, and in `X: Bearer Y`, the real name is one further back.
    if (is_assigned && name.eq_ignore_ascii_case(b"value")) || (between == b" " && is_scheme(name)) {
        let (_, outer, between) = last_name(rest);
        (name, is_assigned) = (outer, is_assigned || between.contains(&b':'));
    }
    // In a table only spaces separate a name from its value. That is weak evidence, so the name must be the
    // secret's own and be in upper case.
    if names.iter().any(|own| **own == *name) && (is_assigned || name::is_variable(name)) {
        Surrounding::Own
    } else if is_assigned && is_credential(name) {
        Surrounding::Credential
    } else {
        Surrounding::No
    }
}

/// Whether `name` names a credential. A bare `key` does not, because it is usually the key of a map.
fn is_credential(name: &[u8]) -> bool {
    name::read(name).is_credential() && !name.eq_ignore_ascii_case(b"key")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_masked(text: &str) -> bool {
        let start = memchr::memmem::find(text.as_bytes(), b"swordfish").unwrap_or(usize::MAX);
        judge(&[b"WORD"[..].into()], text.as_bytes(), start..start + 9, true) != Surrounding::No
    }

    #[test]
    fn any_credentials_name_will_do_however_it_is_quoted() {
        for text in [
            "password=swordfish",
            r#"{\\\"db_pass\\\": \\\"swordfish\\\"}"#,
            "'secret' => 'swordfish',",
            "env['API_KEY'] = `swordfish`",
            "<password>swordfish</password>",
            "login --password swordfish.",
            "('PGPASSWORD', 'swordfish')",
            "- name: DB_PASSWORD\n  value: swordfish",
            "\x1b[34m\"token\"\x1b[0m: \x1b[32mswordfish\x1b[0m",
            "WORD   swordfish",
            "x://bob:swordfish@db",
        ] {
            assert!(is_masked(text), "{text}");
        }
    }

    #[test]
    fn elsewhere_it_is_a_word() {
        for text in [
            "user=swordfish",
            "the password swordfish",
            "password=swordfishes",
            "password=swordfish-2",
            "WORD=swordfish://db",
            "password:\nswordfish",
        ] {
            assert!(!is_masked(text), "{text}");
        }
    }
}
