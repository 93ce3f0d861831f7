//! The dotenv files and git configs of this project, and of the others under the home folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::sandbox::pool;
use crate::sandbox::wit::doctor::{FilePlace, SeenFile};
use crate::{Input, Result, work_tree};

/// How far below the home folder or the work tree a file may lie. Tracked files are found at any depth.
const DEPTH: usize = 6;
/// Folders of other people's code, which are large and hold none of the user's secrets.
const SKIPPED: [&str; 7] =
    ["node_modules", "site-packages", "target", "vendor", "venv", "Library", "AppData"];
/// The component is asked about this many paths at once.
const BATCH: usize = 4096;

/// The dotenv files and git configs that this process can read, with the content that it sees.
pub(super) fn readable(progress: &mut impl FnMut(&str)) -> Result<Vec<SeenFile>> {
    let here = std::env::current_dir()?;
    let tree = work_tree(&here);
    let tracked = git(tree, &["ls-files", "-z"]);
    let tracked = wanted(tracked.split_terminator('\0').map(|name| tree.join(name)), progress)?;
    // A linked work tree has its config in the main one.
    let config =
        Path::new(git(tree, &["rev-parse", "--path-format=absolute", "--git-common-dir"]).trim_end())
            .join("config");

    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let walked = walk(tree).chain(home.iter().flat_map(|home| walk(home))).chain([config.clone()]);
    let mut files = Vec::new();
    for path in wanted(walked, progress)?.union(&tracked).filter(|path| path.is_file()) {
        let place = match path {
            _ if tracked.contains(path) => FilePlace::Tracked,
            _ if path.starts_with(tree) || *path == config => FilePlace::Untracked,
            _ => FilePlace::Elsewhere,
        };
        // An unreadable file is skipped, since an agent could not read it either.
        if let Ok(Input { content, .. }) = Input::read(path) {
            files.push(SeenFile { path: as_in_a_policy(path, tree, home.as_deref()), place, content });
        }
    }
    Ok(files)
}

/// `path` as a policy would write it: from the work tree, else from `~`, else from the root.
fn as_in_a_policy(path: &Path, tree: &Path, home: Option<&Path>) -> String {
    let from_home = home.and_then(|home| path.strip_prefix(home).ok()).map(|rest| Path::new("~").join(rest));
    with_slashes(path.strip_prefix(tree).ok().or(from_home.as_deref()).unwrap_or(path))
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The output of a git command, which is empty if there is no git or no repository.
fn git(tree: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    // The repository's own config could set `core.fsmonitor` to a program, which git would run.
    git.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(tree).stdin(Stdio::null());
    git.output().map_or_else(|_| String::new(), |output| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Every file within `DEPTH` of `folder`, outside hidden and skipped folders, and each repository's config.
fn walk(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_searched = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !entry.file_type().is_dir()
            || !(name.starts_with('.') || SKIPPED.contains(&&*name))
    };
    let entries =
        walkdir::WalkDir::new(folder).max_depth(DEPTH).into_iter().filter_entry(is_searched).flatten();
    entries.map(
        |entry| if entry.file_type().is_dir() { entry.path().join(".git/config") } else { entry.into_path() },
    )
}

/// Those of `paths` that the component wants read.
fn wanted(
    mut paths: impl Iterator<Item = PathBuf>,
    progress: &mut impl FnMut(&str),
) -> Result<BTreeSet<PathBuf>> {
    let (mut wanted, mut count) = (BTreeSet::new(), 0);
    loop {
        progress(&format!("looking for secret files: {count} seen"));
        let batch: Vec<_> = paths.by_ref().take(BATCH).collect();
        if batch.is_empty() {
            return Ok(wanted);
        }
        count += batch.len();
        let names: Vec<_> = batch.iter().map(|path| with_slashes(path)).collect();
        let positions =
            pool::call(|exports, store| exports.envsieve_sieve_doctor().call_files_to_read(store, &names))?;
        wanted.extend(positions.into_iter().map(|position| batch[position as usize].clone()));
    }
}
