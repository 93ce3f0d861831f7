//! The exact definition of what is masked: a state machine that takes one byte at a time, so that
//! how the input is cut cannot matter.

use super::gap::{self, Code, ESCAPE, MAX_CODE};
use super::index::{Index, MAX_PERIOD, Role};
use super::mask::{Label, Mask};
use super::window::{BLANK, GRAM, shift_in};

/// A match reaches back at most this many visible bytes, which bounds what is held.
const REACH: u64 = 96;
const HISTORY: usize = 128;
/// This many bytes of colour codes in a row count as a line break, which bounds it too.
const MAX_HIDDEN: usize = 256;
/// A needle that began by some point has shown a gram, or all of itself, this many bytes later.
const GRACE: u64 = 16;
const SCHEME_END: u64 = u64::from_le_bytes(*b"://\0\0\0\0\0");

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Clear,
    /// A match from `start` on, waiting for a gram that tells which secret it is.
    Unnamed {
        start: u64,
        secret: u16,
    },
    Masking {
        secret: u16,
    },
}

/// Positions named `offset` count raw bytes; all others count visible ones.
pub(super) struct Matcher {
    window: u64,
    seen: u64,
    offsets: [u64; HISTORY],
    /// How many grams in a row are in the index, and where the last one is.
    streak: u32,
    /// Matched grams, not counting repeats of a short cycle.
    evidence: u32,
    at: usize,
    state: State,
    /// Nothing before this may be masked any more.
    floor: u64,
    /// The end of this line's last match.
    masked_to: u64,
    indenting: bool,
    hidden: usize,
    /// An escape sequence that the last chunk ended in.
    unfinished: Vec<u8>,
    pub masks: Vec<Mask>,
}

