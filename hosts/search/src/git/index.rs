//! What a repository tracks, and what it has stored of that.

use std::path::{Path, PathBuf};

use gix_index::Entry;
use gix_index::entry::Mode;
use gix_object::Find;

use super::{MOST_READ, Repository, path_of, written_from};

impl Repository {
    /// `None` if the index cannot be read. Each caller then assumes whatever covers more.
    fn index(&self) -> Option<&gix_index::File> {
        let open = || {
            let path = self.folder.join("index");
            if path.metadata().is_ok_and(|file| !file.is_file()) {
                return None;
            }
            // An agent can write the index, so no mistake in it may bring down the program that reads it.
            let options =
                gix_index::decode::Options { alloc_limit_bytes: Some(1 << 30), ..Default::default() };
            let hash = self.hash;
            std::panic::catch_unwind(|| gix_index::File::at_or_default(path, hash, true, options).ok())
                .ok()?
        };
        self.index.get_or_init(open).as_ref()
    }

    /// The entries, in every stage, whose paths start with `prefix`. Each comes with its path.
    fn entries_from(&self, prefix: Vec<u8>) -> impl Iterator<Item = (&[u8], &Entry)> {
        let following = self.index().map(|index| {
            let first = index.entries().partition_point(|entry| **entry.path(index) < *prefix);
            index.entries()[first..].iter().map(move |entry| (&**entry.path(index), entry))
        });
        following.into_iter().flatten().take_while(move |(path, _)| path.starts_with(&prefix))
    }

    /// The entries of `path` itself, one for each stage.
    fn entries_of(&self, path: &Path) -> impl Iterator<Item = &Entry> {
        let written = written_from(&self.root, path);
        let length = written.len();
        self.entries_from(written).take_while(move |(path, _)| path.len() == length).map(|(_, entry)| entry)
    }

    fn entries_below(&self, folder: &Path) -> impl Iterator<Item = (&[u8], &Entry)> {
        self.entries_from([&written_from(&self.root, folder)[..], b"/"].concat())
    }

    /// Whether `folder` may be a submodule, or hold a tracked file.
    pub(crate) fn may_track(&self, folder: &Path) -> bool {
        self.index().is_none() || self.tracks(folder) || self.entries_below(folder).next().is_some()
    }

    /// Whether the index lists `path`.
    pub fn tracks(&self, path: &Path) -> bool {
        self.entries_of(path).next().is_some()
    }

    /// The tracked paths in `folder`, at any depth.
    pub fn tracked_below(&self, folder: &Path) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self.entries_below(folder).map(|(path, _)| path_of(path)).collect();
        paths.dedup();
        paths.retain(|path| path.components().all(|part| matches!(part, std::path::Component::Normal(_))));
        paths.into_iter().map(|path| self.root.join(path)).collect()
    }
}

/// Reads the blobs that the index names. It keeps the last repository's objects open.
#[derive(Default)]
pub struct Blobs(Option<(PathBuf, gix_odb::Handle)>);

impl std::fmt::Debug for Blobs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Blobs")
    }
}

impl Blobs {
    /// The blob of each stage of the file at `path`, or `None` if it is not tracked. A blob that cannot be
    /// read, as in a partial clone, is left out.
    pub fn of(&mut self, repository: &Repository, path: &Path) -> Option<Vec<Vec<u8>>> {
        let is_file = |entry: &&Entry| entry.mode == Mode::FILE || entry.mode == Mode::FILE_EXECUTABLE;
        let mut stages = repository.entries_of(path).filter(is_file).peekable();
        stages.peek()?;
        Some(stages.filter_map(|entry| self.read(repository, entry)).collect())
    }

    fn read(&mut self, repository: &Repository, entry: &Entry) -> Option<Vec<u8>> {
        let folder = repository.shared.join("objects");
        if self.0.as_ref().is_none_or(|(open, _)| *open != folder) {
            let alloc_limit_bytes = Some(2 * MOST_READ as usize);
            let options = gix_odb::store::init::Options { alloc_limit_bytes, ..Default::default() };
            self.0 = Some((folder.clone(), gix_odb::at_opts(folder, repository.hash, None, options).ok()?));
        }
        let mut buffer = Vec::new();
        let object = self.0.as_ref()?.1.try_find(&entry.id, &mut buffer).ok()??;
        Some(object.data.to_vec())
    }
}
