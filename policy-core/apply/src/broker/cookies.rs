//! The cookies that keys have earned. A session cookie is as good as its key, so the child gets a stand-in
//! for it too, which is swapped back only on that key's routes.

use std::collections::{BTreeSet, VecDeque};

use percent_encoding::percent_decode;
use policy_rules::policy::CREDENTIAL_HEADERS;
use policy_secrets::secret::evidence::{Look, look};
use policy_types::interface::{Replacement, SwappedHeader};

use super::echo::replacements;
use super::stand_in::stand_in;
use super::swap::Headers;

/// Some services set a new cookie in every response, so the one that has gone unused longest is forgotten.
const MOST_KEPT: usize = 2048;
/// A response is searched for its own cookies, its request's, and the latest of this many names.
const MOST_NAMES_SOUGHT: usize = 16;
/// A shorter value is no session, and ordinary text may hold it.
const LEAST_SOUGHT: usize = 8;

struct Cookie {
    name: Vec<u8>,
    value: Vec<u8>,
    stand_in: String,
    /// The positions in `BrokerConfig::keys` of the keys that earned it.
    keys: BTreeSet<usize>,
    /// Whether to take it out of the rest of a response. A value such as a user's name must stay there.
    is_sought: bool,
}

/// What one request carries. It holds no real value.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Ticket {
    /// The keys that were sent, or that earned a cookie that was.
    pub keys: BTreeSet<usize>,
    /// Whether a key itself was sent.
    pub has_key: bool,
    /// The stand-ins of the cookies.
    cookies: Vec<String>,
}

/// The cookie that was used last is at the back.
#[derive(Default)]
pub(super) struct Jar(VecDeque<Cookie>);

impl Jar {
    /// Swaps each stand-in for its cookie, if `may_go` holds for all the keys that earned it.
    pub(super) fn swap(
        &mut self,
        headers: &Headers<'_>,
        may_go: impl Fn(usize) -> bool,
        ticket: &mut Ticket,
    ) -> Vec<SwappedHeader> {
        let mut real = |name: Option<&[u8]>, shown: &[u8]| {
            let is_named =
                |cookie: &Cookie| name.map_or(shown.len() >= LEAST_SOUGHT, |name| cookie.name == name);
            let at = self.0.iter().rposition(|cookie| {
                cookie.stand_in.as_bytes() == shown
                    && is_named(cookie)
                    && cookie.keys.iter().all(|&key| may_go(key))
            })?;
            let cookie = self.0.remove(at)?;
            ticket.keys.extend(&cookie.keys);
            ticket.cookies.push(cookie.stand_in.clone());
            let value = cookie.value.clone();
            self.0.push_back(cookie);
            Some(value)
        };
        let mut swapped = Vec::new();
        for (position, (name, given)) in (0..).zip(headers.iter()) {
            let value = if name == b"cookie" {
                let pairs = given.split(|&byte| byte == b';');
                let pairs = pairs.map(|pair| with_value(pair, |name, shown| real(Some(name), shown)));
                pairs.collect::<Vec<_>>().join(&b';')
            } else if may_repeat_cookie(name) {
                let words = given.split(|&byte| byte == b' ');
                let words = words.map(|word| {
                    real(None, word).map_or(word.into(), |value| percent_decode(&value).collect())
                });
                words.collect::<Vec<Vec<u8>>>().join(&b' ')
            } else {
                continue;
            };
            if value != given {
                swapped.push(SwappedHeader { position, value });
            }
        }
        swapped
    }

    /// Keeps the cookies of one `Set-Cookie` header, and returns it with their stand-ins.
    pub(super) fn keep(&mut self, header: &[u8], seed: &[u8], ticket: &mut Ticket) -> Vec<u8> {
        let is_http_only = mentions(header, &["httponly"]);
        let mut hide = |name: &[u8], value: &[u8]| {
            let stand_in = stand_in(seed, "", value);
            self.0.retain(|known| {
                (&known.name[..], &known.value[..], &known.keys) != (name, value, &ticket.keys)
            });
            if self.0.len() == MOST_KEPT {
                self.0.pop_front();
            }
            let is_sought = value.len() >= LEAST_SOUGHT
                && (look(value) >= Look::Random
                    || mentions(name, &["sess", "sid", "token", "auth"])
                    || (is_http_only && value.len() >= 2 * LEAST_SOUGHT));
            let (name, value, keys) = (name.into(), value.into(), ticket.keys.clone());
            self.0.push_back(Cookie { name, value, stand_in: stand_in.clone(), keys, is_sought });
            ticket.cookies.push(stand_in.clone());
            Some(stand_in.into_bytes())
        };
        let parts = header.split(|&byte| byte == b';').enumerate().map(|(position, part)| {
            match if position == 0 { Some(0) } else { next_cookie(part) } {
                Some(start) => {
                    let (attribute, pair) = part.split_at(start);
                    [attribute, &with_value(pair, &mut hide)].concat()
                }
                None => part.into(),
            }
        });
        parts.collect::<Vec<_>>().join(&b';')
    }

    /// The forms of the cookies to take out of the response to `ticket`'s request.
    pub(super) fn replacements(&self, ticket: &Ticket) -> Vec<Replacement> {
        let (mut names, mut all) = (BTreeSet::new(), Vec::new());
        for cookie in self.0.iter().rev().filter(|cookie| cookie.is_sought) {
            let is_latest = names.len() < MOST_NAMES_SOUGHT && names.insert(&cookie.name);
            if is_latest || ticket.cookies.contains(&cookie.stand_in) {
                all.extend(replacements(&cookie.value, &cookie.stand_in));
                let decoded: Vec<u8> = percent_decode(&cookie.value).collect();
                if decoded != cookie.value {
                    all.extend(replacements(&decoded, &cookie.stand_in));
                }
            }
        }
        all.into_iter().map(|one| Replacement { is_faint: true, ..one }).collect()
    }
}

/// Whether a client may copy a cookie into this header, as a token or against request forgery.
fn may_repeat_cookie(name: &[u8]) -> bool {
    CREDENTIAL_HEADERS.iter().any(|header| header.as_bytes() == name) || mentions(name, &["csrf", "xsrf"])
}

fn mentions(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| text.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes())))
}

/// Where another cookie starts in `attribute`, if a gateway has joined two headers with a comma.
fn next_cookie(attribute: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b',', attribute).map(|comma| comma + 1).find(|&start| {
        let mut rest = attribute.split_at(start).1.trim_ascii().iter();
        rest.find(|byte| b"=, ".contains(byte)) == Some(&b'=')
    })
}

/// `pair`, which is `NAME=VALUE` or a bare value, with the value that `change` gives. Quotes stay.
fn with_value(pair: &[u8], change: impl FnOnce(&[u8], &[u8]) -> Option<Vec<u8>>) -> Vec<u8> {
    let (lead, rest) = pair.split_at(memchr::memchr(b'=', pair).map_or(0, |equals| equals + 1));
    let (quote, value): (&[u8], _) = match rest.trim_ascii() {
        [b'"', inside @ .., b'"'] => (b"\"", inside),
        value => (b"", value),
    };
    if value.is_empty() {
        return pair.into();
    }
    let name = lead.strip_suffix(b"=").unwrap_or(lead).trim_ascii();
    change(name, value).map_or(pair.into(), |value| [lead, quote, &value, quote].concat())
}
