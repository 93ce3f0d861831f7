//! A harness folder, and everything that its runs share.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use envsieve::project::{Registered, Rules};
use envsieve::{Audit, Env, Environment, Error, ErrorCode, Input, Lock, Policy, Result, Trust};

use crate::alerts::AlertCallback;
use crate::http::Endpoint;
use crate::locks::Locks;
use crate::telegram::Telegram;
use crate::vercel::Vercel;

/// Which runs lock their project when they show an authentication failure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LockOn {
    #[default]
    Always,
    /// Spares a run that exited 0.
    Failure,
}

/// `Debug` shows no token.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// What the child may inherit from the orchestrator. The built-in policy by default.
    #[serde(skip)]
    pub policy: Option<Policy>,
    /// The orchestrator's environment. This process's by default.
    #[serde(skip)]
    pub env: Option<Env>,
    /// `audit.jsonl` in the state folder by default.
    #[serde(skip)]
    pub audit: Option<Audit>,
    #[serde(skip)]
    pub on_alert: Option<AlertCallback>,
    /// Where locks and trust are kept. [`envsieve::state_dir`] by default.
    pub state_dir: Option<PathBuf>,
    /// In place of `VERCEL_TOKEN`.
    pub vercel_token: Option<String>,
    /// Alerts are posted here as JSON. In place of `ENVSIEVE_ALERT_WEBHOOK`.
    pub webhook: Option<String>,
    /// HTTPS or loopback only. Never taken from the environment.
    pub vercel_api: Option<String>,
    pub telegram_api: Option<String>,
    pub lock_on: LockOn,
}

/// Cheap to clone, and safe to share between threads.
#[derive(Clone)]
pub struct Projects(pub(crate) Arc<Harness>);

pub(crate) struct Harness {
    pub folder: PathBuf,
    pub rules: Rules,
    pub orchestrator: Environment,
    pub audit: Audit,
    pub trust: Trust,
    pub locks: Locks,
    pub lock_on: LockOn,
    pub vercel: Vercel,
    pub telegram: Option<Telegram>,
    pub webhook: Option<Endpoint>,
    pub on_alert: Option<AlertCallback>,
}

impl Projects {
    /// `folder` holds `env-manifests/` and perhaps `projects.json`.
    pub fn open(folder: impl Into<PathBuf>, settings: Settings) -> Result<Self> {
        let env = settings.env.unwrap_or_else(Env::current);
        let variable = |name: &str| {
            env.get(name)
                .map(|value| value.to_string_lossy().trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        let token = settings.vercel_token.or_else(|| variable("VERCEL_TOKEN"));
        let webhook = settings.webhook.or_else(|| variable("ENVSIEVE_ALERT_WEBHOOK"));
        // However they were given, these are masked and cannot pass under another name.
        let keys = [("VERCEL_TOKEN", &token), ("ENVSIEVE_ALERT_WEBHOOK", &webhook)];
        let keys = keys.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?))).collect();

        let state = std::path::absolute(settings.state_dir.map_or_else(envsieve::state_dir, Ok)?)?;
        let audit = settings.audit.map_or_else(
            || {
                std::fs::create_dir_all(&state)
                    .map(|()| Audit::file(state.join("audit.jsonl")))
                    .map_err(|error| Error::io(ErrorCode::AuditFailed, "create", &state, &error))
            },
            Ok,
        )?;
        let telegram_api = Endpoint::new(
            "Telegram",
            settings.telegram_api.as_deref().unwrap_or("https://api.telegram.org"),
        )?;
        let telegram = variable("TELEGRAM_BOT_TOKEN").zip(variable("TELEGRAM_CHAT_ID"));
        Ok(Self(Arc::new(Harness {
            folder: std::path::absolute(folder.into())?,
            rules: Rules(settings.policy.map_or_else(Policy::default, Ok)?.with_audit(audit.clone())),
            orchestrator: Environment::from(&env).beside(&keys),
            audit,
            trust: Trust::in_state_dir(&state),
            locks: Locks(state.join("locks")),
            lock_on: settings.lock_on,
            vercel: Vercel::new(
                Endpoint::new("Vercel", settings.vercel_api.as_deref().unwrap_or("https://api.vercel.com"))?,
                token,
            ),
            telegram: telegram.map(|(token, chat)| Telegram { api: telegram_api, token, chat }),
            webhook: webhook.map(|url| Endpoint::new("the alert webhook", &url)).transpose()?,
            on_alert: settings.on_alert,
        })))
    }

    /// The projects that are locked now.
    pub fn locks(&self) -> Result<Vec<Lock>> {
        Ok(self.0.locks.all()?.into_iter().map(Lock::from).collect())
    }

    /// Returns whether the project was locked.
    pub fn unlock(&self, slug: &str) -> Result<bool> {
        self.0.unlock(slug, "operator")
    }
}

impl Harness {
    pub(crate) fn manifests(&self) -> PathBuf {
        self.folder.join("env-manifests")
    }

    pub(crate) fn manifest_path(&self, slug: &str) -> Result<PathBuf> {
        self.rules.check_slug(slug)?;
        Ok(self.manifests().join(format!("{slug}.json")))
    }

    pub(crate) fn manifest(&self, slug: &str) -> Result<Input> {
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
        self.rules.read_registry(Input::read(path)?, &self.folder.canonicalize()?.join(".."))
    }

    pub(crate) fn unlock(&self, slug: &str, by: &str) -> Result<bool> {
        self.rules.check_slug(slug)?;
        let was_locked = self.locks.get(slug)?.is_some();
        if was_locked {
            self.audit.record("project_unlocked", serde_json::json!({ "project_slug": slug, "by": by }))?;
        }
        self.locks.remove(slug).map(|()| was_locked)
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Settings").field("policy", &self.policy).finish_non_exhaustive()
    }
}

impl fmt::Debug for Projects {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Projects").field(&self.0.folder).finish()
    }
}

/// Replaces the file in one step, so that a reader sees the old text or the new.
pub(crate) fn write_atomically(path: &std::path::Path, text: &str) -> Result<()> {
    let write = || {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.with_file_name("");
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        std::io::Write::write_all(&mut file, text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| Error::io(ErrorCode::Io, "write", path, &error))
}
