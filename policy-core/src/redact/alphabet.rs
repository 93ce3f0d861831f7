//! The bytes that any needle holds. Every other byte is a *stranger*, and no match has one in it.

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
        self.held.get_mut(usize::from(byte)).into_iter().for_each(|held| *held = true);
        if let Some(floor) = self.floors.get_mut(usize::from(rank & 15)) {
            *floor = rank.cast_signed().min(*floor);
        }
    }

    #[inline(always)]
    pub(super) fn holds(&self, byte: u8) -> bool {
        self.held.get(usize::from(byte)) == Some(&true)
    }

    /// A test of sixteen bytes at once. It sets the lanes of most strangers, and of nothing else.
    #[inline(always)]
    pub(super) fn strangers(&self) -> impl Fn(&[u8; 16]) -> i8x16 {
        let floors = i8x16::from_array(self.floors);
        move |bytes| {
            let ranks = u8x16::from_array(*bytes) + u8x16::splat(RANK);
            floors.shuffle(ranks & u8x16::splat(15)).simd_gt(ranks.cast_signed())
        }
    }
}
