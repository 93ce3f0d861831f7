//! Every 8-byte gram of every needle, with what it means to have seen it.
//!
//! Text matches for as long as each of its overlapping grams is here. That needs no list of
//! candidates, so no secret and no text can make matching cost more than one look-up a byte.

use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use super::alphabet::Alphabet;
use super::needle::{self, Needle, RUN};
use super::sieve::ShortSieve;
use super::window::{APART, BLANK, GRAM, array, shift_in};
use crate::bloom::{Bloom, hash};
use crate::secret::Secret;

/// The longest repetition, as in `0.3333…`, that could pass for a run by matching a few grams again and again.
pub(super) const MAX_PERIOD: usize = 4;
const NEVER: u8 = u8::MAX;

/// What a gram, or a whole needle shorter than one, completes.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub secret: u16,
    /// Several secrets hold this gram, so it cannot tell which one is being matched.
    pub shared: bool,
    /// How many grams in a row, this one last, make a match.
    need: u8,
    need_at_break: u8,
    /// A needle really is this gram over and over, so going round in a circle counts.
    pub repeats: bool,
    /// See `Needle::only`.
    pub only: Option<(u8, u8)>,
}

impl Role {
    const NONE: Self =
        Self { secret: 0, shared: false, repeats: false, need: NEVER, need_at_break: NEVER, only: None };

    pub(super) fn is_met(&self, streak: u32) -> bool {
        streak.min(u32::from(NEVER) - 1) >= self.need.into()
    }

    pub(super) fn is_met_at_break(&self, streak: u32) -> bool {
        streak.min(u32::from(NEVER) - 1) >= self.need_at_break.into()
    }

    /// The needle's role once `end` of its bytes are seen, counting in windows of `width` bytes.
    fn new(secret: u16, needle: &Needle, end: usize, width: usize) -> Self {
        let windows = |bytes: usize| u8::try_from(bytes.saturating_sub(width) + 1).unwrap_or(NEVER);
        let run = if needle.run < RUN { end } else { RUN };
        let need = if end >= needle.run_end { windows(run) } else { NEVER };
        let tail = match end >= needle.tail {
            true if needle.random => 1,
            true => windows(end.min(RUN)),
            false => NEVER,
        };
        let so_far = &needle.bytes[..end];
        let ends_again = |period: usize| {
            let earlier = &so_far[..end.saturating_sub(period)];
            let length = if needle.is_long_hex { RUN - period } else { GRAM };
            earlier.last() == so_far.last()
                && earlier.len() >= length
                && so_far.ends_with(&earlier[earlier.len() - length..])
        };
        let repeats = (1..=MAX_PERIOD).any(ends_again);
        Self { secret, shared: false, repeats, need, need_at_break: tail, only: needle.only }
    }

    /// Keeps whichever masks more.
    fn merge(&mut self, other: Self) {
        let shared = self.shared || self.secret != other.secret;
        let need_at_break = self.need_at_break.min(other.need_at_break);
        let reach = |role: &Self| (role.need == NEVER, role.only.is_some(), role.need);
        let best = if reach(&other) < reach(self) { other } else { *self };
        *self = Self { shared, need_at_break, repeats: self.repeats || other.repeats, ..best };
    }
}

#[derive(Default)]
pub(super) struct Index {
    pub names: Vec<String>,
    /// Each distinct gram once, overlapping where a needle's do, so a match can follow it along.
    text: Vec<u8>,
    /// For the gram that ends at each place in `text`.
    roles: Vec<Role>,
    /// Where each gram ends in `text`.
    table: HashTable<u32>,
    /// How many grams the filters are sized for.
    room: usize,
    pub bloom: Bloom,
    /// Needles and tails shorter than a gram, by `short_key`.
    short: FxHashMap<u64, Role>,
    /// Bit N is set if `short` has a key of N bytes.
    short_lengths: u8,
    pub sieve: ShortSieve,
    pub alphabet: Alphabet,
    /// Every 2 and 4 bytes in a row of every needle, to tell which tail could still match.
    pieces: Bloom,
}

/// The newest `length` bytes of `window`, marked with their number.
#[inline(always)]
fn short_key(window: u64, length: usize) -> u64 {
    window >> (64 - 8 * length) | (length as u64) << 56
}

/// The gram whose last byte is at `at`.
#[inline(always)]
fn gram_at(text: &[u8], at: u32) -> u64 {
    u64::from_le_bytes(*array(text, at as usize + 1 - GRAM))
}

