//! Claude Code's hook protocol: a guard before a tool call, and redaction after it.

mod guard;
mod result;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::environment::Variable;
use crate::failure::{Problem, Result, limit};
use crate::interface::ErrorCode;
pub use crate::interface::{HookAnswer, HookCall};
use crate::policy::Policy;
use crate::redact::Redactor;
use crate::secret::Secret;
use guard::Guard;
use result::redact;

const MAX_BYTES: usize = 64 << 20;

/// The names in the redaction markers of `text`.
fn markers(text: &str) -> impl Iterator<Item = &str> {
    text.split("[redacted:").skip(1).filter_map(|rest| Some(rest.split_once(']')?.0))
}

fn redactor(secrets: &[Secret]) -> Result<Redactor> {
    let mut redactor = Redactor::new(true);
    redactor.add(secrets).map(|_| redactor)
}

/// What the hook reads of an event. Nothing in it is parsed further than it must be.
#[derive(serde::Deserialize)]
struct Event<'a> {
    hook_event_name: Option<String>,
    tool_name: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
}

/// JavaScript writes half of a surrogate pair where it has cut a string, and serde refuses that.
fn parse_input(json: &str) -> Option<Value> {
    let without_surrogates = || json.replace("\\ud", "\\\\ud").replace("\\\\\\ud", "\\\\ud");
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&without_surrogates())).ok()
}

impl Policy {
    /// Answers one hook event.
    pub fn hook(&self, call: &HookCall) -> Result<HookAnswer> {
        limit("the hook's input", call.event.len(), MAX_BYTES, "bytes")?;
        let text = String::from_utf8_lossy(&call.event);
        let event: Event<'_> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|_| Problem::new("the hook's input is not JSON").fail(ErrorCode::InvalidEvent))?;
        if let Some(response) = event.tool_response {
            let masked = result::masked(&mut redactor(&call.secrets)?, response.get());
            if masked == response.get() {
                return Ok(HookAnswer::NoOpinion);
            }
            return Ok(HookAnswer::Replace(format!(
                r#"{{"hookSpecificOutput":{{"hookEventName":"PostToolUse","updatedToolOutput":{masked}}}}}"#
            )));
        }
        let input = event.tool_input.and_then(|input| parse_input(input.get()));
        match (event.hook_event_name.as_deref(), event.tool_name.as_deref(), input) {
            (Some("PreToolUse"), Some("Bash"), Some(input)) => {
                match input.get("command").and_then(Value::as_str) {
                    Some(command) => self.before_command(command, call),
                    None => Ok(HookAnswer::NoOpinion),
                }
            }
            (Some("PreToolUse"), _, Some(input)) => before_write(&input, call),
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
