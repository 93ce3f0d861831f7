//! Reads the file that a model's tool call names, for the rule for markers.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use envsieve_search::git::Repositories;

use crate::Input;
use crate::sandbox::wit::masking::TargetFile;

/// `None` unless `path` leads to a regular file that can be read, or to nothing at all. A pipe could block, and a
/// link to nothing would put the text under another name.
pub(super) fn read(folder: &Path, path: String) -> Option<TargetFile> {
    let named = folder.join(&path);
    let (real, content) = match fs::symlink_metadata(&named) {
        Err(error) if error.kind() == ErrorKind::NotFound => (real_place(&named)?, Vec::new()),
        _ => {
            let real = fs::canonicalize(named).ok().filter(|real| real.is_file())?;
            let content = Input::read(&real).ok()?.content;
            (real, content)
        }
    };
    let repository = Repositories::default().above(&real).ok()?;
    let is_tracked = repository.is_some_and(|repository| repository.tracks(&real));
    Some(TargetFile {
        path,
        real_name: real.file_name()?.to_string_lossy().into_owned(),
        is_tracked,
        content,
    })
}

/// Where a file that does not exist yet would be made. Git may still track one that has been deleted.
fn real_place(path: &Path) -> Option<PathBuf> {
    fs::canonicalize(path).ok().or_else(|| Some(real_place(path.parent()?)?.join(path.file_name()?)))
}
