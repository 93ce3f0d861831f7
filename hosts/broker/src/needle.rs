//! Matches one form of a secret at one place, whichever of its characters are escaped and wherever its lines
//! are wrapped.

use std::collections::HashSet;
use std::ops::Range;

use crate::sieve::Sieve;

/// A shorter form is matched only as it is, or ordinary text would too often pass for it.
const LEAST_FOR_NOTATION: usize = 8;
/// The most bytes between two characters.
const LONGEST_GAP: usize = 80;
/// A stream waits for the rest of a faint match once it has this many characters that would be replaced.
const FAINT_LENGTH: usize = 6;

/// A form of a secret, and what takes its place in a response.
pub struct Replacement {
    /// The bytes to find.
    pub found: Vec<u8>,
    /// As many bytes, to show instead.
    pub shown: Vec<u8>,
    /// Whether its first few bytes are too weak a sign for a stream to wait for the rest.
    pub is_faint: bool,
}

impl std::fmt::Debug for Replacement {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Replacement").finish_non_exhaustive()
    }
}

/// How a form may be written in a response. Case does not matter.
#[derive(Debug)]
pub struct Notation {
    /// The escapes of each ASCII character. For letters and digits, one position has one style.
    pub escapes: Vec<Vec<String>>,
    /// What may stand between two characters.
    pub gaps: Vec<String>,
}

impl Notation {
    fn escapes(&self, byte: u8) -> &[String] {
        self.escapes.get(usize::from(byte)).map_or(&[], Vec::as_slice)
    }

    /// `byte` as it is, and each of its escapes.
    pub(crate) fn spellings<'a>(&'a self, byte: &'a u8) -> impl Iterator<Item = &'a [u8]> {
        self.escapes(*byte).iter().map(String::as_bytes).chain([std::slice::from_ref(byte)])
    }

    /// Each pair of bytes that a match of `form` may start with.
    pub(crate) fn starts(&self, form: &[u8]) -> Vec<[u8; 2]> {
        let cases = |byte: u8| [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()];
        let seconds: Vec<u8> = match form.get(1) {
            Some(second) => {
                let spellings = self.spellings(second).chain(self.gaps.iter().map(String::as_bytes));
                spellings.flat_map(|spelling| cases(spelling[0])).collect()
            }
            None => (0..=u8::MAX).collect(),
        };
        let mut starts = Vec::new();
        for spelling in form.iter().take(1).flat_map(|first| self.spellings(first)) {
            match spelling.get(1) {
                Some(&second) => starts.extend(cases(second).map(|second| [spelling[0], second])),
                None => starts.extend(seconds.iter().map(|&second| [spelling[0], second])),
            }
        }
        starts
    }
}

/// How far a match has come.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Progress {
    /// The position in the text.
    at: usize,
    /// How many of the form's characters have matched.
    depth: usize,
    /// The length of the gap since the last of them, and whether it has a line break.
    gap: usize,
    has_break: bool,
    /// Whether ordinary text often has what has matched so far.
    is_faint: bool,
}

/// One character in the text: where it is, and which of its escapes it is written in.
type Character = (Range<usize>, Option<usize>);

pub(crate) enum Outcome {
    None,
    /// The text ends before it is clear. A stream must hold back the bytes from `held_from` on.
    Open {
        held_from: usize,
    },
    Whole(Vec<Character>),
}

pub(crate) struct Needle {
    form: Replacement,
    /// How many leading bytes the replacement leaves as they are, such as an issuer's prefix.
    kept: usize,
    sieve: Sieve,
}

impl Needle {
    pub(crate) fn new(form: Replacement, notation: &Notation) -> Self {
        let kept = form.found.iter().zip(&form.shown).take_while(|(found, shown)| found == shown).count();
        Self { sieve: Sieve::new(&form.found, notation), form, kept }
    }

    pub(crate) fn len(&self) -> usize {
        self.form.found.len()
    }

