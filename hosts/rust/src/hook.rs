//! Claude Code's hooks: a guard before a tool call, and redaction after it.

use std::path::Path;

use serde_json::{Value, json};

use crate::look_up::Ticket;
use crate::sandbox::wit::hooks::{self, HookCall};
use crate::{Environment, Error, Input, Policy, Result, Secrets};

/// What the hook says to one event.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "action", content = "text", rename_all = "kebab-case")]
pub enum HookAnswer {
    /// The call or its result goes on as it is.
    NoOpinion,
    /// The call is blocked, with this reason to show the model.
    Block(String),
    /// The tool's result is replaced. This holds the hook's answer, as JSON.
    Replace(String),
}

impl HookAnswer {
    /// The object that a hook of the Claude Agent SDKs returns.
    pub fn to_json(&self) -> String {
        match self {
            Self::NoOpinion => "{}".into(),
            Self::Block(reason) => {
                let output = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
                json!({ "hookSpecificOutput": output }).to_string()
            }
            Self::Replace(json) => json.clone(),
        }
    }

    /// The answer to an event that could not be judged. A tool's result is replaced by a notice, since Claude
    /// Code would otherwise show the model the original. For any other event, `error` is returned. The host
    /// does this, because the component may be what failed.
    pub fn withholding(event: &[u8], error: Error) -> Result<Self> {
        let has = |text: &str| event.windows(text.len()).any(|window| window == text.as_bytes());
        if !has("\"tool_response\"") && !has("\"PostToolUse\"") {
            return Err(error);
        }
        let notice = format!("[withheld: envsieve could not mask this result: error[{}]]", error.code());
        let mut answer =
            json!({ "systemMessage": notice, "hookSpecificOutput": { "hookEventName": "PostToolUse" } });
        answer["hookSpecificOutput"]["updatedToolOutput"] = match serde_json::from_slice::<Value>(event) {
            Ok(mut event) if event.is_object() => blanked(event["tool_response"].take(), &notice),
            _ => {
                // The result's shape is unknown, and Claude Code ignores a replacement of the wrong shape, so
                // also end the turn.
                (answer["continue"], answer["stopReason"]) = (json!(false), json!(notice));
                json!({ "stdout": notice, "stderr": "", "interrupted": false })
            }
        };
        Ok(Self::Replace(answer.to_string()))
    }
}

/// The shape of `result` with none of its content. A `type` stays, since it is part of the shape.
fn blanked(result: Value, notice: &str) -> Value {
    let is_word = |text: &str| text.len() <= 32 && text.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    match result {
        Value::String(_) => json!(notice),
        Value::Number(_) => json!(0),
        Value::Array(items) => items.into_iter().take(1).map(|item| blanked(item, notice)).collect(),
        Value::Object(fields) => {
            let blank = |(key, field): (String, Value)| {
                let is_shape = key == "type" && field.as_str().is_some_and(is_word);
                (key, if is_shape { field } else { blanked(field, notice) })
            };
            fields.into_iter().filter(|(key, _)| is_word(key)).map(blank).collect()
        }
        flag => flag,
    }
}

impl Policy {
    /// Answers one hook event, given as JSON. `secrets` are those to mask in a tool's result.
    pub fn claude_code_hook(
        &self,
        event: Vec<u8>,
        environment: &Environment,
        secrets: Secrets,
    ) -> Result<HookAnswer> {
        let mut call =
            HookCall { event, environment: environment.pack(), secrets: secrets.all, target: None };
        let run = Ticket::of(&environment.candidates);
        self.answer(&mut call, run.as_ref()).or_else(|error| HookAnswer::withholding(&call.event, error))
    }

    /// `run` is the run that the hook is in, which knows the secrets that it withholds.
    fn answer(&self, call: &mut HookCall, run: Option<&Ticket>) -> Result<HookAnswer> {
        if let Some(run) = run {
            let text = self
                .recipe
                .call(|exports, store, _| exports.envsieve_sieve_hooks().call_text_of(store, &call.event))?;
            call.secrets.extend(run.look_up(&text)?);
        }
        loop {
            match self.recipe.call(|exports, store, this| {
                exports.envsieve_sieve_hooks().call_claude_code(store, this, call)
            })?? {
                hooks::HookAnswer::NoOpinion => return Ok(HookAnswer::NoOpinion),
                hooks::HookAnswer::Block(reason) => return Ok(HookAnswer::Block(reason)),
                hooks::HookAnswer::Replace(json) => return Ok(HookAnswer::Replace(json)),
                hooks::HookAnswer::Read(path) => {
                    // Read only a regular file. A pipe could block, and has no content for the tool to
                    // overwrite.
                    let is_file = Path::new(&path).is_file();
                    let target = if is_file { Input::read(&path)?.content } else { Vec::new() };
                    if let Some(run) = run {
                        call.secrets.extend(run.look_up(&target)?);
                    }
                    call.target = Some(target);
                }
            }
        }
    }
}
