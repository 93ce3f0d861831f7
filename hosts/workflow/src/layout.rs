//! Looks at where a harness and a work tree lie, for the component to judge.

use std::path::{Component, Path, PathBuf};

use envsieve::project::Layout;
use envsieve::{Error, ErrorCode, Result};

use crate::folder::{is_absence, is_present};

/// The most symbolic links to follow in one path, as on Linux.
const MOST_LINKS: usize = 40;

/// A work tree, and who named it.
#[derive(Debug, Clone, Default)]
pub(crate) struct WorkTree {
    /// The tree's path, with every link resolved.
    pub folder: Option<PathBuf>,
    /// Whether the caller named it, and not the registry.
    pub is_named: bool,
}

impl WorkTree {
    pub(crate) fn named(folder: &Path) -> Result<Self> {
        Ok(Self { folder: Some(real(folder)?), is_named: true })
    }

    /// How `file`, in the folder `harness`, is reached from the root.
    pub(crate) fn layout(&self, harness: &Path, file: &Path) -> Result<Layout> {
        let mut route = Vec::new();
        follow(PathBuf::new(), file, &mut route, &mut 0)?;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut repositories = Vec::new();
        for folder in
            route.iter().map(PathBuf::as_path).chain(self.folder.iter().flat_map(|tree| tree.ancestors()))
        {
            if is_present(&folder.join(".git"))? {
                repositories.push(text(folder));
            }
        }
        Ok(Layout {
            tree: self.folder.as_deref().map(text),
            is_named: self.is_named,
            harness_parent: text(&follow(PathBuf::new(), &harness.join(".."), &mut Vec::new(), &mut 0)?),
            repositories,
            route: route.iter().map(|folder| text(folder)).collect(),
        })
    }
}

pub(crate) fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| Error::io(ErrorCode::Unreadable, "find", path, &error))
}

/// The URL from which the repository around `tree` fetches `origin`, if there is one. Git is not run.
pub fn origin_of(tree: &Path) -> Result<Option<String>> {
    envsieve_search::git::origin_of(&real(tree)?).map_err(|unreadable| {
        Error::from(unreadable)
            .help("mend the repository, since its `origin` must be compared with the project's `repo`")
    })
}

/// Makes `path` absolute. A leading `..` is resolved now, so the current folder is not on the path's route.
pub(crate) fn anchored(path: &Path) -> Result<PathBuf> {
    let ups = path.components().take_while(|part| matches!(part, Component::ParentDir | Component::CurDir));
    let rest: PathBuf = path.components().skip(ups.clone().count()).collect();
    if path.is_absolute() {
        Ok(rest)
    } else {
        Ok(real(&Path::new(".").join(ups.collect::<PathBuf>()))?.join(rest))
    }
}

/// Resolves `path` from the real folder `here` as the system does, and notes each folder in which it
/// looks up a name. Whoever can write to one of those can change where the path leads.
fn follow(mut here: PathBuf, path: &Path, route: &mut Vec<PathBuf>, links: &mut usize) -> Result<PathBuf> {
    for part in path.components() {
        match part {
            Component::Prefix(_) | Component::RootDir => here.push(part),
            Component::CurDir => {}
            Component::ParentDir => {
                here.pop();
            }
            Component::Normal(name) => {
                route.push(here.clone());
                let next = here.join(name);
                let lost = |error| Error::io(ErrorCode::Unreadable, "find", &next, &error);
                here = match next.symlink_metadata() {
                    Ok(entry) if entry.is_symlink() && *links < MOST_LINKS => {
                        *links += 1;
                        follow(here, &next.read_link().map_err(lost)?, route, links)?
                    }
                    // The file system may ignore letter case, and knows the true spelling.
                    Ok(_) => real(&next)?,
                    Err(error) if is_absence(&error) => next,
                    Err(error) => return Err(lost(error)),
                };
            }
        }
    }
    Ok(here)
}
