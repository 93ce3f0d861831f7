//! Searches a work tree, and the folders above it, for files by their names.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gix_ignore::glob::pattern::Case;

use crate::access::if_there;
use crate::entries::{Shape, for_each_entry};
use crate::git::Repository;
use crate::ignored::Ignored;
use crate::{Glob, Result};

/// Caps the search outside a repository, where nothing says what to skip and the folder may be a whole disk.
pub const MOST_FOLDERS: usize = 20_000;
/// Reading fewer folders than this takes less time than starting a thread.
const FOLDERS_FOR_A_THREAD: usize = 32;

/// What to look for.
#[derive(Debug, Clone)]
pub struct Query {
    names: Vec<Glob>,
    /// How the `names` end that do not start with a dot. Checking these first rejects most files quickly.
    endings: Vec<String>,
    examples: Vec<Glob>,
    skipped: Vec<Glob>,
    follows_git: bool,
}

/// What some folders hold.
#[derive(Debug, Default)]
pub struct Found {
    /// Each file, with the position of the first of the query's names that it fits.
    pub files: Vec<(PathBuf, usize)>,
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

    fn sorted(mut self) -> Self {
        self.files.sort_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
        self.files.dedup();
        self
    }
}

#[derive(Debug, Clone)]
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

impl Query {
    /// Looks for the files that fit one of `names` and none of `examples`, in any letter case, outside the
    /// folders that fit one of `skipped`.
    pub fn new(names: &[&str], examples: &[String], skipped: &[String]) -> Self {
        let others = names.iter().filter(|name| !name.starts_with('.'));
        Self {
            names: names.iter().map(|name| Glob::in_any_case(name)).collect(),
            endings: others
                .map(|name| name.rsplit_once('*').map_or(*name, |(_, ending)| ending).into())
                .collect(),
            examples: examples.iter().map(|name| Glob::in_any_case(name)).collect(),
            skipped: skipped.iter().map(|name| Glob::new(name.as_bytes())).collect(),
            follows_git: true,
        }
    }

    /// Searches `tree`, the work tree of `repository`, but for the folders that git ignores. It also searches
    /// `folder` in it even if that is ignored, and lists the folders above that.
    pub fn in_work_tree(
        &self,
        tree: &Path,
        repository: Option<Arc<Repository>>,
        folder: &Path,
    ) -> Result<Found> {
        let mut found = Found::default();
        for above in folder.ancestors().skip(1) {
            self.list(above, &mut found)?;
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
            found.add(self.read_level(&folders)?);
            folders = std::mem::take(&mut found.waiting);
            if folders.is_empty() && !has_reached_folder {
                has_reached_folder = true;
                folders.push(Folder::top(folder, None)?);
            }
        }
        Ok(found.sorted())
    }

    /// Searches `depth` levels of each of `tops`, ignored or not. With a depth of 1 it lists only those.
    pub fn in_levels(&self, tops: &[&Path], depth: usize) -> Result<Found> {
        let everything = Self { follows_git: false, ..self.clone() };
        let waiting = tops.iter().map(|top| Folder::top(top, None)).collect::<Result<_>>()?;
        let mut found = Found { waiting, ..Found::default() };
        for _ in 0..depth {
            let folders = std::mem::take(&mut found.waiting);
            found.add(everything.read_level(&folders)?);
        }
        Ok(found.sorted())
    }

    fn position_of(&self, name: &[u8]) -> Option<usize> {
        let ends_in = |ending: &String| {
            name[name.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending.as_bytes())
        };
        if !name.starts_with(b".") && !self.endings.iter().any(ends_in) {
            return None;
        }
        let position = self.names.iter().position(|known| known.matches(name))?;
        (!self.examples.iter().any(|example| example.matches(name))).then_some(position)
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
                    .extend(self.position_of(name.as_encoded_bytes()).map(|fit| (folder.join(name), fit)));
            } else if !self.skipped.iter().any(|skipped| skipped.matches(name.as_encoded_bytes())) {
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
            folder = Folder::top(&folder.path, Some(repository).filter(|_| self.follows_git))?;
        }
        if self.follows_git && listing.has_gitignore && !listing.folders.is_empty() {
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

#[cfg(test)]
mod tests;
