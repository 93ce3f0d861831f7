//! Reads the file that a model's tool call names, for the rule for markers.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use crate::Input;
use crate::sandbox::wit::masking::TargetFile;

/// `None` unless `path` leads to a regular file that can be read, or to nothing at all. A pipe could block, and a
/// link to nothing would put the text under another name.
pub(super) fn read(folder: &Path, path: String) -> Option<TargetFile> {
    let named = folder.join(&path);
    let (real, content) = match fs::symlink_metadata(&named) {
        Err(error) if error.kind() == ErrorKind::NotFound => (named, Vec::new()),
        _ => {
            let real = fs::canonicalize(named).ok().filter(|real| real.is_file())?;
            let content = Input::read(&real).ok()?.content;
            (real, content)
        }
    };
    Some(TargetFile { path, real_name: real.file_name()?.to_string_lossy().into_owned(), content })
}
