//! The bytes that any needle holds. No match has a byte from outside this alphabet.

use wide::{i8x16, u8x16};

/// Added to a byte, this ranks it as a signed number: `{|}~` come first, then what is not ASCII,
/// then controls, punctuation, digits and letters.
const RANK: u8 = 5;

pub(super) struct Alphabet {
    held: [bool; 256],
    /// The lowest rank held, among those that share their low four bits.
    floors: [i8; 16],
}

impl Default for Alphabet {
    fn default() -> Self {
        Self { held: [false; 256], floors: [i8::MAX; 16] }
    }
}

impl Alphabet {
    pub(super) fn insert(&mut self, byte: u8) {
        let rank = byte.wrapping_add(RANK);
        self.held[usize::from(byte)] = true;
        let floor = &mut self.floors[usize::from(rank & 15)];
        *floor = rank.cast_signed().min(*floor);
    }

    #[inline(always)]
    pub(super) fn holds(&self, byte: u8) -> bool {
        self.held[usize::from(byte)]
    }

    /// A test of sixteen bytes at once. It sets the lanes of most bytes outside the alphabet, and of nothing else.
    #[inline(always)]
    pub(super) fn outside(&self) -> impl Fn(&[u8; 16]) -> i8x16 {
        let floors = i8x16::from_array(self.floors);
        move |bytes| {
            let ranks = u8x16::from_array(*bytes) + u8x16::splat(RANK);
            floors.shuffle(ranks & u8x16::splat(15)).simd_gt(ranks.cast_signed())
        }
    }
}

#[test]
fn the_vector_test_never_marks_a_byte_of_the_alphabet() {
    let mut alphabet = Alphabet::default();
    b"aZ9+\xc3".iter().for_each(|&byte| alphabet.insert(byte));
    let is_marked = |byte: u8| alphabet.outside()(&[byte; 16]).any();
    assert!((0..=255).all(|byte| !(alphabet.holds(byte) && is_marked(byte))));
    assert!(is_marked(b' '));
}
