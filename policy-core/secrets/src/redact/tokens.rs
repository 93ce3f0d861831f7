//! Finds the tokens with an issuer's prefix in a whole text, which may be JSON that is still escaped.

use std::ops::Range;

use wide::u8x16;

use super::marks::bits;
use super::sign::within;
use super::window::array;
use crate::secret::assigned::is_sample;
use crate::secret::fields::is_name_byte;
use crate::secret::token;

const SHORTEST: usize = 20;

/// A bit for each byte of `block` that a word may hold.
#[inline(always)]
fn word_bytes(block: &[u8; 64]) -> u64 {
    let sixteen = |at: usize| {
        let lanes = u8x16::from_array(*array(block, at));
        let letters = within(lanes | u8x16::splat(32), b'a', b'z') | lanes.simd_eq(u8x16::splat(b'_'));
        u64::from((letters | within(lanes, b'0', b'9') | within(lanes, b'-', b'.')).to_bitmask()) << at
    };
    sixteen(0) | sixteen(16) | sixteen(32) | sixteen(48)
}

/// Calls `found` with the place of each token.
pub(super) fn find(text: &[u8], mut found: impl FnMut(Range<usize>)) {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let (mut words, mut carry) = (0u64, 0);
    for (end, next) in (0usize..).step_by(64).zip(blocks.iter().chain([&last]).map(word_bytes).chain([0])) {
        let both = u128::from(next) << 64 | u128::from(words);
        let long = [1, 2, 4, 8, SHORTEST - 16].into_iter().fold(both, |long, shift| long & long >> shift);
        for start in bits(long as u64 & !(words << 1 | carry)) {
            token_in_word(text, end + start - 64).map(&mut found);
        }
        (words, carry) = (next, words >> 63);
    }
}

/// The token that the word at `start` is, after the rest of an escape or a colour code, and a diff's `-`.
fn token_in_word(text: &[u8], start: usize) -> Option<Range<usize>> {
    let skipped = match (&text[..start], &text[start..]) {
        ([.., b'\\'], [b'u', ..]) => 5,
        ([.., b'\\'], [b'x', ..]) => 3,
        ([.., b'\\'], [b'b' | b'f' | b'n' | b'r' | b't', ..]) => 1,
        ([.., b'%'], _) => 2,
        ([.., b'[' | b';'], word) => {
            let digits = word.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if matches!(word.get(digits), Some(b'm' | b'K')) { digits + 1 } else { 0 }
        }
        _ => 0,
    };
    let token_at = |start: usize| {
        let start = start + text[start..].iter().take_while(|byte| matches!(byte, b'-' | b'.')).count();
        let rest = Some(&text[start..]).filter(|rest| token::may_start_token(rest))?;
        let word = &rest[..rest.iter().take_while(|&&byte| is_name_byte(byte)).count()];
        // A full stop after a token is not part of it.
        let word = word.strip_suffix(b".").unwrap_or(word);
        (word.len() >= SHORTEST && token::has_known_prefix(word) && !is_sample(word))
            .then_some(start..start + word.len())
    };
    token_at(start + skipped).or_else(|| if skipped > 0 { token_at(start) } else { None })
}

#[test]
fn a_token_is_found_at_every_alignment_and_after_an_escape() {
    let token = "ghp_Zr8Kq2Lm9Xw4Tb7Yc1Vd";
    for before in ["", "\\n", "\\\\n-", "\\u003d", "%20", "\x1b[1;32m", "\\", "["] {
        for at in 0..700 {
            for after in ["", ". And so on, for long enough that another block of the text follows."] {
                let (text, mut places) = (format!("{}{before}{token}{after}", " ".repeat(at)), Vec::new());
                find(text.as_bytes(), |place| places.push(&text[place]));
                assert_eq!(places, [token], "{before} {at}");
            }
        }
    }
}
