//! The JSON files of one folder: manifests, or locks.

use std::path::Path;

use envsieve::{Error, ErrorCode, Result};

/// The names of a folder's JSON files, without their ending, sorted.
pub(crate) fn json_stems(folder: &Path) -> Result<Vec<String>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let entries = entries.map_err(|error| Error::io(ErrorCode::Unreadable, "read", folder, &error))?;
    let mut stems: Vec<_> = entries
        .iter()
        .filter_map(|entry| Some(entry.file_name().to_string_lossy().strip_suffix(".json")?.to_owned()))
        .collect();
    stems.retain(|stem| !stem.ends_with(".schema"));
    stems.sort();
    Ok(stems)
}

/// Replaces the file in one step, so that a reader sees the old text or the new.
pub(crate) fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.with_file_name("");
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        std::io::Write::write_all(&mut file, text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| Error::io(ErrorCode::Io, "write", path, &error))
}