    /// Matches from `start` on. With `any_case`, a letter matches in either case.
    pub(crate) fn follow(&self, notation: &Notation, text: &[u8], start: usize, any_case: bool) -> Outcome {
        if !self.sieve.passes(&text[start..]) {
            return Outcome::None;
        }
        let has_notation = self.len() >= LEAST_FOR_NOTATION;
        let mut outcome = Outcome::None;
        let mut characters: Vec<Character> = Vec::new();
        // A `\` may be itself, or start an escape or a gap. The readings that are not being tried wait here.
        let mut others: Vec<(Progress, Option<Character>)> = Vec::new();
        let mut tried = HashSet::new();
        let mut now = Progress { at: start, is_faint: self.form.is_faint, ..Progress::default() };
        loop {
            let Some(&wanted) = self.form.found.get(now.depth) else { return Outcome::Whole(characters) };
            let (rest, waiting) = (&text[now.at..], others.len());
            let mut is_open = rest.is_empty();
            let mut starts_with = |spelling: &str| {
                let shared = spelling.len().min(rest.len());
                let agrees = rest[..shared].eq_ignore_ascii_case(&spelling.as_bytes()[..shared]);
                is_open |= agrees && shared < spelling.len();
                agrees && shared == spelling.len()
            };
            // A blank line ends a match, so a whole server-sent event never waits.
            let may_gap = has_notation && now.depth > 0 && now.gap < LONGEST_GAP;
            for gap in notation.gaps.iter().filter(|gap| may_gap && !(now.has_break && *gap == "\n")) {
                if starts_with(gap) {
                    let (at, has_break) = (now.at + gap.len(), now.has_break || gap == "\n");
                    let is_faint = now.is_faint || gap != "\0";
                    others
                        .push((Progress { at, gap: now.gap + gap.len(), has_break, is_faint, ..now }, None));
                }
            }
            let past = |length: usize, style: Option<usize>, is_faint: bool| {
                let (at, is_faint) = (now.at + length, now.is_faint || is_faint);
                (
                    Progress { at, depth: now.depth + 1, gap: 0, has_break: false, is_faint },
                    Some((now.at..at, style)),
                )
            };
            if rest
                .first()
                .is_some_and(|&byte| byte == wanted || (any_case && byte.eq_ignore_ascii_case(&wanted)))
            {
                others.push(past(1, None, false));
            }
            for (style, escape) in notation.escapes(wanted).iter().enumerate().filter(|_| has_notation) {
                if starts_with(escape) {
                    others.push(past(escape.len(), Some(style), !escape.starts_with(['%', '\\', '&'])));
                }
            }
            if is_open {
                let telling = now.depth.saturating_sub(self.kept);
                let must_wait = telling >= if now.is_faint { FAINT_LENGTH } else { 1 };
                let from = if must_wait { characters[self.kept].0.start } else { text.len() };
                let earlier = if let Outcome::Open { held_from } = outcome { held_from } else { from };
                outcome = Outcome::Open { held_from: from.min(earlier) };
            }
            // Readings may meet again, and following each of them could take exponential time.
            if others.len() > waiting + 1 && !tried.insert(now) {
                others.truncate(waiting);
            }
            let Some((next, character)) = others.pop() else { return outcome };
            characters.truncate(next.depth - usize::from(character.is_some()));
            characters.extend(character);
            now = next;
        }
    }

    /// Overwrites the `characters` of a match. An escape becomes one of the same style and length if there is
    /// one, and else plain characters, so that the text around it stays valid.
    pub(crate) fn replace(&self, notation: &Notation, characters: Vec<Character>, text: &mut [u8]) {
        let shown = &self.form.shown;
        for (depth, (place, style)) in characters.into_iter().enumerate().skip(self.kept) {
            let candidates = shown[depth..].iter().chain(shown).filter(|byte| byte.is_ascii_alphanumeric());
            let escape = style.and_then(|style| {
                let mut escapes = candidates.filter_map(|&byte| notation.escapes(byte).get(style));
                escapes.find(|escape| escape.len() == place.len())
            });
            match escape {
                Some(escape) => text[place].copy_from_slice(escape.as_bytes()),
                None => text[place].fill(shown[depth]),
            }
        }
    }
}
