//! Shows the line at fault without showing a value: the "policy" may be a dotenv file, given by mistake.

use std::ops::Range;

use super::section::{ROOT_KEYS, TABLES};
use super::{Section, presets};
use crate::failure::Span;
use crate::text::closest;

const CONTEXT: usize = 60;

fn vocabulary() -> impl Iterator<Item = &'static str> {
    let presets = presets::ALL.into_iter().flat_map(|(name, _)| name.split('@'));
    let words = ["name", "image", "reason", "isolate", "auto", "required", "off", "true", "false"];
    ROOT_KEYS.into_iter().chain(TABLES).chain(Section::ALL.map(Section::key)).chain(presets).chain(words)
}

/// Whether `word` is one of the policy language's own, or a slip of the finger away from one.
pub(super) fn is_showable(word: &str) -> bool {
    word.len() <= 1 || closest(word, vocabulary()).is_some()
}

pub(super) fn span(text: &str, at: &Range<usize>) -> Option<Span> {
    let (before, after) = text.split_at_checked(at.start)?;
    let mut before: Vec<char> = before.chars().rev().take_while(|&c| c != '\n').take(CONTEXT).collect();
    before.reverse();
    let after: Vec<char> = after.chars().take_while(|c| !matches!(c, '\r' | '\n')).take(CONTEXT).collect();
    let width = text.get(at.clone())?.chars().take(after.len()).count().max(1);
    let line: String = before.iter().chain(&after).collect();

    let is_syntax = |c: char| " \t=[]{},\"'#@".contains(c);
    let mut shown = String::new();
    for piece in line.split_inclusive(is_syntax) {
        let word = piece.trim_end_matches(is_syntax);
        if word.split('.').all(is_showable) {
            shown.push_str(word);
        } else {
            shown.extend(word.chars().map(|_| '*'));
        }
        shown.extend(piece.chars().skip(word.chars().count()).map(|c| if c == '\t' { ' ' } else { c }));
    }
    Some(Span { text: shown, column: before.len() as u32 + 1, width: width as u32 })
}
