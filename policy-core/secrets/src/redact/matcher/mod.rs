//! The exact definition of what random material is masked: a state machine that takes one byte at a time, so
//! that how the input is cut cannot matter.

mod masks;
mod offsets;

use super::alphabet::ESCAPE;
use super::gap::{self, Code, MAX_CODE};
use super::index::Index;
use super::mask::Mask;
use super::role::MAX_PERIOD;
use super::window::{BLANK, same_words, shift_in};
use offsets::Offsets;

/// A match reaches back at most this many visible bytes, which limits how much output is held back.
const REACH: u64 = 96;
/// More than this many bytes of colour codes in a row count as a line break, so that they cannot hold output
/// back without limit.
const MAX_HIDDEN: usize = 256;
/// Within this many visible bytes of its start, a needle has either produced a gram or ended.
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

/// A position named `offset` counts every byte of the stream. All other positions count only visible bytes.
pub(super) struct Matcher {
    window: u64,
    seen: u64,
    offsets: Offsets,
    /// The *streak*: how many consecutive grams are in the index. `at` is where the index holds the latest.
    streak: u32,
    /// Matched grams, not counting repeats of a short cycle.
    evidence: u32,
    at: usize,
    /// Whether a gram of the streak starts at the edge of a word.
    is_anchored: bool,
    /// The secret to mask if the streak turns out to be a piece.
    piece: Option<u16>,
    /// The secret to mask if the line ends here, set once the streak is long enough to be a tail.
    tail: Option<u16>,
    /// Where the last gap was, and whether what follows it starts a line.
    last_gap: (u64, bool),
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

impl Default for Matcher {
    fn default() -> Self {
        Self {
            window: BLANK,
            seen: 0,
            offsets: Offsets::default(),
            streak: 0,
            evidence: 0,
            at: 0,
            is_anchored: false,
            piece: None,
            tail: None,
            last_gap: (0, true),
            state: State::Clear,
            floor: 0,
            masked_to: 0,
            indenting: false,
            hidden: 0,
            unfinished: Vec::new(),
            masks: Vec::new(),
        }
    }
}

impl Matcher {
    /// Forgets the bytes so far, to go on from a visible byte further along.
    pub(super) fn restart(&mut self) {
        (self.window, self.floor, self.indenting, self.hidden) = (BLANK, self.seen, false, 0);
        self.last_gap = (self.seen, false);
    }

    /// Whether every match that began at or before `offset` has ended.
    #[inline]
    pub(super) fn is_done_with(&self, index: &Index, offset: u64) -> bool {
        let wait = if index.alphabet.holds((self.window >> 56) as u8) { GRACE } else { 1 };
        self.streak == 0 && self.seen >= wait && self.offsets.of(self.seen - wait) >= offset
    }

