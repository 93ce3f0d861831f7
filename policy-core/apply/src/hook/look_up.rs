//! Lets a hook inside a run mask the secrets that the run withholds, without being told them.
//!
//! The hook sends a text to the process that started the run, and is told which secrets that text holds. The
//! child can ask too, so an answer only ever repeats bytes of the question, and only a whole part of a secret
//! gets one. If pieces did, the child could learn a secret a character at a time.

use std::collections::{BTreeMap, BTreeSet};

use policy_secrets::bloom::Bloom;
use policy_secrets::secret::shape::is_weak;
use policy_secrets::secret::{Secret, forms, parts};

use crate::masking::marker;

/// The whole parts of `secrets` that `text` holds, each in the form that it has there. A secret whose marker
/// is in `text` comes with an empty value. `seed` is random, and unknown to whoever wrote `text`.
pub fn look_up(secrets: &[Secret], text: &[u8], seed: u64) -> Vec<Secret> {
    let mut by_length: BTreeMap<usize, Vec<(Vec<u8>, &str)>> = BTreeMap::new();
    for secret in secrets {
        let parts = parts::to_mask(secret);
        // A weak part could be guessed, even if it is declared.
        for part in parts.iter().filter(|part| !is_weak(&part.bytes)) {
            forms::for_each(&part.bytes, |form| {
                let bytes = form.bytes.split_at(form.certain).0;
                by_length.entry(bytes.len()).or_default().push((bytes.to_vec(), &secret.name));
            });
        }
    }
    let mut found = BTreeSet::new();
    for (&length, forms) in by_length.range(..=text.len()) {
        found.extend(find(forms, length, text, seed | 1));
    }
    let readable = String::from_utf8_lossy(text);
    let marked: BTreeSet<_> = marker::names(&readable).collect();
    let marked = secrets.iter().filter(|secret| marked.contains(&*secret.name));
    found.extend(marked.map(|secret| (&*secret.name, &[][..])));
    let secret =
        |(name, value): (&str, &[u8])| Secret { name: name.into(), value: value.into(), declared: true };
    found.into_iter().map(secret).collect()
}

/// Those `forms`, all of one `length`, that are in `text`. This is Rabin and Karp's search, since any quicker
/// one takes longer over a near miss, and the child could time that.
fn find<'a>(
    forms: &'a [(Vec<u8>, &'a str)],
    length: usize,
    text: &[u8],
    base: u64,
) -> BTreeSet<(&'a str, &'a [u8])> {
    let extend = |hash: u64, &byte: &u8| hash.wrapping_add(byte.into()).wrapping_mul(base);
    let (mut by_hash, mut bloom) = (BTreeMap::new(), Bloom::new(forms.len() * 16));
    for (bytes, name) in forms {
        let hash = bytes.iter().fold(0, extend);
        bloom.insert(hash);
        by_hash.entry(hash).or_insert((*name, &bytes[..]));
    }
    let (bloom, weight) = (bloom.view(), base.wrapping_pow(length as u32));
    let (head, rest) = text.split_at(length - 1);
    let (mut hash, mut found) = (head.iter().fold(0, extend), BTreeSet::new());
    for ((window, &first), last) in text.windows(length).zip(text).zip(rest) {
        hash = extend(hash, last);
        if bloom.contains(hash) {
            found.extend(by_hash.get(&hash).filter(|(_, bytes)| *bytes == window));
        }
        hash = hash.wrapping_sub(weight.wrapping_mul(first.into()));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "Zr8Kq2Lm9Xw4Tb7Yc1VdHs5Ne3Pa6UqT41mm";

    fn found(text: &str) -> Vec<String> {
        let secrets = [("A_TOKEN", TOKEN), ("DB_URL", "postgres://app:Summer-2027@db.test"), ("PIN", "4821")];
        let secrets =
            secrets.map(|(name, value)| Secret { name: name.into(), value: value.into(), declared: true });
        let found = look_up(&secrets, text.as_bytes(), 0x9e37_79b9_7f4a_7c15).into_iter();
        found.map(|secret| format!("{}={}", secret.name, String::from_utf8_lossy(&secret.value))).collect()
    }

    #[test]
    fn a_whole_part_is_found_in_the_form_that_the_text_has() {
        assert_eq!(found(TOKEN), [format!("A_TOKEN={TOKEN}")]);
        assert_eq!(found("login with Summer-2027 failed"), ["DB_URL=Summer-2027"]);
        assert_eq!(found("0x53756d6d65722d32303237"), ["DB_URL=53756d6d65722d32303237"]);
    }

    #[test]
    fn no_piece_and_no_weak_secret_is_found() {
        for cut in 1..TOKEN.len() {
            let (start, end) = TOKEN.split_at(cut);
            assert!(found(&format!("{start} {end}")).is_empty(), "{cut}");
        }
        assert!(found("PIN=4821").is_empty());
    }

    #[test]
    fn a_marker_is_confirmed_without_its_value() {
        assert_eq!(found("[redacted:DB_URL] [redacted:OTHER]"), ["DB_URL="]);
    }
}
