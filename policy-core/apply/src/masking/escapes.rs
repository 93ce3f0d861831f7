//! The escapes in JSON's strings. Masking edits a string where it stands, so it needs the position of each
//! decoded byte, which no JSON library gives.

use wide::u8x16;

/// The longest escape: a surrogate pair.
const LONGEST: usize = 12;
/// How many bytes a byte takes at most, once it is escaped.
pub(super) const GROWTH: usize = 6;

fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

/// The character of the escape that `text` starts with, and the escape's length. A backslash that starts no
/// escape stands for itself.
fn read(text: &[u8]) -> (char, usize) {
    if let Some(unit) = code_unit(text) {
        return match char::decode_utf16([unit].into_iter().chain(code_unit(&text[6..]))).next() {
            Some(Ok(character)) => (character, 6 * character.len_utf16()),
            _ => (char::REPLACEMENT_CHARACTER, 6),
        };
    }
    match text.get(1) {
        Some(b'b') => ('\u{8}', 2),
        Some(b'f') => ('\u{c}', 2),
        Some(b'n') => ('\n', 2),
        Some(b'r') => ('\r', 2),
        Some(b't') => ('\t', 2),
        Some(&byte @ (b'"' | b'\\' | b'/')) => (byte.into(), 2),
        _ => ('\\', 1),
    }
}

/// The text that the inside of a string stands for.
pub(super) fn decode(mut escaped: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(escaped.len());
    while let Some(at) = memchr::memchr(b'\\', escaped) {
        let (character, length) = read(&escaped[at..]);
        text.extend_from_slice(&escaped[..at]);
        text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        escaped = &escaped[at + length..];
    }
    text.extend_from_slice(escaped);
    text
}

/// Turns rising positions in `decode(escaped)` into positions in `escaped`.
pub(super) fn positions(escaped: &[u8]) -> impl FnMut(usize) -> usize {
    let (mut at, mut decoded) = (0, 0);
    move |wanted| {
        while decoded < wanted {
            let ahead = &escaped[at..at + wanted - decoded];
            let (grown, length) = match memchr::memchr(b'\\', ahead).unwrap_or(ahead.len()) {
                0 => {
                    let (character, length) = read(&escaped[at..]);
                    (character.len_utf8(), length)
                }
                plain => (plain, plain),
            };
            (at, decoded) = (at + length, decoded + grown);
        }
        at
    }
}

/// Whether an odd number of backslashes stands before `at`.
pub(super) fn is_escaped(text: &[u8], at: usize) -> bool {
    text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// `at`, or the start of the escape that it is in.
pub(super) fn boundary(escaped: &[u8], at: usize) -> usize {
    let is_around = |&start: &usize| {
        escaped[start] == b'\\' && start + read(&escaped[start..]).1 > at && !is_escaped(escaped, start)
    };
    (at.saturating_sub(LONGEST)..at).find(is_around).unwrap_or(at)
}

/// Calls `found` with the place and the character of each `\/` and `\u`, which only some encoders write.
pub(super) fn find_optional(text: &[u8], mut found: impl FnMut(usize, char)) {
    let mut at = 0;
    while at < text.len() {
        at += without_optional(&text[at..]);
        let end = text.len().min(at + 64);
        for start in (at..end).filter(|&start| text[start] == b'\\') {
            if let (character, 6..) | (character @ '/', _) = read(&text[start..]) {
                found(start, character);
            }
        }
        at = end;
    }
}

/// The length of the blocks at the start of `text` that have no such escape. `u` and `/` are odd, and whatever else
/// may follow a backslash is even.
#[inline(never)]
fn without_optional(text: &[u8]) -> usize {
    let mut rest = text;
    while let Some(block) = rest.first_chunk::<65>() {
        let lanes = |at: usize| u8x16::from_array(block[at..].as_chunks().0[0]);
        let after_backslash = |at: usize| lanes(at).simd_eq(u8x16::splat(b'\\')) & lanes(at + 1);
        let any = after_backslash(0) | after_backslash(16) | after_backslash(32) | after_backslash(48);
        if (any & u8x16::splat(1)).simd_eq(u8x16::ZERO).to_bitmask() != 0xffff {
            break;
        }
        rest = &rest[64..];
    }
    text.len() - rest.len()
}

#[test]
fn a_decoded_position_leads_back_to_its_escape() {
    let escaped = br"a\\\u00e9\ud83d\ude00\ud83d\nz";
    assert_eq!(decode(escaped), "a\\é😀\u{fffd}\nz".as_bytes());
    assert_eq!([0, 1, 2, 4, 8, 11, 12, 13].map(positions(escaped)), [0, 1, 3, 9, 21, 27, 29, 30]);
    assert_eq!([2, 3, 4, 20, 21, 28].map(|at| boundary(escaped, at)), [1, 3, 3, 9, 21, 27]);
}
