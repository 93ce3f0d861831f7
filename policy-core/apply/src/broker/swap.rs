//! Puts a key in place of its stand-in, in credential headers alone. Anywhere else a stand-in may be
//! part of a conversation, and the key would reach the model.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use policy_rules::policy::CREDENTIAL_HEADERS;
use policy_types::interface::SwappedHeader;

use super::key::Key;

/// Each header's name, in small letters, and its value.
pub(super) struct Headers<'a>(Vec<(&'a [u8], &'a [u8])>);

impl<'a> Headers<'a> {
    pub(super) fn unpack(packed: &'a [u8]) -> Self {
        let mut fields = packed.split(|&byte| byte == 0);
        Self(std::iter::from_fn(|| Some((fields.next()?, fields.next()?))).collect())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.0.iter().copied()
    }

    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.0.iter().filter(move |(known, _)| *known == name.as_bytes()).map(|(_, value)| *value)
    }
}

/// The Base64 part of a header's `value`, if it holds `Basic` credentials.
pub(super) fn basic(value: &[u8]) -> Option<&[u8]> {
    let (scheme, rest) = value.split_at_checked("Basic ".len())?;
    scheme.eq_ignore_ascii_case(b"Basic ").then(|| rest.trim_ascii())
}

/// Swaps stand-ins for keys. Returns the changed headers, and the index in `keys` of each key that was put
/// in.
pub(super) fn swap(keys: &[Key], headers: &Headers<'_>) -> (Vec<SwappedHeader>, Vec<usize>) {
    let (mut swapped, mut carried) = (Vec::new(), Vec::new());
    for (position, &(name, value)) in (0..).zip(&headers.0) {
        let is_usual = CREDENTIAL_HEADERS.iter().any(|header| header.as_bytes() == name);
        let may_carry = |key: &Key| is_usual || key.headers.iter().any(|header| header.as_bytes() == name);
        if !keys.iter().any(may_carry) {
            continue;
        }
        let before = carried.len();
        let mut with_keys = |mut text: Vec<u8>| {
            for (at, key) in keys.iter().enumerate().filter(|(_, key)| may_carry(key)) {
                if put_in(&mut text, key) {
                    carried.push(at);
                }
            }
            text
        };
        // A key that is already Base64 may follow `Basic` directly. Its stand-in is swapped without decoding.
        let is_whole = |encoded: &&[u8]| keys.iter().any(|key| key.stand_in.as_bytes() == *encoded);
        let value =
            match basic(value).filter(|encoded| !is_whole(encoded)).map(|encoded| STANDARD.decode(encoded)) {
                Some(Ok(credentials)) => format!("Basic {}", STANDARD.encode(with_keys(credentials))).into(),
                _ => with_keys(value.to_vec()),
            };
        if carried.len() > before {
            swapped.push(SwappedHeader { position, value });
        }
    }
    (swapped, carried)
}

/// Replaces the stand-in with the key wherever it is a whole word of `text`. Returns whether it found any.
fn put_in(text: &mut [u8], key: &Key) -> bool {
    let length = key.stand_in.len();
    let is_word_at = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let is_alone =
        |start: &usize| !start.checked_sub(1).is_some_and(is_word_at) && !is_word_at(start + length);
    let starts: Vec<_> = memmem::find_iter(text, &key.stand_in).filter(is_alone).collect();
    for &start in &starts {
        #[expect(
            clippy::indexing_slicing,
            reason = "the stand-in was found there, and is as long as the key"
        )]
        text[start..start + length].copy_from_slice(&key.value);
    }
    !starts.is_empty()
}
