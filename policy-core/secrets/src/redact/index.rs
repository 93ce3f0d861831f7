//! Everything that the redactor searches for: the literals, and each 8-byte gram of random material with its
//! `Role`.
//!
//! Text matches for as long as each of its overlapping grams is here. That needs no list of
//! candidates, so no secret and no text can make matching cost more than one look-up a byte.

use hashbrown::HashTable;

use super::alphabet::Alphabet;
use super::literals::{Literal, Literals};
use super::needle::{self, Material, Needle};
use super::role::Role;
use super::window::{APART, BLANK, GRAM, array, shift_in};
use crate::bloom::{Bloom, hash};
use crate::secret::Secret;

#[derive(Default)]
pub(super) struct Index {
    pub names: Vec<String>,
    /// Each distinct gram, stored once. Consecutive grams of a needle overlap here, so a match can advance by
    /// comparing the next byte instead of hashing.
    text: Vec<u8>,
    /// The role of the gram that ends at each position in `text`.
    roles: Vec<Role>,
    /// Where each gram ends in `text`.
    table: HashTable<u32>,
    /// How many grams the filters are sized for.
    room: usize,
    pub bloom: Bloom,
    pub literals: Literals,
    /// The literals in UTF-16.
    pub wide: Literals,
    pub alphabet: Alphabet,
    /// Every 2-byte and 4-byte substring of the random needles, to tell whether the last bytes of a chunk
    /// could be the start of a gram.
    beginnings: Bloom,
}

/// The newest `length` bytes of `window`, tagged with `length` so that keys of different lengths differ.
#[inline(always)]
fn newest(window: u64, length: usize) -> u64 {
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
            needle::for_each(secret, |needle| self.insert(id, needle));
        }
        self.literals.prepare();
        self.wide.prepare();
    }

    fn reserve(&mut self, more: usize) {
        let wanted = self.table.len() + more;
        if wanted < self.room {
            return;
        }
        let slots = (wanted * 2).max(1024).next_power_of_two();
        self.room = slots * 2 / 3;
        self.table.reserve(more, |&at| hash(gram_at(&self.text, at)));
        // Past 256 KiB a filter misses the cache, which costs more than it saves until there are many grams.
        let words = (slots / 2).min((slots / 4).clamp(1 << 15, 1 << 17));
        self.bloom = Bloom::new(words.max(slots / 16));
        self.beginnings = Bloom::new(slots / 4);
        self.text.reserve(more);
        self.roles.reserve(more);
        let (mut window, mut length) = (BLANK, 0);
        for at in 0..self.text.len() {
            let byte = self.text[at];
            (window, length) = if byte == APART { (BLANK, 0) } else { (shift_in(window, byte), length + 1) };
            self.note_beginnings(window);
            if length >= GRAM {
                self.bloom.insert(window);
            }
        }
    }

    fn note_beginnings(&mut self, window: u64) {
        self.beginnings.insert(newest(window, 2));
        self.beginnings.insert(newest(window, 4));
    }

    /// Adds `gram`, which `text` must end with, to the filter and the table.
    fn file(&mut self, gram: u64) {
        self.bloom.insert(gram);
        self.table.insert_unique(hash(gram), self.text.len() as u32 - 1, |&at| hash(gram_at(&self.text, at)));
    }

    fn append(&mut self, bytes: &[u8]) {
        self.text.push(APART);
        self.text.extend(bytes);
        self.roles.resize(self.text.len(), Role::NONE);
    }

    fn insert(&mut self, secret: u16, needle: Needle<'_>) {
        let literal = |bytes: &[u8], weak| Literal { bytes: bytes.into(), secret, weak };
        match needle {
            Needle::Material(material) => self.insert_grams(secret, &material),
            Needle::Literal(bytes) => self.literals.add(literal(bytes, None)),
            Needle::Wide(bytes) => self.wide.add(literal(bytes, None)),
            Needle::Weak { bytes, names } => {
                self.literals.add(literal(bytes, Some(names.into_iter().flatten().map(Box::from).collect())));
            }
        }
    }

    fn insert_grams(&mut self, secret: u16, needle: &Material<'_>) {
        self.reserve(needle.bytes.len());
        let (mut window, mut appending) = (BLANK, false);
        for (end, &byte) in (1..).zip(&needle.bytes) {
            window = shift_in(window, byte);
            self.note_beginnings(window);
            self.alphabet.insert(byte);
            if end < GRAM {
                continue;
            }
            let role = Role::new(secret, needle, end);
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

    /// How many of the newest bytes of `window` could be the start of a gram. `window` itself is not a gram.
    pub(super) fn open_tail(&self, window: u64) -> usize {
        let beginnings = self.beginnings.view();
        let grows_to = |length: &usize| {
            let width = if *length < 4 { 2 } else { 4 };
            beginnings.contains(newest(window << (8 * (length - width)), width))
        };
        if self.alphabet.holds((window >> 56) as u8) { 1 + (2..GRAM).take_while(grows_to).count() } else { 0 }
    }
}
