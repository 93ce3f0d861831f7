//! Makes the mount namespace in which a child's covers lie.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use envsieve_search::expand;
use envsieve_sys::{Mount, Namespace, if_supported, maps_every_id};

use super::{Cover, View};
use crate::process::Isolation;

/// Files that `ssh` includes, which the child gets its own copies of. With only one id mapped, root's files
/// appear to belong to `nobody`, and `ssh` refuses to include them.
const READ_BY_SSH: [&str; 3] = [
    "/etc/ssh/ssh_config.d/*",
    "/etc/crypto-policies/back-ends/openssh.config",
    "/usr/lib/systemd/ssh_config.d/*",
];

pub(super) fn make(covers: &[Cover], folder: Option<&OsStr>, isolation: &Isolation) -> io::Result<Namespace> {
    let maps_one_id = Namespace::needs_owner(isolation.kind())? && !maps_every_id()?;
    let copies = if maps_one_id { own_copies_for_ssh(covers)? } else { Vec::new() };
    Namespace::new(&Vec::from_iter(covers.iter().chain(&copies).map(Cover::mount)), folder, isolation.kind())
}

/// Tries one cover, in a namespace that is dropped again.
pub(super) fn is_possible(isolation: &Isolation) -> io::Result<bool> {
    let trial = Cover::plain("/dev".as_ref(), View::Folder { entries: Vec::new(), is_writable: false }, 0);
    Ok(if_supported(make(&[trial], Some("/".as_ref()), isolation))?.is_some())
}

impl Cover {
    pub(super) fn mount(&self) -> Mount<'_> {
        let Self { ref path, ref view, mode, owner, is_kept_from_git, .. } = *self;
        Mount { path: path.as_ref(), view, mode, owner, is_marked: is_kept_from_git }
    }
}

fn own_copies_for_ssh(covers: &[Cover]) -> io::Result<Vec<Cover>> {
    let is_covered = |path: &Path| covers.iter().any(|cover| path.starts_with(&cover.path));
    let copy = |path: PathBuf| {
        path.metadata()
            .ok()
            .filter(|file| file.is_file() && file.uid() != rustix::process::geteuid().as_raw())?;
        Some(Cover::plain(path.as_ref(), View::File(fs::read(&path).ok()?), 0o644))
    };
    let mut copies = Vec::new();
    for pattern in READ_BY_SSH {
        let paths = expand(Path::new(""), Path::new(pattern))?.into_iter();
        copies.extend(paths.filter(|path| !is_covered(path)).filter_map(copy));
    }
    Ok(copies)
}
