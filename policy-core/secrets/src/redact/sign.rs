//! Quickly finds the few positions that may hold a credential that was never known: each *sign* (`=` or `:`)
//! that may assign one, and each long word that may be a token. Most signs follow a timestamp or a plain
//! word, and are skipped.

use wide::{i8x16, u8x16, u32x4};

use super::marks::bits;
use super::window::array;
use crate::secret::fields::is_name_byte;
use crate::secret::token::may_start_token;

/// The last three letters of the words for a credential: `token`, `key`, `secret`, `password` and so on.
const ENDINGS: [[&[u8; 3]; 4]; 3] =
    [[b"ken", b"key", b"ret", b"ord"], [b"swd", b"pwd", b"ass", b"ase"], [b"ial", b"als", b"psw", b"ion"]];
/// No issuer's prefix is longer.
pub(super) const TOKEN_START: usize = 16;

#[inline(always)]
fn is_ending(letters: &[u8; 3]) -> bool {
    let lower_case = |&[a, b, c]: &[u8; 3]| u32::from_le_bytes([a, b, c, 0]) | 0x0020_2020;
    let wanted = u32x4::splat(lower_case(letters));
    let [a, b, c] = ENDINGS.map(|four| u32x4::from_array(four.map(lower_case)).simd_eq(wanted));
    (a | b | c).any()
}

#[inline(always)]
fn within(lanes: u8x16, low: u8, high: u8) -> u8x16 {
    let above = lanes - u8x16::splat(low);
    above.min(u8x16::splat(high - low)).simd_eq(above)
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
fn may_end_in_such_a_name(before: &[u8; 16]) -> bool {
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

/// The first sign from `from` on that is worth a closer look.
pub(super) fn next(text: &[u8], mut from: usize) -> Option<usize> {
    while let Some(block) = text.get(from.wrapping_sub(16)..).and_then(<[u8]>::first_chunk::<81>) {
        let load = |at: usize| array::<16>(block, at);
        // Leaves out the signs of `a::b`, `12:30` and `==`.
        let signs = |at: usize| {
            let (here, next) = (u8x16::from_array(*load(16 + at)), u8x16::from_array(*load(17 + at)));
            let is = |lanes: u8x16, byte: u8| lanes.simd_eq(u8x16::splat(byte));
            let opens_value = i8x16::splat(b'0' as i8).simd_gt(next.cast_signed()).cast_unsigned()
                | is(next, b'\\')
                | is(next, b'=');
            u64::from((is(here, b'=') & !is(next, b'=') | is(here, b':') & opens_value).to_bitmask()) << at
        };
        let is_worth_it =
            |&at: &usize| may_end_in_such_a_name(load(at)) | (block.get(17 + at) == Some(&b'/'));
        if let Some(at) = bits(signs(0) | signs(16) | signs(32) | signs(48)).find(is_worth_it) {
            return Some(from + at);
        }
        from += 64;
    }
    Some(from + memchr::memchr2(b'=', b':', text.get(from..)?)?)
}

/// The first word from `from` on that may be a token, or that is too near the end of the text to tell.
pub(super) fn next_token(text: &[u8], mut from: usize) -> Option<usize> {
    while let Some(block) = text.get(from.wrapping_sub(1)..).and_then(<[u8]>::first_chunk::<64>) {
        let sixteen = |at: usize| {
            let lanes = u8x16::from_array(*array(block, at));
            let letters = within(lanes | u8x16::splat(32), b'a', b'z') | lanes.simd_eq(u8x16::splat(b'_'));
            u64::from((letters | within(lanes, b'0', b'9') | within(lanes, b'-', b'.')).to_bitmask()) << at
        };
        let words = sixteen(0) | sixteen(16) | sixteen(32) | sixteen(48);
        // Marks where 16 word bytes in a row start. In a block of 64, only the first 49 positions can be
        // tested.
        let long = [1, 2, 4, 8].into_iter().fold(words, |long, shift| long & long >> shift);
        if let Some(at) = bits(long & !(words << 1) & !1).find(|&at| may_start_token(&block[at..])) {
            return Some(from + at - 1);
        }
        from += 48;
    }
    if from == 0 && text.len() > 64 {
        return if may_start_token(text) { Some(0) } else { next_token(text, 1) };
    }
    (from..text.len()).find(|&at| {
        is_name_byte(text[at])
            && (at == 0 || !is_name_byte(text[at - 1]))
            && (text.len() - at < TOKEN_START || may_start_token(&text[at..]))
    })
}
