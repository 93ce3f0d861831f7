//! The audit log: one JSON line for each event, with names and never values.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::{Error, ErrorCode, Policy, Result};

/// Where records go. If one cannot be written, nothing is granted.
#[derive(Clone)]
pub struct Audit {
    sink: Arc<Sink>,
    /// The file that `sink` appends to, which another process can append to as well.
    path: Option<PathBuf>,
}

type Sink = dyn Fn(&str) -> Result<()> + Send + Sync;

impl Audit {
    /// Appends to a file, which any number of threads and processes may share.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path: PathBuf = path.into();
        let path = std::path::absolute(&path).unwrap_or(path);
        let file = path.clone();
        let sink = move |line: &str| {
            append(&file, line)
                .map_err(|error| Error::io(ErrorCode::AuditFailed, "write the audit log", &file, &error))
        };
        Self { sink: Arc::new(sink), path: Some(path) }
    }

    /// Hands each record, one line of JSON without its line end, to `sink`.
    pub fn to(sink: impl Fn(&str) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let sink = move |line: &str| {
            sink(line).map_err(|error| {
                Error::new(ErrorCode::AuditFailed, format!("the audit sink failed: {error}"))
            })
        };
        Self { sink: Arc::new(sink), path: None }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Makes the log's file if it is missing, and returns its path. A log that is no regular file has none.
    pub(crate) fn make_file(&self) -> Result<Option<PathBuf>> {
        let Some(path) = self.path.as_ref().filter(|path| path.is_file() || !path.exists()) else {
            return Ok(None);
        };
        open_log(path)
            .map_err(|error| Error::io(ErrorCode::AuditFailed, "write the audit log", path, &error))?;
        Ok(Some(path.clone()))
    }

    /// Writes `line`, which is already a complete record.
    pub(crate) fn write(&self, line: &str) -> Result<()> {
        (self.sink)(line)
    }

    /// Writes `fields`, an object, after the format's version, the time and `event`.
    pub fn record(&self, event: &str, fields: Value) -> Result<()> {
        let mut record =
            json!({ "version": 1, "time": format!("{:.3}", jiff::Timestamp::now()), "event": event });
        if let (Value::Object(record), Value::Object(fields)) = (&mut record, fields) {
            record.extend(fields);
        }
        self.write(&record.to_string())
    }

    /// Records that nothing was granted or started because of `error`, and returns that. `policy` is the digest
    /// of the policy, if one was loaded.
    pub fn refused(&self, run_id: Option<&str>, policy: Option<&str>, error: Error) -> Error {
        self.refusal("refused", json!({ "run_id": run_id, "policy": policy }), error)
    }

    /// Records `event` with `fields` and the code of `error`, and returns that. If the record cannot be written,
    /// the error says so too.
    pub fn refusal(&self, event: &str, mut fields: Value, error: Error) -> Error {
        if error.kind() == ErrorCode::AuditFailed {
            return error;
        }
        fields["code"] = error.code().into();
        match self.record(event, fields) {
            Ok(()) => error,
            Err(unrecorded) => error.and(unrecorded),
        }
    }
}

impl Policy {
    /// Audits that this policy refused with `error`, if it has a log, and returns the error.
    pub(crate) fn refused(&self, run_id: Option<&str>, error: Error) -> Error {
        match &self.audit {
            Some(audit) => audit.refused(run_id, Some(self.digest()), error),
            None => error,
        }
    }
}

impl std::fmt::Debug for Audit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Audit")
    }
}

/// A fresh id, for a run that was not given one.
pub fn new_run_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn open_log(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    // Windows cannot lock a file that is open only for appending.
    options.create(true).append(true).read(cfg!(windows));
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}

/// Adds one whole line, under a lock.
pub(crate) fn append(path: &Path, line: &str) -> io::Result<()> {
    let mut file = open_log(path)?;
    file.lock()?;
    let before = file.metadata()?.len();
    // Undo a partial write, as on a full disk, since half a line would spoil the next record too.
    let written = file.write_all(format!("{line}\n").as_bytes()).inspect_err(|_| drop(file.set_len(before)));
    // Unlock explicitly. Closing is not enough, since a child forked meanwhile shares the lock.
    written.and(file.unlock())
}
