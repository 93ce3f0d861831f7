//! Quickly finds the few positions that may hold a credential that was never known: each *sign* (`=` or `:`)
//! that may assign one, and each long word that may be a token. Most signs follow a timestamp or a plain
//! word, and are skipped.

use std::ops::Range;

use wide::{i8x16, u8x16, u32x4};

use super::long_words::{self, BLOCKS, LongWords, Page, SHORTEST, within};
use super::marks::bits;
use super::window::array;
use crate::secret::fields::is_name_byte;
use crate::secret::token::{may_start_token, may_start_with};

/// The last three letters of the words for a credential: `token`, `key`, `secret`, `password` and so on.
const ENDINGS: [[&[u8; 3]; 4]; 3] =
    [[b"ken", b"key", b"ret", b"ord"], [b"swd", b"pwd", b"ass", b"ase"], [b"ial", b"als", b"psw", b"ion"]];
/// No issuer's prefix is longer.
pub(super) const TOKEN_START: usize = 16;
/// How many bytes before a sign are looked at.
const BEHIND: usize = 16;
/// Fewer new bytes than this are read one at a time, since a page is filled up first.
const WORTH_A_PAGE: usize = 256;

#[inline(always)]
fn is_ending(letters: &[u8; 3]) -> bool {
    let lower_case = |&[a, b, c]: &[u8; 3]| u32::from_le_bytes([a, b, c, 0]) | 0x0020_2020;
    let wanted = u32x4::splat(lower_case(letters));
    let [a, b, c] = ENDINGS.map(|four| u32x4::from_array(four.map(lower_case)).simd_eq(wanted));
    (a | b | c).any()
}

/// A cheap test that rules out most names before the slower `name::read`.
pub(super) fn may_name_a_credential(name: &[u8]) -> bool {
    name.last_chunk().is_some_and(|ending| {
        is_ending(ending) || (name.first().is_some_and(u8::is_ascii_uppercase) && name.contains(&b'_'))
    })
}

/// A branch-free form of `may_name_a_credential`, for the name that `before` ends with. It may accept more
/// names, but never fewer.
#[inline(always)]
fn may_end_in_such_a_name(before: &[u8; BEHIND]) -> bool {
    let lanes = u8x16::from_array(*before);
    let is = |byte: u8| lanes.simd_eq(u8x16::splat(byte));
    let padding =
        ((is(b'"') | is(b'\'') | is(b'\\') | is(b' ') | is(b']')).to_bitmask() << 16).leading_ones().min(4);
    // From here on the highest bit stands for the name's last byte.
    let mask = |lanes: u8x16| lanes.to_bitmask() << (16 + padding);
    let in_name = within(lanes | u8x16::splat(32), b'a', b'z') | within(lanes, b'0', b'9');
    let length = mask(in_name | within(lanes, b'-', b'.') | is(b'_')).leading_ones();
    let has_underscore = mask(is(b'_')).leading_zeros() < length;
    let has_capital = mask(within(lanes, b'A', b'Z')).leading_zeros() < length;
    let ending = is_ending(array(before, 13 - padding as usize));
    ending | (has_underscore & has_capital) | (length + padding == 16)
}

/// The positions in one text that are worth a closer look, in order.
#[derive(Default)]
pub(super) struct Candidates {
    pub signs: Vec<usize>,
    /// Words that may be a token, or that are too near the end of the text to tell.
    pub words: Vec<usize>,
}

impl Candidates {
    /// Lists those from `from` on.
    pub(super) fn list(&mut self, text: &[u8], from: usize) {
        self.signs.clear();
        self.words.clear();
        if text.len() - from < WORTH_A_PAGE {
            return self.list_slowly(text, from..text.len());
        }
        let (start, end) = (from.max(BEHIND), text.len() - SHORTEST);
        self.list_slowly(text, from..start);
        long_words::for_each_page(&text[start..], |first, page, long| {
            let within = start + first..end;
            signs_in(page, text, &within, |at| self.signs.push(at));
            for block in bits(with_a_prefix(page, long)) {
                let starts = places(&within, block, long.starts[block]);
                self.words.extend(starts.filter(|&at| may_be_a_token(text, at)));
            }
        });
        self.list_slowly(text, end..text.len());
    }

    fn list_slowly(&mut self, text: &[u8], range: Range<usize>) {
        self.signs.extend(memchr::memchr2_iter(b'=', b':', &text[range.clone()]).map(|at| range.start + at));
        self.words.extend(range.filter(|&at| may_be_a_token(text, at)));
    }
}

/// Calls `found` with each sign of a whole `text` that is worth a closer look, in order.
pub(super) fn for_each(text: &[u8], mut found: impl FnMut(usize)) {
    let start = if text.len() < WORTH_A_PAGE { text.len() } else { BEHIND };
    memchr::memchr2_iter(b'=', b':', &text[..start]).for_each(&mut found);
    long_words::pages(&text[start..], |first, page| {
        signs_in(page, text, &(start + first..text.len() - 1), &mut found);
    });
}

