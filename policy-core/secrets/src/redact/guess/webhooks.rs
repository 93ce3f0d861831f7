//! Guesses in a URL that is itself a credential: a webhook's, or one that is signed.

use std::ops::Range;

use memchr::memmem;

use super::addresses::is_remote;
use super::is_drawn;
use crate::redact::assignment::Ending;
use crate::secret::shape::is_token_as_user;

/// How much of a URL is read. Microsoft's webhooks are the longest.
const LONGEST_URL: usize = 384;
/// Python's urllib3 gives the host of a request that failed, and then this before its path.
const BEFORE_A_PATH: &[u8] = b"exceeded with url: ";
const BEFORE_A_HOST: &[u8] = b"(host='";
/// How far before the path the host may be.
const HOST_REACH: usize = 128;

/// The rest of the URL that `text` starts in.
fn rest_of_url(text: &[u8]) -> &[u8] {
    let url = &text[..Ending::Word(b"#<>),;").length(&text[..text.len().min(LONGEST_URL)])];
    url.strip_suffix(b".").unwrap_or(url)
}

/// The keys in the URL that follows a `://`.
pub(super) fn keys(address: &[u8]) -> Vec<&[u8]> {
    let url = rest_of_url(address);
    let (host, target) = url.split_at(memchr::memchr(b'/', url).unwrap_or(url.len()));
    keys_at(host, target)
}

/// The stretches of the messages that give a host apart from its path.
pub(super) fn suspects(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, BEFORE_A_PATH)
        .map(|at| at.saturating_sub(HOST_REACH)..text.len().min(at + BEFORE_A_PATH.len() + LONGEST_URL))
}

/// The keys in such messages.
pub(super) fn keys_in_tracebacks(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let in_message = |at: usize| {
        let before = &text[at.saturating_sub(HOST_REACH)..at];
        let host = &before[memmem::rfind(before, BEFORE_A_HOST)? + BEFORE_A_HOST.len()..];
        Some(keys_at(rest_of_url(host), rest_of_url(&text[at + BEFORE_A_PATH.len()..])))
    };
    memmem::find_iter(text, BEFORE_A_PATH).filter_map(in_message).flatten()
}

/// The keys in `target`, which is a path and its query.
fn keys_at<'a>(host: &[u8], target: &'a [u8]) -> Vec<&'a [u8]> {
    let (path, query) = target.split_at(memchr::memchr(b'?', target).unwrap_or(target.len()));
    let segments = || path.split(|&byte| byte == b'/');
    let is_key = |key: &&[u8]| is_token_as_user(key) && is_drawn(key);

    let mut keys: Vec<_> = if host == b"api.telegram.org" {
        segments().filter_map(key_of_bot).collect()
    } else if host.rsplit(|&byte| byte == b'.').skip(2).any(is_about_hooks) {
        segments().collect()
    } else {
        let is_number = |segment: &&[u8]| segment.iter().all(u8::is_ascii_digit);
        let mut rest = segments().skip_while(|segment| !is_about_hooks(segment)).peekable();
        // In an API, `/webhooks/ID` names a webhook. Discord's own are `/webhooks/NUMBER/KEY`.
        let is_listed = rest.next() == Some(b"webhooks") && !rest.peek().is_some_and(is_number);
        rest.skip_while(is_number).take_while(|segment| !is_listed && is_key(segment)).collect()
    };
    // The name of a bundled script has a hash in it.
    keys.retain(|key| !key.contains(&b'.'));

    keys.extend(query.split(|byte| b"?&".contains(byte)).filter_map(|field| {
        let (name, value) = field.split_at(memchr::memchr(b'=', field)?);
        let opens = matches!(name, b"sig" | b"token" | b"access_token");
        (opens || (name == b"key" && segments().any(is_about_hooks))).then_some(&value[1..])
    }));
    keys.retain(|key| is_key(key) && is_remote(host));
    keys
}

fn is_about_hooks(name: &[u8]) -> bool {
    matches!(name, b"hook" | b"hooks" | b"webhook" | b"webhooks" | b"build_hooks")
}

/// The key in Telegram's `botNUMBER:KEY`.
fn key_of_bot(segment: &[u8]) -> Option<&[u8]> {
    let bot = segment.strip_prefix(b"bot")?;
    let rest = &bot[bot.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
    rest.strip_prefix(b":").or(rest.strip_prefix(b"%3A"))
}
