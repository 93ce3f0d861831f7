//! Finds the whole parts of secrets in a whole text, and never a piece of one. Whoever writes the text may see
//! what gets masked, and could otherwise learn a secret a character at a time.

use std::collections::BTreeSet;
use std::ops::Range;

use policy_types::failure::{Result, limit};

use super::literals::{Literal, Literals};
use super::long_words::LongWords;
use super::probe::{self, Probe};
use super::recent::Text;
use super::unknown::UnknownFinder;
use super::{MAX_SECRET_BYTES, MAX_SECRETS, guess, tokens};
use crate::secret::shape::is_weak;
use crate::secret::token::is_token_byte;
use crate::secret::{Secret, forms, parts};

/// The names of what was never known. They come first in `WholeParts::names`.
const UNKNOWN: [&str; 2] = ["TOKEN", "PRIVATE_KEY"];
const TOKEN: u16 = 0;
const PRIVATE_KEY: u16 = 1;
const KEY_KINDS: [&str; 6] = ["", "RSA ", "DSA ", "EC ", "OPENSSH ", "ENCRYPTED "];
/// How far the lines of a private key are followed after its header.
const KEY_REACH: usize = 16 << 10;
/// Few tokens are longer.
const TOKEN_REACH: usize = 256;
/// Few names and guesses are longer.
const COLOUR_REACH: usize = 64;

/// Where a text holds a secret.
pub struct Hit<'a> {
    pub place: Range<usize>,
    pub name: &'a str,
    /// False for a token, a private key or a guess, which are only recognised by their look.
    pub is_known: bool,
}

/// The secrets to look for, in every form, and in each of those as a JSON string spells it.
pub struct WholeParts {
    names: Vec<String>,
    known: BTreeSet<(Vec<u8>, bool)>,
    /// The positions in `names` of the guesses.
    guesses: BTreeSet<u16>,
    /// Indexing waits for the first text, to avoid delaying a child's start.
    pending: Vec<Secret>,
    stand_ins: Vec<Vec<u8>>,
    long: Probe,
    short: Literals,
    /// The length of the longest form.
    longest: usize,
    is_ascii: bool,
}

impl WholeParts {
    pub fn new(stand_ins: Vec<Vec<u8>>) -> Self {
        let mut long = Probe::default();
        let headers = KEY_KINDS.map(|kind| format!("-----BEGIN {kind}PRIVATE KEY-----"));
        for header in headers.iter().map(String::as_str).chain(["-----BEGIN PGP PRIVATE KEY BLOCK-----"]) {
            long.add(Literal { bytes: header.as_bytes().into(), secret: PRIVATE_KEY, weak: None });
        }
        long.prepare();
        Self {
            names: UNKNOWN.map(String::from).into(),
            known: BTreeSet::new(),
            guesses: BTreeSet::new(),
            pending: Vec::new(),
            stand_ins,
            long,
            short: Literals::default(),
            longest: 0,
            is_ascii: true,
        }
    }

    /// Looks for `secrets` from the next [`prepare`](Self::prepare) on. One that is known already is dropped.
    pub fn add(&mut self, mut secrets: Vec<Secret>) -> Result<()> {
        // When two names share a value, the marker shows the first, in whatever order a host lists them.
        secrets.sort_by(|a, b| a.name.cmp(&b.name));
        secrets.retain(|secret| self.known.insert((secret.value.clone(), secret.declared)));
        self.pending.extend(secrets);
        self.check_limits()
    }

    /// Looks for `guesses` from now on. Whoever writes the texts may have made them up.
    pub fn add_guesses(&mut self, guesses: Vec<Secret>) -> Result<()> {
        self.prepare()?;
        self.add(guesses)?;
        self.guesses.extend((self.names.len() as u16..).take(self.pending.len()));
        self.prepare()
    }

    fn check_limits(&self) -> Result<()> {
        let bytes = self.known.iter().map(|(value, _)| value.len()).sum();
        limit("the set of secrets", self.known.len(), MAX_SECRETS, "secrets")?;
        limit("the set of secrets", bytes, MAX_SECRET_BYTES, "bytes")
    }

    /// Call this before looking.
    pub fn prepare(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        self.check_limits()?;
        for secret in std::mem::take(&mut self.pending) {
            for part in parts_and_lines(&secret) {
                // A weak part could be guessed, even if it is declared.
                if !is_weak(&part) && !self.stand_ins.contains(&part) {
                    self.add_forms(&part);
                }
            }
            self.names.push(secret.name);
        }
        self.long.prepare();
        self.short.prepare();
        Ok(())
    }

    fn add_forms(&mut self, part: &[u8]) {
        self.is_ascii &= part.is_ascii();
        forms::for_each(part, |form| {
            self.add_form(&form.bytes[..form.certain]);
            if form.certain < form.bytes.len() {
                self.add_form(form.bytes);
            }
        });
        if !part.contains(&b'\n') {
            forms::wide(part).iter().for_each(|form| self.add_form(form));
        }
    }

