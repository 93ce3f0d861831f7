//! Merges the child's edit of a copy into the real dotenv file. Every withheld line is kept.

use std::collections::VecDeque;
use std::ops::Range;

use policy_secrets::secret::label;
use policy_syntax::dotenv::MAX_BYTES;
use policy_types::failure::{Failure, Problem, Result, limit};
use policy_types::interface::{ErrorCode, FileView, OpenedFile, Writing};
use rustc_hash::{FxHashMap, FxHashSet};

use super::entries::{Entries, Entry, Filtered};
use super::{UNSAVED, Viewer, content_of, itself};
use crate::files::dotenv::note;

const BOM: &[u8] = "\u{feff}".as_bytes();

fn refusal(why: impl Into<String>) -> Failure {
    Problem::new(why).fail(ErrorCode::InvalidDotenv)
}

impl Viewer<'_> {
    /// The file's new content once the child has `edited` its copy, and the text that is then the child's own.
    /// After an edit in place, `served` is the copy that it started from.
    pub fn merge(
        &self,
        file: OpenedFile,
        served: Option<&[u8]>,
        edited: &[u8],
    ) -> Result<(Vec<u8>, Vec<u8>)> {
        // What is written into a tracked file shows in its diff, and is the project's to keep.
        let is_tracked = itself(&file).any(|found| found.stored.is_some());
        let real = Vec::from(content_of(&file).unwrap_or_default());
        // An edit that comes by way of another dotenv file has notes where this one showed stand-ins.
        let edited =
            self.with_stand_ins(edited.into(), &real, file.written.as_deref().unwrap_or_default())?;
        let (merged, own) = self.with_withheld_lines(file, served, &edited)?;
        Ok((if is_tracked { merged } else { self.without_stand_ins(merged, &real)? }, own))
    }

    fn with_withheld_lines(
        &self,
        mut file: OpenedFile,
        served: Option<&[u8]>,
        edited: &[u8],
    ) -> Result<(Vec<u8>, Vec<u8>)> {
        limit("the edited file", edited.len(), MAX_BYTES, "bytes")?;
        let (sight, filtered) = self.sight_with_stand_ins(&file)?;
        let real = content_of(&file).unwrap_or_default();
        let shown = sight.content.as_deref().unwrap_or(real);
        let Some(filtered) = filtered else {
            return match sight.obstruction {
                Some(obstruction) => Err(refusal(obstruction.why)),
                None if sight.writing != Writing::Merged => Err(refusal("it is no longer a dotenv file")),
                // Another program may have saved the file since the child began to append to it.
                None => Ok([(); 2]
                    .map(|()| appended(served, edited).map_or(edited.into(), |new| [shown, new].concat()))
                    .into()),
            };
        };
        let line_end: &[u8] = if shown.ends_with(b"\n") { b"" } else { b"\n" };
        let edited = appended(served, edited).map_or(edited.into(), |new| [shown, line_end, new].concat());
        let entries = Entries::read(&edited).ok_or_else(|| {
            refusal("a line is neither an assignment nor a comment, or a quote is never closed")
        })?;
        let Splice { changes, expected } = Splice::new(&filtered, &entries)?;
        let merged = [if real.starts_with(BOM) { BOM } else { b"" }, &entries.with(changes)].concat();

        // A line can change how those after it are read, so the result is judged afresh.
        for found in file.found.iter_mut().filter(|found| found.real == file.real && found.content.is_some())
        {
            found.content = Some(merged.clone());
        }
        (file.written, file.is_own) = (Some(edited.clone()), false);
        let (sight, again) = self.sight(&file)?;
        let is_as_expected =
            |again: Filtered| again.pairs().map(|(real, shown)| (real.text, shown.text)).eq(expected);
        if sight.view != FileView::Copy || !again.is_some_and(is_as_expected) {
            return Err(refusal("it would change how a withheld line is read"));
        }
        Ok((merged, edited))
    }
}

/// What `edited` has after all of `served`, if the edit only adds to the end.
fn appended<'a>(served: Option<&[u8]>, edited: &'a [u8]) -> Option<&'a [u8]> {
    edited.strip_prefix(served.filter(|served| !served.is_empty())?)
}

/// How to put the withheld lines back into an edited copy.
struct Splice<'a> {
    changes: Vec<(Range<usize>, String)>,
    /// Each entry of the result, as it must be and as the child must see it.
    expected: Vec<(&'a str, &'a str)>,
}

