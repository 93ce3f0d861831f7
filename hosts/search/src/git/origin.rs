//! A work tree's remote `origin`.

use std::path::{Path, PathBuf};

use super::{Config, Repository};
use crate::Result;
use crate::access::is_present;

/// The URL from which the repository around the real folder `tree` fetches `origin`. `None` only if there is
/// no repository, or it has no such remote.
pub fn origin_of(tree: &Path) -> Result<Option<String>> {
    let Some((own, shared)) = git_folders(tree)? else { return Ok(None) };
    let urls = Config::with_includes(&shared.join("config"), Some(&own))?.values("remote", "url");
    let origin = urls.into_iter().find(|(remote, _)| remote.as_deref() == Some(b"origin"));
    Ok(origin.map(|(_, url)| String::from_utf8_lossy(&url).into_owned()))
}

/// The own and the shared git folder of the nearest repository, bare or not, at or above `tree`.
fn git_folders(tree: &Path) -> Result<Option<(PathBuf, PathBuf)>> {
    for folder in tree.ancestors() {
        let has = |name| is_present(&folder.join(name));
        // Some sandboxes leave an empty `.git` behind, which git passes over too.
        if has(".git/config")? || has(".git/HEAD")? || (has(".git")? && !folder.join(".git").is_dir()) {
            let repository = Repository::at(folder)?;
            return Ok(Some((repository.folder, repository.shared)));
        }
        if has("HEAD")? && has("objects")? {
            return Ok(Some((folder.to_owned(), folder.to_owned())));
        }
    }
    Ok(None)
}
