//! Guesses in a login that has no scheme before it, and what an address says about its login.

use std::ops::Range;

use super::{SHORTEST, is_chosen, is_drawn, may_be_a_password};
use crate::redact::assignment::{Ending, JUDGED};
use crate::secret::login;

/// Whether `address` starts with a host that is neither this machine, nor a container beside it, nor a sample.
pub(super) fn is_remote(address: &[u8]) -> bool {
    let host = &address[..Ending::Word(b":/)").length(&address[..address.len().min(JUDGED)])];
    let is_an_example = host.split(|&byte| byte == b'.').any(|name| name == b"example");
    host.contains(&b'.') && !host.starts_with(b"127.") && host != b"host.docker.internal" && !is_an_example
}

/// Whether the user between `scheme` and `address` opens nothing, however random it looks. It may be an account in
/// SSH, a container in Azure's storage, or the key for web pages in Sentry's `https://KEY@HOST/NUMBER`.
pub(super) fn is_public_user(scheme: &[u8], address: &[u8]) -> bool {
    let url = &address[..Ending::Word(b"?#<>),;").length(&address[..address.len().min(JUDGED)])];
    let url = url.strip_suffix(b".").unwrap_or(url);
    let last = url.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    (!last.is_empty() && last.iter().all(u8::is_ascii_digit))
        || ["ssh", "abfs", "abfss", "wasb", "wasbs"].iter().any(|name| scheme.ends_with(name.as_bytes()))
}

/// The places of the words that may be `user:password@host`. No escape misleads this.
pub(super) fn suspects(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    // A symbol's version follows an `@` too, as in `FUNC:_ZNSsC1EOSs@@GLIBCXX_3.4`.
    let is_before_a_host =
        |&at: &usize| matches!(text.get(at + 1), Some(b'a'..=b'z' | b'0'..=b'9' | b'(' | b'/' | b'\\'));
    memchr::memchr_iter(b'@', text).filter(is_before_a_host).filter_map(|at| {
        let is_in_login = |byte: &&u8| **byte > b' ' && !b"\"'`\\(".contains(byte);
        let start = at - text[..at].iter().rev().take(JUDGED).take_while(is_in_login).count();
        let password = login::after(&text[start..at], b':').filter(|password| password.len() >= SHORTEST)?;
        let end = || at + Ending::Word(b"").length(&text[at..text.len().min(at + JUDGED)]);
        (!password.starts_with(b"/") && may_be_a_password(password)).then(|| start..end())
    })
}

/// The password of each `user:password@host`, and of Go's `user:password@tcp(host)`.
pub(super) fn passwords(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    suspects(text).filter_map(|place| {
        let word = after_line_number(&text[place]);
        let password = login::bare_password(word)?;
        // A date may stand before the id of a mail.
        if matches!(word[..memchr::memchr(b':', word)?], [.., b'-', _, _, b'-', _, _]) {
            return None;
        }
        // Without Go's brackets, a chosen password cannot be told from a mail address after a label.
        let place = &word[memchr::memrchr(b'@', word)? + 1..];
        let server = place.strip_prefix(b"tcp").unwrap_or(place).strip_prefix(b"(");
        (is_drawn(password) || (server.is_some_and(is_remote) && is_chosen(password))).then_some(password)
    })
}

/// `word` without the `FILE:LINE:` that `grep -n` puts before it.
fn after_line_number(word: &[u8]) -> &[u8] {
    match Vec::from_iter(word.splitn(3, |&byte| byte == b':'))[..] {
        [_, line, rest] if line.iter().all(u8::is_ascii_digit) => rest,
        _ => word,
    }
}
