//! Which folders git ignores.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix_ignore::glob::pattern::Case;

use crate::git::{MOST_READ, written_from};
use crate::{Result, Unreadable, access};

/// The patterns of one ignore file, and of those that it overrides.
#[derive(Debug)]
pub(super) struct Ignored {
    /// The folder that the patterns apply below.
    folder: PathBuf,
    patterns: gix_ignore::Search,
    above: Option<Arc<Ignored>>,
}

impl Ignored {
    /// Adds the patterns of `file`, which apply below `folder`.
    pub(super) fn read(file: &Path, folder: &Path, above: Option<Arc<Self>>) -> Result<Option<Arc<Self>>> {
        let Some(bytes) = access::read(file, MOST_READ)? else { return Ok(above) };
        let mut patterns = gix_ignore::Search::default();
        patterns
            .add_patterns_buffer(&bytes, file, None, Default::default())
            .map_err(|error| Unreadable { path: file.to_owned(), error })?;
        Ok(Some(Arc::new(Self { folder: folder.to_owned(), patterns, above })))
    }

    pub(super) fn holds(&self, folder: &Path, case: Case) -> bool {
        let written = written_from(&self.folder, folder);
        match self.patterns.pattern_matching_relative_path(written[..].into(), Some(true), case) {
            Some(found) => !found.pattern.is_negative(),
            None => self.above.as_ref().is_some_and(|above| above.holds(folder, case)),
        }
    }
}
