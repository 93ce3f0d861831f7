//! A harness folder, and everything that its runs share.

use std::path::PathBuf;

use envsieve::project::{self, Registered};
use envsieve::{
    Audit, Environment, Error, ErrorCode, Input, Policy, Result, Trust, Workplace, dotenv_files_in,
};
use serde_json::json;

use crate::alerts::Alerts;
use crate::config_file;
use crate::folder::is_present;
use crate::launcher_files::LauncherFiles;
use crate::layout::real;
use crate::locks::{LockOn, Locks};
use crate::vercel::Vercel;

pub(crate) struct Harness {
    pub folder: PathBuf,
    pub base: Policy,
    /// The files that `base` was read from.
    pub base_files: Vec<PathBuf>,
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
        Ok(self.manifest_file(slug))
    }

    /// As `manifest_path`, for a `slug` that is a file's name already.
    pub(crate) fn manifest_file(&self, slug: &str) -> PathBuf {
        self.manifests().join(format!("{slug}.json"))
    }

    pub(crate) fn read_manifest(&self, slug: &str) -> Result<Input> {
        let path = self.manifest_path(slug)?;
        if !is_present(&path)? {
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
        if !is_present(&path)? {
            return Ok(Vec::new());
        }
        project::read_registry(Input::read(path)?, &real(&self.folder)?.join(".."))
    }

    /// The workplace for a run of `slug`. It hides other projects' work trees, other runs' config files, the
    /// state folder and the launcher's dotenv files.
    pub(crate) fn workplace(&self, slug: &str, run_id: &str, launcher: &LauncherFiles) -> Result<Workplace> {
        let (own, others): (Vec<_>, Vec<_>) =
            self.registry()?.into_iter().partition(|project| project.slug == slug);
        let mut of_others: Vec<_> =
            others.into_iter().filter_map(|project| project.workdir).map(PathBuf::from).collect();
        // Two projects may be deployed from one folder.
        of_others.retain(|tree| !own.iter().any(|project| project.workdir.as_deref() == tree.to_str()));
        of_others.extend([self.locks.state.clone(), config_file::path_of("*")]);
        let mut env_files = Vec::new();
        for folder in &launcher.folders {
            env_files.extend(dotenv_files_in(folder)?);
        }
        // As `env_files` they are read, so that their secrets are masked. None of their lines is the project's.
        of_others.extend(env_files.iter().cloned());
        let own = vec![config_file::path_of(run_id)];
        Ok(Workplace { env_files, of_others, own, read_only: launcher.rules.clone(), ..Workplace::default() })
    }

    /// Audits that a run was refused with `error`, and returns that.
    pub(crate) fn refused(&self, slug: Option<&str>, run_id: Option<&str>, error: Error) -> Error {
        self.audit.refusal("sandcastle_env_refused", json!({ "run_id": run_id, "project_slug": slug }), error)
    }

    /// Fails if the project is locked.
    pub(crate) fn check_unlocked(&self, slug: &str) -> Result<()> {
        match self.locks.get(slug)? {
            Some(lock) => Err(lock.refusal()),
            None => Ok(()),
        }
    }
}
