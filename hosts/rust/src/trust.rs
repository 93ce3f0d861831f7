//! The user's record of which policy files they have reviewed, as `direnv allow` keeps one.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use envsieve_search::git::Repositories;

use crate::sandbox::pool;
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

    /// Trusts the file at `path` whenever it holds `policy`. Outside a git repository, that ends the
    /// trust in what it held before.
    pub fn record(&self, path: &Path, policy: &Policy) -> Result<()> {
        let provenance = self.provenance(path, false)?;
        self.append(&policy.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_trust().call_record_of(store, this, &provenance)
        })?)
    }

    /// Revokes trust in the file at `path`, in every work tree: for the digest `only`, or else for all
    /// digests.
    pub fn revoke(&self, path: &Path, only: Option<&str>) -> Result<()> {
        let provenance = self.provenance(path, false)?;
        self.append(&pool::call(|exports, store| {
            exports.envsieve_sieve_trust().call_revocation(store, &provenance, only)
        })?)
    }

    /// The digests that are trusted for the file at `path`.
    pub fn digests(&self, path: &Path) -> Result<Vec<String>> {
        let provenance = self.provenance(path, false)?;
        pool::call(|exports, store| exports.envsieve_sieve_trust().call_digests(store, &provenance))
    }

    fn append(&self, line: &str) -> Result<()> {
        let append = || {
            fs::create_dir_all(self.file.with_file_name(""))?;
            crate::audit::append(&self.file, line)
        };
        append().map_err(|error| Error::io(ErrorCode::Io, "write", &self.file, &error))
    }

    /// Where the file at `path` is, with the trust records. A chosen file needs none.
    pub fn provenance(&self, path: &Path, is_chosen: bool) -> Result<Provenance> {
        let path = recorded_path(path)?;
        Ok(Provenance {
            repository: name_in_repository(&path)?.map(|name| name.to_string_lossy().into_owned()),
            path: path.to_string_lossy().into_owned(),
            is_chosen,
            records: if is_chosen { Vec::new() } else { self.records()? },
        })
    }

    /// Records that cannot be read are an error, since they may say that a file has changed.
    fn records(&self) -> Result<Vec<u8>> {
        match fs::read(&self.file) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(Vec::new())
            }
            read => read.map_err(|error| Error::io(ErrorCode::Unreadable, "read", &self.file, &error)),
        }
    }
}

/// `path` with the links in its folder resolved. The file's own name is kept, even if it is a link.
fn recorded_path(path: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(path).and_then(|path| path.with_file_name("").canonicalize());
    let folder = folder.map_err(|error| Error::io(ErrorCode::Unreadable, "read", path, &error))?;
    Ok(folder.join(path.file_name().unwrap_or_default()))
}

/// A name for `file` that is the same in every work tree: the shared git folder, joined with the file's path
/// inside its work tree.
fn name_in_repository(file: &Path) -> Result<Option<PathBuf>> {
    let Some(repository) = Repositories::default().above(file)? else { return Ok(None) };
    let shared = if repository.is_linked { repository.shared.clone() } else { repository.root.join(".git") };
    Ok(file.strip_prefix(&repository.root).ok().map(|inside| shared.join(inside)))
}

impl Policy {
    /// How this differs from what was last trusted, and what `check` finds in it, line by line.
    pub fn changes(&self, provenance: &Provenance) -> Result<Vec<String>> {
        Ok(self.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_trust().call_changes(store, this, provenance)
        })??)
    }

    /// Fails unless this policy has been reviewed, and says what it would grant of `environment`.
    pub fn check_trust(&self, provenance: &Provenance, environment: &Environment) -> Result<()> {
        let environment = environment.pack();
        let checked = self.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_trust().call_check(store, this, provenance, &environment)
        })?;
        checked.map_err(|failure| self.refused(None, failure.into()))
    }

    /// As [`secrets`](Self::secrets), but an unreviewed policy cannot stop anything from being a secret.
    pub fn secrets_by_standing(&self, provenance: &Provenance, environment: &Environment) -> Result<Secrets> {
        let environment = environment.pack();
        let found = self.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_trust().call_secrets(store, this, provenance, &environment)
        })??;
        Ok(Secrets::new(found, self.recipe.memory))
    }
}
