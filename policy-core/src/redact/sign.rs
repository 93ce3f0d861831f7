//! Finds the `=` and `:` that may assign a credential. Most follow a timestamp or a plain word.

use wide::{i8x16, u8x16, u32x4};

use super::marks::bits;
use super::window::array;

/// How the words for a credential end.
const ENDINGS: [[&[u8; 3]; 4]; 3] =
    [[b"ken", b"key", b"ret", b"ord"], [b"swd", b"pwd", b"ass", b"ase"], [b"ial", b"als", b"uth", b"ion"]];

#[inline(always)]
fn is_ending(letters: &[u8; 3]) -> bool {
    let lower_case = |&[a, b, c]: &[u8; 3]| u32::from_le_bytes([a, b, c, 0]) | 0x0020_2020;
    let wanted = u32x4::splat(lower_case(letters));
    let [a, b, c] = ENDINGS.map(|four| u32x4::from_array(four.map(lower_case)).simd_eq(wanted));
    (a | b | c).any()
}

/// Spares reading most names.
pub(super) fn may_name_a_credential(name: &[u8]) -> bool {
    name.last_chunk().is_some_and(|ending| {
        is_ending(ending) || (name.first().is_some_and(u8::is_ascii_uppercase) && name.contains(&b'_'))
    })
}

/// False only if `may_name_a_credential` is, for the name that these bytes end in. It has no branch.
#[inline(always)]
fn may_end_in_such_a_name(before: &[u8; 16]) -> bool {
    let lanes = u8x16::from_array(*before);
    let is = |byte: u8| lanes.simd_eq(u8x16::splat(byte));
    let within = |lanes: u8x16, low: u8, high: u8| {
        let above = lanes - u8x16::splat(low);
        above.min(u8x16::splat(high - low)).simd_eq(above)
    };
    let padding = ((is(b'"') | is(b'\'') | is(b'\\') | is(b' ')).to_bitmask() << 16).leading_ones().min(4);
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
            let opens_value =
                i8x16::splat(b'0' as i8).simd_gt(next.cast_signed()).cast_unsigned() | is(next, b'\\');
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
