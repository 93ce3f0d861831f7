//! The dotenv files and git configs of this project, and of the others under the home folder.

use std::collections::BTreeSet;
use std::path::Path;

use envsieve_search::git::Repositories;

use crate::sandbox::wit::doctor::{FilePlace, SeenFile};
use crate::survey::written;
use crate::{Env, FileKind, Input, Policy, Result, work_tree};

/// How many levels of the home folder and the work tree are searched, beyond what a run searches.
const DEPTH: usize = 6;
/// Hidden folders, and those of other people's code, which are large and hold none of the user's secrets.
const SKIPPED: [&str; 6] = [".*", "target", "vendor", "venv", "Library", "AppData"];

/// The dotenv files and git configs that this process can read, with the content that it sees.
pub(super) fn readable(policy: &Policy) -> Result<Vec<SeenFile>> {
    let here = std::env::current_dir()?;
    let (tree, repository) = (work_tree(&here), Repositories::default().around(&here)?);
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());

    let mut search = policy.search(&Env::default())?;
    search.names.retain(|name| name.kind == FileKind::Dotenv);
    let in_tree = search.query().in_work_tree(tree, repository.clone(), tree)?.files;
    search.skipped.extend(SKIPPED.map(String::from));
    let around =
        search.query().in_levels(&Vec::from_iter([tree].into_iter().chain(home.as_deref())), DEPTH)?;

    let is_tracked =
        |path: &Path| path.starts_with(tree) && repository.as_ref().is_some_and(|own| own.tracks(path));
    let own_config = repository.as_ref().map(|own| own.shared.join("config"));
    let mut paths: BTreeSet<_> = around.files.into_iter().map(|(path, _)| path).collect();
    paths.extend(in_tree.into_iter().map(|(path, _)| path).filter(|path| is_tracked(path)));
    paths.extend(
        around.repositories.iter().map(|other| other.root.join(".git/config")).chain(own_config.clone()),
    );
    let seen = paths.iter().filter(|path| path.is_file()).filter_map(|path| {
        let place = match path {
            _ if is_tracked(path) => FilePlace::Tracked,
            _ if path.starts_with(tree) || Some(path) == own_config.as_ref() => FilePlace::Untracked,
            _ => FilePlace::Elsewhere,
        };
        // An unreadable file is skipped, since an agent could not read it either.
        let content = Input::read(path).ok()?.content;
        Some(SeenFile { path: as_in_a_policy(path, tree, home.as_deref()), place, content })
    });
    Ok(seen.collect())
}

/// `path` as a policy would write it: from the work tree, else from `~`, else from the root.
fn as_in_a_policy(path: &Path, tree: &Path, home: Option<&Path>) -> String {
    let from_home = home.and_then(|home| path.strip_prefix(home).ok()).map(|rest| Path::new("~").join(rest));
    written(path.strip_prefix(tree).ok().or(from_home.as_deref()).unwrap_or(path))
}
