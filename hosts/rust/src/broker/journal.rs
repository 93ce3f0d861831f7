//! What a broker leaves for the end of its run. It is a file without a name, so that it reaches an
//! SDK that was blocked meanwhile, and outlasts a supervisor that was killed. It holds no value.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Audit, Result};

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) enum Entry {
    /// A line for the audit log.
    Record(String),
    Notice(String),
    /// A service answered 401 to this key.
    Rejected(String),
}

/// The broker's side.
pub(super) struct Journal(File);

impl Journal {
    pub(super) fn new(file: File) -> Self {
        Self(file)
    }

    pub(super) fn add(&self, entry: &Entry) -> io::Result<()> {
        (&self.0).write_all(format!("{}\n", serde_json::json!(entry)).as_bytes())
    }

    pub(super) fn into_audit(self: Arc<Self>) -> Audit {
        Audit::to(move |line| self.add(&Entry::Record(line.into())))
    }
}

/// The epilogue's side.
#[derive(Debug)]
pub(crate) struct Trail {
    journal: File,
    bundle: PathBuf,
}

/// What a broker had to say.
#[derive(Debug, Default)]
pub(crate) struct Remarks {
    pub notices: Vec<String>,
    /// The keys that a service answered 401 to.
    pub rejected: Vec<String>,
}

impl Trail {
    pub(super) fn new(journal: File, bundle: PathBuf) -> Self {
        Self { journal, bundle }
    }

    /// Once the child has ended. The broker does this itself, unless its process was killed.
    pub(crate) fn remove_bundle(&self) {
        let _ = std::fs::remove_file(&self.bundle);
    }

    /// Hands `audit` the records that were kept for it.
    pub(crate) fn read(mut self, audit: Option<&Audit>) -> Result<Remarks> {
        self.journal.rewind()?;
        let mut remarks = Remarks::default();
        for line in BufReader::new(self.journal).lines() {
            match (serde_json::from_str(&line?).map_err(io::Error::from)?, audit) {
                (Entry::Record(line), Some(audit)) => audit.write(&line)?,
                (Entry::Record(_), None) => {}
                (Entry::Notice(notice), _) => remarks.notices.push(notice),
                (Entry::Rejected(name), _) => remarks.rejected.push(name),
            }
        }
        Ok(remarks)
    }
}
