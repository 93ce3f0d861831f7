//! Runs the finders of known secrets: the matcher for random material, and the search for literals.

use super::gap;
use super::index::Index;
use super::mask::{Mask, Style};
use super::matcher::Matcher;
use super::recent::Text;
use super::shortlist::{Plain, Shortlist};
use super::whole::LiteralFinder;
use super::window::GRAM;

/// How many visible bytes the matcher reads before a suspect. A match starts at most 16 before its suspect.
const WARM_UP: usize = 20;

#[derive(Default)]
pub(super) struct KnownFinder {
    pub matcher: Matcher,
    literals: LiteralFinder,
    wide: LiteralFinder,
}

impl KnownFinder {
    /// Finds the random material in the next chunk, and returns the offset before which all is settled.
    pub(super) fn read_material(
        &mut self,
        index: &Index,
        shortlist: &mut Shortlist,
        chunk: Text<'_>,
        masks: &mut Vec<Mask>,
    ) -> u64 {
        let (matcher, bytes, base) = (&mut self.matcher, chunk.bytes, chunk.start);
        let mut position = matcher.resume(index, bytes, base);
        if let Some(suspects) = shortlist.take(index, chunk) {
            // Both ends of the chunk are always read. A match may cross either end, and the last bytes may be
            // the start of a secret that is added later.
            position = matcher.run(index, bytes, base, position, 0);
            for suspect in suspects.iter().map(|&at| at as usize).chain([bytes.len() - GRAM]) {
                if matcher.is_done_with(index, base + suspect as u64) {
                    continue;
                }
                let warm_from = gap::rewind(bytes, position, suspect, WARM_UP, &index.alphabet);
                if warm_from > position {
                    matcher.restart();
                }
                position = matcher.run(index, bytes, base, warm_from, suspect);
            }
        }
        matcher.run(index, bytes, base, position, bytes.len());
        masks.append(&mut matcher.masks);
        matcher.settled(index, chunk.end())
    }

    /// Finds the literals in `text`, and returns the offset before which all is settled.
    pub(super) fn read_literals(
        &mut self,
        index: &Index,
        text: Text<'_>,
        plain: Plain,
        paused: bool,
        masks: &mut Vec<Mask>,
    ) -> u64 {
        let settled =
            self.literals.read(&index.literals, Style::Marker, text, plain.no_escape_from, paused, masks);
        settled.min(self.wide.read(&index.wide, Style::Wide, text, plain.no_zero_from, paused, masks))
    }

    /// Whether `text` ends in the middle of a UTF-8 character, at least 8 bytes into a possible literal. No
    /// prompt ends like that, so the bytes can stay held back through a pause.
    pub(super) fn is_cut_in_literal(&self, text: Text<'_>) -> bool {
        let open = &text.bytes[text.place(self.literals.next)..];
        open.len() >= GRAM && std::str::from_utf8(open).is_err_and(|error| error.error_len().is_none())
    }

    /// Masks what is recognisable so far, because the source has paused or `ended`. `text` is the stream's
    /// most recent bytes.
    pub(super) fn pause(&mut self, index: &Index, text: Text<'_>, ended: bool, masks: &mut Vec<Mask>) {
        if ended {
            self.matcher.finish(index, text.end());
        } else {
            self.matcher.mask_tail();
        }
        masks.append(&mut self.matcher.masks);
        self.read_literals(index, text, Plain::UNKNOWN, true, masks);
    }
}
