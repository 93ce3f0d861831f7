//! The flags that many commands share: which policy, and which environment.

use std::path::{Path, PathBuf};

use clap::Args;
use envsieve::{
    Env, Environment, Error, ErrorCode, Input, Policy, Provenance, Result, Secrets, Trust, state_dir,
};

use crate::{masking, ui};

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
    /// Where to look for envsieve.toml, if not here.
    #[arg(skip)]
    pub folder: PathBuf,
}

impl PolicyOptions {
    /// Where the policy file is, if there is one.
    pub fn path(&self) -> PathBuf {
        self.policy.clone().unwrap_or_else(|| self.folder.join(POLICY_FILE))
    }

    /// The policy file in force. A dangling link counts, so that it fails and is not passed over.
    pub fn file(&self) -> Option<PathBuf> {
        Some(self.path()).filter(|path| self.policy.is_some() || path.symlink_metadata().is_ok())
    }

    pub fn load(&self) -> Result<Policy> {
        pinned(self.load_unpinned(self.file())?, self.pin.as_deref())
    }

    fn load_unpinned(&self, file: Option<PathBuf>) -> Result<Policy> {
        if file.is_none() {
            self.mention_policy_above();
        }
        let policy = match file {
            None => Policy::default_with(self.allow.clone(), self.preset.clone())?,
            Some(file) if self.allow.is_empty() && self.preset.is_empty() => load_policy(&file)?,
            Some(file) => {
                let message = format!("--allow and --preset cannot widen {}", file.display());
                return Err(Error::new(ErrorCode::Usage, message).help("add the rule to the file"));
            }
        };
        masking::use_policy(&policy);
        Ok(policy)
    }

    /// No parent folder has a say in which policy is used, and whoever works in a subfolder may not expect that.
    pub fn mention_policy_above(&self) {
        // The hook looks in a folder of its own, and has nobody to tell.
        let Some(here) = std::env::current_dir().ok().filter(|_| self.folder.as_os_str().is_empty()) else {
            return;
        };
        if let Some(levels) = here.ancestors().skip(1).position(|folder| folder.join(POLICY_FILE).is_file()) {
            let above = "../".repeat(levels + 1);
            ui::notice(&format!(
                "{above}{POLICY_FILE} is not in force in this folder, so the built-in policy is: run this in {above}, or pass --policy"
            ));
        }
    }

    /// Whether the user named the policy. One that was merely found may have been edited by an
    /// agent or a pull request.
    fn is_chosen(&self) -> bool {
        self.policy.is_some() || self.pin.is_some()
    }

    fn provenance(&self) -> Result<Provenance> {
        Trust::in_state_dir(&state_dir()?).provenance(&self.path(), false)
    }

    /// The policy for starting a child.
    pub fn load_trusted(&self, environment: &Environment) -> Result<Policy> {
        let file = self.file();
        let is_found = file.is_some() && !self.is_chosen();
        let policy = pinned(self.load_unpinned(file)?, self.pin.as_deref())?;
        if is_found {
            policy.check_trust(&self.provenance()?, environment)?;
        }
        Ok(policy)
    }

    /// Fails if `policy`, which these options loaded, was merely found and is not trusted.
    pub fn check_trust(&self, policy: &Policy, environment: &Environment) -> Result<()> {
        if self.file().is_some() && !self.is_chosen() {
            policy.check_trust(&self.provenance()?, environment)?;
        }
        Ok(())
    }

    /// What to mask, by `policy`, which these options loaded.
    pub fn secrets(&self, policy: &Policy, environment: &Environment) -> Result<Secrets> {
        if self.is_chosen() {
            policy.secrets(environment.clone())
        } else {
            self.secrets_of_unchosen(policy, environment)
        }
    }

    fn secrets_of_unchosen(&self, policy: &Policy, environment: &Environment) -> Result<Secrets> {
        let unknown =
            Provenance { path: String::new(), repository: None, is_chosen: false, records: Vec::new() };
        policy.secrets_by_standing(&self.provenance().unwrap_or(unknown), environment)
    }

    /// When `load` has failed: the nearest policy that can be had, and what to mask all the same.
    pub fn salvage(&self, environment: &Environment) -> Result<(Policy, Secrets)> {
        let policy = self.load_unpinned(self.file()).or_else(|_| Policy::default())?;
        let secrets = self.secrets_of_unchosen(&policy, environment)?;
        Ok((policy, secrets))
    }
}

pub fn pinned(policy: Policy, pin: Option<&str>) -> Result<Policy> {
    match pin {
        Some(pin) => policy.pin(pin),
        None => Ok(policy),
    }
}

pub fn load_policy(path: &Path) -> Result<Policy> {
    if path == "-" { Policy::from_input(Input::stdin()?) } else { Policy::load(path) }
}

pub fn read(path: &Path) -> Result<Input> {
    if path == "-" { Input::stdin() } else { Input::read(path) }
}

pub fn read_dotenv(path: &Path, earlier: &Env) -> Result<Env> {
    let variables = Env::from_dotenv_over(&read(path)?, earlier)?;
    masking::add_variables(&variables);
    Ok(variables)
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
        let (mut variables, mut errors) = (Env::default(), Vec::new());
        for path in &self.env_file {
            match read_dotenv(path, &Env::current().iter().chain(&variables).collect()) {
                Ok(more) => variables.extend(&more),
                Err(error) => errors.push(error),
            }
        }
        errors.into_iter().reduce(Error::and).map_or(Ok(variables), Err)
    }

    pub fn environment(&self) -> Result<Environment> {
        let inherited = Environment::current();
        Ok(if self.env_file.is_empty() { inherited } else { inherited.overlay(&self.variables()?) })
    }
}
