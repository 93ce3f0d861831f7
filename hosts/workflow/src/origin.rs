//! Reads a work tree's remote `origin` from git's own files. Git is not run, since it may be absent.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use envsieve::{Error, ErrorCode, Result};
use gix_config::file::{Metadata, includes, init};
use gix_config::{File, Source};

use crate::folder::is_present;
use crate::layout::real;

/// The URL from which the repository around `tree` fetches `origin`. `None` only if there is no repository,
/// or it has no such remote.
pub fn origin_of(tree: &Path) -> Result<Option<String>> {
    let Some(own) = git_folder(&real(tree)?)? else { return Ok(None) };
    let link = own.join("commondir");
    let shared = if is_present(&link)? { own.join(path_in(&read(&link)?)) } else { own.clone() };
    let path = shared.join("config");
    let conditions = includes::conditional::Context { git_dir: Some(&own), branch_name: None };
    let options = init::Options {
        includes: includes::Options::follow(Default::default(), conditions),
        ..Default::default()
    };
    // The parser's own message could quote a line, and a remote's URL may hold a token.
    let config = File::from_bytes_owned(&mut read(&path)?, Metadata::from(Source::Local).at(&path), options)
        .map_err(|_| unreadable(&path, &io::Error::other("it is not a valid git configuration")))?;
    let urls = config.strings("remote.origin.url");
    Ok(urls.into_iter().flatten().next().map(|url| url.to_string()))
}

/// The git folder of the nearest repository at or above `tree`.
fn git_folder(tree: &Path) -> Result<Option<PathBuf>> {
    for folder in tree.ancestors() {
        let dot_git = folder.join(".git");
        if is_present(&dot_git)? {
            if !dot_git.metadata().map_err(|error| unreadable(&dot_git, &error))?.is_dir() {
                return linked_folder(folder, &dot_git).map(Some);
            }
            // Some sandboxes leave an empty `.git` behind, which git passes over too.
            if is_present(&dot_git.join("config"))? || is_present(&dot_git.join("HEAD"))? {
                return Ok(Some(dot_git));
            }
        }
        let is_bare = is_present(&folder.join("HEAD"))? && is_present(&folder.join("objects"))?;
        if is_bare {
            return Ok(Some(folder.to_owned()));
        }
    }
    Ok(None)
}

/// Where the file `dot_git` of a linked work tree or a submodule points.
fn linked_folder(tree: &Path, dot_git: &Path) -> Result<PathBuf> {
    match read(dot_git)?.strip_prefix(b"gitdir:") {
        Some(target) => Ok(tree.join(path_in(target))),
        None => Err(unreadable(dot_git, &io::Error::other("it names no git folder"))),
    }
}

fn path_in(line: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(line.trim_ascii()).into();
    #[cfg(not(unix))]
    String::from_utf8_lossy(line.trim_ascii()).into_owned().into()
}

/// Refuses anything but a regular file, since a pipe could block for ever.
fn read(path: &Path) -> Result<Vec<u8>> {
    let attempt = || match path.metadata()?.is_file() {
        true => fs::read(path),
        false => Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file")),
    };
    attempt().map_err(|error| unreadable(path, &error))
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::io(ErrorCode::Unreadable, "read", path, error)
        .help("mend the repository, since its `origin` must be compared with the project's `repo`")
}
