//! Finds literals: needles that are masked whole or not at all.

use std::ops::Range;

use super::alphabet::ESCAPE;
use super::context::{self, Surrounding};
use super::gap::{self, Code};
use super::literals::{Literal, Literals, WRAPPABLE};
use super::mask::{Label, Mask, Style};
use super::recent::Text;
use super::sampler::HEAD;

/// A literal is followed for this many bytes of text, colour codes and line breaks included.
const REACH: usize = 1024;

#[derive(Default)]
pub(super) struct LiteralFinder {
    /// The offset at which the search resumes. Every literal that starts earlier has been dealt with.
    pub next: u64,
    /// A reused buffer for the positions where a literal may start.
    places: Vec<usize>,
}

/// The result of matching the literals against the text from one position.
#[derive(Default)]
struct Walk {
    /// The stretches of text that matched, without the gaps between them.
    stretches: Vec<Range<usize>>,
    /// The longest literal that is complete: its secret, and where it ends.
    found: Option<(u16, usize)>,
    /// Bytes before this position are neither held back nor masked. It moves past a line break when the line
    /// ended in fewer than `WRAPPABLE` bytes of the literal.
    shown_to: usize,
    /// The text ends before it is clear whether a longer literal follows.
    is_open: bool,
}

impl LiteralFinder {
    /// Reads `text` to its end, and returns the offset before which all is settled. With `paused`, a
    /// weak secret that the text ends in counts as complete.
    pub(super) fn read(
        &mut self,
        literals: &Literals,
        style: Style,
        text: Text<'_>,
        plain_from: u64,
        paused: bool,
        masks: &mut Vec<Mask>,
    ) -> u64 {
        let from = text.place(self.next);
        self.next = text.end();
        if literals.is_empty() {
            return text.end();
        }
        let mixed = from..text.place(plain_from.clamp(text.offset(from), text.end()));
        self.list_places(literals, style, text.bytes, mixed);
        let mut settled = text.end();
        for &start in &self.places {
            // Do not hold back the end of `https://`, even though slashes could start a secret's base64 form.
            if !literals.may_start(text.bytes[start], second(text.bytes, start))
                || text.bytes[..=start].ends_with(b"://")
            {
                continue;
            }
            let walk = follow(literals, text.bytes, start, paused);
            if walk.is_open {
                // The next call resumes here, and so may find later literals again. A duplicate mask does no
                // harm.
                self.next = self.next.min(text.offset(start));
                if !paused {
                    settled = settled.min(text.offset(walk.shown_to));
                    continue;
                }
            }
            let Some((secret, end)) = walk.found else { continue };
            let stretches =
                walk.stretches.iter().filter(|stretch| (walk.shown_to..end).contains(&stretch.start));
            masks.extend(stretches.enumerate().map(|(count, stretch)| Mask {
                start: text.offset(stretch.start),
                end: text.offset(stretch.end.min(end)),
                label: Label::Known(secret),
                continues: count > 0,
                style,
            }));
        }
        settled
    }

    /// Lists where a literal may start: where the sampler finds a head, and where a colour code or the end of
    /// the text may cut a head short. The search starts at `mixed.start`. After `mixed.end` the text is known
    /// to have no escape byte or, for UTF-16, no zero byte.
    fn list_places(&mut self, literals: &Literals, style: Style, text: &[u8], mixed: Range<usize>) {
        let from = mixed.start;
        let places = &mut self.places;
        places.clear();
        let before = |at: usize| at.saturating_sub(HEAD - 1).max(from)..at;
        // UTF-16 has zeros, and nearly no other text does.
        if style != Style::Wide || memchr::memchr(0, &text[mixed.clone()]).is_some() {
            literals.sample(text, from, places);
        }
        if style != Style::Wide {
            for at in memchr::memchr_iter(ESCAPE, &text[mixed]) {
                let may_start = |&start: &usize| literals.may_start(text[start], second(text, start));
                places.extend(before(from + at).filter(may_start));
            }
        }
        places
            .extend(before(text.len()).filter(|&start| literals.may_start(text[start], second(text, start))));
        places.sort_unstable();
        places.dedup();
    }
}

/// The byte after `start`, unless a colour code or the end of the text hides it.
fn second(text: &[u8], start: usize) -> Option<u8> {
    text.get(start + 1).copied().filter(|&byte| byte != ESCAPE)
}

