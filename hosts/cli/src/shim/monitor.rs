//! The session leader on the child's terminal.
//!
//! If the child led the session itself, the kernel would discard Ctrl-Z, since nobody in the session
//! could continue it, and its exit would hang up on any daemon that it left. So a small process
//! stands in for the shell. All of it runs between `fork` and `exec`: system calls only.

use std::ffi::c_int;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};

use rustix::process::{Pid, getpid, getppid, ioctl_tiocsctty, setpgid, setsid};
use rustix::termios::tcsetpgrp;

use super::signals::{self, Set};

const CONTINUE_IN_FOREGROUND: c_int = libc::SIGUSR1;
const CONTINUE_IN_BACKGROUND: c_int = libc::SIGUSR2;

/// Splits the forked process in two. Returns in the one that goes on to be the child.
pub fn interpose(terminal: BorrowedFd<'_>, reports: &PipeWriter, foreground: bool) -> io::Result<()> {
    signals::die_with_parent();
    setsid()?;
    ioctl_tiocsctty(terminal)?;
    // SAFETY: this process has one thread, and both copies make system calls only.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            setpgid(None, None)?;
            if foreground {
                tcsetpgrp(terminal, getpid())?;
            }
            Ok(())
        }
        child => watch(child, terminal, reports),
    }
}

/// Reports the child's pid, and then each of its statuses.
fn watch(child: i32, terminal: BorrowedFd<'_>, mut reports: &PipeWriter) -> ! {
    let mut kept = [terminal.as_raw_fd(), reports.as_raw_fd()];
    kept.sort_unstable();
    let _ = reports.write_all(&child.to_ne_bytes());
    signals::close_all_but(&kept);
    loop {
        let signal = Set::of(&[libc::SIGCHLD, CONTINUE_IN_FOREGROUND, CONTINUE_IN_BACKGROUND]).wait();
        if signal != libc::SIGCHLD {
            let owner = Pid::from_raw(child).filter(|_| signal == CONTINUE_IN_FOREGROUND);
            let _ = tcsetpgrp(terminal, owner.unwrap_or_else(getpid));
            signals::send(-child, libc::SIGCONT);
        }
        while let Some((_, status)) = signals::reap(libc::WNOHANG) {
            let _ = reports.write_all(&status.to_ne_bytes());
            if !libc::WIFSTOPPED(status) {
                // The group in the foreground is hung up on when this process ends.
                let _ = tcsetpgrp(terminal, getpid());
                // SAFETY: ends the copy without running the parent's destructors.
                unsafe { libc::_exit(0) }
            }
            getppid().inspect(|parent| signals::send(parent.as_raw_pid(), libc::SIGCHLD));
        }
    }
}

/// The supervisor's side.
pub struct Monitor {
    pub pid: i32,
    reports: PipeReader,
}

impl Monitor {
    /// Returns the child's pid too.
    pub fn attach(pid: i32, reports: PipeReader) -> io::Result<(Self, i32)> {
        let mut monitor = Self { pid, reports };
        let child = monitor.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        rustix::io::ioctl_fionbio(&monitor.reports, true)?;
        Ok((monitor, child))
    }

    pub fn next(&mut self) -> Option<c_int> {
        let mut bytes = [0; 4];
        self.reports.read_exact(&mut bytes).ok().map(|()| c_int::from_ne_bytes(bytes))
    }

    pub fn resume(&self, foreground: bool) {
        signals::send(self.pid, if foreground { CONTINUE_IN_FOREGROUND } else { CONTINUE_IN_BACKGROUND });
    }
}
