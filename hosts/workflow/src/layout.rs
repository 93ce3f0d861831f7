//! Looks at where a harness and a work tree lie, for the component to judge.

use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use envsieve::project::Layout;
use envsieve::{Error, ErrorCode, Result};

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
    pub(crate) fn layout(&self, harness: &Path, file: &Path) -> Layout {
        let mut route = Vec::new();
        follow(PathBuf::new(), file, &mut route, &mut 0);
        let folders =
            route.iter().map(PathBuf::as_path).chain(self.folder.iter().flat_map(|tree| tree.ancestors()));
        let repositories = folders.filter(|folder| folder.join(".git").symlink_metadata().is_ok());
        let text = |path: &Path| path.to_string_lossy().into_owned();
        Layout {
            tree: self.folder.as_deref().map(text),
            is_named: self.is_named,
            harness_parent: text(&follow(PathBuf::new(), &harness.join(".."), &mut Vec::new(), &mut 0)),
            repositories: repositories.map(text).collect(),
            route: route.iter().map(|folder| text(folder)).collect(),
        }
    }
}

pub(crate) fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| Error::io(ErrorCode::Unreadable, "find", path, &error))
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
fn follow(mut here: PathBuf, path: &Path, route: &mut Vec<PathBuf>, links: &mut usize) -> PathBuf {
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
                here = match next.read_link() {
                    Ok(target) if *links < MOST_LINKS => {
                        *links += 1;
                        follow(here, &target, route, links)
                    }
                    // The file system may ignore letter case, and knows the true spelling.
                    _ => next.canonicalize().unwrap_or(next),
                };
            }
        }
    }
    here
}

/// The URL of the remote `origin`. `git config` runs nothing from the repository, and gets none of our environment.
pub fn origin_of(tree: &Path) -> Option<String> {
    let mut git = Command::new("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).stdin(Stdio::null());
    git.arg("-C").arg(tree).args([
        "-c",
        "safe.directory=*",
        "config",
        "--local",
        "--get",
        "remote.origin.url",
    ]);
    let output = git.output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
