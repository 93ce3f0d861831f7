//! The *role* of a gram of random material: which secret it belongs to, and when it completes a match.

use super::needle::{Material, RUN};
use super::window::GRAM;
use crate::secret::forms::Encoding;

/// The longest cycle that is detected. Text such as `0.3333…` could otherwise pass for a run by matching the
/// same few grams again and again.
pub(super) const MAX_PERIOD: usize = 4;
const NEVER: u8 = u8::MAX;

/// This many consecutive bytes of a needle are a match even if none of them looks random.
const LONG: usize = 80;

/// What the matcher learns from seeing one gram.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub secret: u16,
    /// Several secrets hold this gram, so it cannot tell which one is being matched.
    pub shared: bool,
    /// How many consecutive grams, ending in this one, make a match. `need_at_break` applies at a line's end.
    need: u8,
    need_at_break: u8,
    /// A stretch with this gram in it is a match if it stands apart from other letters and digits.
    pub is_piece: bool,
    /// Whether the needle itself repeats this gram in a short cycle, so that repeats count towards a match.
    pub repeats: bool,
}

impl Role {
    pub(super) const NONE: Self =
        Self { secret: 0, shared: false, repeats: false, need: NEVER, need_at_break: NEVER, is_piece: false };

    pub(super) fn is_met(&self, streak: u32) -> bool {
        streak.min(u32::from(NEVER) - 1) >= self.need.into()
    }

    pub(super) fn is_met_at_break(&self, streak: u32) -> bool {
        streak.min(u32::from(NEVER) - 1) >= self.need_at_break.into()
    }

    /// The role of the gram that ends `end` bytes into the needle.
    pub(super) fn new(secret: u16, needle: &Material<'_>, end: usize) -> Self {
        let grams = |bytes: usize| (bytes + 1 - GRAM) as u8;
        let so_far = &needle.bytes[..end];
        let is_public = needle.public.contains(&so_far[end - GRAM..]);
        let looks_random = needle.looks_random(end) && !is_public;
        let need = match end {
            ..RUN => NEVER,
            // Only the private key's file has these bytes from the needle's start on.
            ..=LONG if is_public => grams(end),
            _ if is_public => NEVER,
            _ if looks_random => grams(RUN),
            _ if end >= needle.certain || end >= LONG => grams(end.min(LONG)),
            _ => NEVER,
        };
        // Lines often end in eight digits, and eight hex digits spell only four bytes.
        let is_enough = looks_random
            && needle.encoding != Encoding::Hex
            && !so_far[end - GRAM..].iter().all(|byte| byte.is_ascii_digit() || *byte == b'-');
        let need_at_break = match is_enough {
            true if needle.is_dense => 1,
            true => grams(end.min(RUN)),
            false => NEVER,
        };
        let ends_again = |period: usize| {
            // In hex, just four equal bytes already repeat a gram. A long hex form has enough other grams to
            // be recognised by, so it needs a longer repetition to count as repeating.
            let is_long_hex = needle.encoding == Encoding::Hex && needle.certain >= 3 * RUN;
            let length = if is_long_hex { RUN - period } else { GRAM };
            let earlier = &so_far[..end - period];
            earlier.last() == so_far.last()
                && earlier.len() >= length
                && so_far.ends_with(&earlier[earlier.len() - length..])
        };
        let repeats = (1..=MAX_PERIOD).any(ends_again);
        Self { secret, shared: false, repeats, need, need_at_break, is_piece: looks_random && needle.is_raw }
    }

    /// Combines two roles of the same gram, keeping from each field the value that masks more.
    pub(super) fn merge(&mut self, other: Self) {
        self.shared |= self.secret != other.secret;
        if other.need < self.need {
            (self.need, self.secret) = (other.need, other.secret);
        }
        self.need_at_break = self.need_at_break.min(other.need_at_break);
        self.is_piece |= other.is_piece;
        self.repeats |= other.repeats;
    }
}
