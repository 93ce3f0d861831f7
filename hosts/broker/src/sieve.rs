//! Rules out most places in a text cheaply, before a needle is followed from them.

use crate::needle::Notation;

/// How many of a match's bytes are looked at. They spell no more characters than that.
const REACH: usize = 8;

/// A set of bytes that ignores case and the top bit, so it may hold more than was put in.
type Set = u128;

fn place(byte: u8) -> usize {
    usize::from(byte.to_ascii_lowercase() & 0x7f)
}

fn leads<'a>(spellings: impl Iterator<Item = &'a [u8]>) -> Set {
    spellings.fold(0, |set, spelling| set | 1 << place(spelling[0]))
}

/// Which bytes may start a match of one form, and which may follow which.
pub(crate) struct Sieve {
    first: Set,
    next: [Set; 128],
    reach: usize,
}

impl Sieve {
    pub(crate) fn new(form: &[u8], notation: &Notation) -> Self {
        let head = &form[..form.len().min(REACH)];
        let gaps = || notation.gaps.iter().map(String::as_bytes);
        let mut next = [0; 128];
        let mut add = |spelling: &[u8], after: Set| {
            for &[byte, following] in spelling.array_windows() {
                next[place(byte)] |= 1 << place(following);
            }
            next[place(spelling[spelling.len() - 1])] |= after;
        };
        let between = leads(gaps());
        let (mut following, mut all) = (0, between);
        for byte in head.iter().rev() {
            let spellings = || notation.spellings(byte);
            spellings().for_each(|spelling| add(spelling, following | between));
            following = leads(spellings());
            all |= following;
        }
        gaps().for_each(|gap| add(gap, all));
        Self { first: following, next, reach: head.len() }
    }

    /// Whether a match may start where `text` does.
    pub(crate) fn passes(&self, text: &[u8]) -> bool {
        let mut allowed = self.first;
        text.iter()
            .take(self.reach)
            .all(|&byte| std::mem::replace(&mut allowed, self.next[place(byte)]) >> place(byte) & 1 == 1)
    }
}
