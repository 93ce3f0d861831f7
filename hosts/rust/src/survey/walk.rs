//! Searches a work tree, and the folders above it, for files by their names.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::glob::matches;
use super::ignored::Ignored;
use crate::FileKind;
use crate::sandbox::wit::files::Search;

/// Caps the search outside a repository, where nothing says what to skip and the folder may be a whole disk.
pub(super) const MOST_FOLDERS: usize = 20_000;
/// Reading fewer folders than this takes less time than starting a thread.
const FOLDERS_FOR_A_THREAD: usize = 32;

#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<(PathBuf, FileKind)>,
    pub is_complete: bool,
}

struct Folder {
    path: PathBuf,
    ignored: Option<Arc<Ignored>>,
}

/// What some folders of one depth hold.
#[derive(Default)]
struct Level {
    files: Vec<(PathBuf, FileKind)>,
    folders: Vec<Folder>,
}

/// Searches `tree`, and the child's `folder` in it even if that is ignored.
pub(super) fn search(search: &Search, tree: &Path, folder: &Path) -> Found {
    let searcher = Searcher::new(search);
    let mut found = Found { files: Vec::new(), is_complete: true };
    for above in folder.ancestors().skip(1) {
        searcher.list(above, &mut found.files);
    }
    let most = if tree.join(".git").exists() { usize::MAX } else { MOST_FOLDERS };
    let ignored = Ignored::read(&tree.join(".git/info/exclude"), tree, None);
    let mut folders = vec![Folder { path: tree.to_owned(), ignored }];
    let (mut searched, mut has_reached_folder) = (0, false);
    while !folders.is_empty() {
        found.is_complete &= folders.len() <= most - searched;
        folders.truncate(most - searched);
        searched += folders.len();
        has_reached_folder |= folders.iter().any(|one| one.path.as_os_str() == folder.as_os_str());
        let level = searcher.read_level(&folders);
        found.files.extend(level.files);
        folders = level.folders;
        if folders.is_empty() && !std::mem::replace(&mut has_reached_folder, true) {
            folders.push(Folder { path: folder.to_owned(), ignored: None });
        }
    }
    found.files.sort_by(|a, b| a.0.cmp(&b.0));
    found.files.dedup();
    found
}

/// The searched-for files directly in `folder`, sorted.
pub(super) fn files_in(search: &Search, folder: &Path) -> Vec<(PathBuf, FileKind)> {
    let mut files = Vec::new();
    Searcher::new(search).list(folder, &mut files);
    files.sort_by(|a, b| a.0.cmp(&b.0));
    files
}

struct Searcher<'a> {
    search: &'a Search,
    /// The endings of the patterns that do not start with a dot. Checking these first rejects most names
    /// quickly.
    endings: Vec<&'a [u8]>,
}

impl<'a> Searcher<'a> {
    fn new(search: &'a Search) -> Self {
        let others = search.names.iter().filter(|name| !name.pattern.starts_with('.'));
        let endings = others.map(|name| name.pattern.rsplit('*').next().unwrap_or_default().as_bytes());
        Self { search, endings: endings.collect() }
    }

    fn kind_of(&self, name: &[u8]) -> Option<FileKind> {
        let ends_in =
            |ending: &&[u8]| name[name.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending);
        if !name.starts_with(b".") && !self.endings.iter().any(ends_in) {
            return None;
        }
        let name = name.to_ascii_lowercase();
        let kind = self.search.names.iter().find(|known| matches(known.pattern.as_bytes(), &name))?.kind;
        (!self.search.examples.iter().any(|example| matches(example.as_bytes(), &name))).then_some(kind)
    }

    /// Adds the files in `folder` that are searched for. Returns its folders, and whether it has a `.gitignore`.
    fn list(&self, folder: &Path, files: &mut Vec<(PathBuf, FileKind)>) -> (Vec<PathBuf>, bool) {
        let (mut folders, mut has_gitignore) = (Vec::new(), false);
        for_each_entry(folder, |name, is_folder| {
            if !is_folder {
                has_gitignore |= name == ".gitignore";
                files.extend(self.kind_of(name.as_encoded_bytes()).map(|kind| (folder.join(name), kind)));
            } else if !self.search.skipped.iter().any(|skipped| name == &**skipped) {
                folders.push(folder.join(name));
            }
        });
        (folders, has_gitignore)
    }

    fn read_folder(&self, folder: &Folder, level: &mut Level) {
        let (folders, has_gitignore) = self.list(&folder.path, &mut level.files);
        let mut ignored = folder.ignored.clone();
        if has_gitignore && !folders.is_empty() {
            ignored = Ignored::read(&folder.path.join(".gitignore"), &folder.path, ignored);
        }
        let is_the_kernels =
            |path: &Path| ["/proc", "/sys", "/dev"].iter().any(|own| path.as_os_str() == *own);
        for path in folders {
            if !is_the_kernels(&path) && !ignored.as_ref().is_some_and(|ignored| ignored.holds(&path, true)) {
                level.folders.push(Folder { path, ignored: ignored.clone() });
            }
        }
    }

    fn read_level(&self, folders: &[Folder]) -> Level {
        let next = AtomicUsize::new(0);
        let work = || {
            let mut level = Level::default();
            while let Some(folder) = folders.get(next.fetch_add(1, Relaxed)) {
                self.read_folder(folder, &mut level);
            }
            level
        };
        if folders.len() < 2 * FOLDERS_FOR_A_THREAD {
            return work();
        }
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
        std::thread::scope(|scope| {
            let helpers = 1..cores.min(folders.len() / FOLDERS_FOR_A_THREAD);
            let helpers: Vec<_> =
                helpers.flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, work)).collect();
            let mut level = work();
            for helper in helpers {
                let part = helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                level.files.extend(part.files);
                level.folders.extend(part.folders);
            }
            level
        })
    }
}

/// Calls `visit` with each name in `folder`, and whether it is a real folder (not a link to one). This avoids
/// std's `read_dir`, which allocates twice for each entry.
#[cfg(target_os = "linux")]
fn for_each_entry(folder: &Path, mut visit: impl FnMut(&OsStr, bool)) {
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{FileType, OFlags, RawDir};

    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let Ok(opened) = rustix::fs::open(folder, flags, rustix::fs::Mode::empty()) else { return };
    let mut buffer = [std::mem::MaybeUninit::uninit(); 32 << 10];
    let mut entries = RawDir::new(opened, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        match entry.file_type() {
            _ if name == "." || name == ".." => {}
            FileType::Unknown => {
                visit(name, folder.join(name).symlink_metadata().is_ok_and(|file| file.is_dir()))
            }
            kind => visit(name, kind == FileType::Directory),
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn for_each_entry(folder: &Path, mut visit: impl FnMut(&OsStr, bool)) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        visit(&entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
    }
}
