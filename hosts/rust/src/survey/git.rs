//! Reads git's index to learn which files are tracked. Git itself is not run, because an agent can configure
//! it to run any program.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::{Hit, work_tree, written};
use crate::FileKind;

/// The folder of the repository at `root`.
fn git_folder(root: &Path) -> Option<PathBuf> {
    let link = root.join(".git");
    if !link.is_file() {
        return Some(link);
    }
    Some(root.join(fs::read_to_string(link).ok()?.strip_prefix("gitdir:")?.trim()))
}

/// The repository of the linked work tree at `root`, provided that the repository links back to `root`.
pub(super) fn main_repository(root: &Path) -> Option<PathBuf> {
    let folder = git_folder(root).filter(|folder| !folder.ends_with(".git"))?.canonicalize().ok()?;
    let back = folder.join(fs::read_to_string(folder.join("gitdir")).ok()?.trim());
    let worktrees = folder.parent().filter(|parent| parent.ends_with("worktrees"))?;
    (back.canonicalize().ok()? == root.join(".git")).then_some(worktrees.parent()?.to_owned())
}

/// The folder that all work trees of the repository at `root` share.
pub(super) fn shared_folder(root: &Path) -> Option<PathBuf> {
    main_repository(root).or_else(|| git_folder(root))
}

/// The repository's work trees other than `root`: the main one, and the linked ones.
pub(super) fn other_work_trees(root: &Path) -> (Option<PathBuf>, Vec<PathBuf>) {
    let repository = main_repository(root).unwrap_or_else(|| root.join(".git"));
    let main = repository.parent().filter(|main| repository.ends_with(".git") && *main != root);
    let linked =
        fs::read_dir(repository.join("worktrees")).into_iter().flatten().flatten().filter_map(|entry| {
            let link = entry.path().join(fs::read_to_string(entry.path().join("gitdir")).ok()?.trim());
            Some(link.canonicalize().ok()?.parent()?.to_owned())
        });
    (main.map(Path::to_owned), linked.filter(|tree| tree != root).collect())
}

/// Marks the hits in `tree` that the repository around each one tracks.
pub(super) fn mark_tracked(hits: &mut [Hit], tree: &Path) {
    let mut by_repository = BTreeMap::<PathBuf, BTreeMap<Vec<u8>, Vec<&mut Hit>>>::new();
    for hit in hits.iter_mut().filter(|hit| !matches!(hit.file.kind, FileKind::Visible | FileKind::State)) {
        let Some(parent) = hit.real.parent().filter(|parent| parent.starts_with(tree)) else { continue };
        let root = work_tree(parent).to_owned();
        let Ok(path) = hit.real.strip_prefix(&root).map(written) else { continue };
        let key = if hit.metadata.is_dir() { path + "/" } else { path };
        by_repository.entry(root).or_default().entry(key.into()).or_default().push(hit);
    }
    for (root, mut wanted) in by_repository {
        let Some(folder) = git_folder(&root).filter(|folder| folder.join("index").is_file()) else {
            continue;
        };
        let hash_length = hash_length(&folder);
        let is_shared =
            |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b"sharedindex.");
        let shared =
            fs::read_dir(&folder).into_iter().flatten().flatten().filter(is_shared).map(|entry| entry.path());
        for index in [folder.join("index")].into_iter().chain(shared).filter(|index| index.is_file()) {
            // An unreadable index marks nothing as tracked, so the files stay covered.
            let _ = Index::open(&index, hash_length).and_then(|index| index.mark(&mut wanted));
        }
    }
}

fn hash_length(git_folder: &Path) -> usize {
    let configs = ["config", "../../config"].map(|config| git_folder.join(config));
    let config =
        configs.iter().find(|config| config.is_file()).and_then(|config| fs::read_to_string(config).ok());
    if config.is_some_and(|config| config.contains("objectformat = sha256")) { 32 } else { 20 }
}

/// An index of version 2, 3 or 4, read as a stream, since it may be many megabytes long.
struct Index {
    reader: BufReader<File>,
    version: u32,
    entries_left: u32,
    /// The fields in front of the current entry's path.
    fields: Vec<u8>,
    path: Vec<u8>,
}

fn number_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

impl Index {
    #[cfg(unix)]
    const DEVICE: usize = 16;
    const SIZE: usize = 36;

    fn open(path: &Path, hash_length: usize) -> io::Result<Self> {
        let (mut reader, mut header) = (BufReader::with_capacity(64 << 10, File::open(path)?), [0; 12]);
        reader.read_exact(&mut header)?;
        let (version, entries_left) = (number_at(&header, 4), number_at(&header, 8));
        Ok(Self { reader, version, entries_left, fields: vec![0; 42 + hash_length], path: Vec::new() })
    }

    /// Marks the tracked hits in one pass, since the index and `wanted` are both sorted. In `wanted`, a
    /// folder's path ends in `/`.
    fn mark(mut self, wanted: &mut BTreeMap<Vec<u8>, Vec<&mut Hit>>) -> io::Result<()> {
        for (path, hits) in wanted {
            while self.path < *path {
                self.advance()?;
            }
            for hit in hits {
                hit.file.is_tracked |= if hit.metadata.is_dir() {
                    self.path.starts_with(path)
                } else {
                    self.path == *path && self.was_staged_from(&hit.metadata)
                };
            }
        }
        Ok(())
    }

    /// Whether the current entry was staged from the real file. A child's `git add` stages the cover's copy,
    /// which has another device and size. That must not count as tracked, or the next run would lift the
    /// cover.
    fn was_staged_from(&self, file: &Metadata) -> bool {
        #[cfg(unix)]
        if number_at(&self.fields, Self::DEVICE) == std::os::unix::fs::MetadataExt::dev(file) as u32 {
            return true;
        }
        number_at(&self.fields, Self::SIZE) == file.len() as u32
    }

    fn advance(&mut self) -> io::Result<()> {
        self.entries_left = self.entries_left.checked_sub(1).ok_or(io::ErrorKind::UnexpectedEof)?;
        self.reader.read_exact(&mut self.fields)?;
        let more_flags = if self.fields[self.fields.len() - 2] & 0x40 == 0 { 0 } else { 2 };
        self.reader.seek_relative(more_flags)?;
        let kept = if self.version == 4 { self.path.len().saturating_sub(self.varint()?) } else { 0 };
        self.path.truncate(kept);
        self.reader.read_until(0, &mut self.path)?;
        let length = self.fields.len() + more_flags as usize + self.path.len();
        self.path.pop();
        if self.version < 4 {
            self.reader.seek_relative((length.next_multiple_of(8) - length) as i64)?;
        }
        Ok(())
    }

    fn varint(&mut self) -> io::Result<usize> {
        let (mut value, mut byte) = (0_usize, [0]);
        loop {
            self.reader.read_exact(&mut byte)?;
            value = value.saturating_add(usize::from(byte[0] & 0x7f));
            if byte[0] & 0x80 == 0 {
                return Ok(value);
            }
            value = value.saturating_add(1).saturating_mul(128);
        }
    }
}