    fn add_form(&mut self, form: &[u8]) {
        self.longest = self.longest.max(form.len());
        let in_json = |form: &Vec<u8>| Some(forms::in_json(form)).filter(|escaped| escaped != form);
        // A tool's arguments are JSON within a JSON string.
        for bytes in std::iter::successors(Some(form.to_vec()), in_json).take(3) {
            let literal = Literal { bytes: bytes.into(), secret: self.names.len() as u16, weak: None };
            if literal.bytes.len() < probe::SHORTEST {
                self.short.add(literal);
            } else {
                self.long.add(literal);
            }
        }
    }

    /// How far a hit may reach from `character`, if an escape of that can hide one from [`suspects`](Self::suspects).
    pub fn reach_of(&self, character: char) -> Option<usize> {
        match character {
            // JSON has only one way to write it.
            '\0' => None,
            // A colour code may stand between a guess and its name.
            '\x1b' => Some(COLOUR_REACH),
            '\u{80}'.. if self.is_ascii => None,
            // It may be in a private key's header.
            'A'..='Z' | '-' | ' ' => Some(self.longest.max(KEY_REACH)),
            _ => Some(self.longest.max(TOKEN_REACH)),
        }
    }

    /// Whether hits may have this name.
    pub fn has_name(&self, name: &str) -> bool {
        self.names.iter().chain(self.pending.iter().map(|secret| &secret.name)).any(|known| known == name)
    }

    /// Calls `found` with each form and each token. For a private key it gives the stretch that may hold it.
    /// `also` is as for [`tokens::find`].
    fn search(
        &self,
        text: &[u8],
        mut found: impl FnMut(Range<usize>, u16),
        also: impl FnMut(usize, &LongWords),
    ) {
        self.long.find(text, |start, literal| {
            let length = if literal.secret == PRIVATE_KEY { KEY_REACH } else { literal.bytes.len() };
            found(start..text.len().min(start + length), literal.secret);
        });
        self.short.find(text, |start, literal| found(start..start + literal.bytes.len(), literal.secret));
        let token = |place: Range<usize>| {
            if !self.stand_ins.iter().any(|stand_in| *stand_in == text[place.clone()]) {
                found(place, TOKEN);
            }
        };
        tokens::find(text, token, also);
    }

    /// The stretches of `text` that may hold a hit or a new guess, as it is or once JSON's usual escapes are undone.
    pub fn suspects(&self, text: &[u8]) -> Vec<Range<usize>> {
        let (mut suspects, mut at_words) = (Vec::new(), Vec::new());
        let in_page = |first, long: &LongWords| {
            at_words.extend(long.places().filter_map(|start| guess::suspect_at_word(text, first + start)));
        };
        self.search(text, |place, _| suspects.push(place), in_page);
        guess::suspects(text, |place| suspects.push(place));
        suspects.extend(at_words);
        suspects
    }

    /// The hits in `text`, in order. Those that overlap are joined, under a known secret's name.
    pub fn find(&self, text: &[u8]) -> Vec<Hit<'_>> {
        self.find_those(text, |_| true)
    }

    /// The hits that there would be if no guess had been added.
    pub fn find_without_guesses(&self, text: &[u8]) -> Vec<Hit<'_>> {
        self.find_those(text, |secret| !self.guesses.contains(&secret))
    }

    fn find_those(&self, text: &[u8], counts: impl Fn(u16) -> bool) -> Vec<Hit<'_>> {
        let mut found = Vec::new();
        self.search(text, |place, secret| found.extend(counts(secret).then_some((place, secret))), |_, _| ());
        if found.extract_if(.., |(_, secret)| *secret == PRIVATE_KEY).count() > 0 {
            let mut lines = Vec::new();
            UnknownFinder::default().read_keys(Text { bytes: text, start: 0 }, true, &mut lines);
            found.extend(lines.iter().map(|line| (line.start as usize..line.end as usize, PRIVATE_KEY)));
        }
        found.sort_unstable_by_key(|(place, secret)| (place.start, usize::MAX - place.end, *secret));
        found.dedup_by(|(later, its_secret), (place, secret)| {
            let overlaps = later.start < place.end;
            if overlaps {
                // A guess that lengthens a secret makes the whole a guess.
                let is_lengthened = later.end > place.end && self.guesses.contains(its_secret);
                if is_lengthened || (*secret <= PRIVATE_KEY && *its_secret > *secret) {
                    *secret = *its_secret;
                }
                place.end = place.end.max(later.end);
            }
            overlaps
        });
        found
            .into_iter()
            .map(|(place, secret)| Hit {
                place,
                name: &self.names[usize::from(secret)],
                is_known: secret > PRIVATE_KEY && !self.guesses.contains(&secret),
            })
            .collect()
    }
}

/// The parts of `secret`, each line of a private key, and the whole value if the policy lists it.
fn parts_and_lines(secret: &Secret) -> BTreeSet<Vec<u8>> {
    let mut all = BTreeSet::new();
    for part in parts::to_mask(secret) {
        let words = part.bytes.split(u8::is_ascii_whitespace);
        let lines = words.filter(|line| line.len() >= 16 && line.iter().copied().all(is_token_byte));
        if lines.clone().any(|line| line.len() >= 32) {
            all.extend(lines.map(<[u8]>::to_vec));
        }
        all.insert(part.bytes.into_owned());
    }
    all.extend(secret.declared.then(|| secret.value.trim_ascii().to_vec()));
    all
}