/// Calls `found` with the signs of `page` that are worth a look. In `text`, the page starts where `within` does.
#[inline(always)]
fn signs_in(page: &Page, text: &[u8], within: &Range<usize>, mut found: impl FnMut(usize)) {
    let mut signs = [0; BLOCKS];
    let blocks = mark_signs(page, &mut signs);
    for block in bits(with_a_name(page, signs, blocks)) {
        let is_worth_it = |&at: &usize| is_worth_a_look(array(text, at - BEHIND));
        places(within, block, signs[block]).filter(is_worth_it).for_each(&mut found);
    }
}

/// Where the `marks` of a block are, in a page that starts where `within` does.
#[inline(always)]
fn places(within: &Range<usize>, block: usize, marks: u64) -> impl Iterator<Item = usize> {
    bits(marks).map(move |at| within.start + block * 64 + at).take_while(|&at| at < within.end)
}

fn may_be_a_token(text: &[u8], at: usize) -> bool {
    (text.len() - at < TOKEN_START || may_start_token(&text[at..]))
        && is_name_byte(text[at])
        && (at == 0 || !is_name_byte(text[at - 1]))
}

/// `around` has a sign, what stands before it, and one byte more.
#[inline(always)]
fn is_worth_a_look(around: &[u8; BEHIND + 2]) -> bool {
    may_end_in_such_a_name(array(around, 0)) | (around[BEHIND + 1] == b'/')
}

/// Sets a bit for each sign but those of `a::b`, `12:30` and `==`. Returns a bit for each block that has any.
#[inline(never)]
fn mark_signs(page: &Page, signs: &mut [u64; BLOCKS]) -> u64 {
    for (block, signs) in signs.iter_mut().enumerate() {
        let bytes = array::<65>(page, block * 64);
        let sixteen = |at: usize| {
            let [here, next] = [at, at + 1].map(|at| u8x16::from_array(*array(bytes, at)));
            let is = |lanes: u8x16, byte: u8| lanes.simd_eq(u8x16::splat(byte));
            let opens_value = i8x16::splat(b'0' as i8).simd_gt(next.cast_signed()).cast_unsigned()
                | is(next, b'\\')
                | is(next, b'=');
            u64::from((is(here, b'=') & !is(next, b'=') | is(here, b':') & opens_value).to_bitmask()) << at
        };
        *signs = sixteen(0) | sixteen(16) | sixteen(32) | sixteen(48);
    }
    signs.iter().rev().fold(0, |blocks, &signs| blocks << 1 | u64::from(signs != 0))
}

/// Those `blocks` that have a sign which is worth a look. Each round tries one sign of each block, without a branch.
#[inline(never)]
fn with_a_name(page: &Page, mut signs: [u64; BLOCKS], blocks: u64) -> u64 {
    // What stands before the first block is not at hand.
    let (mut worth, mut left) = (blocks & 1, blocks & !1);
    while left != 0 {
        for block in bits(std::mem::take(&mut left)) {
            let (block, rest) = (block % BLOCKS, &mut signs[block % BLOCKS]);
            let at = block * 64 + rest.trailing_zeros() as usize % 64;
            worth |= u64::from(is_worth_a_look(array(page, at.saturating_sub(BEHIND)))) << block;
            *rest &= rest.wrapping_sub(1);
            left |= u64::from(*rest != 0) << block;
        }
    }
    worth
}

/// The blocks whose first long word starts as a token does, or that have a second.
#[inline(never)]
fn with_a_prefix(page: &Page, LongWords { starts, blocks }: &LongWords) -> u64 {
    bits(*blocks).fold(0, |worth, block| {
        let (block, starts) = (block % BLOCKS, starts[block % BLOCKS]);
        let [first, second] = *array(page, block * 64 + starts.trailing_zeros() as usize % 64);
        worth | u64::from(may_start_with(first, second) | (starts.count_ones() > 1)) << block
    })
}

#[test]
fn what_may_be_a_credential_is_listed_at_every_alignment() {
    let mut found = Candidates::default();
    for at in (0..100).chain(long_words::PAGE - 100..long_words::PAGE + 100) {
        for after in [0, 5, 300] {
            let text =
                format!("{}a: 1, token = ghp_Zr8Kq2Lm9Xw4Tb7Yc1Vd{}", " ".repeat(at), " ".repeat(after));
            for from in [0, at] {
                found.list(text.as_bytes(), from);
                assert!(found.signs.contains(&(at + 12)) && found.signs.is_sorted(), "{at} {after}");
                assert_eq!(found.words, [at + 14], "{at} {after}");
            }
        }
    }
}
