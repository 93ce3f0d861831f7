//! The flags that many commands share: which policy, and which environment.

use std::io::{
    self,
    ErrorKind::{NotADirectory, NotFound, PermissionDenied},
};
use std::path::{Component, Path, PathBuf};

use clap::Args;
use envsieve::{
    Additions, Env, Environment, Error, ErrorCode, Input, Policy, Provenance, Result, Secrets, Trust,
    Workplace, state_dir, work_tree,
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
    /// Hide a file or a folder on top of the built-in policy, for a first try
    #[arg(long, value_name = "PATH")]
    hide: Vec<String>,
    /// Lift the built-in cover of a file or a folder, for a first try
    #[arg(long, value_name = "PATH")]
    expose: Vec<String>,
    /// Give the child a stand-in for this well-known key, on top of the built-in policy, for a first try
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    broker: Vec<String>,
    /// Where to look for envsieve.toml, if not here.
    #[arg(skip)]
    pub folder: PathBuf,
}

impl PolicyOptions {
    /// Where the policy file is, if there is one.
    pub fn path(&self) -> PathBuf {
        self.policy.clone().unwrap_or_else(|| self.folder.join(POLICY_FILE))
    }

    /// The policy file in force. A dangling link or an I/O error counts as a file, so that loading fails and it
    /// is not passed over. A folder that the user may not enter holds no policy of theirs.
    pub fn file(&self) -> Option<PathBuf> {
        let is_absent =
            |error: io::Error| matches!(error.kind(), NotFound | NotADirectory | PermissionDenied);
        Some(self.path())
            .filter(|path| self.policy.is_some() || !path.symlink_metadata().is_err_and(is_absent))
    }

    pub fn load(&self) -> Result<Policy> {
        pinned(self.load_unpinned(self.file())?, self.pin.as_deref())
    }

    fn load_unpinned(&self, file: Option<PathBuf>) -> Result<Policy> {
        if file.is_none() {
            self.mention_policy_above();
        }
        if let Some(file) = file.as_ref().filter(|_| !self.broker.is_empty()) {
            let message = format!("--broker cannot change {}", file.display());
            return Err(Error::new(ErrorCode::Usage, message).help("add a [[broker]] entry to the file"));
        }
        let policy = match file {
            None => Policy::first_try(Additions {
                allow: self.allow.clone(),
                presets: self.preset.clone(),
                hide: self.hide.iter().map(|path| from_work_tree(path)).collect(),
                expose: self.expose.iter().map(|path| from_work_tree(path)).collect(),
            })?,
            Some(file) if !self.hide.is_empty() || !self.expose.is_empty() => {
                let message = format!("--hide and --expose cannot change {}", file.display());
                return Err(Error::new(ErrorCode::Usage, message).help("add the path under [files]"));
            }
            Some(file) if self.allow.is_empty() && self.preset.is_empty() => load_policy(&file)?,
            Some(file) => {
                let message = format!("--allow and --preset cannot widen {}", file.display());
                return Err(Error::new(ErrorCode::Usage, message).help("add the rule to the file"));
            }
        };
        let policy = if self.broker.is_empty() { policy } else { policy.brokering(&self.broker)? };
        masking::use_policy(&policy);
        Ok(policy)
    }

    /// Tells the user if a parent folder has a policy file. Such a file is not used, which may be a surprise.
    pub fn mention_policy_above(&self) {
        // Only the hook sets `folder`, and no user is there to read its notices.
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

    /// Whether the user named or pinned the policy. A policy file that was only found in the folder may have
    /// been edited by an agent or a pull request.
    fn is_chosen(&self) -> bool {
        self.policy.is_some() || self.pin.is_some()
    }

    fn provenance(&self) -> Result<Provenance> {
        Trust::in_state_dir(&state_dir()?).provenance(&self.path(), false)
    }

    /// Loads the policy for starting a child. A file that the user did not name or pin must be trusted.
    /// `digest` is set once the policy is read, so that the record of a refusal can name it.
    pub fn load_trusted(&self, environment: &Environment, digest: &mut Option<String>) -> Result<Policy> {
        let file = self.file();
        let is_found = file.is_some() && !self.is_chosen();
        let policy = self.load_unpinned(file)?;
        *digest = Some(policy.digest().to_owned());
        let policy = pinned(policy, self.pin.as_deref())?;
        if is_found {
            policy.check_trust(&self.provenance()?, environment)?;
        }
        Ok(policy)
    }

    /// Fails if `policy`, which these options loaded, was neither named nor pinned, and is not trusted.
    pub fn check_trust(&self, policy: &Policy, environment: &Environment) -> Result<()> {
        if self.file().is_some() && !self.is_chosen() {
            policy.check_trust(&self.provenance()?, environment)?;
        }
        Ok(())
    }

    /// The secrets to mask, from the environment and from files. `policy` is the one that these options
    /// loaded.
    pub fn secrets(&self, policy: &Policy, environment: &Environment, env: &EnvFiles) -> Result<Secrets> {
        self.secrets_by_standing(policy, self.is_chosen(), environment, env)
    }

    fn secrets_by_standing(
        &self,
        policy: &Policy,
        is_chosen: bool,
        environment: &Environment,
        env: &EnvFiles,
    ) -> Result<Secrets> {
        let unrecorded = Provenance { path: String::new(), repository: None, is_chosen, records: Vec::new() };
        let provenance = if is_chosen { unrecorded } else { self.provenance().unwrap_or(unrecorded) };
        let folder = Some(self.folder.clone()).filter(|folder| !folder.as_os_str().is_empty());
        let (in_files, variables) =
            policy.held_in_files(environment, &Workplace { folder, ..env.workplace() })?;
        let inherited = policy.secrets_by_standing(&provenance, environment)?;
        // An unreviewed edit to the policy must not unmask the files' variables either.
        let assigned = policy.secrets_by_standing(&provenance, &Environment::of(variables))?;
        Ok(inherited.and(in_files).and(assigned.unmentioned()))
    }

    /// For when `load` has failed. Returns the policy without checking its pin, or else the built-in one,
    /// with the secrets to mask.
    pub fn salvage(&self, environment: &Environment, env: &EnvFiles) -> Result<(Policy, Secrets)> {
        let policy = self.load_unpinned(self.file()).or_else(|_| Policy::default())?;
        let secrets = self.secrets_by_standing(&policy, false, environment, env)?;
        Ok((policy, secrets))
    }
}

/// Converts a command-line path, relative to the current folder, into a policy path, relative to the work
/// tree.
fn from_work_tree(path: &str) -> String {
    let Ok(here) = std::env::current_dir() else { return path.to_owned() };
    if path.starts_with(['~', '/', '$']) {
        return path.to_owned();
    }
    let mut whole = here.clone();
    for part in Path::new(path).components() {
        match part {
            Component::ParentDir => drop(whole.pop()),
            Component::CurDir => {}
            name => whole.push(name),
        }
    }
    let in_tree = whole.strip_prefix(work_tree(&here)).ok().filter(|rest| !rest.as_os_str().is_empty());
    in_tree.unwrap_or(&whole).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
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
    /// The variables of the `--env-file`s, in order. On failure, the error lists the problems of every file.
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

    /// The current folder as a workplace, with the `--env-file`s among the files to cover.
    pub fn workplace(&self) -> Workplace {
        Workplace { env_files: self.env_file.clone(), ..Workplace::default() }
    }

    pub fn environment(&self) -> Result<Environment> {
        let inherited = Environment::current();
        Ok(if self.env_file.is_empty() { inherited } else { inherited.overlay(&self.variables()?) })
    }
}
