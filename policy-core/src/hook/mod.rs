//! Claude Code's hook protocol: a guard before a tool call, and redaction after it.

mod guard;

use serde_json::{Value, json};

use crate::environment::Variable;
use crate::failure::{Problem, Result, limit};
use crate::interface::ErrorCode;
pub use crate::interface::{HookAnswer, HookCall};
use crate::policy::Policy;
use crate::redact::Redactor;
use crate::secret::Secret;
use guard::Guard;

const MAX_BYTES: usize = 64 << 20;

/// The names in the redaction markers of `text`.
fn markers(text: &str) -> impl Iterator<Item = &str> {
    text.split("[redacted:").skip(1).filter_map(|rest| Some(rest.split_once(']')?.0))
}

fn redactor(secrets: &[Secret]) -> Result<Redactor> {
    let mut redactor = Redactor::new(true);
    redactor.add(secrets).map(|_| redactor)
}

fn redact(redactor: &mut Redactor, text: &[u8]) -> String {
    let mut output = redactor.push(0, text);
    output.text.extend(text.get(output.start as usize..output.end as usize).unwrap_or_default());
    output.text.extend(redactor.finish(0));
    String::from_utf8_lossy(&output.text).into_owned()
}

/// Keeps the shape, or Claude Code would show the original. Returns whether anything changed.
fn redact_strings(redactor: &mut Redactor, json: &mut Value, key: &str) -> bool {
    match json {
        Value::String(text) => {
            let mut masked = redact(redactor, text.as_bytes());
            // A tool may answer `{"token": "…"}`, which is an assignment too.
            if text.len() < 4096 && !text.contains(char::is_whitespace) {
                let opening = format!("{key}: \"");
                let assigned = redact(redactor, format!("{opening}{masked}").as_bytes());
                masked = assigned.strip_prefix(&opening).map_or(masked, str::to_owned);
            }
            std::mem::replace(text, masked) != *text
        }
        Value::Array(items) => {
            items.iter_mut().fold(false, |changed, item| redact_strings(redactor, item, key) | changed)
        }
        Value::Object(fields) => fields
            .iter_mut()
            .fold(false, |changed, (key, field)| redact_strings(redactor, field, key) | changed),
        _ => false,
    }
}

/// JavaScript writes half of a surrogate pair where it has cut a string, and serde refuses that.
fn parse(event: &[u8]) -> Result<Value> {
    let text = String::from_utf8_lossy(event);
    let without_surrogates = || text.replace("\\ud", "\\\\ud").replace("\\\\\\ud", "\\\\ud");
    let event = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .or_else(|_| serde_json::from_str(&without_surrogates()));
    event.map_err(|_| Problem::new("the hook's input is not JSON").fail(ErrorCode::InvalidEvent))
}

impl Policy {
    pub fn hook(&self, call: &HookCall) -> Result<HookAnswer> {
        limit("the hook's input", call.event.len(), MAX_BYTES, "bytes")?;
        let mut event = parse(&call.event)?;
        if let Some(response) = event.get_mut("tool_response") {
            let changed = redact_strings(&mut redactor(&call.secrets)?, response, "");
            let answer = json!({ "hookSpecificOutput": { "hookEventName": "PostToolUse", "updatedToolOutput": response } });
            return Ok(if changed { HookAnswer::Replace(answer.to_string()) } else { HookAnswer::NoOpinion });
        }
        let field = |pointer: &str| event.pointer(pointer).and_then(Value::as_str);
        match (field("/hook_event_name"), field("/tool_name"), event.get("tool_input")) {
            (Some("PreToolUse"), Some("Bash"), _) => {
                self.before_command(field("/tool_input/command").unwrap_or_default(), call)
            }
            (Some("PreToolUse"), _, Some(input)) => before_write(input, call),
            _ => Ok(HookAnswer::NoOpinion),
        }
    }

    fn before_command(&self, command: &str, call: &HookCall) -> Result<HookAnswer> {
        let variables = call.environment.unpack()?;
        let is_known = |name: &str| call.secrets.iter().any(|secret| secret.name == name);
        // The shell may have variables that the hook has not, and of those only the name can tell.
        let is_secret = |name: &str| {
            let is_unseen = !name.contains(char::is_lowercase)
                && variables.iter().all(|variable| variable.name != name.as_bytes());
            is_known(name)
                || (is_unseen
                    && self.secrecy(Variable { name: name.as_bytes(), value: b"any value" }).is_some())
        };
        if let Some(why) = (Guard { is_secret: &is_secret, depth: 0 }).script(command) {
            return Ok(HookAnswer::Block(format!(
                "{why}. To see which variables are set, and their lengths, run `envsieve probe`."
            )));
        }
        let writes = ["> ", ">>", "tee ", "sed -i"].iter().any(|sign| command.contains(sign));
        Ok(markers(command).find(|name| writes && is_known(name)).map_or(HookAnswer::NoOpinion, overwrites))
    }
}

fn overwrites(name: &str) -> HookAnswer {
    HookAnswer::Block(format!(
        "this would save a redaction marker in place of the real value of {name}. Edit around that value, and leave it as it is."
    ))
}

fn before_write(input: &Value, call: &HookCall) -> Result<HookAnswer> {
    let edits = input.get("edits").and_then(Value::as_array).into_iter().flatten().chain([input]);
    let written = edits
        .flat_map(|edit| ["content", "new_string", "new_source"].map(|key| edit.get(key)?.as_str()))
        .flatten();
    let names: std::collections::BTreeSet<_> = written.flat_map(markers).collect();
    let path = ["file_path", "notebook_path"].iter().find_map(|key| input.get(key)?.as_str());
    let target = match (&call.target, path) {
        _ if names.is_empty() => return Ok(HookAnswer::NoOpinion),
        (None, Some(path)) => return Ok(HookAnswer::Read(path.to_owned())),
        (target, _) => target.as_deref().unwrap_or_default(),
    };
    // A marker that the file holds already, as documentation may, replaces nothing.
    let (on_disk, as_shown) =
        (String::from_utf8_lossy(target), redact(&mut redactor(&call.secrets)?, target));
    let count = |text: &str, name: &str| markers(text).filter(|marker| *marker == name).count();
    let stands_for_a_value = |name: &&str| match count(&on_disk, name) {
        0 if call.secrets.iter().any(|secret| secret.name == *name) => true,
        literal => count(&as_shown, name) > literal,
    };
    Ok(names.into_iter().take(256).find(stands_for_a_value).map_or(HookAnswer::NoOpinion, overwrites))
}
