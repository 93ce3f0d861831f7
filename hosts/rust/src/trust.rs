//! The user's record of which policy files they have reviewed, as `direnv allow` keeps one.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

pub use crate::sandbox::wit::trust::Provenance;
use crate::{Environment, Error, ErrorCode, Policy, Result, Secrets};

/// The file of trust records. The component says what they mean.
#[derive(Debug, Clone)]
pub struct Trust {
    file: PathBuf,
}

impl Trust {
    /// The records that are kept in `state_dir`.
    pub fn in_state_dir(state_dir: &Path) -> Self {
        Self { file: state_dir.join("trusted.jsonl") }
    }

    /// Trusts the file at `path` for as long as it holds `policy`.
    pub fn record(&self, path: &Path, policy: &Policy) -> Result<()> {
        let path = recorded_path(path)?;
        let line = policy
            .recipe
            .call(|exports, store, this| exports.envsieve_sieve_trust().call_record_of(store, this, &path))?;
        let append = || {
            fs::create_dir_all(self.file.with_file_name(""))?;
            crate::audit::open_log(&self.file)?.write_all(format!("{line}\n").as_bytes())
        };
        append().map_err(|error| Error::io(ErrorCode::Io, "write", &self.file, &error))
    }

    /// What is known of the file at `path`. Records that cannot be read trust nothing.
    pub fn provenance(&self, path: &Path, is_chosen: bool) -> Result<Provenance> {
        Ok(Provenance {
            path: recorded_path(path)?,
            is_chosen,
            records: fs::read(&self.file).unwrap_or_default(),
        })
    }
}

/// The real folder, and the file's own name.
fn recorded_path(path: &Path) -> Result<String> {
    let folder = std::path::absolute(path).and_then(|path| path.with_file_name("").canonicalize());
    let folder = folder.map_err(|error| Error::io(ErrorCode::Unreadable, "read", path, &error))?;
    Ok(folder.join(path.file_name().unwrap_or_default()).to_string_lossy().into_owned())
}

impl Policy {
    /// Fails unless this policy has been reviewed, and says what it would grant of `environment`.
    pub fn check_trust(&self, provenance: &Provenance, environment: &Environment) -> Result<()> {
        let environment = environment.pack();
        Ok(self.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_trust().call_check(store, this, provenance, &environment)
        })??)
    }

    /// As [`secrets`](Self::secrets), but a policy that has not been reviewed can take none away.
    pub fn secrets_by_standing(&self, provenance: &Provenance, environment: &Environment) -> Result<Secrets> {
        let environment = environment.pack();
        let found = self.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_trust().call_secrets(store, this, provenance, &environment)
        })??;
        Ok(Secrets::new(found, self.recipe.memory))
    }
}
