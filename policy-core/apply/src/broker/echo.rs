//! What to take out of a response that echoes a secret, and what to show in its place.

use policy_secrets::secret::forms::{self, Encoding};
use policy_types::interface::{Notation, Replacement};

/// The hex of fewer bytes than this would match by chance.
const LEAST_FOR_HEX: usize = 6;

/// The escapes and gaps that any form may hold.
pub fn notation() -> Notation {
    let escapes = |byte: u8| if byte.is_ascii_control() { Vec::new() } else { forms::escapes(byte) };
    Notation { escapes: (0..0x80).map(escapes).collect(), gaps: forms::GAPS.map(String::from).into() }
}

/// Each form of `value`, the raw one first, with the same form of `stand_in`.
pub(super) fn replacements(value: &[u8], stand_in: &str) -> Vec<Replacement> {
    let mut likes = Vec::new();
    forms::for_each(stand_in.as_bytes(), |form| {
        likes.push((form.encoding, form.variant, form.bytes.to_vec()))
    });
    let mut all: Vec<Replacement> = Vec::new();
    let mut add = |found: &[u8], like: &[u8], is_faint: bool| {
        if !found.is_empty() && all.iter().all(|known| known.found != found) {
            let shown = like.iter().copied().cycle().take(found.len()).collect();
            all.push(Replacement { found: found.into(), shown, is_faint });
        }
    };
    forms::for_each(value, |form| {
        let is_hex = form.encoding == Encoding::Hex;
        if is_hex && value.len() < LEAST_FOR_HEX {
            return;
        }
        let alike = likes.iter().filter(|(encoding, ..)| *encoding == form.encoding);
        let like = alike.min_by_key(|(_, variant, _)| *variant != form.variant);
        add(form.bytes.split_at(form.certain).0, like.map_or(stand_in.as_bytes(), |(.., like)| like), is_hex);
    });
    let wide: Vec<_> = stand_in.bytes().flat_map(|byte| [byte, 0]).collect();
    for form in forms::wide(value) {
        add(&form, &wide, false);
    }
    all
}

#[test]
fn every_form_that_the_redactor_knows_is_replaced_by_as_many_bytes() {
    let key = "Zr8K+2Lm9\"w4/b7Yé1Vd=".as_bytes();
    let all = replacements(key, &super::stand_in::stand_in(b"1", "KEY", key));
    assert!(all.iter().all(|one| one.found.len() == one.shown.len() && one.found != one.shown));
    forms::for_each(key, |form| assert!(all.iter().any(|one| one.found == form.bytes[..form.certain])));
}
