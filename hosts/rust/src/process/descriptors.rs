//! Open descriptors, which are as much an inheritance as variables are.

use std::os::fd::RawFd;

/// The descriptors above 2 that a child would inherit.
pub fn inherited_descriptors() -> Vec<RawFd> {
    let listed = std::fs::read_dir("/dev/fd").map(|entries| {
        entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect::<Vec<RawFd>>()
    });
    // SAFETY: reading the flags of any number is harmless, open or not.
    let survives_exec =
        |descriptor: &RawFd| *descriptor > 2 && unsafe { libc::fcntl(*descriptor, libc::F_GETFD) } == 0;
    listed.unwrap_or_else(|_| (3..1024).collect()).into_iter().filter(survives_exec).collect()
}
