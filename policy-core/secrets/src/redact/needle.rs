//! Turns a secret into *needles*, the byte strings to look for.
//!
//! Random material is recognised by any long enough substring. A value that a person may have chosen is
//! matched only whole, because its substrings are words that ordinary text has too.

use std::collections::BTreeSet;

use super::gap;
use super::sampler::HEAD;
use super::window::GRAM;
use crate::secret::forms::{self, Encoding, Form};
use crate::secret::shape::{self, is_weak};
use crate::secret::{Secret, parts, public_half, random, token};

/// A run of this many characters of random material is masked wherever it stands.
pub(super) const RUN: usize = 16;
/// A literal longer than this is searched for in overlapping pieces.
const MAX_LITERAL: usize = 256;
/// Eight bytes whose `random::evidence` sums to this or less count as a word, even in a random secret.
const WORDLIKE: i32 = -90;

pub(super) enum Needle<'a> {
    Material(Material<'a>),
    /// Masked wherever it stands whole.
    Literal(&'a [u8]),
    /// Masked only after a credential's name, after one of `names`, or as a URL's password.
    Weak {
        bytes: &'a [u8],
        names: [Option<&'a [u8]>; 2],
    },
    /// A literal in UTF-16.
    Wide(&'a [u8]),
}

/// One form of a random part.
pub(super) struct Material<'a> {
    pub bytes: Vec<u8>,
    /// How many leading bytes stay the same whatever follows the secret. See `Form::certain`.
    pub certain: usize,
    pub encoding: Encoding,
    pub is_raw: bool,
    /// Whether any eight bytes of this form are too unlikely to match by chance. That is false for hex.
    pub is_dense: bool,
    /// For each byte of the part, whether the eight bytes that end there look random.
    telling: &'a [bool],
    /// If the part is a private key, the grams that its public key has too.
    pub public: &'a BTreeSet<&'a [u8]>,
}

impl Material<'_> {
    /// Whether the gram that ends at `end` stands for random bytes, and not for a word or an issuer's prefix.
    pub(super) fn looks_random(&self, end: usize) -> bool {
        // For a long secret the product is too large for Wasm's `usize`.
        let scaled = (end as u64 * self.telling.len() as u64).div_ceil(self.certain as u64);
        let place = (scaled as usize).min(self.telling.len());
        // The first gram of base64 stands for only six bytes.
        self.telling[place.max(GRAM) - 1]
    }
}

/// Whether some part of `secret` is masked only after a credential's name or in a URL.
pub(super) fn is_partly_weak(secret: &Secret) -> bool {
    !secret.declared && parts::to_mask(secret).iter().any(|part| is_weak(&part.bytes))
}

/// Calls `each` with the needles of `secret`.
pub(super) fn for_each(secret: &Secret, mut each: impl FnMut(Needle<'_>)) {
    let parts = parts::to_mask(secret);
    let whole = secret.value.trim_ascii();
    // The policy lists this variable under `secret`, so the whole value is masked as well as its fields.
    if secret.declared && !whole.is_empty() && parts.iter().any(|part| part.field.is_some()) {
        literals(whole, &mut each);
    }
    for part in &parts {
        let bytes = &*part.bytes;
        if is_weak(bytes) && !secret.declared {
            let own = (bytes == whole).then_some(secret.name.as_bytes());
            each(Needle::Weak { bytes, names: [own, part.field.as_deref()] });
        } else if let Some(signature) = token::signature_after_public_claims(bytes) {
            literals(bytes, &mut each);
            material(signature, &mut each);
        } else if is_material(bytes) {
            material(bytes, &mut each);
        } else {
            literals(bytes, &mut each);
            let words = bytes.split(|&byte| !token::is_token_byte(byte));
            for word in words.filter(|word| word.len() >= RUN && shape::is_drawn(word)) {
                material(word, &mut each);
            }
        }
    }
}

/// Whether `part` is random throughout. Whitespace between a key's long lines is allowed, but JSON is not.
fn is_material(part: &[u8]) -> bool {
    let first = part.split(u8::is_ascii_whitespace).next().unwrap_or(part);
    let is_document = part.starts_with(b"{\"") || part.starts_with(b"[\"") || part.starts_with(b"[{");
    !is_document
        && (first.len() == part.len() || first.len() >= 2 * RUN)
        && (shape::is_drawn(first) || token::is_known_token(first))
}

fn material(part: &[u8], each: &mut impl FnMut(Needle<'_>)) {
    let lead = token::lead(part);
    let rest = &part[lead..];
    let rest_evidence: Vec<i32> = random::evidence(rest).collect();
    let mut telling = vec![false; lead + GRAM - 1];
    telling.extend(rest_evidence.windows(GRAM).map(|eight| eight.iter().sum::<i32>() > WORDLIKE));
    let is_hex = random::is_hex(rest.strip_prefix(b"0x").unwrap_or(rest));
    let public = public_half::stretches(part);
    let public = &public.iter().flat_map(|stretch| stretch.windows(GRAM)).collect();
    forms::for_each(part, |Form { bytes: form, certain, encoding, .. }| {
        let bytes = gap::visible(form);
        let certain = bytes.len() - (form.len() - certain);
        if certain < RUN {
            each(Needle::Literal(&bytes[..certain]));
        }
        let is_raw = form == part;
        let is_dense = encoding == Encoding::Base64 || (is_raw && !is_hex);
        each(Needle::Material(Material {
            bytes,
            certain,
            encoding,
            is_raw,
            is_dense,
            telling: &telling,
            public,
        }));
    });
    wide(part, each);
}

fn literals(part: &[u8], each: &mut impl FnMut(Needle<'_>)) {
    forms::for_each(part, |form| {
        // The base64 or hex of fewer than six bytes would match by chance in any large text.
        if form.encoding == Encoding::Text || part.len() >= 6 {
            pieces(&form.bytes[..form.certain], MAX_LITERAL).for_each(|piece| each(Needle::Literal(piece)));
            if form.certain < form.bytes.len() && form.bytes.len() <= MAX_LITERAL {
                each(Needle::Literal(form.bytes));
            }
            // Base64 may be wrapped at any column, and a line break in a literal's head hides the literal. So
            // the part after the head is a literal too.
            if form.encoding == Encoding::Base64 && (HEAD + RUN..=MAX_LITERAL).contains(&form.certain) {
                each(Needle::Literal(&form.bytes[HEAD..form.certain]));
            }
        }
    });
    wide(part, each);
}

/// Adds the UTF-16 needles of `part`.
fn wide(part: &[u8], each: &mut impl FnMut(Needle<'_>)) {
    for form in forms::wide(part) {
        pieces(&form, MAX_LITERAL - 1).for_each(|piece| each(Needle::Wide(piece)));
    }
}

/// `bytes` whole or, if they are longer than `length`, in overlapping pieces of that length.
fn pieces(bytes: &[u8], length: usize) -> impl Iterator<Item = &[u8]> {
    let last = bytes.len().saturating_sub(length);
    let starts = (0..last).step_by(MAX_LITERAL - RUN).chain([last]);
    starts.map(move |start| &bytes[start..bytes.len().min(start + length)])
}

#[test]
fn only_random_parts_are_material() {
    let has_material = |value: &str| {
        let mut found = false;
        let secret = Secret { name: "A_PASSWORD".into(), value: value.into(), declared: false };
        for_each(&secret, |needle| found |= matches!(needle, Needle::Material(_)));
        found
    };
    assert!(has_material("sk-demo-Zr8Kq2Lm9Xw4Tb7Yc1Vd"));
    assert!(!["acme2027", "postgres", "correct horse battery staple 2027"].into_iter().any(has_material));
}
