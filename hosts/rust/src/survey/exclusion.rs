//! Has the child's git ignore each covered file that it neither tracks nor ignores already.
//!
//! Otherwise `git stash -u` would stop at the cover, and `git add -A` would stage the copy, which a later
//! `git reset --hard` would put in place of the user's real file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{git, ignored, work_tree, written};

const HEADING: &str =
    "\n# Added by envsieve, for this run only. These hold secrets: see `envsieve explain`.\n";
const MOST_READ: u64 = 8 << 20;

/// For each repository that needs it: its `info/exclude`, and what the child is to find there.
pub(crate) fn exclusions<'a>(covered: impl Iterator<Item = &'a Path>) -> Vec<(PathBuf, Vec<u8>)> {
    let mut patterns = BTreeMap::<PathBuf, String>::new();
    for path in covered {
        let root = work_tree(path.parent().unwrap_or(path));
        let Some(repository) = git::shared_folder(root).filter(|folder| folder.join("HEAD").is_file()) else {
            continue;
        };
        if let Ok(within) = path.strip_prefix(root)
            && !ignored::holds(root, &repository, path)
        {
            patterns.entry(repository).or_default().push_str(&pattern(&written(within)));
        }
    }
    let with_patterns = |(repository, patterns): (PathBuf, String)| {
        let (path, content) = read_exclude(&repository).ok()?;
        Some((path, [&content, HEADING.as_bytes(), patterns.as_bytes()].concat()))
    };
    patterns.into_iter().filter_map(with_patterns).collect()
}

/// An ignore pattern that matches only `path`. A pattern cannot hold a line break, so `?` replaces it.
fn pattern(path: &str) -> String {
    let escaped = path.chars().map(|character| match character {
        '\n' | '\r' => "?".to_owned(),
        '*' | '?' | '[' | '\\' | ' ' => format!("\\{character}"),
        _ => character.to_string(),
    });
    format!("/{}\n", escaped.collect::<String>())
}

/// The path and content of `info/exclude`. A missing file is created, since a cover needs a file to mount on.
fn read_exclude(repository: &Path) -> io::Result<(PathBuf, Vec<u8>)> {
    let folder = fs::canonicalize(repository)?.join("info");
    let path = folder.join("exclude");
    if folder.is_symlink() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    if path.symlink_metadata().is_err() && super::hit::is_ours(&repository.metadata()?) {
        fs::create_dir_all(&folder)?;
        File::create_new(&path)?;
    }
    let mut options = File::options();
    // An earlier child may have left a link to a secret here, or a pipe.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = options.read(true).open(&path)?;
    if !file.metadata().is_ok_and(|file| file.is_file() && file.len() <= MOST_READ) {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut content = Vec::new();
    file.take(MOST_READ).read_to_end(&mut content)?;
    Ok((path, content))
}
