//! What the files hold, for the commands that start no child.

use std::path::{Path, PathBuf};

use super::{Hit, Survey, Workplace, covers_in_place};
use crate::process::can_cover;
use crate::sandbox::wit::Secret;
use crate::sandbox::wit::files::FileVerdict;
use crate::{CoveredFile, Env, Environment, FileKind, Policy, Result, Secrets};

/// What the files of a [`Workplace`] hold. `Debug` shows names only.
#[derive(Debug)]
pub struct FileReport {
    /// Each file that a cover would change, what a child sees there, and why.
    pub files: Vec<CoveredFile>,
    /// Every secret in the files, but for those that the environment has too.
    pub secrets: Secrets,
    /// The variables that the files assign, to put [beside](Environment::beside) an environment.
    pub variables: Env,
}

impl Policy {
    /// What a child at `workplace` would see of each file, on this system. It starts and audits nothing.
    pub fn files(&self, environment: &Environment, workplace: &Workplace) -> Result<FileReport> {
        self.report_on(environment, &self.hits(workplace, environment)?, can_cover()?)
    }

    /// The [`secrets`](FileReport::secrets) and [`variables`](FileReport::variables) of [`files`](Self::files).
    /// It is quicker, as it does not try whether this system can cover them.
    pub fn held_in_files(&self, environment: &Environment, workplace: &Workplace) -> Result<(Secrets, Env)> {
        let report = self.report_on(environment, &self.hits(workplace, environment)?, true)?;
        Ok((report.secrets, report.variables))
    }

    /// The files that hold secrets and that this very process can read.
    pub(crate) fn readable_files(&self) -> Result<Vec<CoveredFile>> {
        let (environment, covered) = (Environment::current(), covers_in_place());
        let mut hits = self.hits(&Workplace::default(), &environment)?;
        // A folder or a `Hidden` file is reported whatever it holds, so drop it if it is covered already.
        // Other files are judged by their content, which a cover has cleaned.
        hits.retain(|hit| hit.file.content.is_some() || covered.binary_search(&hit.real).is_err());
        Ok(self.report_on(&environment, &hits, true)?.files)
    }

    fn hits(&self, workplace: &Workplace, environment: &Environment) -> Result<Vec<Hit>> {
        Ok(self.survey(&self.search(&environment.candidates)?, workplace, &environment.candidates)?.hits)
    }

    pub(crate) fn judge_files(
        &self,
        hits: &[Hit],
        known: &[Secret],
        given: &Env,
        can_cover: bool,
    ) -> Result<FileVerdict> {
        let found: Vec<_> = hits.iter().map(|hit| hit.file.clone()).collect();
        let given = Environment::from(given).pack();
        Ok(self.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_files().call_judge(store, this, &found, known, &given, can_cover)
        })??)
    }

    fn report_on(&self, environment: &Environment, hits: &[Hit], can_cover: bool) -> Result<FileReport> {
        let packed = environment.pack();
        let known = self.call(|guest, store, this| guest.call_secrets(store, this, &packed))??;
        // `filter` fails if a `require` is not met. That has no bearing on the files, so the failure is
        // ignored.
        let flags = self.call(|guest, store, this| guest.call_filter(store, this, &packed))?;
        let given = flags.map(|flags| environment.select(&flags)).unwrap_or_default();
        let verdict = self.judge_files(hits, &known, &given, can_cover)?;
        Ok(FileReport {
            files: verdict.files,
            secrets: Secrets::new(verdict.secrets, self.recipe.memory).unmentioned(),
            variables: Env::unpack(&verdict.variables.packed),
        })
    }
}

/// The dotenv files directly in `folder`. Examples, like `.env.example`, are skipped.
pub fn dotenv_files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let search = Policy::default()?.search(&Env::default())?;
    let found = search.query().in_levels(&[folder], 1)?.files.into_iter();
    let dotenv = found.filter(|(path, name)| search.names[*name].kind == FileKind::Dotenv && !path.is_dir());
    Ok(dotenv.map(|(path, _)| path).collect())
}

impl Env {
    /// The variables of the readable dotenv files directly in `folder`. Examples, like `.env.example`, are
    /// skipped.
    pub fn from_dotenv_files_in(folder: &Path) -> Result<Self> {
        let (policy, nothing) = (Policy::default()?, Self::default());
        let workplace = Workplace { folder: Some(Path::new(".").join(folder)), ..Workplace::default() };
        let mut survey = Survey::new(&workplace, &nothing)?;
        for path in dotenv_files_in(&survey.starts.folder)? {
            survey.add(path, FileKind::Dotenv, None)?;
        }
        Ok(Self::unpack(&policy.judge_files(&survey.hits, &[], &nothing, true)?.variables.packed))
    }
}
