//! A *window* is eight bytes of text in one `u64`, which is how grams are looked up.

/// The length of a gram.
pub(super) const GRAM: usize = 8;
/// Separates needles in the index. No random needle holds this byte, because line breaks are removed as gaps.
pub(super) const APART: u8 = b'\n';

/// Drops the oldest byte of `window` and adds `byte`. A window is little-endian, so its newest byte is
/// highest.
#[inline(always)]
pub(super) fn shift_in(window: u64, byte: u8) -> u64 {
    window >> 8 | u64::from(byte) << 56
}

/// The 8 bytes from `at` on, with zeros for those past the end. `text` has 8 or more.
#[inline(always)]
pub(super) fn ahead(text: &[u8], at: usize) -> u64 {
    match text[at..].first_chunk() {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => {
            let last = u64::from_le_bytes(*array(text, text.len() - GRAM));
            last.unbounded_shr((at + GRAM - text.len()) as u32 * 8)
        }
    }
}

/// The 8 bytes before `at`, with zeros for those before the start.
pub(super) fn behind(text: &[u8], at: usize) -> u64 {
    let missing = GRAM.saturating_sub(at);
    ahead(text, at + missing - GRAM).unbounded_shl(missing as u32 * 8)
}

/// Whether any of the eight bytes is below a space.
#[inline(always)]
pub(super) fn has_control(window: u64) -> bool {
    window.wrapping_sub(0x2020_2020_2020_2020) & !window & 0x8080_8080_8080_8080 != 0
}

/// The length of the common prefix of two texts, and its last 8 bytes. The texts are compared 8 bytes at a
/// time, stopping at any 8 with a control byte.
pub(super) fn same_words(one: &[u8], other: &[u8]) -> Option<(usize, u64)> {
    let pairs = one
        .as_chunks()
        .0
        .iter()
        .zip(other.as_chunks().0)
        .map(|(one, other)| (u64::from_le_bytes(*one), u64::from_le_bytes(*other)));
    let (last, (window, _)) =
        pairs.take_while(|&(one, other)| one == other && !has_control(one)).enumerate().last()?;
    Some(((last + 1) * GRAM, window))
}

/// A window that matches nothing.
pub(super) const BLANK: u64 = u64::from_le_bytes([APART; GRAM]);

/// The `N` bytes from `at` on.
#[inline(always)]
#[expect(clippy::expect_used, reason = "callers stay within the bytes, and a trap lets nothing through")]
pub(super) fn array<const N: usize>(bytes: &[u8], at: usize) -> &[u8; N] {
    bytes[at..].first_chunk().expect("too few bytes")
}

#[test]
fn a_window_is_padded_with_zeros_at_either_end() {
    assert_eq!(&ahead(b"0123456789", 7).to_le_bytes(), b"789\0\0\0\0\0");
    assert_eq!(&behind(b"0123456789", 3).to_le_bytes(), b"\0\0\0\0\x00012");
    assert_eq!(shift_in(ahead(b"0123456789", 0), b'8'), ahead(b"0123456789", 1));
}
