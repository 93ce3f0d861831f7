//! The launcher's own files, which lie outside a run's work tree and must be kept from its agent.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use envsieve::{Error, ErrorCode, Result, work_tree};

use crate::folder::{is_absence, json_stems};
use crate::harness::Harness;
use crate::layout::real;

pub(crate) struct LauncherFiles {
    /// What decides the next run: the manifests, `projects.json` and the base policy.
    pub rules: Vec<PathBuf>,
    /// The folders in which the launcher may keep dotenv files.
    pub folders: Vec<PathBuf>,
}

impl LauncherFiles {
    /// For a child that starts in the real `folder`. Whatever is in its repository is left out: git must be able
    /// to change it, a manifest there needs trust, and a dotenv file there is covered as the project's own.
    pub(crate) fn beside(harness: &Harness, folder: &Path) -> Result<Self> {
        let (tree, real_harness) = (work_tree(folder), real(&harness.folder)?);
        // The whole folder if it can be, so that no `projects.json` can be added either.
        let mut rules =
            if tree.starts_with(&real_harness) { Vec::new() } else { vec![harness.folder.clone()] };
        // Any of these may be a link to somewhere else.
        rules.extend([harness.manifests(), harness.registry_path()]);
        rules.extend(json_stems(&harness.manifests())?.iter().map(|slug| harness.manifest_file(slug)));
        rules.extend(harness.base_files.iter().cloned());

        let mut folders = vec![real(&harness.folder.with_file_name(""))?, real_harness];
        folders.extend(std::env::current_dir().ok());
        folders.extend(folders.iter().map(|folder| work_tree(folder).to_owned()).collect::<Vec<_>>());
        folders.retain(|folder| !folder.starts_with(tree));
        Ok(Self {
            rules: outermost(rules, tree)?,
            folders: BTreeSet::from_iter(folders).into_iter().collect(),
        })
    }
}

/// Those of `paths` that lead to something outside `tree`, and are links or lie outside all earlier ones.
fn outermost(paths: Vec<PathBuf>, tree: &Path) -> Result<Vec<PathBuf>> {
    let (mut kept, mut enclosing) = (Vec::new(), Vec::new());
    for path in paths {
        let target = match path.canonicalize() {
            Err(error) if is_absence(&error) => continue,
            found => found.map_err(|error| Error::io(ErrorCode::Unreadable, "find", &path, &error))?,
        };
        let is_enclosed = enclosing.iter().any(|folder| target.starts_with(folder));
        if !target.starts_with(tree) && (path.is_symlink() || !is_enclosed) {
            enclosing.push(target);
            kept.push(path);
        }
    }
    Ok(kept)
}