/// Reads the text from `start` for as long as it matches the start of any literal.
fn follow(literals: &Literals, text: &[u8], start: usize, paused: bool) -> Walk {
    let mut walk = Walk { shown_to: start, ..Walk::default() };
    let (mut range, mut depth) = (literals.everything(), 0);
    let (mut at, mut stretch) = (start, start);
    let mut has_wrapped = false;
    while at < start + REACH {
        let Some(&byte) = text.get(at) else {
            walk.is_open |= literals.at(range).last().is_some_and(|literal| literal.bytes.len() > depth);
            break;
        };
        // Past its head, a literal's own line break is a gap like any other.
        let narrower =
            if gap::is_break(byte) && depth >= HEAD { 0..0 } else { literals.narrow(&range, depth, byte) };
        if !narrower.is_empty() {
            (range, depth, at) = (narrower, depth + 1, at + 1);
            let complete =
                literals.at(range.clone()).iter().take_while(|literal| literal.bytes.len() == depth);
            // Many variables may share one weak password, so only 16 are tried. The others are still masked
            // after any name that reads as a credential.
            for literal in complete.take(16).filter(|_| !has_wrapped || depth >= WRAPPABLE) {
                match verdict(literal, text, start..at, paused) {
                    Surrounding::Own => {
                        walk.found = Some((literal.secret, at));
                        break;
                    }
                    Surrounding::Credential if walk.found.is_none_or(|(_, end)| end < at) => {
                        walk.found = Some((literal.secret, at));
                    }
                    Surrounding::Open => walk.is_open = true,
                    Surrounding::Credential | Surrounding::No => {}
                }
            }
            continue;
        }
        if depth == 0 || literals.at(range.clone()).last().is_some_and(|literal| literal.bytes.len() == depth)
        {
            break;
        }
        let has_own_break = b"\r\n".iter().any(|&own| !literals.narrow(&range, depth, own).is_empty());
        let may_wrap =
            || literals.at(range.clone()).iter().take(64).any(|literal| literal.bytes.len() >= WRAPPABLE);
        let gap = match byte {
            ESCAPE => gap::code(&text[at..]),
            _ if depth >= HEAD && (has_own_break || may_wrap()) => wrap(&text[at..]),
            _ => Code::Other,
        };
        let (length, is_unfinished) = match gap {
            Code::Gap(length) => (length, false),
            Code::Unfinished => (text.len() - at, true),
            Code::Other => break,
        };
        if stretch < at {
            walk.stretches.push(stretch..at);
        }
        let is_wrap = byte != ESCAPE && text[at..at + length].iter().copied().any(gap::is_break);
        at += length;
        stretch = at;
        if is_wrap && !has_own_break {
            has_wrapped = true;
            if depth < WRAPPABLE {
                // A literal that ends before the break must still be masked there.
                if walk.found.is_some() {
                    break;
                }
                walk.shown_to = at;
            }
        }
        if is_unfinished {
            walk.is_open = true;
            break;
        }
        // The break may stand in place of the literal's own spaces and breaks.
        while is_wrap
            && literals.narrow(&range, depth, text[at]).is_empty()
            && let Some(narrower) = b" \t\r\n"
                .iter()
                .map(|&blank| literals.narrow(&range, depth, blank))
                .find(|range| !range.is_empty())
        {
            (range, depth) = (narrower, depth + 1);
        }
    }
    if stretch < at && walk.found.is_some() {
        walk.stretches.push(stretch..at);
    }
    walk
}

fn verdict(literal: &Literal, text: &[u8], place: Range<usize>, paused: bool) -> Surrounding {
    literal.weak.as_ref().map_or(Surrounding::Own, |names| context::judge(names, text, place, paused))
}

/// Reads the line break that `text` starts with, including the blanks, quotes and borders that a
/// pretty-printer puts around a break when it wraps a long value.
fn wrap(text: &[u8]) -> Code {
    let (mut at, mut breaks) = (0, 0);
    while at < REACH / 4 {
        match text[at..] {
            [] => return Code::Unfinished,
            [b'\n', ..] if breaks == 1 => return Code::Other,
            [b'\n', ..] => (at, breaks) = (at + 1, 1),
            [b'\r', ..] => at += 1,
            [b' ' | b'\t', ..] => at += 1,
            [b'\'' | b'"' | b'\\' | b'|', ..] => at += 1,
            [b'+', ..] if breaks == 0 => at += 1,
            // The box-drawing characters.
            [0xe2, 0x94 | 0x95, _, ..] => at += 3,
            [0xe2] | [0xe2, 0x94 | 0x95] => return Code::Unfinished,
            _ if breaks > 0 => return Code::Gap(at),
            _ => break,
        }
    }
    Code::Other
}
