//! Passes descriptors to another process, over a socket.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};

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
