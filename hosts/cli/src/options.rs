//! The flags that many commands share: which policy, and which environment.

use std::path::{Path, PathBuf};

use clap::Args;
use envsieve::{Env, Environment, Error, ErrorCode, Input, Policy, Result, Secrets, Trust, state_dir};

pub const POLICY_FILE: &str = "envsieve.toml";

#[derive(Args)]
#[command(next_help_heading = "Policy")]
pub struct PolicyOptions {
    /// The policy [default: ./envsieve.toml, else the built-in one]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Refuse any policy but the one with this digest
    #[arg(long, value_name = "DIGEST")]
    pub pin: Option<String>,
    /// Allow more names on top of the built-in policy, for a first try
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    allow: Vec<String>,
    /// Add a preset to the built-in policy, for a first try
    #[arg(long, value_name = "NAME@N", value_delimiter = ',')]
    preset: Vec<String>,
}

impl PolicyOptions {
    /// The policy file in force. A dangling link counts, so that it fails and is not passed over.
    pub fn file(&self) -> Option<&Path> {
        self.policy
            .as_deref()
            .or_else(|| Some(Path::new(POLICY_FILE)).filter(|found| found.symlink_metadata().is_ok()))
    }

    pub fn load(&self) -> Result<Policy> {
        self.load_from(self.file())
    }

    fn load_from(&self, file: Option<&Path>) -> Result<Policy> {
        let policy = match file {
            None => Policy::default_with(self.allow.clone(), self.preset.clone())?,
            Some(file) if self.allow.is_empty() && self.preset.is_empty() => load_policy(file)?,
            Some(file) => {
                let message = format!("--allow and --preset cannot widen {}", file.display());
                return Err(Error::new(ErrorCode::Usage, message).help("add the rule to the file"));
            }
        };
        self.pin.iter().try_fold(policy, |policy, pin| policy.pin(pin))
    }

    /// The policy, and whether the user chose it. One that was merely found may have been edited
    /// by an agent or a pull request, so it counts as chosen only once it is trusted.
    fn load_with_standing(&self) -> Result<(Policy, bool)> {
        let file = self.file();
        let policy = self.load_from(file)?;
        let chosen = match file {
            Some(found) if self.policy.is_none() && self.pin.is_none() => {
                Trust::in_state_dir(&state_dir()?).holds(found, &policy)?
            }
            _ => true,
        };
        Ok((policy, chosen))
    }

    /// The policy for starting a child.
    pub fn load_trusted(&self, environment: &Environment) -> Result<Policy> {
        let (policy, chosen) = self.load_with_standing()?;
        if chosen {
            return Ok(policy);
        }
        let decisions = policy.explain(environment.clone())?.decisions;
        let kept = decisions.iter().filter(|decision| decision.kept);
        let kept: Vec<_> = kept
            .map(|decision| decision.name.clone() + if decision.secret { " (secret)" } else { "" })
            .collect();
        let grants = if kept.is_empty() { "nothing".to_owned() } else { kept.join(", ") };
        Err(Error::new(
            ErrorCode::UntrustedPolicy,
            format!("./{POLICY_FILE} is new or has changed, and would grant {grants}"),
        )
        .help(format!(
            "review it, then run `envsieve policy trust`; on a server, pass --pin {}",
            policy.digest()
        )))
    }

    /// What to mask. A policy that is not trusted can add secrets, but cannot declare one public.
    pub fn secrets(&self, environment: &Environment) -> Result<Secrets> {
        let (policy, chosen) = self.load_with_standing()?;
        let secrets = policy.secrets(environment.clone())?;
        Ok(if chosen { secrets } else { secrets.and(Policy::default()?.secrets(environment.clone())?) })
    }
}

pub fn load_policy(path: &Path) -> Result<Policy> {
    if path == "-" { Policy::from_input(Input::stdin()?) } else { Policy::load(path) }
}

pub fn read(path: &Path) -> Result<Input> {
    if path == "-" { Input::stdin() } else { Input::read(path) }
}

#[derive(Args)]
pub struct EnvFiles {
    /// Add the variables of a dotenv file, which win over inherited ones
    #[arg(long, value_name = "FILE")]
    pub env_file: Vec<PathBuf>,
}

impl EnvFiles {
    /// The files' variables alone, in order. Fails with the problems of them all.
    pub fn variables(&self) -> Result<Env> {
        let (mut variables, mut failure) = (Env::default(), None::<Error>);
        for path in &self.env_file {
            match read(path).and_then(|input| Env::from_dotenv(&input)) {
                Ok(more) => variables.extend(&more),
                Err(error) => {
                    failure = Some(failure.into_iter().fold(error, |later, earlier| earlier.and(later)))
                }
            }
        }
        failure.map_or(Ok(variables), Err)
    }

    pub fn environment(&self) -> Result<Environment> {
        let inherited = Environment::current();
        Ok(if self.env_file.is_empty() { inherited } else { inherited.overlay(&self.variables()?) })
    }
}
