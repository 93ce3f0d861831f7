//! *Gaps* are the bytes that a match skips: line breaks, the indentation after them, and colour codes. All
//! other bytes are *visible*.

use wide::u8x16;

use super::alphabet::{Alphabet, ESCAPE};
use super::window::array;

/// No colour code is longer.
pub(super) const MAX_CODE: usize = 48;

pub(super) fn is_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

pub(super) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub(super) enum Code {
    /// A gap of this many bytes.
    Gap(usize),
    /// The bytes end too soon to tell whether this is a gap.
    Unfinished,
    Other,
}

/// Reads the escape sequence that `bytes` starts with. grep follows each colour with `ESC [ K`, and
/// `tput sgr0` sends `ESC ( B`.
#[inline]
pub(super) fn code(bytes: &[u8]) -> Code {
    match bytes {
        [_, b'[', rest @ ..] => {
            let parameters =
                rest.iter().take(MAX_CODE - 3).take_while(|byte| matches!(byte, b'0'..=b';')).count();
            match rest.get(parameters) {
                Some(b'm' | b'K') => Code::Gap(parameters + 3),
                Some(_) => Code::Other,
                None => Code::Unfinished,
            }
        }
        [_, b'(', b'B', ..] => Code::Gap(3),
        [_] | [_, b'('] => Code::Unfinished,
        _ => Code::Other,
    }
}

/// The position of the first visible byte from `at` on. The byte before `at` must be visible.
pub(super) fn end(text: &[u8], mut at: usize) -> usize {
    let mut indenting = false;
    loop {
        match &text[at..] {
            rest @ [ESCAPE, ..] if let Code::Gap(length) = code(rest) => at += length,
            &[byte, ..] if is_break(byte) || (indenting && is_blank(byte)) => {
                (at, indenting) = (at + 1, true)
            }
            _ => return at,
        }
    }
}

/// A fast path for `end`: the length of the gap that `bytes` starts with, if that gap is only line breaks and
/// blanks, or a single colour code.
#[inline(always)]
pub(super) fn usual_length(bytes: &[u8; 40]) -> Option<usize> {
    let (low, high) = (u8x16::from_array(*array(bytes, 0)), u8x16::from_array(*array(bytes, 16)));
    if bytes.starts_with(&[ESCAPE, b'[']) {
        let digits = low - u8x16::splat(b'0');
        let parameters = digits.min(u8x16::splat(b';' - b'0')).simd_eq(digits);
        let length = (parameters.to_bitmask() | 3).trailing_ones() as usize;
        return matches!(bytes.get(length..), Some([b'm', b' '..=u8::MAX, ..])).then_some(length + 1);
    }
    let any = |lanes: u8x16, [one, other]: [u8; 2]| {
        lanes.simd_eq(u8x16::splat(one)) | lanes.simd_eq(u8x16::splat(other))
    };
    let white = |lanes| (any(lanes, *b"\n\r") | any(lanes, *b" \t")).to_bitmask();
    let length = (white(low) | white(high) << 16).trailing_ones() as usize;
    let is_break = any(low, *b"\n\r").to_bitmask() & 1 == 1;
    (is_break && length < 32 && *bytes.get(length)? != ESCAPE).then_some(length)
}

/// Steps back from `at` over `count` visible bytes. Stops early at a visible byte outside the alphabet, or at
/// `floor`. A byte that might be part of a gap is not counted, since that cannot always be told backwards.
pub(super) fn rewind(text: &[u8], floor: usize, at: usize, mut count: usize, alphabet: &Alphabet) -> usize {
    let pairs = text[floor..at.max(floor)].array_windows();
    let found = pairs.rev().position(|&[before, byte]| {
        let is_visible = match byte {
            b' ' => before > b' ' && !matches!(before, b'm' | b'K' | b'B'),
            b'0'..=b';' | b'[' | b'(' => !matches!(before, ESCAPE | b'[' | b'0'..=b';'),
            b'm' | b'K' | b'B' => !matches!(before, b'(' | b'[' | b'0'..=b';'),
            _ => byte > b' ',
        };
        count -= usize::from(is_visible);
        is_visible && (count == 0 || !alphabet.holds(byte))
    });
    found.map_or(floor, |steps| at - 1 - steps)
}

/// The 8 visible bytes before `at`, if they are all of the alphabet. `text` has no colour codes.
pub(super) fn gram_before(text: &[u8], mut at: usize, alphabet: &Alphabet) -> Option<u64> {
    // Only a gap's first line break is examined. Otherwise each later break would scan the whole gap again.
    let blanks = text[..at].iter().rev().take_while(|&&byte| is_blank(byte)).count();
    if !is_break(text[at]) || is_break(*text[..at - blanks].last()?) {
        return None;
    }
    let mut gram = 0;
    // The blanks between `spaces_from` and `at` are already known not to be indentation.
    let mut spaces_from = at;
    for _ in 0..8 {
        while at <= spaces_from {
            let blanks = text[..at].iter().rev().take_while(|&&byte| is_blank(byte)).count();
            spaces_from = at - blanks;
            if !is_break(*text[..spaces_from].last()?) {
                break;
            }
            (at, spaces_from) = (spaces_from - 1, spaces_from - 1);
        }
        at -= 1;
        if !alphabet.holds(text[at]) {
            return None;
        }
        gram = gram << 8 | u64::from(text[at]);
    }
    Some(gram)
}

/// `text` without its gaps.
pub fn visible(text: &[u8]) -> Vec<u8> {
    let mut visible = Vec::with_capacity(text.len());
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let next = if byte < b' ' { end(text, at) } else { at };
        if next == at {
            visible.push(byte);
        }
        at = next.max(at + 1);
    }
    visible
}

/// `text` without its colour codes.
pub(super) fn without_colours(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let Some(at) = memchr::memchr(ESCAPE, text) {
        plain.extend(&text[..at]);
        let length = if let Code::Gap(length) = code(&text[at..]) { length } else { 1 };
        text = &text[at + length..];
    }
    plain.extend(text);
    plain
}

#[test]
fn breaks_indentation_and_colours_are_gaps_and_other_escapes_are_not() {
    assert_eq!(visible(b"a\r\n \tb\x1b[1;31mc\x1b(Bd e\x1b[2Jf"), b"abcd e\x1b[2Jf");
}