type Pair<'a> = (Entry<'a>, Entry<'a>);

impl<'a> Splice<'a> {
    fn new(filtered: &'a Filtered, edited: &'a Entries) -> Result<Self> {
        let pairs: Vec<_> = filtered.pairs().collect();
        let origins = origins(&pairs, edited)?;
        let mut is_left = vec![false; pairs.len()];
        origins.iter().flatten().for_each(|&origin| is_left[origin] = true);
        // A withheld line that the child has dropped goes before the next line that is left, as its place may matter.
        let dropped_before = |end: usize| {
            let start = (0..end).rfind(|&position| is_left[position]).map_or(0, |left| left + 1);
            pairs[start..end].iter().filter(|(real, shown)| real.text != shown.text)
        };

        let mut splice = Self { changes: Vec::new(), expected: Vec::new() };
        for (entry, origin) in edited.iter().zip(origins) {
            for pair in origin.into_iter().flat_map(dropped_before) {
                splice.insert(entry.range.start, pair);
            }
            match origin.map(|origin| &pairs[origin]).filter(|(real, shown)| real.text != shown.text) {
                Some((real, shown)) => {
                    splice.changes.push((entry.range, real.text.into()));
                    splice.expected.push((real.text, shown.text));
                }
                None if entry.text.starts_with(UNSAVED) => {
                    let line_end = usize::from(entry.range.end < edited.0.text.len());
                    splice.changes.push((entry.range.start..entry.range.end + line_end, String::new()));
                }
                None => splice.expected.push((entry.text, entry.text)),
            }
        }
        let (end, mut last) = (edited.0.text.len(), dropped_before(pairs.len()).peekable());
        if last.peek().is_some() && end > 0 && !edited.0.text.ends_with('\n') {
            splice.changes.push((end..end, "\n".into()));
        }
        last.for_each(|pair| splice.insert(end, pair));
        Ok(splice)
    }

    /// Puts back what is withheld of an entry that the child has dropped or changed.
    fn insert(&mut self, at: usize, pair: &Pair<'a>) {
        let (real, shown) = pair;
        let texts = if withholds_value(pair) || real.assignment.is_none() {
            (real.text, shown.text)
        } else {
            (real.comment, shown.comment)
        };
        self.changes.push((at..at, format!("{}\n", texts.0)));
        self.expected.push(texts);
    }
}

fn withholds_value((real, shown): &Pair<'_>) -> bool {
    real.setting() != shown.setting()
}

/// For each entry of `edited`, the position of the pair that it comes from. Each pair is used once.
fn origins(pairs: &[Pair<'_>], edited: &Entries) -> Result<Vec<Option<usize>>> {
    /// A stand-in is still the same line after a tool has quoted it differently.
    #[derive(PartialEq, Eq, Hash)]
    enum Key<'a> {
        Text(&'a str),
        StandIn((&'a str, &'a str)),
    }
    let mut unused = FxHashMap::<_, VecDeque<_>>::default();
    for (position, pair) in pairs.iter().enumerate() {
        let stand_in = pair.1.setting().filter(|_| withholds_value(pair));
        unused.entry(stand_in.map_or(Key::Text(pair.1.text), Key::StandIn)).or_default().push_back(position);
    }
    let withheld: FxHashSet<_> =
        pairs.iter().filter(|pair| withholds_value(pair)).filter_map(|(real, _)| real.name()).collect();
    // In a copy that the child has made of the file, a stand-in's line is a note.
    let stand_ins =
        pairs.iter().filter(|pair| withholds_value(pair)).filter_map(|(_, shown)| shown.setting());
    let noted: FxHashMap<_, _> = stand_ins.map(|setting| (note(setting.0), setting)).collect();
    let mut origins = Vec::new();
    for entry in edited.iter() {
        let setting = entry.setting().or_else(|| noted.get(entry.text).copied());
        let mut keys = [Some(Key::Text(entry.text)), setting.map(Key::StandIn)].into_iter().flatten();
        let origin = keys.find_map(|key| unused.get_mut(&key)?.pop_front());
        if let Some(name) = entry.name().filter(|name| origin.is_none() && withheld.contains(name)) {
            return Err(refusal(format!("it sets {}, which is withheld", label(name))));
        }
        origins.push(origin);
    }
    Ok(origins)
}
