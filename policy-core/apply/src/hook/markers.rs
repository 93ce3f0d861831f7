//! Stops an agent from saving a redaction marker in place of the value that it stands for.

use std::collections::BTreeSet;

use policy_secrets::redact::Redactor;
use policy_secrets::secret::name;
use policy_syntax::shell::{self, Command, Form, Redirection};
use policy_types::failure::Result;
use policy_types::interface::{HookAnswer, HookCall};
use serde_json::Value;

use super::result::redact;

/// Programs that write nothing, whatever their arguments.
const READERS: [&str; 12] =
    ["grep", "egrep", "fgrep", "rg", "echo", "printf", "head", "tail", "wc", "cat", "cd", "true"];
/// Tools that save nothing in a file.
const READING_TOOLS: [&str; 8] =
    ["Read", "Grep", "Glob", "WebFetch", "WebSearch", "Task", "Agent", "TodoWrite"];
/// Prefixes of the fields in a tool's input that are not written to a file, such as the text to search for.
const UNWRITTEN_FIELDS: [&str; 5] = ["old", "pattern", "query", "search", "description"];

/// The names in the markers of `text`. For `sed`, the closing bracket may be escaped.
pub(super) fn markers(text: &str) -> impl Iterator<Item = &str> {
    let name = |rest| Some(str::split_once(rest, ']')?.0.trim_end_matches('\\'));
    text.split("[redacted:").skip(1).filter_map(name)
}

/// Whether the redactor writes markers with this name. A manual's `[redacted:NAME]` stands for no value.
fn stands_for_a_value(marker: &str, call: &HookCall) -> bool {
    name::read(marker.as_bytes()).is_credential() || call.secrets.iter().any(|secret| secret.name == marker)
}

fn refusal(name: &str) -> HookAnswer {
    HookAnswer::Block(format!(
        "this would save a redaction marker in place of the real value of {name}. Edit around that value, and leave it as it is."
    ))
}

/// Blocks a command that holds a marker, unless it plainly only reads: there are too many ways of writing a
/// file to list them.
pub(super) fn before_command(command: &str, call: &HookCall) -> HookAnswer {
    match markers(command).find(|marker| stands_for_a_value(marker, call)) {
        Some(name) if !only_reads(command) => refusal(name),
        _ => HookAnswer::NoOpinion,
    }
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

/// Adds to `texts` the strings in a tool's `input` that the tool may write to a file.
fn written<'a>(input: &'a Value, texts: &mut Vec<&'a str>) {
    match input {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter().for_each(|item| written(item, texts)),
        Value::Object(fields) => {
            for (key, field) in fields {
                if !UNWRITTEN_FIELDS.iter().any(|start| key.starts_with(start)) {
                    written(field, texts);
                }
            }
        }
        _ => {}
    }
}

pub(super) fn before_tool(tool: &str, input: &Value, call: &HookCall) -> Result<HookAnswer> {
    let mut texts = Vec::new();
    if !READING_TOOLS.contains(&tool) {
        written(input, &mut texts);
    }
    let names: BTreeSet<_> = texts.into_iter().flat_map(markers).collect();
    let names: Vec<_> = names.into_iter().filter(|name| stands_for_a_value(name, call)).take(256).collect();
    let path = ["file_path", "notebook_path", "path"].iter().find_map(|key| input.get(key)?.as_str());
    let target: &[u8] = match (&call.target, path) {
        _ if names.is_empty() => return Ok(HookAnswer::NoOpinion),
        (Some(target), _) => target,
        (None, Some(path)) => return Ok(HookAnswer::Read(path.to_owned())),
        (None, None) => b"",
    };
    // A marker that the file already holds literally, as documentation may, is harmless, unless redacting the
    // file yields more markers of that name.
    let mut redactor = Redactor::for_strings();
    redactor.add(&call.secrets)?;
    let (on_disk, as_shown) = (String::from_utf8_lossy(target), redact(&mut redactor, target));
    let count = |text: &str, name: &str| markers(text).filter(|marker| *marker == name).count();
    let is_new = |name: &&str| match count(&on_disk, name) {
        0 => true,
        literal => count(&as_shown, name) > literal,
    };
    Ok(names.into_iter().find(is_new).map_or(HookAnswer::NoOpinion, refusal))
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
