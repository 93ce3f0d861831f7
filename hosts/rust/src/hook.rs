//! Claude Code's hooks: a guard before a tool call, and redaction after it.

use std::path::Path;

use crate::sandbox::wit::hooks::{self, HookCall};
use crate::{Environment, Input, Policy, Result, Secrets};

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "action", content = "text", rename_all = "kebab-case")]
pub enum HookAnswer {
    NoOpinion,
    /// With the reason to show the model.
    Block(String),
    /// With the JSON that replaces the tool's result.
    Replace(String),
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
        loop {
            match self.recipe.call(|exports, store, this| {
                exports.envsieve_sieve_hooks().call_claude_code(store, this, &call)
            })?? {
                hooks::HookAnswer::NoOpinion => return Ok(HookAnswer::NoOpinion),
                hooks::HookAnswer::Block(reason) => return Ok(HookAnswer::Block(reason)),
                hooks::HookAnswer::Replace(json) => return Ok(HookAnswer::Replace(json)),
                hooks::HookAnswer::Read(path) => {
                    let file = Some(Path::new(&path))
                        .filter(|path| path.is_file())
                        .and_then(|path| Input::read(path).ok());
                    call.target = Some(file.map(|file| file.content).unwrap_or_default());
                }
            }
        }
    }
}
