//! Open descriptors, which a child inherits just as it does variables.

use std::ffi::c_int;
use std::fs::{DirEntry, read_dir};
use std::io;
use std::os::fd::RawFd;

/// How many numbers are tried one by one, where the system has no better way.
const MOST_TRIED: RawFd = 4096;

/// The descriptors above 2 that a child would inherit.
pub fn inherited_descriptors() -> Vec<RawFd> {
    open_with_flags().filter(|&(number, flags)| number > 2 && flags == 0).map(|(number, _)| number).collect()
}

/// Each open descriptor, with its flags.
pub(crate) fn open_with_flags() -> impl Iterator<Item = (RawFd, c_int)> {
    let number = |entry: DirEntry| entry.file_name().to_str()?.parse().ok();
    let listed: io::Result<Vec<RawFd>> = read_dir("/dev/fd")
        .and_then(|entries| entries.filter_map(|entry| entry.map(number).transpose()).collect());
    // SAFETY: reading the flags of any number is harmless, open or not.
    let with_flags = |number| (number, unsafe { libc::fcntl(number, libc::F_GETFD) });
    listed
        .unwrap_or_else(|_| (0..MOST_TRIED).collect())
        .into_iter()
        .map(with_flags)
        .filter(|&(_, flags)| flags >= 0)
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

/// Closes every descriptor but `kept`, which is sorted. It only makes system calls.
///
/// # Safety
/// The caller is a forked copy that never uses or drops the other descriptors again.
pub(crate) unsafe fn close_all_but(kept: &[RawFd]) {
    let mut from = 0;
    for &next in kept.iter().chain(&[RawFd::MAX]) {
        // SAFETY: as the caller has promised.
        unsafe {
            #[cfg(target_os = "linux")]
            let is_done = from >= next || libc::syscall(libc::SYS_close_range, from, next - 1, 0) == 0;
            #[cfg(not(target_os = "linux"))]
            let is_done = false;
            if !is_done {
                for descriptor in from..next.min(MOST_TRIED) {
                    libc::close(descriptor);
                }
            }
        }
        from = next.saturating_add(1);
    }
}
