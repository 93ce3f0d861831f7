//! When grams in a row make a match, and which bytes it masks.

use std::cmp::Ordering;

use super::{Matcher, REACH, State};
use crate::redact::index::Index;
use crate::redact::mask::{Label, Mask, Style};
use crate::redact::role::Role;
use crate::redact::window::GRAM;

impl Matcher {
    /// Whether the newest gram has no gap in it, and starts a line or follows the edge of a word.
    pub(super) fn starts_word(&self, before: u8) -> bool {
        match (self.last_gap.0 + GRAM as u64).cmp(&self.seen) {
            Ordering::Less => !before.is_ascii_alphanumeric() && before != b'_',
            Ordering::Equal => self.last_gap.1,
            Ordering::Greater => false,
        }
    }

    /// Called when the streak reaches the edge of a word at `end`. The streak is a match (a piece) if it also
    /// began at the edge of a word.
    pub(super) fn match_piece(&mut self, end: u64) {
        if let (State::Clear, true, Some(secret)) = (self.state, self.is_anchored, self.piece) {
            self.state = State::Unnamed { start: self.streak_start(end), secret };
        }
    }

    pub(super) fn on_gram(&mut self, role: Role) {
        let start = match self.state {
            State::Masking { secret } => return self.mask(self.seen - 1, self.seen, secret, true),
            State::Unnamed { start, .. } => start,
            State::Clear if !role.is_met(self.evidence) => return,
            State::Clear => self.streak_start(self.seen),
        };
        self.state = State::Unnamed { start, secret: role.secret };
        if !role.shared || self.seen - start >= REACH {
            self.name_match(self.seen);
        }
    }

    fn streak_start(&self, end: u64) -> u64 {
        end.saturating_sub((u64::from(self.streak) + GRAM as u64 - 1).min(REACH))
    }

    /// Stops waiting for a gram that belongs to only one secret, and masks up to `end` under the current
    /// guess.
    pub(super) fn name_match(&mut self, end: u64) {
        if let State::Unnamed { start, secret } = self.state {
            self.mask(start, end, secret, false);
            self.state = State::Masking { secret };
        }
    }

    fn mask(&mut self, start: u64, end: u64, secret: u16, extends: bool) {
        let mut continues = self.masked_to > self.floor && (extends || start < self.masked_to);
        let mut position = start.max(self.floor).max(self.masked_to);
        while position < end {
            let offset = self.offsets.of(position);
            let has_gaps = self.offsets.of(end - 1) != offset + (end - 1 - position);
            let length = if has_gaps { 1 } else { end - position };
            self.add_mask(offset, offset + length, secret, continues);
            (continues, self.masked_to, position) = (true, end, position + length);
        }
    }

    pub(super) fn add_mask(&mut self, start: u64, end: u64, secret: u16, continues: bool) {
        match self.masks.last_mut() {
            Some(last) if continues && last.end == start => last.end = end,
            _ => self.masks.push(Mask {
                start,
                end,
                label: Label::Known(secret),
                continues,
                style: Style::Marker,
            }),
        }
    }

    /// Masks a tail that is long enough to give a secret away.
    pub(in crate::redact) fn mask_tail(&mut self) {
        if let (State::Clear, Some(secret)) = (self.state, self.tail) {
            self.state = State::Unnamed { start: self.streak_start(self.seen), secret };
        }
        self.match_piece(self.seen);
        self.name_match(self.seen);
    }

    /// The offset before which all is settled, when the input so far ends at `end`.
    pub(in crate::redact) fn settled(&self, index: &Index, end: u64) -> u64 {
        let open = match self.state {
            State::Unnamed { start, .. } => start,
            State::Clear if self.streak > 0 => self.streak_start(self.seen),
            _ if self.seen <= self.masked_to.max(self.floor) => self.seen,
            _ => self.seen.saturating_sub(index.open_tail(self.window) as u64),
        };
        self.offset_or(open, end - self.unfinished.len() as u64)
    }

    fn offset_or(&self, position: u64, end: u64) -> u64 {
        let position = position.max(self.floor).max(self.masked_to);
        if position < self.seen { self.offsets.of(position) } else { end }
    }
}
