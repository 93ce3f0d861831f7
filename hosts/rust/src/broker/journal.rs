//! The journal: a nameless file in which a broker leaves its records and notices for the end of the run.
//! Unlike a pipe, it needs no reader while the SDK is blocked, and it survives a killed supervisor. It holds
//! no secret value.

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
    /// There have been requests to a model, and these secrets were masked in them.
    ModelRequests(Vec<String>),
}

/// The journal's writing end, which the broker holds.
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

/// The journal's reading end, which the epilogue holds, and the folder of the child's certificate bundles.
#[derive(Debug)]
pub(crate) struct JournalReader {
    journal: File,
    folder: PathBuf,
}

/// The notices and rejected keys read from a journal.
#[derive(Debug, Default)]
pub(crate) struct Remarks {
    pub notices: Vec<String>,
    /// The keys that a service answered 401 to.
    pub rejected: Vec<String>,
    /// The secrets that were kept from a model, if there was a request to one.
    pub kept_from_model: Option<Vec<String>>,
}

impl JournalReader {
    pub(super) fn new(journal: File, folder: PathBuf) -> Self {
        Self { journal, folder }
    }

    /// Removes the certificate bundles after the child has ended, in case the broker was killed before it
    /// could.
    pub(crate) fn remove_bundle(&self) {
        let _ = std::fs::remove_dir_all(&self.folder);
    }

    /// Reads the journal, and writes the audit records in it to `audit`.
    pub(crate) fn read(mut self, audit: Option<&Audit>) -> Result<Remarks> {
        self.journal.rewind()?;
        let mut remarks = Remarks::default();
        for line in BufReader::new(self.journal).lines() {
            match (serde_json::from_str(&line?).map_err(io::Error::from)?, audit) {
                (Entry::Record(line), Some(audit)) => audit.write(&line)?,
                (Entry::Record(_), None) => {}
                (Entry::Notice(notice), _) => remarks.notices.push(notice),
                (Entry::Rejected(name), _) => remarks.rejected.push(name),
                (Entry::ModelRequests(names), _) => remarks.kept_from_model = Some(names),
            }
        }
        Ok(remarks)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn records_reach_the_audit_log_and_the_rest_is_returned() {
        let file = tempfile::tempfile().unwrap();
        let journal = Journal::new(file.try_clone().unwrap());
        for entry in
            [Entry::Notice("two\nlines".into()), Entry::Record("{}".into()), Entry::Rejected("KEY".into())]
        {
            journal.add(&entry).unwrap();
        }
        let log = Arc::new(Mutex::new(String::new()));
        let writer = log.clone();
        let audit = Audit::to(move |line| {
            writer.lock().unwrap().push_str(line);
            Ok(())
        });
        let remarks = JournalReader::new(file, PathBuf::new()).read(Some(&audit)).unwrap();
        assert_eq!([remarks.notices, remarks.rejected], [["two\nlines"], ["KEY"]]);
        assert_eq!(log.lock().unwrap().trim(), "{}");
    }
}
