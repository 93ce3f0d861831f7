//! The Unix sockets that this process has permission to use. None is connected to.

use std::collections::BTreeSet;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// Checked by path, since a socket mounted from another network namespace is missing from `/proc/net/unix`.
const MOUNTED: [&str; 3] =
    ["/var/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock"];
const IN_HOME: [&str; 5] = [
    ".docker/run/docker.sock",
    ".docker/desktop/docker.sock",
    ".colima/default/docker.sock",
    ".orbstack/run/docker.sock",
    ".codex/app-server-control/app-server-control.sock",
];

pub(super) fn open() -> Vec<String> {
    // Only Linux has the table.
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let bound = table.lines().filter_map(|line| Some(PathBuf::from(&line[line.find(" /")? + 1..])));
    let in_home = std::env::home_dir().into_iter().flat_map(|home| IN_HOME.map(|socket| home.join(socket)));
    let is_open = |path: &Path| {
        path.metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
            && access(path, Access::WRITE_OK).is_ok()
    };
    let all = bound.chain(MOUNTED.map(PathBuf::from)).chain(in_home);
    let open: BTreeSet<_> =
        all.filter(|path| is_open(path)).filter_map(|path| path.canonicalize().ok()).collect();
    open.into_iter().map(|path| path.to_string_lossy().into_owned()).collect()
}
