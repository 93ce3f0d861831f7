//! The covers of the run that this process is in. The files under them look clean, so only the mounts show them.

use std::path::PathBuf;

/// How the kernel spells these in its list of mounts. The backslash must come last.
const ESCAPES: [(&str, &str); 4] = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];

/// The paths that a run around this process has covered, sorted.
pub fn covers_in_place() -> Vec<PathBuf> {
    let Ok(mounts) = std::fs::read("/proc/self/mountinfo") else { return Vec::new() };
    let mounts = String::from_utf8_lossy(&mounts);
    let ours = mounts.lines().filter(|mount| mount.contains(" - tmpfs envsieve "));
    let unescaped =
        |path: &str| ESCAPES.iter().fold(path.to_owned(), |path, (spelt, plain)| path.replace(spelt, plain));
    let mut paths: Vec<_> =
        ours.filter_map(|mount| mount.split(' ').nth(4)).map(unescaped).map(PathBuf::from).collect();
    // Some lie under the state folder's own cover, where no path leads.
    paths.retain(|path| path.exists());
    paths.sort_unstable();
    paths.dedup();
    paths
}
