//! What is in a folder, such as that of the manifests or of the locks.

use std::io::{self, ErrorKind};
use std::path::Path;

use envsieve::{Error, ErrorCode, Result};
pub(crate) use envsieve_search::access::is_present;

/// Whether `error` proves that nothing is at a path. Any other error leaves that open.
pub(crate) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// The names of a folder's JSON files, without their ending, sorted.
pub(crate) fn json_stems(folder: &Path) -> Result<Vec<String>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.map_err(|error| Error::io(ErrorCode::Unreadable, "read", folder, &error))?;
    let mut stems: Vec<_> = entries
        .iter()
        .filter_map(|entry| Some(entry.file_name().to_string_lossy().strip_suffix(".json")?.to_owned()))
        .collect();
    stems.retain(|stem| !stem.ends_with(".schema"));
    stems.sort();
    Ok(stems)
}

/// Saves the file whole or not at all, and creates its folder if need be.
pub(crate) fn write_atomically(path: &Path, text: &str) -> Result<()> {
    std::fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| envsieve::save_file(path, text.as_bytes()))
        .map_err(|error| Error::io(ErrorCode::Io, "write", path, &error))
}
