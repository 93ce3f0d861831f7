//! Open descriptors, which a child inherits just as it does variables.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd, RawFd};

use rustix::fs::fstat;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};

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
pub(super) fn keep_only(kept: &[RawFd]) {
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

/// Whether two descriptors lead to one file, in which case one pipe must feed both to keep their order.
pub fn same_file(one: impl AsFd, other: impl AsFd) -> bool {
    matches!((fstat(one), fstat(other)), (Ok(one), Ok(other)) if (one.st_dev, one.st_ino) == (other.st_dev, other.st_ino))
}

/// Sends as much of `bytes` as the socket takes without waiting, and `pair` with them.
pub(super) fn send_with_descriptors(
    socket: impl AsFd,
    bytes: &[u8],
    pair: Option<[OwnedFd; 2]>,
) -> io::Result<usize> {
    let borrowed: Vec<_> = pair.iter().flatten().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !borrowed.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(&borrowed));
    }
    Ok(rustix::net::sendmsg(socket, &[IoSlice::new(bytes)], &mut control, SendFlags::DONTWAIT)?)
}

/// Receives the first bytes that `send_with_descriptors` sent, and its pair, if any, marked close-on-exec.
pub(super) fn receive_with_descriptors(socket: impl AsFd) -> io::Result<(Vec<u8>, Option<[OwnedFd; 2]>)> {
    let (mut bytes, mut space) = (vec![0; 8192], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received =
        rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut bytes)], &mut control, RecvFlags::empty())?;
    bytes.truncate(received.bytes);
    let mut descriptors = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            descriptors.extend(rights);
        }
    }
    for descriptor in &descriptors {
        rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC)?;
    }
    Ok((bytes, descriptors.try_into().ok()))
}
