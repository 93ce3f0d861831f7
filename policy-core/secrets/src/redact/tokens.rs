//! Finds the tokens with an issuer's prefix in a whole text, which may be JSON that is still escaped.

use std::ops::Range;

use super::long_words::{self, BLOCKS, LongWords, Page, SHORTEST};
use super::marks::bits;
use super::window::array;
use crate::secret::assigned::is_sample;
use crate::secret::fields::is_name_byte;
use crate::secret::token;

/// Calls `found` with the place of each token. `also` gets the start and the long words of each page, to spare it
/// a search of its own.
pub(super) fn find(
    text: &[u8],
    mut found: impl FnMut(Range<usize>),
    mut also: impl FnMut(usize, &LongWords),
) {
    long_words::for_each_page(text, |first, page, long @ LongWords { starts, blocks }| {
        also(first, long);
        for block in bits(worth_a_look(page, starts, *blocks)) {
            for start in bits(starts[block]) {
                token_in_word(text, first + block * 64 + start).map(&mut found);
            }
        }
    });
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
        for at in (0..200).chain(long_words::PAGE - 100..long_words::PAGE + 100) {
            for after in ["", ". And so on, for long enough that another block of the text follows."] {
                let (text, mut places) = (format!("{}{before}{token}{after}", " ".repeat(at)), Vec::new());
                find(text.as_bytes(), |place| places.push(&text[place]), |_, _| ());
                assert_eq!(places, [token], "{before} {at}");
            }
        }
    }
}
