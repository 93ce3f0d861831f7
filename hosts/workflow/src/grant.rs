//! One run's secrets, and everything that is done with them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use envsieve::process::{Epilogue, Invocation, Plan};
use envsieve::project::{Decided, SandcastleVariables};
use envsieve::{Alert, Env, Environment, Error, ErrorCode, Input, Policy, Result, ScanReport, Secrets};
use serde_json::{Value, json};

use crate::config_file::ConfigFile;
use crate::folder::is_absence;
use crate::launcher_files::LauncherFiles;
use crate::layout::{WorkTree, real};
use crate::reporter::Reporter;
use crate::reviewed::Reviewed;

/// One run's secrets. Dropping it removes its config file. `Debug` and `Serialize` show no value.
#[derive(serde::Serialize)]
pub struct Grant {
    /// The project.
    pub slug: String,
    /// The id in the audit log.
    pub run_id: String,
    /// The work tree, if the request or the registry named one.
    pub workdir: Option<PathBuf>,
    /// The manifest's digest.
    pub digest: String,
    /// The names that are withheld until someone sets their criticality in the manifest.
    pub unreviewed: Vec<String>,
    /// What the user should hear: names only.
    pub notices: Vec<String>,
    /// Whether a lock on the project ends this grant's runs.
    pub stops_on_lock: bool,
    /// Whether `projects.json` chose the project, and not the caller.
    #[serde(skip)]
    pub(crate) is_chosen_by_registry: bool,
    #[serde(skip)]
    pub(crate) reporter: Reporter,
    #[serde(skip)]
    pub(crate) decided: Decided,
    #[serde(skip)]
    pub(crate) config: Mutex<Option<ConfigFile>>,
}

/// The names in a launcher's own `agent.env` and `sandbox.env`.
#[derive(Debug, Clone, Default, serde::Deserialize)]
pub struct LauncherNames {
    /// Those of `agent.env`.
    pub agent: Vec<String>,
    /// Those of `sandbox.env`.
    pub sandbox: Vec<String>,
}

impl LauncherNames {
    fn variables(self, granted: &Env, tree: &Path) -> Result<SandcastleVariables> {
        Ok(SandcastleVariables {
            granted: granted.names().map(|name| name.to_string_lossy().into_owned()).collect(),
            dotenv: sandcastle_dotenv(tree)?.map(Into::into),
            agent_names: self.agent,
            sandbox_names: self.sandbox,
        })
    }

    /// For a launcher that has only the config file, whose variables are `granted`: checks that
    /// Sandcastle would add nothing in `tree`, and returns what to mask. `own` is the launcher's environment.
    pub fn adopt_config(self, base: &Policy, own: Env, granted: &Env, tree: &Path) -> Result<Secrets> {
        base.adopt_config(&self.variables(granted, tree)?, &Environment::of(own).set(granted))
    }
}

fn sandcastle_dotenv(tree: &Path) -> Result<Option<Input>> {
    let path = tree.join(".sandcastle/.env");
    match path.metadata() {
        // Refuse a pipe, which could block, or give us one text and Sandcastle another.
        Ok(file) if !file.is_file() => {
            Err(Error::new(ErrorCode::SandcastleRefused, format!("{} is not a regular file", path.display())))
        }
        Ok(_) => Input::read(path).map(Some),
        Err(error) if is_absence(&error) => Ok(None),
        Err(error) => Err(Error::io(ErrorCode::Unreadable, "read", &path, &error)),
    }
}

impl Grant {
    /// The project's own variables.
    pub fn env(&self) -> &Env {
        &self.decided.env
    }

    /// The project's variables, plus those that the base policy lets the orchestrator pass on.
    pub fn child_env(&self) -> &Env {
        &self.decided.child_env
    }

    /// The project's secrets and the orchestrator's, for a redactor or a scan.
    pub fn secrets(&self) -> Secrets {
        self.decided.secrets()
    }

