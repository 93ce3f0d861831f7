//! Tells a signal that was sent to envsieve from one that was sent to its whole process group.
//!
//! The kernel does not say which it was, yet the first must be forwarded, and the second has
//! already reached a child in the group. So an idle process stands in the group with its signals
//! blocked: what is pending there was sent to the group.

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use super::signals;

pub struct Witness {
    pid: i32,
    socket: UnixStream,
}

impl Witness {
    /// Signals must be blocked already.
    pub fn start() -> io::Result<Self> {
        let (socket, mut theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(std::time::Duration::from_secs(1)))?;
        let command_line = std::env::args_os().map(|argument| argument.len() + 1).sum();
        // SAFETY: the copy makes system calls only, and never returns.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                signals::close_all_but(&[theirs.as_raw_fd()]);
                rename(command_line);
                let mut signal = [0];
                while theirs.read_exact(&mut signal).is_ok()
                    && theirs.write_all(&[signals::take(signal[0].into()).into()]).is_ok()
                {}
                // SAFETY: ends the copy without running the parent's destructors.
                unsafe { libc::_exit(0) }
            }
            pid => Ok(Self { pid, socket }),
        }
    }

    pub fn also_got(&mut self, signal: c_int) -> bool {
        let mut answer = [0];
        self.socket.write_all(&[signal as u8]).and_then(|()| self.socket.read_exact(&mut answer)).is_ok()
            && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // If the socket is dead, so is the process, and its pid may be someone else's by now.
        if self.socket.write_all(&[0]).is_ok() {
            signals::send(self.pid, libc::SIGKILL);
            signals::wait_for(self.pid);
        }
    }
}

/// `pkill envsieve` must not hit the witness, or its signal would look like the group's.
#[cfg(target_os = "linux")]
fn rename(command_line: usize) {
    unsafe extern "C" {
        static program_invocation_name: *mut u8;
    }
    let name = c"signal-witness";
    let _ = rustix::thread::set_name(name);
    // SAFETY: the kernel laid the arguments end to end from this address, and this copy of the
    // process never reads them again.
    unsafe {
        program_invocation_name.write_bytes(0, command_line);
        program_invocation_name.copy_from(name.as_ptr().cast(), name.count_bytes().min(command_line - 1));
    }
}

#[cfg(not(target_os = "linux"))]
fn rename(_: usize) {}
