//! A project whose secret seems to have been rotated is locked for an hour, in a file that every
//! host reads.

use std::io::ErrorKind;
use std::path::PathBuf;

use envsieve::{Error, ErrorCode, Lock, Result};
use jiff::{SignedDuration, Timestamp};

use crate::folder::{json_stems, write_atomically};

const DURATION: SignedDuration = SignedDuration::from_hours(1);

/// Which runs lock their project when they show an authentication failure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LockOn {
    /// Every run.
    #[default]
    Always,
    /// Spares a run that exited 0.
    Failure,
}

/// A lock's file.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct StoredLock {
    pub version: u32,
    pub project_slug: String,
    pub run_id: String,
    /// The likeliest variables.
    pub var_names: Vec<String>,
    pub since: Timestamp,
    pub until: Timestamp,
}

impl StoredLock {
    pub(crate) fn new(slug: &str, run_id: &str, var_names: Vec<String>, since: Timestamp) -> Self {
        let since = Timestamp::from_second(since.as_second()).unwrap_or(since);
        Self {
            version: 1,
            project_slug: slug.into(),
            run_id: run_id.into(),
            var_names,
            since,
            until: since + DURATION,
        }
    }
}

impl From<StoredLock> for Lock {
    fn from(StoredLock { version, project_slug, run_id, var_names, since, until }: StoredLock) -> Self {
        Self { version, project_slug, run_id, var_names, since: since.to_string(), until: until.to_string() }
    }
}

pub(crate) struct Locks(pub PathBuf);

impl Locks {
    fn path(&self, slug: &str) -> PathBuf {
        self.0.join(format!("{slug}.json"))
    }

    pub(crate) fn set(&self, lock: &StoredLock) -> Result<()> {
        write_atomically(&self.path(&lock.project_slug), &format!("{}\n", serde_json::json!(lock)))
    }

    /// A file that cannot be understood locks for an hour from when it was written.
    pub(crate) fn get(&self, slug: &str) -> Result<Option<StoredLock>> {
        let path = self.path(slug);
        let read = || Ok((std::fs::read(&path)?, path.metadata()?.modified()?));
        let (content, written) = match read() {
            Ok(file) => file,
            Err(error) if ErrorKind::NotFound == std::io::Error::kind(&error) => return Ok(None),
            Err(error) => return Err(Error::io(ErrorCode::Unreadable, "read", &path, &error)),
        };
        let unclear = |_| {
            StoredLock::new(slug, "", Vec::new(), written.try_into().unwrap_or_else(|_| Timestamp::now()))
        };
        Ok(Some(serde_json::from_slice(&content).unwrap_or_else(unclear))
            .filter(|lock| lock.until > Timestamp::now()))
    }

    pub(crate) fn all(&self) -> Result<Vec<StoredLock>> {
        let slugs =
            json_stems(&self.0).or_else(|error| if self.0.exists() { Err(error) } else { Ok(Vec::new()) })?;
        slugs.iter().filter_map(|slug| self.get(slug).transpose()).collect()
    }

    pub(crate) fn remove(&self, slug: &str) -> Result<()> {
        match std::fs::remove_file(self.path(slug)) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(Error::io(ErrorCode::Io, "remove", &self.path(slug), &error))
            }
            _ => Ok(()),
        }
    }
}
