use std::path::{Path, PathBuf};

use envsieve::{Env, Environment, Error, ErrorCode, HookAnswer, Input, Policy, Result, Secrets};
use serde_json::json;

use crate::options::{EnvFiles, PolicyOptions, read_dotenv};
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
    /// Look for envsieve.toml here, in place of the current folder
    #[arg(long, value_name = "DIR", conflicts_with = "policy")]
    policy_dir: Option<PathBuf>,
    #[command(flatten)]
    env: EnvFiles,
    #[command(flatten)]
    policy: PolicyOptions,
}

impl Command {
    pub fn execute(self) -> Result<Outcome> {
        let Self::ClaudeCode(mut hook) = self;
        hook.policy.folder.extend(hook.policy_dir.take());
        if hook.print_settings { hook.settings() } else { hook.answer() }
    }
}

impl ClaudeCode {
    fn answer(&self) -> Result<Outcome> {
        let event = Input::stdin()?.content;
        // Past the limit, Claude Code is still writing, and would take a closed pipe for a failure.
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
        let answer = match self.prepare() {
            Ok((policy, environment, secrets)) => policy.claude_code_hook(event, &environment, secrets)?,
            Err(error) => HookAnswer::withholding(&event, error)?,
        };
        match answer {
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

    /// Masking less than was meant is better than masking nothing, so whatever can be read is used.
    fn prepare(&self) -> Result<(Policy, Environment, Secrets)> {
        let mut environment = Environment::current();
        for file in &self.env.env_file {
            match read_dotenv(file, &Env::default()) {
                Ok(variables) => environment = environment.overlay(&variables),
                Err(error) => ui::error(&error),
            }
        }
        let (policy, secrets) = match self.policy.load() {
            Ok(policy) => (policy.clone(), self.policy.secrets(&policy, &environment)?),
            Err(error) => {
                ui::error(&error);
                self.policy.salvage(&environment)?
            }
        };
        Ok((policy, environment, secrets))
    }

    /// A hook runs in whatever folder the agent is in, and with its `PATH`, so every path is absolute.
    /// It reads the policy anew after each of the agent's edits, so that is either pinned or merely found.
    fn settings(&self) -> Result<Outcome> {
        let digest = self.policy.load()?.digest().to_owned();
        self.env.variables()?;
        let absolute =
            |path: &Path| std::path::absolute(path).map(|path| path.to_string_lossy().into_owned());
        let mut words = vec![absolute(&std::env::current_exe()?)?, "hook".into(), "claude-code".into()];
        match &self.policy.policy {
            Some(file) => words.extend(["--policy".into(), absolute(file)?]),
            None => {
                words.extend(["--policy-dir".into(), absolute(&Path::new(".").join(&self.policy.folder))?])
            }
        }
        if self.policy.policy.is_some() || self.policy.pin.is_some() {
            words.extend(["--pin".into(), digest]);
        }
        for file in &self.env.env_file {
            words.extend(["--env-file".into(), absolute(file)?]);
        }
        let command = shlex::try_join(words.iter().map(String::as_str))
            .map_err(|_| Error::new(ErrorCode::Usage, "a path holds a NUL byte"))?;
        let on = |matcher: &str| json!([{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }]);
        let hooks = json!({ "hooks": { "PreToolUse": on("Bash|Write|Edit|MultiEdit|NotebookEdit"), "PostToolUse": on("*") } });
        ui::print_json(&hooks).map(|()| Outcome::Clean)
    }
}
