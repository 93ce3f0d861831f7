//! Looks, once the child has ended, for a cover that has reached git's index all the same.

use std::path::PathBuf;

use super::{Covers, View};
use crate::Result;
use envsieve_search::git::{Blobs, Repositories};

/// The covered files of the work tree, each with what the child saw there and what git had stored of it.
#[derive(Default)]
pub(in crate::process) struct Staged(Vec<(PathBuf, Vec<u8>, Option<Stages>)>);

/// The blobs of one path in the index.
type Stages = Vec<Vec<u8>>;

impl Staged {
    pub(in crate::process) fn before(covers: &Covers, survey: &mut crate::survey::Survey) -> Result<Self> {
        let (mut files, mut blobs) = (Vec::new(), Blobs::default());
        for cover in covers.all.iter().filter(|cover| cover.is_kept_from_git) {
            let path = PathBuf::from(&cover.path);
            if let View::File(content) = &cover.view
                && path.starts_with(survey.tree())
            {
                let stored = survey.repositories.above(&path)?.and_then(|found| blobs.of(&found, &path));
                files.push((path, content.clone(), stored));
            }
        }
        Ok(Self(files))
    }

    /// A warning for each file whose cover is now staged in its place.
    pub(in crate::process) fn warnings(&self) -> Result<Vec<String>> {
        let (mut repositories, mut blobs, mut warnings) =
            (Repositories::default(), Blobs::default(), Vec::new());
        for (path, cover, before) in &self.0 {
            let now = repositories.above(path)?.and_then(|found| blobs.of(&found, path));
            let is_cover = |blob: &Vec<u8>| {
                blob.is_empty()
                    || blob == cover
                    || String::from_utf8_lossy(blob).contains("see `envsieve explain`")
            };
            // A checkout of a branch that tracks the file cannot replace it, but does stage that branch's.
            let is_foreign =
                |blob: &Vec<u8>| before.is_none() && std::fs::read(path).is_ok_and(|real| real != *blob);
            if now != *before
                && now.is_some_and(|stages| stages.iter().any(|blob| is_cover(blob) || is_foreign(blob)))
            {
                warnings.push(format!(
                    "git's index now holds another version of {}, which `git reset --hard` would put in place of \
                     yours: save yours elsewhere, and take the other out of the index and of any new commit",
                    path.display()
                ));
            }
        }
        Ok(warnings)
    }
}
