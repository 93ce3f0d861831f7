//! Walks over the strings and numbers of a JSON text, at the speed of a search and without building a tree.

use std::ops::Range;

use wide::u8x16;

use super::escapes::is_escaped;

/// Deeper than any API nests. It bounds the memory that a text of brackets can take.
const MAX_DEPTH: usize = 1 << 16;

/// An object or an array that the walk is in.
pub(super) struct Container<'a> {
    /// Where its bracket is.
    pub start: usize,
    /// The key whose value is being read, as it is written. It is empty in an array, and while a key is read.
    pub key: &'a [u8],
}

pub(super) struct Scalar {
    /// For a string, without its quotes.
    pub place: Range<usize>,
    pub is_string: bool,
}

/// Calls `each` with every key and scalar, and the containers around it. Returns `None` if `text` is not JSON.
/// It does not mind misplaced commas and colons.
pub(super) fn walk(text: &[u8], mut each: impl FnMut(&Scalar, &[Container<'_>])) -> Option<()> {
    let mut at = text.len() - text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).len();
    let (mut around, mut string) = (Vec::new(), 0..0);
    while let Some(&byte) = text.get(at) {
        let mut next = at + 1;
        match byte {
            b'{' | b'[' if around.len() < MAX_DEPTH => around.push(Container { start: at, key: b"" }),
            b'}' | b']' => _ = around.pop()?,
            b':' => around.last_mut()?.key = &text[string.clone()],
            b',' => around.last_mut()?.key = b"",
            b' ' | b'\n' | b'\r' | b'\t' => {}
            b'"' => {
                string = next..string_end(text, next)?;
                each(&Scalar { place: string.clone(), is_string: true }, &around);
                next = string.end + 1;
            }
            _ => {
                let word = text[at..].split(|byte| b",]} \n\r\t".contains(byte)).next()?;
                let is_number = word.iter().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte));
                if around.is_empty() || !(is_number || matches!(word, b"true" | b"false" | b"null")) {
                    return None;
                }
                next = at + word.len();
                each(&Scalar { place: at..next, is_string: false }, &around);
            }
        }
        at = next;
    }
    around.is_empty().then_some(())
}

/// Where the quote is that ends the string whose inside starts at `at`.
#[inline(never)]
fn string_end(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        // Source code is full of `\"`, so a search for quotes alone would stop too often.
        while let Some(block) = text.get(at.wrapping_sub(2)..).and_then(<[u8]>::first_chunk) {
            let ends = possible_ends(block);
            if ends != 0 {
                at += ends.trailing_zeros() as usize;
                break;
            }
            at += 64;
        }
        if *text.get(at)? == b'"' && !is_escaped(text, at) {
            return Some(at);
        }
        at += 1;
    }
}

/// A bit for each quote after the first two bytes, unless exactly one backslash stands before it.
#[inline(always)]
fn possible_ends(block: &[u8; 66]) -> u64 {
    let is =
        |at: usize, byte: u8| u8x16::from_array(block[at..].as_chunks().0[0]).simd_eq(u8x16::splat(byte));
    let sixteen =
        |at: usize| u64::from((is(at + 2, b'"') & (!is(at + 1, b'\\') | is(at, b'\\'))).to_bitmask()) << at;
    sixteen(0) | sixteen(16) | sixteen(32) | sixteen(48)
}

#[test]
fn only_json_is_walked() {
    let (json, mut seen) = (r#"{"a\"": ["b\\", -1.5e3], "c": {"d": null}}"#, Vec::new());
    walk(json.as_bytes(), |scalar, around| seen.push((&json[scalar.place.clone()], around.len()))).unwrap();
    assert_eq!(seen, [(r#"a\""#, 1), (r"b\\", 2), ("-1.5e3", 2), ("c", 1), ("d", 2), ("null", 2)]);
    for other in ["[INFO] started", r#"{"a": "b"#, "[1", "1234", "a=b"] {
        assert!(walk(other.as_bytes(), |_, _| ()).is_none(), "{other}");
    }
}
