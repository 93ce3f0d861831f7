//! Turns a secret into the byte strings to look for, each with how much of it must be seen.

use super::gap;
use crate::secret::forms::{self, Encoding, Form};
use crate::secret::shape::{self, is_weak};
use crate::secret::{Secret, parts};

/// A run of this many characters of a secret is masked wherever it stands.
pub(super) const RUN: usize = 16;
/// A line's tail of this many is masked, since the secret may go on in the next line.
pub(super) const TAIL: usize = 8;

/// What may stand between a name and its value.
const SEPARATORS: [&str; 14] = [
    "=",
    "=\"",
    "='",
    "=\\\"",
    " = ",
    " = \"",
    " = '",
    ": ",
    ": \"",
    ": '",
    "\":\"",
    "\": \"",
    "': '",
    "\\\":\\\"",
];

/// Passwords are made by adding to these, and lines of ordinary text end in them.
const STOCK_WORDS: [&str; 14] = [
    "password", "postgres", "secret", "admin", "changeme", "mysql", "redis", "mongo", "minio", "root",
    "test", "example", "local", "token",
];

pub(super) struct Needle {
    pub bytes: Vec<u8>,
    /// A run of this length is a match, once it has reached `run_end` bytes into the needle.
    pub run: usize,
    pub run_end: usize,
    /// Before a break, a prefix of this length is a match.
    pub tail: usize,
    /// Before a break, so are any `TAIL` bytes past `tail`.
    pub random: bool,
    /// Hex spells four equal digits as eight, and has enough other grams to be known by.
    pub is_long_hex: bool,
    /// For a weak secret in its context: how many bytes to mask, and how many follow them.
    pub only: Option<(u8, u8)>,
}

/// Whether some part of `secret` is masked only after its name or in a URL.
pub(super) fn is_partly_weak(secret: &Secret) -> bool {
    !secret.declared
        && parts::of(secret.name.as_bytes(), &secret.value).iter().any(|part| is_weak(&part.bytes))
}

/// Calls `each` with the needles of `secret`.
pub(super) fn for_each(secret: &Secret, mut each: impl FnMut(Needle)) {
    for part in parts::of(secret.name.as_bytes(), &secret.value) {
        if is_weak(&part.bytes) && !secret.declared {
            let names = [Some(secret.name.as_bytes()), part.field.as_deref()];
            for name in names.into_iter().flatten().filter(|name| !name.is_empty()) {
                let name = name.get(name.len().saturating_sub(32)..).unwrap_or(name);
                SEPARATORS
                    .iter()
                    .for_each(|sign| each(in_context(&[name, sign.as_bytes()].concat(), &part.bytes, b"")));
            }
            each(in_context(b":", &part.bytes, b"@"));
            continue;
        }
        let lead = shape::lead(&part.bytes);
        // Eight hex digits are too few to tell from a hash at the end of a line.
        let random = part.bytes.get(lead..).is_some_and(|rest| {
            shape::is_random(rest) && !rest.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
        });
        forms::for_each(&part.bytes, |form| {
            // The encodings of a few bytes are all over any large text.
            if form.encoding == Encoding::Text || form.certain >= 6 {
                each(of_form(&form, lead, random));
            }
        });
    }
}

fn in_context(before: &[u8], value: &[u8], after: &[u8]) -> Needle {
    let value = gap::visible(value);
    let bytes = [&gap::visible(before), &value[..], after].concat();
    let only = Some((value.len() as u8, after.len() as u8));
    Needle {
        run: bytes.len(),
        run_end: bytes.len(),
        tail: usize::MAX,
        random: false,
        is_long_hex: false,
        only,
        bytes,
    }
}

fn of_form(form: &Form<'_>, lead: usize, random: bool) -> Needle {
    let bytes = gap::visible(form.bytes);
    let certain = bytes.len().saturating_sub(form.bytes.len() - form.certain);
    // Eight hex digits spell only four bytes, and a line may well end in a date.
    let (lead, tail) = match form.encoding {
        Encoding::Text => (lead, TAIL),
        Encoding::Base64 => (lead * 4 / 3, TAIL),
        Encoding::Hex => (lead * 2, TAIL * 2),
    };
    let starts_with = |word: &&&str| {
        bytes.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
    };
    let stock = STOCK_WORDS.iter().find(starts_with).map_or(0, |word| word.len());
    let run = certain.min(RUN);
    Needle {
        run,
        run_end: run.max(lead + tail).min(certain),
        tail: (lead + tail.min(certain.div_ceil(2))).max(stock + 1).max(certain.min(3)),
        random: certain >= RUN
            && (form.encoding == Encoding::Base64 || (form.encoding == Encoding::Text && random)),
        is_long_hex: form.encoding == Encoding::Hex && certain >= 3 * RUN,
        only: None,
        bytes,
    }
}
