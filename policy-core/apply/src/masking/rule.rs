//! The rule for markers in a tool's call: one must not be saved over its secret, must not spread it, and must
//! not bring the child a value that it did not send.

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem;
use policy_secrets::redact::{WholeParts, guess};
use policy_secrets::secret::{forms, name};
use serde_json::Value;

use super::issued::IssuedMarkers;
use super::tools::{Call, Passage};
use super::{TargetFile, escapes, guesses, marker};
use crate::files::is_dotenv_name;

#[derive(Clone)]
pub(super) enum CallVerdict {
    Pass,
    /// With the new arguments.
    Restore(Value),
    /// With the reason to show the model.
    Refuse(String),
}

/// A marker's name, and a value in a file that would get it.
type NamedValue = (String, Vec<u8>);

/// What becomes of one marker that is meant for one file.
#[derive(Clone)]
enum Outcome {
    Stays,
    Becomes(String),
    Refused,
}

pub(super) struct Rule<'a> {
    pub secrets: &'a WholeParts,
    pub markers: &'a IssuedMarkers,
    /// The files that [`files_to_read`] named, except those that could not be read.
    pub files: &'a [TargetFile],
    pub folder: Option<&'a str>,
}

/// The path to ask the host for, when a tool that works in `folder` is given `path`.
pub(super) fn placed(path: &str, folder: Option<&str>) -> String {
    let has_root = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    folder.filter(|_| !has_root).map_or_else(|| path.to_owned(), |folder| format!("{folder}/{path}"))
}

/// The paths of the files that the verdict on `call` depends on.
pub(super) fn files_to_read(call: &Call<'_>) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    call.rewritten(&mut |passage| {
        paths.extend(marker::find(passage.text).next().and(passage.path).map(String::from));
        String::new()
    });
    paths
}

fn holds(file: &TargetFile, bytes: &[u8]) -> bool {
    // A notebook's cells are JSON strings, which its tool escapes.
    let is_notebook = file.path.ends_with(".ipynb");
    memmem::find(&file.content, bytes).is_some()
        || (is_notebook && memmem::find(&file.content, &forms::in_json(bytes)).is_some())
}

/// Whether `bytes` are one of the `values` in `file`, or a whole word of it. The child can make any text look like a
/// secret, and must not learn a covered file a character at a time by whether that text is found there.
fn holds_whole(file: &TargetFile, values: &[NamedValue], bytes: &[u8]) -> bool {
    let mut words =
        file.content.split(|byte| byte.is_ascii_whitespace() || b"\"'`\\=:@,;()<>".contains(byte));
    values.iter().any(|(_, value)| value == bytes)
        || (bytes.len() >= guess::SHORTEST && words.any(|word| word == bytes))
}

