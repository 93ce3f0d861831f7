//! Claude Code's hook protocol: a guard before a tool call, and redaction after it.

mod guard;
mod markers;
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

const MAX_BYTES: usize = 64 << 20;

fn redactor(secrets: &[Secret]) -> Result<Redactor> {
    let mut redactor = Redactor::for_strings();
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
            (Some("PreToolUse"), Some(tool), Some(input)) => markers::before_tool(tool, &input, call),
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
                    && self.secrecy(Variable { name: name.as_bytes(), value: b"any-password-42" }).is_some())
        };
        if let Some(why) = (Guard { is_secret: &is_secret, depth: 0 }).script(command) {
            return Ok(HookAnswer::Block(format!(
                "{why}. To see which variables are set, and their lengths, run `envsieve probe`."
            )));
        }
        Ok(markers::before_command(command, call))
    }
}