/// How many bytes, in whole words without a control byte, two texts start alike, and the last word.
fn same_words(one: &[u8], other: &[u8]) -> Option<(usize, u64)> {
    let has_control =
        |word: u64| word.wrapping_sub(0x2020_2020_2020_2020) & !word & 0x8080_8080_8080_8080 != 0;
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

impl Matcher {
    pub(super) fn new() -> Self {
        Self {
            window: BLANK,
            seen: 0,
            offsets: [0; HISTORY],
            streak: 0,
            evidence: 0,
            at: 0,
            state: State::Clear,
            floor: 0,
            masked_to: 0,
            indenting: false,
            hidden: 0,
            unfinished: Vec::new(),
            masks: Vec::new(),
        }
    }

    /// Forgets the bytes so far, to go on from a visible byte further along.
    pub(super) fn restart(&mut self) {
        (self.window, self.floor, self.indenting, self.hidden) = (BLANK, self.seen, false, 0);
    }

    /// Whether every match that began by `offset` is over.
    #[inline]
    pub(super) fn is_done_with(&self, index: &Index, offset: u64) -> bool {
        let wait = if index.alphabet.holds((self.window >> 56) as u8) { GRACE } else { 1 };
        self.streak == 0 && self.seen >= wait && self.offset_of(self.seen - wait) >= offset
    }

    /// Settles an escape sequence left over from the last chunk, and returns where to go on.
    pub(super) fn resume(&mut self, index: &Index, chunk: &[u8], base: u64) -> usize {
        if self.unfinished.is_empty() {
            return 0;
        }
        let before = std::mem::take(&mut self.unfinished);
        let joined = [&before[..], chunk.get(..MAX_CODE).unwrap_or(chunk)].concat();
        match gap::code(&joined) {
            Code::Colour(length) => {
                self.hide(index, length);
                length - before.len()
            }
            Code::Unfinished => {
                self.unfinished = joined;
                chunk.len()
            }
            Code::Other => {
                self.reveal(index, &before, base);
                0
            }
        }
    }

    /// Reads `chunk` from `position` to `target`, and on until every match that began by then is
    /// over. Returns where it stopped.
    pub(super) fn run(
        &mut self,
        index: &Index,
        chunk: &[u8],
        base: u64,
        mut position: usize,
        target: usize,
    ) -> usize {
        while let Some(rest @ [byte, ..]) = chunk.get(position..) {
            if position > target && self.is_done_with(index, base + target as u64) {
                break;
            }
            if *byte > b' ' {
                position +=
                    self.advance(index, rest, base + position as u64, target.saturating_sub(position));
                continue;
            }
            let mut length = 1;
            match *byte {
                _ if gap::is_break(*byte) => {
                    self.end_line(index);
                    self.indenting = true;
                }
                _ if self.indenting && gap::is_blank(*byte) => {
                    length = rest.iter().take_while(|&&byte| gap::is_blank(byte)).count()
                }
                ESCAPE => match gap::code(rest) {
                    Code::Colour(colour) => {
                        self.hide(index, colour);
                        length = colour;
                    }
                    Code::Unfinished => {
                        self.unfinished.extend(rest);
                        length = rest.len();
                    }
                    Code::Other => self.step(index, ESCAPE, base + position as u64),
                },
                _ => {
                    length =
                        self.advance(index, rest, base + position as u64, target.saturating_sub(position))
                }
            }
            position += length;
        }
        position
    }

    /// Takes the visible byte that `bytes` starts with and, where `step` would only repeat itself,
    /// about `wanted` more. Returns how many it took.
    #[inline]
    fn advance(&mut self, index: &Index, bytes: &[u8], offset: u64, wanted: usize) -> usize {
        let sieve = index.sieve.view();
        let taken = match self.state {
            State::Clear if self.streak == 0 => {
                let (bytes, bloom) = (bytes.get(..wanted + 16).unwrap_or(bytes), index.bloom.view());
                let is_uneventful = |count: usize, window: u64| {
                    (count <= wanted || index.alphabet.holds((window >> 48) as u8))
                        && !bloom.contains(window)
                        && window >> 40 != SCHEME_END
                };
                match sieve {
                    None => self.take_while(bytes, offset, is_uneventful),
                    Some(sieve) => self.take_while(bytes, offset, |count, window| {
                        is_uneventful(count, window) && !sieve.ends_needle(window)
                    }),
                }
            }
            State::Masking { secret } => {
                let after = index.after(self.at);
                let taken = match (sieve, same_words(after, bytes)) {
                    (None, Some((length, window))) => self.take(length, window, offset),
                    _ => self.take_while(bytes, offset, |count, window| {
                        after.get(count) == Some(&((window >> 56) as u8))
                            && !sieve.is_some_and(|sieve| sieve.ends_needle(window))
                    }),
                };
                if taken > 0 {
                    self.at += taken;
                    let continues = self.masked_to > self.floor;
                    self.add_mask(offset, offset + taken as u64, secret, continues);
                    self.masked_to = self.seen;
                }
                taken
            }
            _ => 0,
        };
        if taken == 0
            && let Some(&byte) = bytes.first()
        {
            self.step(index, byte, offset);
            return 1;
        }
        taken
    }

    #[inline(never)]
    fn take_while(&mut self, bytes: &[u8], offset: u64, is_uneventful: impl Fn(usize, u64) -> bool) -> usize {
        let (mut window, mut count) = (self.window, 0);
        for &byte in bytes {
            let next = shift_in(window, byte);
            if byte < b' ' || !is_uneventful(count, next) {
                break;
            }
            (window, count) = (next, count + 1);
        }
        self.take(count, window, offset)
    }

    /// Takes `count` visible bytes from `offset` on, which end in `window`.
    fn take(&mut self, count: usize, window: u64, offset: u64) -> usize {
        // Nothing can reach back further into bytes that matched nothing, or are masked already.
        for taken in count.saturating_sub(GRACE as usize)..count {
            self.offsets[(self.seen as usize).wrapping_add(taken) % HISTORY] = offset + taken as u64;
        }
        if count > 0 {
            (self.window, self.seen, self.indenting, self.hidden) =
                (window, self.seen + count as u64, false, 0);
        }
        count
    }

    /// Takes one visible byte.
    fn step(&mut self, index: &Index, byte: u8, offset: u64) {
        self.offsets[self.seen as usize % HISTORY] = offset;
        (self.window, self.seen, self.indenting, self.hidden) =
            (shift_in(self.window, byte), self.seen + 1, false, 0);
        let follows = self.streak > 0 && index.after(self.at).first() == Some(&byte);
        match if follows { Some(self.at + 1) } else { index.find(self.window) } {
            Some(at) => {
                let role = index.role(at);
                let is_circling = self.streak > 0 && self.at.wrapping_sub(at) < MAX_PERIOD && !role.repeats;
                let so_far = self.evidence.min(self.streak);
                self.evidence = if is_circling {
                    so_far.saturating_sub((self.at - at) as u32)
                } else {
                    so_far.saturating_add(1)
                };
                (self.at, self.streak) = (at, self.streak.saturating_add(1));
                self.on_gram(role);
            }
            None => {
                self.name_match(self.seen - 1);
                (self.streak, self.state) = (0, State::Clear);
            }
        }
        if index.sieve.view().is_some_and(|sieve| sieve.ends_needle(self.window)) {
            for (length, role) in index.short_matches(self.window).filter(|(_, role)| role.is_met(1)) {
                self.name_match(self.seen);
                self.mask_role(role, self.seen.saturating_sub(length as u64));
            }
        }
        // `https://` is never held back, though base64 has slashes too.
        if self.streak == 0 && self.window >> 40 == SCHEME_END {
            self.floor = self.seen;
        }
    }

    fn on_gram(&mut self, role: Role) {
        let start = match self.state {
            State::Masking { secret } => return self.mask(self.seen - 1, self.seen, secret, true),
            State::Unnamed { start, .. } => start,
            State::Clear if !role.is_met(self.evidence) => return,
            State::Clear if role.only.is_some() => return self.mask_role(role, self.streak_start()),
            State::Clear => self.streak_start(),
        };
        self.state = State::Unnamed { start, secret: role.secret };
        if !role.shared || self.seen - start >= REACH {
            self.name_match(self.seen);
        }
    }

    fn streak_start(&self) -> u64 {
        self.seen.saturating_sub((u64::from(self.streak) + GRAM as u64 - 1).min(REACH))
    }

    /// Stops waiting for a better name, and masks up to `end`.
    fn name_match(&mut self, end: u64) {
        if let State::Unnamed { start, secret } = self.state {
            self.mask(start, end, secret, false);
            self.state = State::Masking { secret };
        }
    }

    fn mask_role(&mut self, role: Role, start: u64) {
        let (start, end) = role.only.map_or((start, self.seen), |(length, after)| {
            let end = self.seen.saturating_sub(after.into());
            (end.saturating_sub(length.into()), end)
        });
        self.mask(start, end, role.secret, false);
    }

    fn mask(&mut self, start: u64, end: u64, secret: u16, extends: bool) {
        let mut continues = self.masked_to > self.floor && (extends || start < self.masked_to);
        let mut position = start.max(self.floor).max(self.masked_to);
        while position < end {
            let offset = self.offset_of(position);
            let has_gaps = self.offset_of(end - 1) != offset + (end - 1 - position);
            let length = if has_gaps { 1 } else { end - position };
            self.add_mask(offset, offset + length, secret, continues);
            (continues, self.masked_to, position) = (true, end, position + length);
        }
    }

    fn add_mask(&mut self, start: u64, end: u64, secret: u16, continues: bool) {
        match self.masks.last_mut() {
            Some(last) if continues && last.end == start => last.end = end,
            _ => self.masks.push(Mask { start, end, label: Label::Known(secret), continues }),
        }
    }

    fn offset_of(&self, position: u64) -> u64 {
        self.offsets[position as usize % HISTORY]
    }

    fn hide(&mut self, index: &Index, length: usize) {
        self.hidden += length;
        if self.hidden > MAX_HIDDEN {
            self.end_line(index);
        }
    }

    /// Takes `bytes`, which end at `end` and were no colour code after all.
    fn reveal(&mut self, index: &Index, bytes: &[u8], end: u64) {
        (end - bytes.len() as u64..).zip(bytes).for_each(|(offset, &byte)| self.step(index, byte, offset));
    }

    /// Masks a tail that is long enough to give a secret away. Returns the start of a tail that
    /// is too short to be sure of, yet half of a short secret.
    fn mask_tail(&mut self, index: &Index) -> Option<(u64, Role)> {
        if self.state == State::Clear
            && self.streak > 0
            && let role = index.role(self.at)
            && role.is_met_at_break(self.evidence)
        {
            self.state = State::Unnamed { start: self.streak_start(), secret: role.secret };
        }
        self.name_match(self.seen);
        if self.seen <= self.masked_to.max(self.floor)
            || !index.sieve.view().is_some_and(|sieve| sieve.ends_piece(self.window))
        {
            return None;
        }
        let (length, role) = index.short_matches(self.window).find(|(_, role)| role.is_met_at_break(1))?;
        Some((self.seen.saturating_sub(length as u64), role))
    }

    fn end_line(&mut self, index: &Index) {
        if let Some((start, role)) = self.mask_tail(index) {
            self.mask(start, self.seen, role.secret, false);
        }
        (self.floor, self.hidden) = (self.seen, 0);
    }

    /// The offset before which all is settled, when the input so far ends at `end`.
    pub(super) fn settled(&self, index: &Index, end: u64) -> u64 {
        let open = match self.state {
            State::Unnamed { start, .. } => start,
            State::Clear if self.streak > 0 => self.streak_start(),
            _ if self.seen <= self.masked_to.max(self.floor) => self.seen,
            _ => self.seen.saturating_sub(index.open_tail(self.window) as u64),
        };
        self.offset_or(open, end - self.unfinished.len() as u64)
    }

    fn offset_or(&self, position: u64, end: u64) -> u64 {
        let position = position.max(self.floor).max(self.masked_to);
        if position < self.seen { self.offset_of(position) } else { end }
    }

    /// As `settled`, when the source has paused.
    pub(super) fn pause(&mut self, index: &Index, end: u64) -> u64 {
        self.mask_tail(index).map_or(end, |(start, _)| self.offset_or(start, end))
    }

    pub(super) fn finish(&mut self, index: &Index, end: u64) {
        let unfinished = std::mem::take(&mut self.unfinished);
        self.reveal(index, &unfinished, end);
        self.mask_tail(index);
    }

    /// After secrets were added: the bytes just seen may be the start of one.
    pub(super) fn reconsider(&mut self, index: &Index) {
        if self.streak == 0
            && let Some(at) = index.find(self.window)
        {
            (self.at, self.streak, self.evidence) = (at, 1, 1);
        }
    }
}
