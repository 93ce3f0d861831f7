//! Which projects are locked, and which missing variables have had their alert.
//!
//! Several machines may share the state folder. Each file is replaced atomically, so a reader needs no file
//! lock. A writer decides from what it reads, so it holds the folder's file lock for both steps.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use envsieve::{Error, ErrorCode, Lock, Result};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::folder::{is_present, json_stems, write_atomically};
use crate::lock_period::LockPeriod;

/// Which runs lock their project when they show an authentication failure. All of them alert.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LockOn {
    /// Every run.
    #[default]
    Always,
    /// Every run but one that exited 0.
    Failure,
    /// No run.
    Never,
}

impl From<LockOn> for envsieve::project::LockOn {
    fn from(lock_on: LockOn) -> Self {
        match lock_on {
            LockOn::Always => Self::Always,
            LockOn::Failure => Self::Failure,
            LockOn::Never => Self::Never,
        }
    }
}

/// A lock's file.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct StoredLock {
    pub version: u32,
    pub project_slug: String,
    pub run_id: String,
    /// The variables most likely to have caused the failure.
    pub var_names: Vec<String>,
    pub since: Timestamp,
    pub until: Timestamp,
}

impl StoredLock {
    fn new(slug: &str, run_id: &str, var_names: Vec<String>, since: Timestamp, period: LockPeriod) -> Self {
        let since = since - SignedDuration::from_nanos(since.subsec_nanosecond().into());
        Self {
            version: 1,
            project_slug: slug.into(),
            run_id: run_id.into(),
            var_names,
            since,
            until: since + period.0,
        }
    }

    /// What a run of the locked project is told.
    pub(crate) fn refusal(&self) -> Error {
        let Self { project_slug: slug, until, var_names, .. } = self;
        let suspects = if var_names.is_empty() { "its credentials".into() } else { var_names.join(", ") };
        Error::new(
            ErrorCode::ProjectLocked,
            format!("{slug} is locked until {until} after an authentication failure"),
        )
        .help(format!("check {suspects}, then run `envsieve project unlock {slug}`"))
    }
}

impl From<StoredLock> for Lock {
    fn from(StoredLock { version, project_slug, run_id, var_names, since, until }: StoredLock) -> Self {
        Self { version, project_slug, run_id, var_names, since: since.to_string(), until: until.to_string() }
    }
}

/// For each missing variable, until when its alert is not repeated.
type Alerted = BTreeMap<String, Timestamp>;

#[derive(Clone)]
pub(crate) struct Locks {
    pub state: PathBuf,
    pub period: LockPeriod,
}

impl Locks {
    fn path(&self, slug: &str) -> PathBuf {
        self.state.join(format!("locks/{slug}.json"))
    }

    /// Runs `write` while no other thread, process or machine writes.
    fn exclusively<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        let path = self.state.join("writer.lock");
        let take_turn = || {
            std::fs::create_dir_all(&self.state)?;
            let file = File::options().read(true).append(true).create(true).open(&path)?;
            file.lock().map(|()| file)
        };
        let failed = |error| Error::io(ErrorCode::Io, "lock", &path, &error);
        let file = take_turn().map_err(failed)?;
        let written = write();
        // Unlock explicitly. Closing is not enough, since a child forked meanwhile shares the lock.
        file.unlock().map_err(failed)?;
        written
    }

    /// Locks the project, and returns when its lock ends. It never shortens a lock.
    pub(crate) fn set(&self, slug: &str, run_id: &str, var_names: Vec<String>) -> Result<Timestamp> {
        self.exclusively(|| {
            let mut lock = StoredLock::new(slug, run_id, var_names, Timestamp::now(), self.period);
            if let Some(earlier) = self.get(slug)? {
                lock.until = lock.until.max(earlier.until);
            }
            write_atomically(&self.path(slug), &format!("{}\n", json!(lock)))?;
            Ok(lock.until)
        })
    }

    /// The project's current lock. A damaged lock file counts as a lock for one period from when it was
    /// written.
    pub(crate) fn get(&self, slug: &str) -> Result<Option<StoredLock>> {
        let Some((content, written)) = read(&self.path(slug))? else { return Ok(None) };
        let lock = serde_json::from_slice(&content).unwrap_or_else(|_| {
            let written = written.try_into().unwrap_or_else(|_| Timestamp::now());
            StoredLock::new(slug, "", Vec::new(), written, self.period)
        });
        Ok((lock.until > Timestamp::now()).then_some(lock))
    }

    pub(crate) fn all(&self) -> Result<Vec<StoredLock>> {
        let folder = self.state.join("locks");
        if !is_present(&folder)? {
            return Ok(Vec::new());
        }
        json_stems(&folder)?.iter().filter_map(|slug| self.get(slug).transpose()).collect()
    }

    /// Removes the project's lock if it has one and `approve` says so. Returns whether it did.
    pub(crate) fn remove(
        &self,
        slug: &str,
        approve: impl FnOnce(&StoredLock) -> Result<bool>,
    ) -> Result<bool> {
        self.exclusively(|| {
            let Some(lock) = self.get(slug)? else { return Ok(false) };
            if !approve(&lock)? {
                return Ok(false);
            }
            let path = self.path(slug);
            std::fs::remove_file(&path).map_err(|error| Error::io(ErrorCode::Io, "remove", &path, &error))?;
            Ok(true)
        })
    }

    /// Notes that `names` get their alert now. Returns those that had none in the last period.
    pub(crate) fn claim_alert(&self, slug: &str, names: &[String]) -> Result<Vec<String>> {
        self.edit_alerted(slug, |alerted| {
            let new: Vec<_> = names.iter().filter(|name| !alerted.contains_key(*name)).cloned().collect();
            alerted.extend(new.iter().map(|name| (name.clone(), Timestamp::now() + self.period.0)));
            new
        })
    }

    /// Undoes `claim_alert`, so that the next run tries the alert again.
    pub(crate) fn release_alert(&self, slug: &str, names: &[String]) -> Result<()> {
        self.edit_alerted(slug, |alerted| alerted.retain(|name, _| !names.contains(name)))
    }

    fn edit_alerted<T>(&self, slug: &str, edit: impl FnOnce(&mut Alerted) -> T) -> Result<T> {
        let path = self.state.join(format!("alerted/{slug}.json"));
        self.exclusively(|| {
            // A file that is absent or damaged silences no alert.
            let stored =
                read(&path)?.and_then(|(content, _)| serde_json::from_slice::<Alerted>(&content).ok());
            let current: Alerted =
                stored.into_iter().flatten().filter(|(_, until)| *until > Timestamp::now()).collect();
            let mut alerted = current.clone();
            let result = edit(&mut alerted);
            if alerted != current {
                write_atomically(&path, &format!("{}\n", json!(alerted)))?;
            }
            Ok(result)
        })
    }
}

/// A file's content and when it was written, if it exists.
fn read(path: &Path) -> Result<Option<(Vec<u8>, SystemTime)>> {
    let attempt = || -> io::Result<_> {
        let (mut file, mut content) = (File::open(path)?, Vec::new());
        file.read_to_end(&mut content)?;
        Ok((content, file.metadata()?.modified()?))
    };
    let outcome = match attempt() {
        // On NFS, this means that another machine replaced the file while it was open here.
        Err(error) if error.kind() == ErrorKind::StaleNetworkFileHandle => attempt(),
        first => first,
    };
    match outcome {
        Ok(file) => Ok(Some(file)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io(ErrorCode::Unreadable, "read", path, &error)),
    }
}