    /// Looks for this grant's [`secrets`](Self::secrets) in files and folders.
    pub fn scan(&self, paths: &[PathBuf]) -> Result<ScanReport> {
        self.secrets().scan(paths, |_, _| {})
    }

    fn config(&self) -> MutexGuard<'_, Option<ConfigFile>> {
        self.config.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes the launchers' config file to memory, with the caller's own `fields` merged in. A
    /// second call replaces the first one's file.
    pub fn config_file(&self, fields: &Value) -> Result<PathBuf> {
        let path = self.write_config(fields).map_err(|error| self.refused(error))?;
        self.serve_config().map(|()| path)
    }

    fn refused(&self, error: Error) -> Error {
        self.reporter.harness.refused(Some(&self.slug), Some(&self.run_id), error)
    }

    fn write_config(&self, fields: &Value) -> Result<PathBuf> {
        self.decided.check_without_broker()?;
        if let Some(tree) = &self.workdir {
            self.enter_tree(tree, LauncherNames::default())?;
        }
        let fields = Input::from_object("config", fields)?;
        let text = self.reporter.reviewed.manifest.sandcastle_config(self.env(), fields)?;
        let mut config = self.config();
        *config = None;
        Ok(config.insert(ConfigFile::create(&self.run_id, text)?).path.clone())
    }

    /// Removes the config file now.
    pub fn close(&self) {
        *self.config() = None;
    }

    /// Checks that the manifest may be used in `tree`, and that Sandcastle would add nothing there.
    /// From now on, a report reads Sandcastle's logs in that tree too.
    pub fn check_tree(&self, tree: &Path, names: LauncherNames) -> Result<()> {
        let checked = self.decided.check_without_broker().and_then(|()| self.enter_tree(tree, names));
        checked.map_err(|error| self.refused(error))
    }

    fn enter_tree(&self, tree: &Path, names: LauncherNames) -> Result<()> {
        self.reporter.reviewed.check(&self.reporter.harness, &WorkTree::named(tree)?)?;
        self.reporter.logs().watch(&real(tree)?);
        self.reporter.reviewed.manifest.check_sandcastle(&names.variables(self.env(), tree)?)
    }

    /// Puts the config file's path in place of `{config}`, writing the file if there is none yet.
    fn expand(&self, word: &mut OsString) -> Result<()> {
        if let Some(text) = word.to_str().filter(|text| text.contains("{config}")) {
            let existing = self.config().as_ref().map(|config| config.path.clone());
            let path = match existing {
                Some(path) => path,
                None => self.write_config(&json!({}))?,
            };
            *word = text.replace("{config}", &path.to_string_lossy()).into();
        }
        Ok(())
    }

    /// Prepares a project's run, for the host to start. The child's folder is the invocation's, else the work
    /// tree, else the current folder. The epilogue [reports](Self::report) on the run, however it ends.
    pub fn plan(&self, invocation: Invocation) -> Result<(Plan, Epilogue)> {
        let planned = self.plan_without_threads(invocation)?;
        self.serve_config().map(|()| planned)
    }

    /// As [`plan`](Self::plan), for a host that has yet to fork. It must call
    /// [`serve_config`](Self::serve_config) afterwards.
    pub fn plan_without_threads(&self, invocation: Invocation) -> Result<(Plan, Epilogue)> {
        self.prepare(invocation).map_err(|error| self.refused(error))
    }

    /// Starts the thread that feeds the config file, if that is a FIFO.
    pub fn serve_config(&self) -> Result<()> {
        #[cfg(unix)]
        self.config().as_mut().map_or(Ok(()), ConfigFile::serve).map_err(|error| self.refused(error))?;
        Ok(())
    }

