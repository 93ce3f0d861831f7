//! The user's record of which policy files they have reviewed, as `direnv allow` keeps one.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{Error, ErrorCode, Policy, Result};

/// A log of paths and digests. Only a path's last digest counts, so an old, wider policy cannot come back.
#[derive(Debug, Clone)]
pub struct Trust {
    file: PathBuf,
}

impl Trust {
    pub fn in_state_dir(state_dir: &Path) -> Self {
        Self { file: state_dir.join("trusted.jsonl") }
    }

    pub fn record(&self, path: &Path, policy: &Policy) -> Result<()> {
        let line = serde_json::json!({ "version": 1, "path": key(path)?, "policy": policy.digest() });
        let append = || {
            fs::create_dir_all(self.file.with_file_name(""))?;
            crate::audit::open_log(&self.file)?.write_all(format!("{line}\n").as_bytes())
        };
        append().map_err(|error| Error::io(ErrorCode::Io, "write", &self.file, &error))
    }

    pub fn holds(&self, path: &Path, policy: &Policy) -> Result<bool> {
        let path = key(path)?;
        let records = fs::read_to_string(&self.file).unwrap_or_default();
        let mut records =
            records.lines().rev().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        Ok(records
            .find(|record| record["path"] == path)
            .is_some_and(|record| record["policy"] == policy.digest()))
    }
}

/// The folder is resolved and the file is not: a link to a policy trusted elsewhere is not trusted here.
fn key(path: &Path) -> Result<String> {
    let resolve = || {
        Ok(std::path::absolute(path)?
            .with_file_name("")
            .canonicalize()?
            .join(path.file_name().unwrap_or_default()))
    };
    resolve()
        .map(|path| path.to_string_lossy().into_owned())
        .map_err(|error| Error::io(ErrorCode::Unreadable, "read", path, &error))
}
