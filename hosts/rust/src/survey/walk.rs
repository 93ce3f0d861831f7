//! Searches a work tree, and the folders above it, for files by their names.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gix_ignore::glob::pattern::Case;

use super::access::if_there;
use super::git::Repository;
use super::glob::matches;
use super::ignored::Ignored;
use crate::sandbox::wit::files::Search;
use crate::{FileKind, Result};

/// Caps the search outside a repository, where nothing says what to skip and the folder may be a whole disk.
pub(super) const MOST_FOLDERS: usize = 20_000;
/// Reading fewer folders than this takes less time than starting a thread.
const FOLDERS_FOR_A_THREAD: usize = 32;

/// What some folders hold.
#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<(PathBuf, FileKind)>,
    /// Every symbolic link, whatever its name.
    pub links: Vec<PathBuf>,
    /// The submodules and other repositories that were entered.
    pub repositories: Vec<Arc<Repository>>,
    /// The folders that have yet to be searched.
    waiting: Vec<Folder>,
    /// Whether the search ended at `MOST_FOLDERS`.
    pub is_cut_short: bool,
}

impl Found {
    fn add(&mut self, other: Self) {
        self.files.extend(other.files);
        self.links.extend(other.links);
        self.repositories.extend(other.repositories);
        self.waiting.extend(other.waiting);
    }
}

#[derive(Clone)]
struct Folder {
    path: PathBuf,
    repository: Option<Arc<Repository>>,
    ignored: Option<Arc<Ignored>>,
    /// Whether git ignores it, so that it is searched only for the tracked files in it.
    is_ignored: bool,
}

impl Folder {
    /// A folder that no ignore file above it applies to.
    fn top(path: &Path, repository: Option<Arc<Repository>>) -> Result<Self> {
        let ignored = match repository.as_ref().filter(|repository| repository.root == path) {
            Some(repository) => Ignored::read(&repository.shared.join("info/exclude"), path, None)?,
            None => None,
        };
        Ok(Self { path: path.to_owned(), repository, ignored, is_ignored: false })
    }

    /// The folder at `path` in this one, unless git ignores all that is in it.
    fn inner(&self, path: PathBuf) -> Option<Self> {
        let case = self.repository.as_ref().map_or(Case::Sensitive, |repository| repository.case);
        let is_ignored =
            self.is_ignored || self.ignored.as_ref().is_some_and(|rules| rules.holds(&path, case));
        let is_tracked = || self.repository.as_ref().is_some_and(|repository| repository.may_track(&path));
        (!is_ignored || is_tracked()).then(|| Self {
            path,
            repository: self.repository.clone(),
            ignored: self.ignored.clone(),
            is_ignored,
        })
    }
}

/// What is in one folder, beside the files that are searched for.
#[derive(Default)]
struct Listing {
    folders: Vec<PathBuf>,
    has_gitignore: bool,
    has_git: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Folder,
    Link,
    Other,
}

impl From<std::fs::FileType> for Shape {
    fn from(kind: std::fs::FileType) -> Self {
        match kind {
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Other,
        }
    }
}

/// Searches `tree`, the work tree of `repository`, and the child's `folder` in it even if that is ignored.
pub(super) fn search(
    search: &Search,
    tree: &Path,
    repository: Option<Arc<Repository>>,
    folder: &Path,
) -> Result<Found> {
    let (searcher, mut found) = (Searcher::new(search), Found::default());
    for above in folder.ancestors().skip(1) {
        searcher.list(above, &mut found)?;
    }
    found.links.retain(|link| link.starts_with(tree));
    let mut folders_left = if repository.is_some() { usize::MAX } else { MOST_FOLDERS };
    let mut folders = vec![Folder::top(tree, repository)?];
    let mut has_reached_folder = false;
    while !folders.is_empty() {
        found.is_cut_short |= folders.len() > folders_left;
        folders.truncate(folders_left);
        folders_left -= folders.len();
        has_reached_folder |=
            folders.iter().any(|one| !one.is_ignored && one.path.as_os_str() == folder.as_os_str());
        found.add(searcher.read_level(&folders)?);
        folders = std::mem::take(&mut found.waiting);
        if folders.is_empty() && !has_reached_folder {
            has_reached_folder = true;
            folders.push(Folder::top(folder, None)?);
        }
    }
    found.files.sort_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    found.files.dedup();
    Ok(found)
}

