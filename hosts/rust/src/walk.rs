//! The files under a folder.

use std::path::{Path, PathBuf};

use crate::{Error, ErrorCode, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Walk {
    /// Every file, hidden and git-ignored ones too, without following links.
    Contained,
    /// Every file, following links.
    Linked,
}

/// `path` itself, whatever it is, or the regular files below it in order.
pub(crate) fn files_under(path: &Path, walk: Walk) -> Box<dyn Iterator<Item = Result<PathBuf>> + Send> {
    if !path.is_dir() {
        return Box::new(std::iter::once(Ok(path.to_owned())));
    }
    let walk = walkdir::WalkDir::new(path).follow_links(walk == Walk::Linked).sort_by_file_name();
    Box::new(walk.into_iter().filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        Err(error) => Some(Err(Error::new(ErrorCode::Unreadable, error.to_string()))),
    }))
}
