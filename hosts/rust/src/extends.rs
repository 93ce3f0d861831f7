//! Reads a policy file and everything that it extends, each file once.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::error::describe;
use crate::input::{MOST_READ, read_bounded};
use crate::sandbox::Sandbox;
use crate::sandbox::wit::policies::PolicyFile;

/// One more than the component accepts, so that the component is the one to report the limit.
const MOST_FILES: usize = 65;

/// A file as it was named, and where it really is.
#[derive(Clone)]
struct Found {
    named: PathBuf,
    real: PathBuf,
}

impl Found {
    /// A file that is missing stays as it was named, and the component reports it.
    fn at(named: PathBuf) -> Self {
        Self { real: named.canonicalize().unwrap_or_else(|_| named.clone()), named }
    }

    /// Resolves an `extends` entry against this file's folder, or its target's folder if the file is a link.
    fn neighbour(&self, entry: &str) -> Self {
        let beside = if self.named.is_symlink() { &self.real } else { &self.named };
        Self::at(beside.with_file_name("").join(entry))
    }
}

pub(crate) fn read_policy_files(path: &Path, sandbox: &mut Sandbox) -> Result<Vec<PolicyFile>> {
    let mut found = vec![Found::at(path.to_owned())];
    let (mut files, mut size) = (Vec::new(), 0);
    while size < MOST_READ
        && let Some(file) = found.get(files.len()).cloned()
    {
        let content = File::open(&file.named).and_then(read_bounded).map_err(|error| describe(&error));
        let mut extends = Vec::new();
        if let Ok(content) = &content {
            size += content.len() as u64;
            for entry in sandbox
                .call(|exports, store| exports.envsieve_sieve_policies().call_extends_of(store, content))?
            {
                let next = file.neighbour(&entry);
                let position = found.iter().position(|known| known.real == next.real).unwrap_or(found.len());
                if position == found.len() && position < MOST_FILES {
                    found.push(next);
                }
                extends.push(position as u32);
            }
        }
        files.push(PolicyFile { name: file.named.to_string_lossy().into_owned(), content, extends });
    }
    Ok(files)
}