/// The searched-for files directly in `folder`, sorted.
pub(super) fn files_in(search: &Search, folder: &Path) -> Result<Vec<(PathBuf, FileKind)>> {
    let mut found = Found::default();
    Searcher::new(search).list(folder, &mut found)?;
    found.files.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found.files)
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

    /// Adds the links in `folder`, and the files that are searched for.
    fn list(&self, folder: &Path, found: &mut Found) -> Result<Listing> {
        let mut listing = Listing::default();
        let listed = for_each_entry(folder, |name, shape| {
            listing.has_git |= name == ".git";
            // Git does not follow a link in place of this file.
            listing.has_gitignore |= name == ".gitignore" && shape == Shape::Other;
            if shape == Shape::Link {
                found.links.push(folder.join(name));
            }
            if shape != Shape::Folder {
                found
                    .files
                    .extend(self.kind_of(name.as_encoded_bytes()).map(|kind| (folder.join(name), kind)));
            } else if !self.search.skipped.iter().any(|skipped| name == &**skipped) {
                listing.folders.push(folder.join(name));
            }
        });
        if_there(folder, listed)?;
        Ok(listing)
    }

    fn read_folder(&self, folder: &Folder, found: &mut Found) -> Result<()> {
        let listing = self.list(&folder.path, found)?;
        let mut folder = folder.clone();
        if listing.has_git && folder.repository.as_ref().is_none_or(|outer| outer.root != folder.path) {
            let repository = Arc::new(Repository::at(&folder.path)?);
            found.repositories.push(repository.clone());
            folder = Folder::top(&folder.path, Some(repository))?;
        }
        if listing.has_gitignore && !listing.folders.is_empty() {
            folder.ignored = Ignored::read(&folder.path.join(".gitignore"), &folder.path, folder.ignored)?;
        }
        let is_the_kernels =
            |path: &Path| ["/proc", "/sys", "/dev"].iter().any(|own| path.as_os_str() == *own);
        let inner = listing.folders.into_iter().filter(|path| !is_the_kernels(path));
        found.waiting.extend(inner.filter_map(|path| folder.inner(path)));
        Ok(())
    }

    fn read_level(&self, folders: &[Folder]) -> Result<Found> {
        let next = AtomicUsize::new(0);
        let work = || -> Result<Found> {
            let mut found = Found::default();
            while let Some(folder) = folders.get(next.fetch_add(1, Relaxed)) {
                self.read_folder(folder, &mut found)?;
            }
            Ok(found)
        };
        if folders.len() < 2 * FOLDERS_FOR_A_THREAD {
            return work();
        }
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
        std::thread::scope(|scope| {
            let helpers = 1..cores.min(folders.len() / FOLDERS_FOR_A_THREAD);
            // If a thread cannot be started, the others do its share.
            let helpers: Vec<_> =
                helpers.flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, work)).collect();
            let mut found = work()?;
            for helper in helpers {
                found.add(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok(found)
        })
    }
}

/// Calls `visit` with each name in `folder`. This avoids std's `read_dir`, which allocates twice for each entry.
#[cfg(target_os = "linux")]
fn for_each_entry(folder: &Path, mut visit: impl FnMut(&OsStr, Shape)) -> io::Result<()> {
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{FileType, OFlags, RawDir};

    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let opened = rustix::fs::open(folder, flags, rustix::fs::Mode::empty())?;
    let mut buffer = [std::mem::MaybeUninit::uninit(); 32 << 10];
    let mut entries = RawDir::new(opened, &mut buffer);
    while let Some(entry) = entries.next().transpose()? {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        match entry.file_type() {
            _ if name == "." || name == ".." => {}
            FileType::Directory => visit(name, Shape::Folder),
            FileType::Symlink => visit(name, Shape::Link),
            FileType::Unknown => match folder.join(name).symlink_metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                metadata => visit(name, metadata?.file_type().into()),
            },
            _ => visit(name, Shape::Other),
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn for_each_entry(folder: &Path, mut visit: impl FnMut(&OsStr, Shape)) -> io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        visit(&entry.file_name(), entry.file_type()?.into());
    }
    Ok(())
}
