//! The folders that a policy's paths start at.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Workplace, work_tree, written};
use crate::Env;

pub(super) struct Starts {
    /// The home folders of this process and of the child, each as named and with links resolved.
    pub homes: Vec<(PathBuf, PathBuf)>,
    pub folder: PathBuf,
    pub tree: PathBuf,
}

impl Starts {
    pub(super) fn new(workplace: &Workplace, variables: &Env) -> Self {
        let homes = std::env::home_dir().into_iter().chain(variables.get("HOME").map(PathBuf::from));
        let mut homes: Vec<_> = homes
            .filter(|home| home.is_absolute())
            .filter_map(|home| Some((home.clone(), fs::canonicalize(home).ok()?)))
            .collect();
        homes.dedup_by(|a, b| a.1 == b.1);
        // The current folder's path may be unusable, if the user cannot search one of its parents.
        let here = || if cfg!(target_os = "linux") { "/proc/self/cwd" } else { "." }.into();
        let folder = match &workplace.folder {
            Some(folder) => fs::canonicalize(folder).unwrap_or_else(|_| folder.clone()),
            None => std::env::current_dir().ok().filter(|folder| folder.exists()).unwrap_or_else(here),
        };
        Self { homes, tree: work_tree(&folder).to_owned(), folder }
    }

    /// Each folder that `path` may start at, and the rest of it.
    pub(super) fn of<'a>(&'a self, path: &'a str) -> Vec<(&'a Path, &'a str)> {
        match path.strip_prefix('~') {
            Some(rest) => {
                self.homes.iter().map(|(home, _)| (&**home, rest.trim_start_matches('/'))).collect()
            }
            None if Path::new(path).has_root() => vec![(Path::new(""), path)],
            None => vec![(&self.tree, path)],
        }
    }

    /// The ways in which a policy may write `path`, the plainest first.
    pub(super) fn spellings(&self, path: &Path) -> Vec<String> {
        let in_tree = path.strip_prefix(&self.tree).ok().map(written);
        let homes = self.homes.iter().flat_map(|(named, real)| [named, real]);
        let in_homes = homes.filter_map(|home| Some(format!("~/{}", written(path.strip_prefix(home).ok()?))));
        let mut spellings: Vec<_> = in_homes.chain([written(path)]).collect();
        if let Some(in_tree) = in_tree {
            let holds_home = self.homes.iter().any(|(_, home)| home.starts_with(&self.tree));
            spellings.insert(if holds_home || in_tree.is_empty() { spellings.len() } else { 0 }, in_tree);
        }
        spellings
    }
}