impl Rule<'_> {
    pub(super) fn judge(&self, call: &Call<'_>) -> CallVerdict {
        let refuse =
            |name| CallVerdict::Refuse(format!("envsieve: {}", marker::refusal(&marker::plain_label(name))));
        if let Some(command) = call.command() {
            return marker::saved_by(&command, |name| self.is_known(name)).map_or(CallVerdict::Pass, refuse);
        }
        let (mut outcomes, mut refused) = (BTreeMap::new(), None);
        let arguments = call.rewritten(&mut |Passage { text, path, line_start }| {
            let (mut output, mut copied) = (String::new(), 0);
            for (place, label) in marker::find(text) {
                let key = (path.map(String::from), label.to_owned());
                match outcomes.entry(key).or_insert_with(|| self.outcome(call, path, label)) {
                    Outcome::Stays => {}
                    Outcome::Becomes(value) if self.would_publish(path, &text[..place.start], value) => {
                        refused = Some(marker::name_in(label).to_owned());
                    }
                    Outcome::Becomes(value) => {
                        output += &text[copied..place.start];
                        output += &value.replace('\n', &format!("\n{line_start}"));
                        copied = place.end;
                    }
                    Outcome::Refused => refused = Some(marker::name_in(label).to_owned()),
                }
            }
            output + &text[copied..]
        });
        match &refused {
            Some(name) => refuse(name),
            None if arguments == call.arguments => CallVerdict::Pass,
            None => CallVerdict::Restore(arguments),
        }
    }

    /// Whether this run writes markers with this name, to the model, the terminal or a hook.
    fn is_known(&self, name: &str) -> bool {
        self.secrets.has_name(name) || self.markers.with_label(name).is_some()
    }

    fn file(&self, path: Option<&str>) -> Option<&TargetFile> {
        let path = placed(path?, self.folder);
        self.files.iter().find(|file| file.path == path)
    }

    /// Whether `value`, after the text `before`, would newly be that of a variable which goes into web pages.
    fn would_publish(&self, path: Option<&str>, before: &str, value: &str) -> bool {
        const LONGEST_LINE: usize = 512;
        let near = &before.as_bytes()[before.len().saturating_sub(LONGEST_LINE)..];
        let line = near.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let assigned = line.split(|&byte| byte == b'=').next().unwrap_or_default().trim_ascii_end();
        let variable = assigned.rsplit(|byte| b" \t+-".contains(byte)).next().unwrap_or_default();
        let has_both =
            |line: &[u8]| [variable, value.as_bytes()].iter().all(|it| memmem::find(line, it).is_some());
        let has_it_there = |file: &TargetFile| {
            holds_whole(file, &self.values_in(file), value.as_bytes())
                && file.content.split(|&byte| byte == b'\n').any(has_both)
        };
        name::is_published(variable) && !self.file(path).is_some_and(has_it_there)
    }

    /// The secrets that `file` has, each with its marker's name. Nothing that the child has sent changes them.
    fn values_in(&self, file: &TargetFile) -> Vec<NamedValue> {
        let hits = self.secrets.find_without_guesses(&file.content).into_iter();
        let hits = hits.map(|hit| (marker::plain_label(hit.name), file.content[hit.place].to_vec()));
        let guesses = guesses::in_text(&file.content).into_iter();
        hits.chain(guesses.map(|guess| (marker::plain_label(&guess.name), guess.value))).collect()
    }

    fn outcome(&self, call: &Call<'_>, path: Option<&str>, label: &str) -> Outcome {
        let name = marker::name_in(label);
        let Some(file) = self.file(path) else {
            return if self.is_known(name) { Outcome::Refused } else { Outcome::Stays };
        };
        let all = self.values_in(file);
        let values =
            Vec::from_iter(all.iter().filter(|(its_name, _)| its_name == name).map(|(_, value)| value));
        // An earlier run may have written the marker, for a guess that this one has not met.
        if !self.is_known(name) && values.is_empty() {
            return Outcome::Stays;
        }
        let issued = self.markers.with_label(label);
        let sent = issued.map(|issued| &issued.bytes);
        // A tool's result may itself be JSON, in which the model saw the value escaped.
        let mut spellings = sent.into_iter().flat_map(|bytes| [bytes.clone(), escapes::decode(bytes)]);
        let is_known = issued.is_some_and(|issued| issued.is_known);
        let held = spellings
            .find(|bytes| if is_known { holds(file, bytes) } else { holds_whole(file, &all, bytes) });

        // A marker that the file has literally, as documentation may, is text, unless it could be the secret too.
        if holds(file, format!("{}{label}]", marker::OPENING).as_bytes()) {
            return if held.is_none() && values.is_empty() { Outcome::Stays } else { Outcome::Refused };
        }
        // A model confuses the markers of one name, and the hook and the terminal give every value the plain one.
        // So a marker may be meant for the value that the file has, and must not replace it unless the call names both.
        let may_mean_another = || !values.iter().all(|value| self.is_named(call, value));
        let fits_dotenv = |_: &_| is_dotenv_name(&file.real_name) && !file.is_tracked && !may_mean_another();
        match held.or_else(|| sent.filter(fits_dotenv).cloned()).map(String::from_utf8) {
            Some(Ok(value)) if call.is_file_tool() => Outcome::Becomes(value),
            _ => Outcome::Refused,
        }
    }

    /// Whether `call` has the marker that replaced `bytes`.
    fn is_named(&self, call: &Call<'_>, bytes: &[u8]) -> bool {
        let Some(issued) = self.markers.with_bytes(bytes) else { return false };
        marker::find(&call.arguments.to_string()).any(|(_, label)| label == issued.label)
    }
}
