//! Passwords in a comment: `the password is heron`, `pw for the NAS: heron`, `login admin / heron2027`.

use policy_secrets::secret::shape;
use policy_syntax::url;

use super::words::{is_a_key, is_a_value, is_no_name, names_a_credential, names_a_password, pieces};
use crate::files::plain::is_listed;

/// Between a password's name and the password.
const LINKS: &str = "is was : = - -> =>";
/// Between a password's name and what it opens. Before any other word, as in `password manager`, it is no name.
const PREPOSITIONS: &str = "for of to on at";
/// A credential stands at most this many words after its name.
const REACH: usize = 3;

pub(super) fn passwords(text: &[u8]) -> Vec<&[u8]> {
    let words = text.split(u8::is_ascii_whitespace);
    let words: Vec<_> = words.filter(|word| !word.is_empty() && url::after_scheme(word).is_none()).collect();
    let (mut found, mut is_about_a_password, mut is_linked) = (Vec::new(), false, false);
    for (position, word) in words.iter().enumerate() {
        let next = words.get(position + 1).copied();
        let ends_clause = word.ends_with(b",") || next.is_none_or(|next| next.starts_with(b"("));
        let bare =
            shape::unquoted(word.strip_suffix(b".").or_else(|| word.strip_suffix(b",")).unwrap_or(word));
        let is_spelt_out = bare.first().is_some_and(u8::is_ascii_alphanumeric) && is_a_value(bare);
        if is_about_a_password && is_linked && ends_clause && is_spelt_out {
            found.push(bare);
        } else {
            let mut before =
                words[position.saturating_sub(REACH)..position].iter().flat_map(|word| pieces(word));
            let is_named = is_no_name(bare) && before.any(names_a_credential);
            found.extend(pieces(bare).filter(|piece| is_a_key(piece) || (is_named && is_no_name(piece))));
        }
        is_linked = is_listed(LINKS, word) || word.ends_with(b":");
        is_about_a_password |= begins_the_topic(word, next.unwrap_or_default());
    }
    found
}

fn begins_the_topic(word: &[u8], next: &[u8]) -> bool {
    let Some(name) = pieces(word).last() else { return false };
    let is_linked = word.ends_with(b":") || is_listed(LINKS, next);
    if names_a_password(name) || is_listed("passwd pw", name) {
        is_linked || is_listed(PREPOSITIONS, next) || next.starts_with(b"(")
    } else {
        // Otherwise these are a verb and a folder.
        (is_linked && is_listed("pass", name)) || is_listed("pwd:", word)
    }
}
