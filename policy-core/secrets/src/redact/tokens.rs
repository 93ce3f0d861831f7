//! Finds the tokens with an issuer's prefix in a whole text, which may be JSON that is still escaped.

use std::ops::Range;

use wide::{i8x16, u8x16, u64x2};

use super::marks::bits;
use super::window::array;
use crate::secret::assigned::is_sample;
use crate::secret::fields::is_name_byte;
use crate::secret::token;

const SHORTEST: usize = 20;
/// The text is read a page at a time, in short loops without a branch, because long words are too frequent for
/// the processor to predict.
const BLOCKS: usize = 64;
const PAGE: usize = BLOCKS * 64;
/// A page is read with the block after it, in which its last word may end.
type Page = [u8; PAGE + 64];

/// Calls `found` with the place of each token.
pub(super) fn find(text: &[u8], mut found: impl FnMut(Range<usize>)) {
    let (mut words, mut starts, mut padded) = ([0; BLOCKS + 2], [0; BLOCKS], Vec::new());
    for first in (0..text.len()).step_by(PAGE) {
        let rest = &text[first..];
        if rest.len() < size_of::<Page>() {
            padded.clear();
            padded.extend(rest);
            padded.resize(size_of::<Page>(), 0);
        }
        let page = rest.first_chunk().unwrap_or_else(|| array(&padded, 0));
        words[0] = words[BLOCKS];
        mark_words(page, &mut words);
        let blocks = mark_long_words(&words, &mut starts);
        for block in bits(worth_a_look(page, &starts, blocks)) {
            for start in bits(starts[block]) {
                token_in_word(text, first + block * 64 + start).map(&mut found);
            }
        }
    }
}

/// Sets a bit for each byte that a word may hold. `words[0]` is for the block before the page.
#[inline(never)]
fn mark_words(page: &Page, words: &mut [u64; BLOCKS + 2]) {
    for (words, block) in words[1..].iter_mut().zip(page.as_chunks::<64>().0) {
        let sixteen = |at: usize| {
            let lanes = u8x16::from_array(*array(block, at));
            let is = |byte: u8| lanes.simd_eq(u8x16::splat(byte));
            let others = within(lanes, b'0', b'9') | within(lanes, b'-', b'.') | is(b'_');
            u64::from((within(lanes | u8x16::splat(32), b'a', b'z') | others).to_bitmask()) << at
        };
        *words = sixteen(0) | sixteen(16) | sixteen(32) | sixteen(48);
    }
}

/// All ones in the lanes from `low` to `high`, which a shift makes the lowest signed numbers.
#[inline(always)]
fn within(lanes: u8x16, low: u8, high: u8) -> u8x16 {
    let shifted = (lanes + u8x16::splat(128 - low)).cast_signed();
    i8x16::splat((129 + high - low) as i8).simd_gt(shifted).cast_unsigned()
}

/// Sets a bit where a word of `SHORTEST` bytes starts, and returns a bit for each block that has any.
#[inline(never)]
fn mark_long_words(words: &[u64; BLOCKS + 2], starts: &mut [u64; BLOCKS]) -> u64 {
    let long = |words: u64x2| {
        [1u32, 2, 4, 8, SHORTEST as u32 - 16].into_iter().fold(words, |long, by| long & long >> by)
    };
    for (pair, starts) in starts.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        let [before, here, after] =
            [0, 1, 2].map(|at| u64x2::from([words[2 * pair + at], words[2 * pair + at + 1]]));
        let across = long(here >> 32u32 | after << 32u32) << 32u32;
        *starts = ((long(here) | across) & !(here << 1u32 | before >> 63u32)).to_array();
    }
    starts.iter().rev().fold(0, |blocks, &starts| blocks << 1 | u64::from(starts != 0))
}

/// Those `blocks` whose first long word may be a token, or that have a second.
#[inline(never)]
fn worth_a_look(page: &Page, starts: &[u64; BLOCKS], blocks: u64) -> u64 {
    bits(blocks).fold(0, |worth, block| {
        let starts = starts[block % BLOCKS];
        let at = block % BLOCKS * 64 + starts.trailing_zeros() as usize % 64;
        let [first, second, third] = *array(page, at);
        // What stands before the page is not at hand, and may be a backslash.
        let before = page[at.saturating_sub(1)];
        let is_plain = (at > 0) & (first > b'9') & (before != b'%') & (before != b'[') & (before != b';');
        let after_escape = token::may_start_with(second, third) | (second <= b'9') | (first >= b'u');
        let is_worth = token::may_start_with(first, second) | !is_plain | (before == b'\\') & after_escape;
        worth | u64::from(is_worth | (starts.count_ones() > 1)) << (block % BLOCKS)
    })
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
        for at in (0..200).chain(PAGE - 100..PAGE + 100) {
            for after in ["", ". And so on, for long enough that another block of the text follows."] {
                let (text, mut places) = (format!("{}{before}{token}{after}", " ".repeat(at)), Vec::new());
                find(text.as_bytes(), |place| places.push(&text[place]));
                assert_eq!(places, [token], "{before} {at}");
            }
        }
    }
}
