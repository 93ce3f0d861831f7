//! What agents' tools do with their arguments, and how a call of each kind is made to fail.

use serde_json::{Value, json};

use super::marker::Field;
use super::patch;

/// The agents' own tools that write one file on this machine, in lower case. A tool of another name may send its
/// arguments anywhere, so nothing is restored in those.
const FILE_TOOLS: &str = "write edit multiedit notebookedit write_file replace edit_file create_file apply_patch \
    str_replace_editor str_replace_based_edit_tool search_replace write_to_file replace_in_file";
/// Tools that save nothing in a file.
pub(crate) const READING_TOOLS: [&str; 8] =
    ["Read", "Grep", "Glob", "WebFetch", "WebSearch", "Task", "Agent", "TodoWrite"];
/// The arguments that hold a shell command, or what is typed into a running one.
const COMMANDS: [&str; 4] = ["command", "cmd", "commands", "chars"];

/// A call of a tool. `arguments` is an object, or a string for a tool that takes free text.
pub(super) struct Call<'a> {
    pub tool: &'a str,
    pub arguments: Value,
}

/// Some of a call's text, and the file that it is meant for.
pub(super) struct Passage<'a> {
    pub text: &'a str,
    /// `None` if the call leaves that unclear.
    pub path: Option<&'a str>,
    /// What starts each further line, in a patch.
    pub line_start: &'a str,
}

/// Gives the text that takes a passage's place.
pub(super) type Rewrite<'a> = dyn FnMut(Passage<'_>) -> String + 'a;

impl Call<'_> {
    pub(super) fn is_file_tool(&self) -> bool {
        FILE_TOOLS.split(' ').any(|tool| tool.eq_ignore_ascii_case(self.tool))
    }

    fn command_key(&self) -> Option<&'static str> {
        COMMANDS.into_iter().find(|key| !self.is_file_tool() && self.arguments.get(key).is_some())
    }

    /// What the call runs. Free text counts, since Codex has a tool that runs it as a script.
    pub(super) fn command(&self) -> Option<String> {
        if let Some(script) = self.arguments.as_str().filter(|_| !self.is_file_tool()) {
            return Some(script.to_owned());
        }
        let key = self.command_key()?;
        let Some(words) = self.arguments[key].as_array() else {
            return self.arguments[key].as_str().map(String::from);
        };
        Some(match Vec::from_iter(words.iter().filter_map(Value::as_str)).as_slice() {
            lines if key == "commands" => lines.join("\n"),
            [_, "-c" | "-lc", script] => (*script).to_owned(),
            words => words.join(" "),
        })
    }

    /// The arguments, with each passage that is meant for a file rewritten.
    pub(super) fn rewritten(&self, rewrite: &mut Rewrite<'_>) -> Value {
        let fields = self.arguments.as_object().into_iter().flatten();
        let paths: Vec<_> = fields.filter(|(key, _)| Field::of(key) == Field::Path).collect();
        let path = if let [(_, path)] = paths[..] { path.as_str() } else { None };
        let (mut arguments, is_own) = (self.arguments.clone(), self.is_file_tool());
        let mut names_a_file = false;
        for_each_string(&mut arguments, "", &mut |key, _| names_a_file |= Field::of(key) == Field::Path);
        if !is_own && (!names_a_file || READING_TOOLS.contains(&self.tool)) {
            return arguments;
        }
        for_each_string(&mut arguments, "", &mut |key, text| {
            *text = match Field::of(key) {
                Field::Path | Field::Prose => return,
                Field::Searched if !is_own => return,
                _ if self.tool == "apply_patch" || key == "diff" => patch::rewritten(text, path, rewrite),
                _ => rewrite(Passage { text, path, line_start: "" }),
            };
        });
        arguments
    }

    /// Arguments with which the tool changes nothing, fails, and repeats `reason`. That has no quote in it.
    pub(super) fn failing(&self, reason: &str) -> Value {
        let script = format!("echo '{reason}' >&2; false");
        let mut arguments = self.arguments.clone();
        match self.command_key() {
            Some("commands") => arguments["commands"] = json!([script]),
            Some(key) if arguments[key].is_array() => arguments[key] = json!(["sh", "-c", script]),
            Some(key @ ("command" | "cmd")) => arguments[key] = json!(script),
            _ if arguments.is_string() && self.tool == "apply_patch" => return json!(patch::failing(reason)),
            _ if arguments.is_string() => return json!(format!("throw new Error('{reason}')")),
            _ if self.tool == "apply_patch" && arguments.get("diff").is_some() => {
                return json!({ "type": "update_file", "path": reason, "diff": "" });
            }
            _ if self.tool == "apply_patch" && arguments.get("input").is_some() => {
                return json!({ "input": patch::failing(reason) });
            }
            _ => return unexpected_arguments(reason),
        }
        arguments
    }
}

/// An agent's check of these misses the required arguments. Claude Code's error then repeats a key, if it is short.
pub(super) fn unexpected_arguments(reason: &str) -> Value {
    json!({ "envsieve will not save a redaction marker": reason, "edit around that value": true })
}

/// Calls `each` with the strings in `value`, and the nearest key above each.
fn for_each_string(value: &mut Value, key: &str, each: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => each(key, text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_string(item, key, each)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| for_each_string(field, key, each)),
        _ => {}
    }
}
