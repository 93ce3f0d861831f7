//! Claude Code's hook protocol: a guard before a tool call, and redaction after it.

mod look_up;
mod markers;
mod result;

use policy_secrets::redact::Redactor;
use policy_secrets::secret::Secret;
use policy_types::failure::{Problem, Result, limit};
use policy_types::interface::ErrorCode;
pub use policy_types::interface::{HookAnswer, HookCall};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::masking::marker;
pub use look_up::look_up;
pub use result::text_of;

const MAX_BYTES: usize = 64 << 20;

fn redactor(secrets: &[Secret]) -> Result<Redactor> {
    let mut redactor = Redactor::for_strings();
    redactor.add(secrets)?;
    Ok(redactor)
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

/// Answers one hook event. `guard` says why a shell command must not run.
pub fn answer(call: &HookCall, guard: impl FnOnce(&str) -> Result<Option<String>>) -> Result<HookAnswer> {
    limit("the hook's input", call.event.len(), MAX_BYTES, "bytes")?;
    let text = String::from_utf8_lossy(&call.event);
    let event: Event<'_> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|_| Problem::new("the hook's input is not JSON").fail(ErrorCode::InvalidEvent))?;
    if let Some(response) = event.tool_response {
        return after_call(response.get(), call);
    }
    let input = event.tool_input.and_then(|input| marker::parse(input.get()));
    let (Some("PreToolUse"), Some(input)) = (event.hook_event_name.as_deref(), input) else {
        return Ok(HookAnswer::NoOpinion);
    };
    match (event.tool_name.as_deref(), input.get("command").and_then(Value::as_str)) {
        (Some("Bash" | "Monitor"), Some(command)) => {
            Ok(guard(command)?.map_or_else(|| markers::before_command(command, call), HookAnswer::Block))
        }
        (Some(tool), _) => markers::before_tool(tool, &input, call),
        (None, _) => Ok(HookAnswer::NoOpinion),
    }
}

fn after_call(response: &str, call: &HookCall) -> Result<HookAnswer> {
    let masked = result::masked(&mut redactor(&call.secrets)?, response);
    // A response that already holds a marker is replaced too. An Agent SDK gets the event through the agent's
    // output, which envsieve may have masked, while the agent still holds the original.
    if masked == response && !response.contains("[redacted:") {
        return Ok(HookAnswer::NoOpinion);
    }
    Ok(HookAnswer::Replace(format!(
        r#"{{"hookSpecificOutput":{{"hookEventName":"PostToolUse","updatedToolOutput":{masked}}}}}"#
    )))
}

#[cfg(test)]
mod tests {
    use policy_rules::policy::Policy;
    use policy_types::environment::Environment;
    use serde_json::json;

    use super::*;

    const TOKEN: &str = "Zr8Kq2Lm9Xw4Tb7Yc1Vd";

    fn reply(event: Value) -> HookAnswer {
        let (policy, environment) =
            (Policy::parse("version = 1").unwrap(), Environment::of([("API_TOKEN", TOKEN)]));
        let secrets = crate::grant::secrets_of(&policy, &environment).unwrap();
        let call = HookCall { event: event.to_string().into(), environment, secrets, target: None };
        answer(&call, |_| Ok(None)).unwrap()
    }

    #[test]
    fn a_result_is_replaced_if_it_holds_a_secret_or_was_masked_on_its_way() {
        let after = |result: &str| reply(json!({ "tool_response": result }));
        assert!(matches!(after(TOKEN), HookAnswer::Replace(json) if !json.contains(TOKEN)));
        assert!(after("[redacted:API_TOKEN]") == after(TOKEN));
        assert!(after("clean") == HookAnswer::NoOpinion);
    }
}
