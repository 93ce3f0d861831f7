//! Guesses in a command's options, as in `curl -u ann:PASSWORD` and `mysql -pPASSWORD`.

use std::ops::Range;

use wide::u8x16;

use super::{LONGEST, SHORTEST, bare, is_chosen, is_drawn};
use crate::redact::assignment::{Ending, JUDGED};
use crate::redact::long_words::{self, BLOCKS, Page, within};
use crate::redact::marks::bits;
use crate::redact::window::array;
use crate::secret::name::{self, Reading};
use crate::secret::options::Options;
use crate::secret::shape::{self, unquoted};

/// How many bytes before an option are read to find its program.
const BEHIND: usize = 256;
/// Nobody types a longer password.
const LONGEST_TYPED: usize = 32;

/// Calls `found` with each stretch that ends in an option whose value looks like a password. No escape misleads this.
pub(super) fn suspects(text: &[u8], mut found: impl FnMut(Range<usize>)) {
    let mut reached = 0;
    for_each_option(text, |at| {
        // The value may follow the option's first letter, or be the next word.
        let after = &text[at + 2..];
        let near = &after[..two_words(&after[..after.len().min(JUDGED)])];
        if at + 2 + near.len() > reached && near.len() >= SHORTEST && has_a_password(near) {
            reached = at + 2 + two_words(&after[..after.len().min(LONGEST)]);
            found(at.saturating_sub(BEHIND)..reached);
        }
    });
}

/// The passwords in the commands of `text`.
pub(super) fn passwords(text: &[u8]) -> Vec<&[u8]> {
    let (mut found, mut command, mut read) = (Vec::new(), Command::default(), 0);
    suspects(text, |place| {
        if place.start > read {
            (command, read) = (Command::default(), place.start);
        }
        let words = text[read..place.end].chunk_by(|&one, &next| !is_a_break(one, next));
        found.extend(words.filter_map(|word| command.password_in(word)).map(without_punctuation));
        read = place.end;
    });
    found.retain(|password| is_drawn(password) || (is_typed(password) && is_chosen(password)));
    found
}

/// Reads commands out of any text. One may be written as a list, with an argument on each line.
#[derive(Default)]
struct Command<'a> {
    options: Options<'a>,
    /// The last argument.
    before: &'a [u8],
    /// Whether the line so far ends in a backslash or a comma.
    goes_on: bool,
    has_ended: bool,
}

impl<'a> Command<'a> {
    fn password_in(&mut self, word: &'a [u8]) -> Option<&'a [u8]> {
        match word {
            b" " | b"\t" | b"\r" => {}
            b"\n" => self.has_ended |= !std::mem::take(&mut self.goes_on),
            b"\\" | b"," => self.goes_on = true,
            // The next item of a list in YAML.
            b"-" => self.has_ended = false,
            _ => return self.password_in_argument(unquoted(word)),
        }
        None
    }

    fn password_in_argument(&mut self, argument: &'a [u8]) -> Option<&'a [u8]> {
        if self.has_ended {
            *self = Self::default();
        }
        let option = std::mem::replace(&mut self.before, argument).strip_prefix(b"-");
        self.goes_on = false;
        // In JSON, the next line's first word has run into this one.
        self.has_ended = argument.windows(2).any(|pair| pair == br"\n");
        let is_announced = option.is_some_and(|option| name::read(bare(option)) == Reading::Password);
        self.options.password_in(argument).or(is_announced.then_some(argument))
    }
}

/// Whether `word` has both letter cases and a digit, and is neither a path nor something to fill in.
fn is_typed(word: &[u8]) -> bool {
    (SHORTEST..=LONGEST_TYPED).contains(&word.len())
        && word[0].is_ascii_alphanumeric()
        && !word.contains(&b'/')
        && [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit]
            .iter()
            .all(|is| word.iter().any(is))
}

/// Words end at a blank, and at the comma of a list such as `["mysql","-p…"]`.
fn is_a_break(one: u8, next: u8) -> bool {
    one.is_ascii_whitespace()
        || next.is_ascii_whitespace()
        || matches!([one, next], [b'"' | b'\'', b','] | [b',', b'"' | b'\''])
}

/// `word` without its quotes, and without what ends a list, a command or a sentence.
fn without_punctuation(word: &[u8]) -> &[u8] {
    let word = unquoted(word);
    let word = &word[..Ending::Word(b"").length(word)];
    &word[..word.len() - word.iter().rev().take_while(|byte| b",;).".contains(byte)).count()]
}

/// The length of the rest of a word that `text` starts in, and of the next.
fn two_words(text: &[u8]) -> usize {
    let word = |from: usize| from + Ending::Space.length(&text[from..]);
    let first = word(0);
    word(first + text[first..].iter().take_while(|byte| b" \r\n-".contains(byte)).count())
}

/// Whether a piece of `text`, or either half of a login in it, looks like a password.
fn has_a_password(text: &[u8]) -> bool {
    let pieces = text.split(|byte| b" \"'`\\".contains(byte)).filter(|piece| piece.len() >= SHORTEST);
    let mut halves = pieces.flat_map(|piece| piece.splitn(2, |&byte| byte == b':').chain([piece]));
    halves.any(|half| {
        let half = without_punctuation(half);
        is_typed(half) || shape::is_drawn(half)
    })
}

/// Calls `found` with each `-` that may start an option.
fn for_each_option(text: &[u8], mut found: impl FnMut(usize)) {
    let mut marks = [0; BLOCKS];
    long_words::pages(text, |first, page| {
        for block in bits(mark_options(page, &mut marks)) {
            let places = bits(marks[block]).map(|at| first + block * 64 + at + 1);
            places.filter(|&at| starts_an_argument(&text[..at])).for_each(&mut found);
        }
    });
}

/// Sets a bit for the byte before each `-` that may start an option. Returns a bit for each block that has any.
#[inline(never)]
fn mark_options(page: &Page, marks: &mut [u64; BLOCKS]) -> u64 {
    for (block, marks) in marks.iter_mut().enumerate() {
        let bytes = array::<66>(page, block * 64);
        let sixteen = |at: usize| {
            let load = |by: usize| u8x16::from_array(*array(bytes, at + by));
            let is = |lanes: u8x16, byte: u8| lanes.simd_eq(u8x16::splat(byte));
            let (before, here, next) = (load(0), load(1), load(2));
            let may_start = within(before, b'\t', b'\'') | is(before, b't') | is(before, b'n');
            let is_named = within(next | u8x16::splat(32), b'a', b'z') | is(next, b'-');
            u64::from((may_start & is(here, b'-') & is_named).to_bitmask()) << at
        };
        *marks = sixteen(0) | sixteen(16) | sixteen(32) | sixteen(48);
    }
    marks.iter().rev().fold(0, |blocks, &marks| blocks << 1 | u64::from(marks != 0))
}

/// Whether `before` ends in a blank or a quote, or in JSON's escape for a tab or for a line that goes on. Lines that
/// start with a `-` are mostly those of a diff.
fn starts_an_argument(before: &[u8]) -> bool {
    !before.last().is_some_and(u8::is_ascii_alphabetic)
        || before.ends_with(br"\t")
        || before.ends_with(br"\\\n")
}

#[test]
fn a_password_is_found_at_every_alignment() {
    for at in (0..100).chain(long_words::PAGE - 100..long_words::PAGE + 100) {
        let text = format!("{}mysql -pKestrel7Harbor", " ".repeat(at));
        assert_eq!(passwords(text.as_bytes()), [b"Kestrel7Harbor"], "{at}");
    }
}