    /// Finishes reading an escape sequence that the last chunk ended in, and returns where to go on in
    /// `chunk`.
    pub(super) fn resume(&mut self, index: &Index, chunk: &[u8], base: u64) -> usize {
        if self.unfinished.is_empty() {
            return 0;
        }
        let before = std::mem::take(&mut self.unfinished);
        let joined = [&before[..], chunk.get(..MAX_CODE).unwrap_or(chunk)].concat();
        match gap::code(&joined) {
            Code::Gap(length) => {
                self.hide(length);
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
                    self.end_line();
                    (self.indenting, self.last_gap) = (true, (self.seen, true));
                }
                _ if self.indenting && gap::is_blank(*byte) => {
                    length = rest.iter().take_while(|&&byte| gap::is_blank(byte)).count();
                    self.last_gap = (self.seen, true);
                }
                ESCAPE => match gap::code(rest) {
                    Code::Gap(colour) => {
                        self.hide(colour);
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

    /// Consumes the visible byte that `bytes` starts with. As a fast path, it also consumes following bytes
    /// that leave the state unchanged: about `wanted` of them outside a match. Returns how many it consumed.
    #[inline]
    fn advance(&mut self, index: &Index, bytes: &[u8], offset: u64, wanted: usize) -> usize {
        let taken = match self.state {
            State::Clear if self.streak == 0 => {
                let (bytes, bloom) = (bytes.get(..wanted + 16).unwrap_or(bytes), index.bloom.view());
                let is_uneventful = |count: usize, window: u64| {
                    (count <= wanted || index.alphabet.holds((window >> 48) as u8))
                        && !bloom.contains(window)
                        && window >> 40 != SCHEME_END
                };
                self.take_while(bytes, offset, is_uneventful)
            }
            State::Masking { secret } => {
                let after = index.after(self.at);
                let taken = match same_words(after, bytes) {
                    Some((length, window)) => self.take(length, window, offset),
                    _ => self.take_while(bytes, offset, |count, window| {
                        after.get(count) == Some(&((window >> 56) as u8))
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
        let (mut window, mut count) = (self.window, 0usize);
        for &byte in bytes {
            let next = shift_in(window, byte);
            if byte < b' ' || !is_uneventful(count, next) {
                break;
            }
            (window, count) = (next, count.wrapping_add(1));
        }
        self.take(count, window, offset)
    }

    /// Consumes `count` visible bytes from `offset` on. `window` is the window after the last of them.
    fn take(&mut self, count: usize, window: u64, offset: u64) -> usize {
        if count > 0 {
            self.offsets.note(self.seen, offset);
            (self.window, self.seen, self.indenting, self.hidden) =
                (window, self.seen + count as u64, false, 0);
        }
        count
    }

    /// Takes one visible byte.
    fn step(&mut self, index: &Index, byte: u8, offset: u64) {
        self.offsets.note(self.seen, offset);
        let before = self.window as u8;
        (self.window, self.seen, self.indenting, self.hidden) =
            (shift_in(self.window, byte), self.seen.wrapping_add(1), false, 0);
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
                self.is_anchored |= self.starts_word(before);
                if role.is_piece && (self.piece.is_none() || !role.shared) {
                    self.piece = Some(role.secret);
                }
                if role.is_met_at_break(self.evidence) && (self.tail.is_none() || !role.shared) {
                    self.tail = Some(role.secret);
                }
                self.on_gram(role);
            }
            None => {
                if !byte.is_ascii_alphanumeric() {
                    self.match_piece(self.seen - 1);
                }
                self.name_match(self.seen - 1);
                (self.streak, self.state) = (0, State::Clear);
                (self.is_anchored, self.piece, self.tail) = (false, None, None);
            }
        }
        // Do not hold back the end of `https://`, even though slashes could start a secret's base64 form.
        if self.streak == 0 && self.window >> 40 == SCHEME_END {
            self.floor = self.seen;
        }
    }

    fn hide(&mut self, length: usize) {
        self.hidden += length;
        self.last_gap = (self.seen, false);
        if self.hidden > MAX_HIDDEN {
            self.end_line();
        }
    }

    /// Consumes `bytes` as visible text, since they turned out not to be a colour code. They end at offset
    /// `end`.
    fn reveal(&mut self, index: &Index, bytes: &[u8], end: u64) {
        (end - bytes.len() as u64..).zip(bytes).for_each(|(offset, &byte)| self.step(index, byte, offset));
    }

    fn end_line(&mut self) {
        self.mask_tail();
        (self.floor, self.hidden) = (self.seen, 0);
    }

    pub(super) fn finish(&mut self, index: &Index, end: u64) {
        let unfinished = std::mem::take(&mut self.unfinished);
        self.reveal(index, &unfinished, end);
        self.mask_tail();
    }

    /// Looks up the current window again after secrets were added, since it may be the start of a new secret.
    pub(super) fn reconsider(&mut self, index: &Index) {
        if self.streak == 0
            && let Some(at) = index.find(self.window)
        {
            (self.at, self.streak, self.evidence) = (at, 1, 1);
        }
    }
}
