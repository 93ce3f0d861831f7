use std::path::Path;

use envsieve::{Env, Environment, Error, ErrorCode, HookAnswer, Input, Policy, Result};
use serde_json::json;

use crate::options::{EnvFiles, PolicyOptions};
use crate::{Outcome, ui};

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  envsieve hook claude-code --print-settings")]
pub enum Command {
    /// Block commands that would print a secret, and mask secrets in every tool's result
    #[command(after_help = "Example:\n  envsieve hook claude-code --env-file .env --print-settings")]
    ClaudeCode(ClaudeCode),
}

#[derive(clap::Args)]
pub struct ClaudeCode {
    /// Print what to add to .claude/settings.json
    #[arg(long)]
    print_settings: bool,
    #[command(flatten)]
    env: EnvFiles,
    #[command(flatten)]
    policy: PolicyOptions,
}

impl Command {
    pub fn execute(self) -> Result<Outcome> {
        let Self::ClaudeCode(hook) = self;
        if hook.print_settings { hook.settings() } else { hook.answer() }
    }
}

impl ClaudeCode {
    fn answer(&self) -> Result<Outcome> {
        let event = Input::stdin()?.content;
        // Giving up would show the model the tool's result as it is, so whatever can be read is used.
        let mut environment = Environment::current();
        for file in &self.env.env_file {
            let variables = Input::read(file).and_then(|input| Env::from_dotenv(&input));
            environment = environment.overlay(&variables.inspect_err(ui::error).unwrap_or_default());
        }
        let chosen = self.policy.load().and_then(|policy| Ok((policy, self.policy.secrets(&environment)?)));
        let (policy, secrets) = chosen.inspect_err(ui::error).or_else(|_| {
            let policy = Policy::default()?;
            policy.secrets(environment.clone()).map(|secrets| (policy, secrets))
        })?;
        match policy.claude_code_hook(event, &environment, secrets)? {
            HookAnswer::NoOpinion => Ok(Outcome::Clean),
            HookAnswer::Replace(json) => {
                ui::print_raw(format!("{json}\n").as_bytes()).map(|()| Outcome::Clean)
            }
            HookAnswer::Block(reason) => {
                ui::notice(&format!("blocked: {reason}"));
                Ok(Outcome::Blocked)
            }
        }
    }

    /// A hook runs in whatever folder the agent is in, and with its `PATH`, so every path is absolute.
    fn settings(&self) -> Result<Outcome> {
        self.policy.load()?;
        self.env.variables()?;
        let absolute =
            |path: &Path| std::path::absolute(path).map(|path| path.to_string_lossy().into_owned());
        let mut words = vec![absolute(&std::env::current_exe()?)?, "hook".into(), "claude-code".into()];
        for (flag, path) in self
            .policy
            .file()
            .map(|file| ("--policy", file))
            .into_iter()
            .chain(self.env.env_file.iter().map(|file| ("--env-file", &**file)))
        {
            words.extend([flag.into(), absolute(path)?]);
        }
        words.extend(self.policy.pin.iter().flat_map(|pin| ["--pin".into(), pin.clone()]));
        let command = shlex::try_join(words.iter().map(String::as_str))
            .map_err(|_| Error::new(ErrorCode::Usage, "a path holds a NUL byte"))?;
        let on = |matcher: &str| json!([{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }]);
        let hooks = json!({ "hooks": { "PreToolUse": on("Bash|Write|Edit|MultiEdit|NotebookEdit"), "PostToolUse": on("*") } });
        ui::print_json(&hooks).map(|()| Outcome::Clean)
    }
}
