//! Guesses in an address: a login that has no scheme before it, and the key in a webhook's URL.

use std::ops::Range;

use super::{SHORTEST, is_chosen, is_drawn, may_be_a_password};
use crate::redact::assignment::{Ending, JUDGED};
use crate::secret::login;
use crate::secret::shape::is_token_as_user;

/// How much of a URL is read. Microsoft's webhooks are the longest.
const LONGEST_URL: usize = 256;

/// Whether `address` starts with a host that is neither this machine, nor a container beside it, nor a sample.
pub(super) fn is_remote(address: &[u8]) -> bool {
    let host = &address[..Ending::Word(b":/)").length(&address[..address.len().min(JUDGED)])];
    let is_an_example = host.split(|&byte| byte == b'.').any(|name| name == b"example");
    host.contains(&b'.') && !host.starts_with(b"127.") && host != b"host.docker.internal" && !is_an_example
}

/// The host and the path that `text` starts with.
fn host_and_path(text: &[u8]) -> &[u8] {
    let address = &text[..Ending::Word(b"?#<>),;").length(&text[..text.len().min(LONGEST_URL)])];
    address.strip_suffix(b".").unwrap_or(address)
}

/// Whether the key in front of `address` is meant for web pages, as in Sentry's `https://KEY@HOST/NUMBER`.
pub(super) fn has_a_public_key(address: &[u8]) -> bool {
    let last = host_and_path(address).rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    !last.is_empty() && last.iter().all(u8::is_ascii_digit)
}

/// The segments that let anybody post to `address`, a URL without its scheme.
pub(super) fn keys_of_webhook(address: &[u8]) -> Vec<&[u8]> {
    let is_about_hooks = |name: &[u8]| matches!(name, b"hook" | b"hooks" | b"webhook" | b"webhooks");
    let mut segments = host_and_path(address).split(|&byte| byte == b'/');
    let host = segments.next().unwrap_or_default();
    let mut subdomains = host.rsplit(|&byte| byte == b'.').skip(2);

    let mut keys = if host == b"api.telegram.org" {
        Vec::from_iter(segments.next().and_then(|bot| login::after(bot, b':')))
    } else if subdomains.any(is_about_hooks) {
        segments.collect()
    } else {
        // Only an id may come between: `/webhooks/commit/HASH` is a page of a repository.
        let mut after_hook = segments.skip_while(|segment| !is_about_hooks(segment)).skip(1);
        Vec::from_iter(after_hook.find(|segment| !segment.iter().all(u8::is_ascii_digit)))
    };
    keys.retain(|key| is_token_as_user(key) && is_drawn(key) && is_remote(host));
    keys
}

/// The places of the words that may be `user:password@host`. No escape misleads this.
pub(super) fn suspects(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    // A symbol's version follows an `@` too, as in `FUNC:_ZNSsC1EOSs@@GLIBCXX_3.4`.
    let is_before_a_host =
        |&at: &usize| matches!(text.get(at + 1), Some(b'a'..=b'z' | b'0'..=b'9' | b'/' | b'\\'));
    memchr::memchr_iter(b'@', text).filter(is_before_a_host).filter_map(|at| {
        let is_in_login = |byte: &&u8| **byte > b' ' && !b"\"'`\\@(".contains(byte);
        let start = at - text[..at].iter().rev().take(JUDGED).take_while(is_in_login).count();
        let password = login::after(&text[start..at], b':').filter(|password| password.len() >= SHORTEST)?;
        let end = || at + Ending::Word(b"").length(&text[at..text.len().min(at + JUDGED)]);
        (!password.starts_with(b"/") && may_be_a_password(password)).then(|| start..end())
    })
}

/// The password of each `user:password@host`, and of Go's `user:password@tcp(host)`.
pub(super) fn passwords(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    suspects(text).filter_map(|place| {
        let word = &text[place];
        let password = login::bare_password(word)?;
        // A date may stand before the id of a mail.
        if matches!(word[..memchr::memchr(b':', word)?], [.., b'-', _, _, b'-', _, _]) {
            return None;
        }
        // Without `tcp`, a chosen password cannot be told from a mail address after a label.
        let server = login::after(word, b'@')?.strip_prefix(b"tcp(");
        (is_drawn(password) || (server.is_some_and(is_remote) && is_chosen(password))).then_some(password)
    })
}