impl Index {
    pub(super) fn add(&mut self, secrets: &[Secret]) {
        // A token has about eight grams for each of its bytes.
        self.reserve(secrets.iter().map(|secret| secret.value.len() * 8).sum());
        for secret in secrets {
            let id = self.names.len() as u16;
            self.names.push(secret.name.replace(char::is_control, "?"));
            needle::for_each(secret, |needle| self.insert(id, &needle));
        }
        self.sieve.rebuild();
    }

    fn reserve(&mut self, more: usize) {
        let wanted = self.table.len() + more;
        if wanted < self.room {
            return;
        }
        let slots = (wanted * 2).max(1024).next_power_of_two();
        self.room = slots * 2 / 3;
        self.table.reserve(more, |&at| hash(gram_at(&self.text, at)));
        self.bloom = Bloom::new((slots / 2).min(1 << 17).max(slots / 16));
        self.pieces = Bloom::new(slots / 4);
        self.text.reserve(more);
        self.roles.reserve(more);
        let (mut window, mut length) = (BLANK, 0);
        for at in 0..self.text.len() {
            let byte = self.text[at];
            (window, length) = if byte == APART { (BLANK, 0) } else { (shift_in(window, byte), length + 1) };
            self.note_pieces(window);
            if length >= GRAM {
                self.bloom.insert(window);
            }
        }
    }

    fn note_pieces(&mut self, window: u64) {
        self.pieces.insert(short_key(window, 2));
        self.pieces.insert(short_key(window, 4));
    }

    /// Files the gram that `text` ends with.
    fn file(&mut self, gram: u64) {
        self.bloom.insert(gram);
        self.table.insert_unique(hash(gram), self.text.len() as u32 - 1, |&at| hash(gram_at(&self.text, at)));
    }

    fn append(&mut self, bytes: &[u8]) {
        self.text.push(APART);
        self.text.extend(bytes);
        self.roles.resize(self.text.len(), Role::NONE);
    }

    fn insert(&mut self, secret: u16, needle: &Needle) {
        self.reserve(needle.bytes.len());
        if needle.run < RUN || needle.only.is_some() {
            self.sieve.add(&needle.bytes[..needle.run]);
        }
        if needle.bytes.len() < GRAM {
            // It has no gram, but `reserve` reads its pieces back from here.
            self.append(&needle.bytes);
        }
        let (mut window, mut appending) = (BLANK, false);
        for (end, &byte) in (1..).zip(&needle.bytes) {
            window = shift_in(window, byte);
            self.note_pieces(window);
            self.alphabet.insert(byte);
            let role = Role::new(secret, needle, end, end.min(GRAM));
            if end < GRAM {
                if end >= needle.run_end.min(needle.tail) {
                    self.short
                        .entry(short_key(window, end))
                        .and_modify(|known| known.merge(role))
                        .or_insert(role);
                    self.short_lengths |= 1 << end;
                }
                continue;
            }
            let found = self.search(window);
            match found {
                Some(at) => self.roles[at].merge(role),
                None => {
                    if !appending {
                        self.append(&needle.bytes[end - GRAM..end - 1]);
                    }
                    self.text.push(byte);
                    self.file(window);
                    self.roles.push(role);
                }
            }
            appending = found.is_none();
        }
    }

    /// Where `gram` ends in `text`.
    #[inline]
    fn search(&self, gram: u64) -> Option<usize> {
        self.table.find(hash(gram), |&at| gram_at(&self.text, at) == gram).map(|&at| at as usize)
    }

    #[inline]
    pub(super) fn find(&self, gram: u64) -> Option<usize> {
        if self.bloom.view().contains(gram) { self.search(gram) } else { None }
    }

    /// The bytes that followed the gram at `at` in its needle.
    #[inline]
    pub(super) fn after(&self, at: usize) -> &[u8] {
        &self.text[at + 1..]
    }

    #[inline]
    pub(super) fn role(&self, at: usize) -> Role {
        self.roles[at]
    }

    /// The short needles and tails that `window` ends with, the longest first.
    pub(super) fn short_matches(&self, window: u64) -> impl Iterator<Item = (usize, Role)> {
        let lengths = (1..GRAM).rev().filter(|length| self.short_lengths >> length & 1 == 1);
        lengths.filter_map(move |length| Some((length, *self.short.get(&short_key(window, length))?)))
    }

    /// How many of the newest bytes of `window`, which is no gram, could begin one.
    pub(super) fn open_tail(&self, window: u64) -> usize {
        let pieces = self.pieces.view();
        let grows_to = |length: &usize| {
            let width = if *length < 4 { 2 } else { 4 };
            pieces.contains(short_key(window << (8 * (length - width)), width))
        };
        if self.alphabet.holds((window >> 56) as u8) { 1 + (2..GRAM).take_while(grows_to).count() } else { 0 }
    }
}