    fn prepare(&self, mut invocation: Invocation) -> Result<(Plan, Epilogue)> {
        let Reporter { harness, reviewed, .. } = &self.reporter;
        let named = invocation.folder.as_deref().map(Path::new);
        let folder = real(named.or(self.workdir.as_deref()).unwrap_or(Path::new(".")))?;
        self.enter_tree(&folder, LauncherNames::default())?;
        self.reporter.logs().watch_afresh(&folder);
        if self.stops_on_lock {
            harness.check_unlocked(&self.slug)?;
        }
        for word in [&mut invocation.program].into_iter().chain(&mut invocation.arguments) {
            self.expand(word)?;
        }
        let launcher = LauncherFiles::beside(harness, &folder)?;
        let mut workplace = harness.workplace(&self.slug, &self.run_id, &launcher)?;
        workplace.env_files.append(&mut invocation.workplace.env_files);
        let invocation = Invocation {
            folder: Some(folder.into()),
            workplace,
            run_id: Some(self.run_id.clone()),
            ..invocation
        };
        let (plan, epilogue) = self.decided.plan(invocation)?;
        if !plan.is_covered() {
            let Reviewed { manifest, provenance, .. } = &**reviewed;
            manifest.check_uncovered(provenance, self.is_chosen_by_registry, &launcher.folders)?;
        }
        let reporter = self.reporter.clone();
        Ok((
            plan,
            epilogue.reporting(move |tail, exit_code, rejected| reporter.report(tail, exit_code, rejected)),
        ))
    }

    /// Runs `command` filtered, isolated and redacted, then [reports](Self::report) on its output.
    #[cfg(unix)]
    pub fn run(
        &self,
        command: impl IntoIterator<Item = impl Into<OsString>>,
        folder: Option<&Path>,
    ) -> Result<(std::process::ExitStatus, Option<Alert>)> {
        use envsieve::process::{Child, Stdio};

        let invocation = Invocation { folder: folder.map(Into::into), ..Invocation::new(command) };
        let mut child = Child::start(self.plan(invocation)?, None, [&Stdio::Inherit; 2])?;
        if let Err(error) = self.watch(child.id()) {
            child.kill()?;
            child.wait()?;
            return Err(error);
        }
        Ok((child.wait()?, child.alert))
    }

    /// If `stop_on_lock` is set, ends the process `pid` and its descendants when the project is locked.
    /// A host that starts a [plan](Self::plan) calls this with the child's id, or its supervisor's.
    pub fn watch(&self, pid: u32) -> Result<()> {
        if !self.stops_on_lock {
            return Ok(());
        }
        #[cfg(unix)]
        if let Some(root) = pid.try_into().ok().and_then(rustix::process::Pid::from_raw) {
            let Reporter { harness, was_stopped, .. } = &self.reporter;
            return Ok(crate::stop::watch(
                harness.locks.clone(),
                self.slug.clone(),
                root,
                was_stopped.clone(),
            )?);
        }
        Err(Error::new(ErrorCode::Usage, format!("the process {pid} cannot be watched")))
    }

    /// Whether a lock on the project has ended a run of this grant.
    pub fn was_stopped(&self) -> bool {
        self.reporter.was_stopped.load(Ordering::SeqCst)
    }

    /// As [`report`](Self::report), for a sandbox that has closed while the run goes on.
    pub fn check_output(&self, log_tail: &[u8], exit_code: Option<i32>) -> Result<Option<Alert>> {
        self.reporter.check_output(log_tail, exit_code, &[])
    }

    /// Audits the end of a run, and reads its last lines and what is new in Sandcastle's logs. On an
    /// authentication failure it locks the project, alerts, and returns the alert.
    /// `exit_code` is `None` for a signal, or if not known.
    pub fn report(&self, log_tail: &[u8], exit_code: Option<i32>) -> Result<Option<Alert>> {
        self.reporter.report(log_tail, exit_code, &[])
    }
}

impl std::fmt::Debug for Grant {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Grant")
            .field("slug", &self.slug)
            .field("run_id", &self.run_id)
            .field("env", self.env())
            .finish()
    }
}
