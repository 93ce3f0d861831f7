//! Saves the keys, logins, settings and notes that a child has written in a hidden folder. All else there ends with the run.
//!
//! They go into a new folder inside the real one. No tool reads them there, and the next run hides them too.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use envsieve_sys::Namespace;

use super::opening::FileJudge;
use crate::{Error, ErrorCode, Policy, Result};

const PREFIX: &str = "saved-by-envsieve-";
/// No file that is worth saving is larger.
const MOST_BYTES: u64 = 256 << 10;
const MOST_NAMED: usize = 5;

/// Each file's path from its folder, and its content.
type Files = Vec<(PathBuf, Vec<u8>)>;

/// Where one child's writes are kept apart.
pub(super) struct Salvage {
    /// The resolved policy's text, if there are mounts.
    pub rules: String,
    pub namespace: Option<Arc<Namespace>>,
    /// The folders that a mount hides, and in which the child can write.
    pub folders: Vec<PathBuf>,
    /// Every path that has a cover.
    pub covered: HashSet<PathBuf>,
    pub judge: Option<Arc<FileJudge>>,
}

impl Salvage {
    /// Saves what is worth it, and tells the user where. Call it once the child has ended.
    pub(super) fn save(self) {
        let mut written = BTreeMap::<_, Files>::new();
        for folder in &self.folders {
            written.insert(folder.clone(), self.written_in(folder));
        }
        for (path, content) in self.judge.iter().flat_map(|judge| judge.take_written_apart()) {
            if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
                written.entry(folder.into()).or_default().push((name.into(), content));
            }
        }
        for (folder, files) in written.into_iter().filter(|(_, files)| !files.is_empty()) {
            let notice = self.save_in(&folder, files).unwrap_or_else(|error| {
                Some(format!("what the child wrote in {} is lost: {error}", folder.display()))
            });
            let Some(notice) = notice.map(|notice| notice.replace(char::is_control, "?")) else { continue };
            match &self.judge {
                Some(judge) => envsieve_listener::Judge::notice(&**judge, &notice),
                None => drop(writeln!(io::stderr(), "envsieve: {notice}")),
            }
        }
    }

    /// The files on the mount over `folder`. No link is followed.
    fn written_in(&self, folder: &Path) -> Files {
        let Some(namespace) = &self.namespace else { return Vec::new() };
        let top = namespace.path_to(folder);
        let read = |entry: walkdir::DirEntry| {
            let name = entry.path().strip_prefix(&top).ok()?;
            let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
            let file = File::options().read(true).custom_flags(flags).open(entry.path()).ok()?;
            let (found, mut content) = (file.metadata().ok()?, Vec::new());
            let is_the_childs =
                namespace.has_covers_on(found.dev()) && !self.covered.contains(&folder.join(name));
            if !is_the_childs || found.len() > MOST_BYTES {
                return None;
            }
            file.take(MOST_BYTES).read_to_end(&mut content).ok()?;
            Some((name.into(), content))
        };
        let entries = walkdir::WalkDir::new(&top).same_file_system(true).sort_by_file_name();
        entries.into_iter().flatten().filter(|entry| entry.file_type().is_file()).filter_map(read).collect()
    }

    /// Returns the line for the user, if any of `files` was worth saving.
    fn save_in(&self, folder: &Path, files: Files) -> Result<Option<String>> {
        let policy = match &self.judge {
            Some(judge) => judge.policy()?,
            None => &Policy::parse(&self.rules)?,
        };
        let mut worth_it = Files::new();
        for (path, content) in files {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if policy.recipe.call(|exports, store, this| {
                exports.envsieve_sieve_openings().call_is_worth_saving(store, this, &name, &content)
            })? && !is_saved(folder, &path, &content)
            {
                worth_it.push((path, content));
            }
        }
        if worth_it.is_empty() {
            return Ok(None);
        }
        let place =
            write(folder, &worth_it).map_err(|error| Error::io(ErrorCode::Io, "write", folder, &error))?;
        let mut names: Vec<_> =
            worth_it.iter().take(MOST_NAMED).map(|(path, _)| path.to_string_lossy()).collect();
        names.extend((worth_it.len() > MOST_NAMED).then(|| "more".into()));
        let (names, place) = (names.join(", "), place.display());
        Ok(Some(format!("the child wrote in a hidden folder, so {place} now has {names}")))
    }
}

/// Whether an earlier run has saved the same, as it has if a tool writes its defaults each time.
fn is_saved(folder: &Path, path: &Path, content: &[u8]) -> bool {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut places =
        entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()));
    places.any(|place| fs::read(place.path().join(path)).is_ok_and(|saved| saved == content))
}

/// Writes `files` into a new folder in `folder`, for its owner alone, and returns the new folder's path.
fn write(folder: &Path, files: &Files) -> io::Result<PathBuf> {
    let private = fs::Permissions::from_mode(0o700);
    let place = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(folder)?;
    let place = place.keep();
    for (name, content) in files {
        let path = place.join(name);
        fs::DirBuilder::new().mode(0o700).recursive(true).create(path.parent().unwrap_or(&place))?;
        File::options().write(true).create_new(true).mode(0o600).open(&path)?.write_all(content)?;
    }
    let owner = folder.metadata()?;
    if owner.uid() != place.metadata()?.uid() {
        for entry in walkdir::WalkDir::new(&place).contents_first(true) {
            std::os::unix::fs::lchown(entry?.path(), Some(owner.uid()), Some(owner.gid()))?;
        }
    }
    Ok(place)
}

impl std::fmt::Debug for Salvage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(&self.folders).finish()
    }
}
