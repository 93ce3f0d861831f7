//! What the broker and the hook both know of markers: how one is spelt, which stand for a value, and which
//! commands and arguments could save one.

use std::ops::Range;

use policy_secrets::secret::name;
use policy_syntax::shell::{self, Command, Form, Redirection};
use serde_json::Value;

pub(crate) const OPENING: &str = "[redacted:";

/// Programs that write nothing, whatever their arguments.
const READERS: [&str; 12] =
    ["grep", "egrep", "fgrep", "rg", "echo", "printf", "head", "tail", "wc", "cat", "cd", "true"];

/// `name` without what would end a marker, a JSON string or a shell's quotes.
pub(super) fn plain_label(name: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || "_-./:~@ ()".contains(c);
    name.chars().map(|c| if is_safe(c) { c } else { '_' }).collect()
}

/// The place and the label of each marker in `text`. For `sed`, the closing bracket may be escaped.
pub(crate) fn find(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices(OPENING).filter_map(|(start, _)| {
        let rest = &text[start + OPENING.len()..];
        let length = rest.bytes().position(|byte| matches!(byte, b']' | b'['))?;
        let place = start..start + OPENING.len() + length + 1;
        rest[length..].starts_with(']').then(|| (place, rest[..length].trim_end_matches('\\')))
    })
}

/// The name in a label, without the number that tells its markers apart.
pub(crate) fn name_in(label: &str) -> &str {
    label.split_once('#').map_or(label, |(name, _)| name)
}

/// The names in the markers of `text`.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    find(text).map(|(_, label)| name_in(label))
}

/// Whether envsieve writes markers with this name. A manual's `[redacted:NAME]` stands for no value.
pub(crate) fn stands_for_a_value(name: &str, is_known: impl Fn(&str) -> bool) -> bool {
    name::read(name.as_bytes()).is_credential() || is_known(name)
}

/// What the model is told about a call that would save a marker.
pub(crate) fn refusal(name: &str) -> String {
    format!(
        "this would save a redaction marker in place of the real value of {name}. Edit around that value, and leave it as it is."
    )
}

/// The name of a marker that `command` could save. Any command could, unless it plainly only reads: there are
/// too many ways of writing a file to list them.
pub(crate) fn saved_by(command: &str, is_known: impl Fn(&str) -> bool) -> Option<&str> {
    names(command).find(|name| stands_for_a_value(name, &is_known)).filter(|_| !only_reads(command))
}

fn only_reads(script: &str) -> bool {
    let runs_another = ["`", "$(", "<(", ">("].iter().any(|opener| script.contains(opener));
    !runs_another && shell::parse(script).is_some_and(|commands| commands.iter().all(is_reader))
}

fn is_reader(Command { form, redirections }: &Command<'_>) -> bool {
    let writes_no_file = |one: &Redirection<'_>| {
        one.operator == "<"
            || matches!(
                (one.descriptor, one.operator, one.target),
                ("2", ">", "/dev/null") | ("2", ">&", "1")
            )
    };
    let reads = match form {
        Form::Pipeline(commands) => commands.iter().all(is_reader),
        Form::Simple(words) => match words[..] {
            ["git", "grep" | "log" | "diff", ..] => true,
            _ => words.first().is_some_and(|program| READERS.contains(program)),
        },
        _ => false,
    };
    reads && redirections.iter().all(writes_no_file)
}

/// What a tool does with one of its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    /// It names the file.
    Path,
    /// It explains the call to a person.
    Prose,
    /// It is looked for in the file.
    Searched,
    /// It may be written to the file.
    Written,
}

impl Field {
    pub(crate) fn of(key: &str) -> Self {
        let starts = |starts: &[&str]| starts.iter().any(|start| key.starts_with(start));
        match key {
            "file" | "filename" | "file_name" | "fileName" | "target_file" => Self::Path,
            _ if starts(&["path"]) || key.ends_with("_path") || key.ends_with("Path") => Self::Path,
            _ if starts(&["description", "instruction", "explanation"]) => Self::Prose,
            _ if starts(&["old", "pattern", "query", "search"]) => Self::Searched,
            _ => Self::Written,
        }
    }
}

/// Parses what a model or an agent wrote. JavaScript leaves half a surrogate pair where it cuts a string, and
/// serde refuses that, so a second attempt reads such escapes as plain text.
pub(crate) fn parse(json: &str) -> Option<Value> {
    let without_surrogates = || json.replace("\\ud", "\\\\ud").replace("\\\\\\ud", "\\\\ud");
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&without_surrogates())).ok()
}

#[test]
fn a_command_only_reads_if_each_of_its_programs_does() {
    assert!(only_reads("cd src && grep -rn '[redacted:A]' . 2>/dev/null | head"));
    assert!(only_reads("grep -E 'a|b>' c"));
    for command in [
        "echo a>b",
        "cat <<EOF | tee b\na\nEOF",
        "python -c 'a'",
        "git apply",
        "echo $(cp a b)",
        "cat <(cp a b)",
    ] {
        assert!(!only_reads(command), "{command}");
    }
}
