//! A harness folder, and everything that its runs share.

use std::path::PathBuf;

use envsieve::project::{self, Registered};
use envsieve::{Audit, Environment, Error, ErrorCode, Input, Policy, Result, Trust};

use crate::alerts::Alerts;
use crate::layout::real;
use crate::locks::{LockOn, Locks};
use crate::vercel::Vercel;

pub(crate) struct Harness {
    pub folder: PathBuf,
    pub base: Policy,
    pub orchestrator: Environment,
    pub audit: Audit,
    pub trust: Trust,
    pub locks: Locks,
    pub lock_on: LockOn,
    pub stop_on_lock: bool,
    pub vercel: Vercel,
    pub alerts: Alerts,
}

impl Harness {
    pub(crate) fn manifests(&self) -> PathBuf {
        self.folder.join("env-manifests")
    }

    pub(crate) fn manifest_path(&self, slug: &str) -> Result<PathBuf> {
        project::check_slug(slug)?;
        Ok(self.manifests().join(format!("{slug}.json")))
    }

    pub(crate) fn read_manifest(&self, slug: &str) -> Result<Input> {
        let path = self.manifest_path(slug)?;
        if !path.exists() {
            let error = Error::new(ErrorCode::UnknownProject, format!("there is no {}", path.display()));
            return Err(error.help(format!("`envsieve project init {slug}` writes it")));
        }
        Input::read(path)
    }

    pub(crate) fn registry_path(&self) -> PathBuf {
        self.folder.join("projects.json")
    }

    pub(crate) fn registry(&self) -> Result<Vec<Registered>> {
        let path = self.registry_path();
        if !path.exists() {
            return Ok(Vec::new());
        }
        project::read_registry(Input::read(path)?, &real(&self.folder)?.join(".."))
    }

    /// Fails if the project is locked.
    pub(crate) fn check_unlocked(&self, slug: &str) -> Result<()> {
        match self.locks.get(slug)? {
            Some(lock) => Err(lock.refusal()),
            None => Ok(()),
        }
    }
}
