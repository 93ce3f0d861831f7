//! Open descriptors, which a child inherits just as it does variables.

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

/// Has `exec` close every descriptor above 2 but `kept`. It is for a forked child, where no other thread
/// can open one more, and only makes system calls.
pub(crate) fn keep_only(kept: &[RawFd]) {
    // SAFETY: these calls only set flags, and do nothing to a number that is not open.
    unsafe {
        #[cfg(target_os = "linux")]
        let is_done = libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) == 0;
        #[cfg(not(target_os = "linux"))]
        let is_done = false;
        if !is_done {
            let limit =
                rustix::process::getrlimit(rustix::process::Resource::Nofile).current.unwrap_or(u64::MAX);
            for descriptor in 3..limit.min(1 << 20) as RawFd {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
        for &descriptor in kept {
            libc::fcntl(descriptor, libc::F_SETFD, 0);
        }
    }
}
