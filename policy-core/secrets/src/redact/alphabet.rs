//! The *alphabet* is the set of bytes that occur in random needles. No match contains any other byte.
//!
//! This module also sorts bytes into the shortlist's classes, sixteen at once. Picture the 256 bytes as a table
//! with a row for each high nibble and a column for each low nibble. A *group* is some rows crossed with some
//! columns and has one bit, so two shuffles and an AND tell which groups a byte is in.

use wide::bytemuck::cast;
use wide::{i8x16, u8x16, u16x8};

pub(super) const ESCAPE: u8 = 0x1b;

/// The bits of the groups, ordered so that one comparison finds each class.
const CONTROL: u8 = 0x80;
const DIGIT: u8 = 0x40;
const A_TO_O: u8 = 0x20;
const P_TO_Z: u8 = 0x10;
const UNDERSCORE: u8 = 0x08;
/// The groups for other bytes: space to `/`, `:` to `?`, and all the rest. They start empty, and gain only
/// the bytes that needles contain.
const SIGNS: [u8; 3] = [0x04, 0x02, 0x01];

pub(super) struct Alphabet {
    held: [bool; 256],
    /// The groups that each row and each column is part of.
    rows: [u8; 16],
    columns: [u8; 16],
    /// The groups that have a byte of the alphabet.
    held_groups: u8,
}

/// Sixteen bytes by class. The top bit of a lane tells whether its byte is in the class.
pub(super) struct Classes {
    /// Bytes outside the alphabet. Some of them may be missed, but a byte of the alphabet is never included.
    pub outside: i8x16,
    /// Letters, digits and `_`.
    pub spelling: i8x16,
    /// Digits and *controls*, which are the bytes that start a gap and a few other control bytes. Extracting
    /// a class's bits is the slowest step, so digits and controls share a class. Only digits are in
    /// `spelling` too.
    pub special: i8x16,
}

fn group(byte: u8) -> u8 {
    match byte {
        b'0'..=b'9' => DIGIT,
        b'A'..=b'O' | b'a'..=b'o' => A_TO_O,
        b'P'..=b'Z' | b'p'..=b'z' => P_TO_Z,
        b'_' => UNDERSCORE,
        b' '..=b'/' => SIGNS[0],
        b':'..=b'?' => SIGNS[1],
        _ => SIGNS[2],
    }
}

impl Default for Alphabet {
    fn default() -> Self {
        let mut alphabet = Self { held: [false; 256], rows: [0; 16], columns: [0; 16], held_groups: 0 };
        for byte in (b'0'..=b'z').filter(|&byte| group(byte) >= UNDERSCORE) {
            alphabet.add_to(group(byte), byte);
        }
        for byte in [b'\n', b'\r', ESCAPE] {
            alphabet.add_to(CONTROL, byte);
        }
        alphabet
    }
}

impl Alphabet {
    fn add_to(&mut self, group: u8, byte: u8) {
        self.rows[usize::from(byte >> 4)] |= group;
        self.columns[usize::from(byte & 15)] |= group;
    }

    pub(super) fn insert(&mut self, byte: u8) {
        if !self.holds(byte) {
            self.held[usize::from(byte)] = true;
            self.held_groups |= group(byte);
            self.add_to(group(byte), byte);
        }
    }

    #[inline(always)]
    pub(super) fn holds(&self, byte: u8) -> bool {
        self.held[usize::from(byte)]
    }

    #[inline(always)]
    pub(super) fn classifier(&self) -> impl Fn(u8x16) -> Classes {
        let [rows, columns] = [self.rows, self.columns].map(cast::<_, i8x16>);
        let held = i8x16::splat(self.held_groups.cast_signed());
        move |bytes| {
            let (high, half) = (cast::<_, u8x16>(cast::<_, u16x8>(bytes) >> 4u32), u8x16::splat(15));
            let groups = rows.shuffle(high & half) & columns.shuffle(bytes & half);
            Classes {
                outside: (groups & held).simd_eq(i8x16::splat(0)),
                spelling: groups.simd_gt(i8x16::splat(UNDERSCORE.cast_signed() - 1)),
                special: cast(cast::<_, u8x16>(groups).saturating_add(u8x16::splat(CONTROL - DIGIT))),
            }
        }
    }
}

#[test]
fn each_byte_is_in_its_classes_whatever_the_alphabet() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut alphabet = Alphabet::default();
    for _ in 0..100 {
        for byte in 0..=255 {
            let classes = alphabet.classifier()(u8x16::splat(byte));
            let has = |class: i8x16| class.to_bitmask() != 0;
            assert!(!(alphabet.holds(byte) && has(classes.outside)));
            assert!(has(classes.special) || !b"\n\r\x1b0123456789".contains(&byte));
            assert!(!has(classes.special) || byte < b' ' || byte.is_ascii_digit());
            assert_eq!(has(classes.spelling), byte.is_ascii_alphanumeric() || byte == b'_');
        }
        alphabet.insert(rng.u8(..));
    }
}

#[test]
fn what_ends_a_line_of_code_is_outside_the_alphabet_of_tokens() {
    let mut alphabet = Alphabet::default();
    b"aZ9+/=-_%\\".iter().for_each(|&byte| alphabet.insert(byte));
    let classes = alphabet.classifier()(u8x16::from_array(*b" ;:,.(){}[]<>\"'\n"));
    assert_eq!(classes.outside.to_bitmask(), 0xffff);
}
