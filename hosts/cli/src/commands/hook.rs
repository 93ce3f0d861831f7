//! Claude Code's hook: its answers, its settings, and the shell prefix that goes with it.

mod health;
pub mod prefix;
mod settings;

use std::path::{Path, PathBuf};

use clap::{Args, FromArgMatches};
use envsieve::{Env, Environment, Error, ErrorCode, HookAnswer, Input, Policy, Result, Secrets};
pub use health::faults;

use crate::options::{EnvFiles, PolicyOptions, read_dotenv};
use crate::{Outcome, ui};

/// The variable in which Claude Code tells a hook the project's folder.
const PROJECT: &str = "CLAUDE_PROJECT_DIR";
/// The variable that names the program through which Claude Code runs each command.
const PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// The variable that passes the hook's options to envsieve when it runs as the shell prefix.
const OPTIONS: &str = "ENVSIEVE_HOOK";

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  envsieve hook claude-code --install")]
pub enum Command {
    /// Block commands that would print a secret, and mask secrets in every tool's result
    #[command(after_help = "Example:\n  envsieve hook claude-code --env-file .env --install")]
    ClaudeCode(ClaudeCode),
}

#[derive(clap::Args)]
pub struct ClaudeCode {
    /// Merge the hook into .claude/settings.json
    #[arg(long, conflicts_with = "print_settings")]
    install: bool,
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
        if hook.install {
            hook.install()?;
        } else if hook.print_settings {
            ui::print_json(&hook.settings()?)?;
        } else {
            return hook.answer();
        }
        Ok(Outcome::Clean)
    }
}

impl ClaudeCode {
    /// Reads options as the settings spell them, for the project in the folder `project`.
    fn from_options(options: &str, project: &Path) -> Result<Self> {
        let wrong = || {
            Error::new(ErrorCode::Usage, "the hook's options in Claude Code's settings are wrong")
                .help("run `envsieve hook claude-code --install` again")
        };
        let expand = |word: String| match word.strip_prefix(&format!("${PROJECT}")) {
            Some(rest) => project.join(rest.trim_start_matches('/')).into_os_string(),
            None => word.into(),
        };
        let words = shlex::split(options).ok_or_else(wrong)?.into_iter().map(expand);
        let parser = Self::augment_args(clap::Command::new("hook").no_binary_name(true));
        let matches = parser.try_get_matches_from(words).map_err(|_| wrong())?;
        let mut hook = Self::from_arg_matches(&matches).map_err(|_| wrong())?;
        hook.policy.folder = hook.policy_dir.take().unwrap_or_else(|| project.to_owned());
        Ok(hook)
    }

    fn answer(&self) -> Result<Outcome> {
        let event = Input::stdin()?.content;
        // Drain an event that is over the size limit, or Claude Code would take the closed pipe for a
        // failure.
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
        let answer = match self.prepare(ui::error) {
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

    /// Loads the policy and the secrets to mask. A file that fails to load goes to `report` and is worked
    /// around, because masking some secrets is better than masking none.
    fn prepare(&self, report: impl Fn(&Error)) -> Result<(Policy, Environment, Secrets)> {
        let mut environment = Environment::current();
        for file in &self.env.env_file {
            match read_dotenv(file, &Env::default()) {
                Ok(variables) => environment = environment.overlay(&variables),
                Err(error) => report(&error),
            }
        }
        let (policy, secrets) = match self.policy.load() {
            Ok(policy) => (policy.clone(), self.policy.secrets(&policy, &environment, &self.env)?),
            Err(error) => {
                report(&error);
                self.policy.salvage(&environment, &self.env)?
            }
        };
        Ok((policy, environment, secrets))
    }
}
