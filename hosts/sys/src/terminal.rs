//! The session leader on the child's terminal.
//!
//! If the child led the session itself, the kernel would discard Ctrl-Z, since nobody in the session
//! could continue it, and its exit would hang up on any daemon that it left. So a small process
//! stands in for the shell. It lives between `fork` and `exec`, and makes system calls only.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, ErrorKind, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, Signal};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, getpid, getppid, ioctl_tiocsctty, setpgid, setsid};
use rustix::termios::tcsetpgrp;

use crate::descriptors::close_all_but;
use crate::signals;

/// Asks the monitor to continue the child in the foreground.
pub const CONTINUE_IN_FOREGROUND: Signal = Signal::SIGUSR1;
/// Asks the monitor to continue the child in the background.
pub const CONTINUE_IN_BACKGROUND: Signal = Signal::SIGUSR2;
/// Asks the monitor whether the child wants input.
pub const TRY_DECOY: Signal = Signal::SIGALRM;
/// How long a decoy is left for the child to try.
const DECOY_TIME: Duration = Duration::from_millis(10);

/// What the session leader needs. The signals that it waits for must be blocked before it is forked.
#[derive(Debug)]
pub struct Monitor {
    /// The child's side, opened so that a read never blocks.
    pub terminal: File,
    /// The other side.
    pub master: File,
    /// Gets one byte for each [`TRY_DECOY`]: whether the child wants input.
    pub answerer: PipeWriter,
    /// Gets the child's pid, and then each of its statuses.
    pub reporter: PipeWriter,
    /// Whether the child starts in the foreground.
    pub starts_in_front: bool,
}

impl Monitor {
    /// Forks again. The parent becomes the monitor and never returns; the call returns in the future child.
    ///
    /// # Safety
    /// The caller is a forked copy, whose descriptors nothing else will use.
    pub(crate) unsafe fn enter(&self) -> io::Result<()> {
        signals::die_with_parent();
        setsid()?;
        ioctl_tiocsctty(&self.terminal)?;
        // SAFETY: this process has one thread, and both copies make system calls only.
        if let Some(child) = Pid::from_raw(nix::Error::result(unsafe { libc::fork() })?) {
            self.watch(child);
        }
        setpgid(None, None)?;
        if self.starts_in_front {
            tcsetpgrp(&self.terminal, getpid())?;
        }
        Ok(())
    }

    fn watch(&self, child: Pid) -> ! {
        let _ = (&self.reporter).write_all(&child.as_raw_pid().to_ne_bytes());
        let mut kept = [
            self.terminal.as_raw_fd(),
            self.master.as_raw_fd(),
            self.answerer.as_raw_fd(),
            self.reporter.as_raw_fd(),
        ];
        kept.sort_unstable();
        // SAFETY: this copy ends with `_exit`, and uses no other descriptor.
        unsafe { close_all_but(&kept) };
        let awaited =
            SigSet::from_iter([Signal::SIGCHLD, CONTINUE_IN_FOREGROUND, CONTINUE_IN_BACKGROUND, TRY_DECOY]);
        loop {
            match awaited.wait() {
                Ok(TRY_DECOY) => _ = (&self.answerer).write_all(&[self.try_decoy(child).into()]),
                Ok(CONTINUE_IN_FOREGROUND) => self.resume(child, child),
                Ok(CONTINUE_IN_BACKGROUND) => self.resume(child, getpid()),
                _ => {}
            }
            while let Some((_, status)) = signals::reap() {
                self.report(status);
            }
        }
    }

    fn resume(&self, child: Pid, in_front: Pid) {
        let _ = tcsetpgrp(&self.terminal, in_front);
        signals::send(-child.as_raw_pid(), libc::SIGCONT);
    }

    /// Sends the child's status to the supervisor. If the child has ended, the monitor exits.
    fn report(&self, status: c_int) {
        let _ = (&self.reporter).write_all(&status.to_ne_bytes());
        if !libc::WIFSTOPPED(status) {
            // Take the foreground, because the foreground group gets `SIGHUP` when the session leader exits.
            let _ = tcsetpgrp(&self.terminal, getpid());
            // SAFETY: ends the copy without running the supervisor's destructors.
            unsafe { libc::_exit(0) }
        }
        if let Some(supervisor) = getppid() {
            signals::send(supervisor.as_raw_pid(), libc::SIGCHLD);
        }
    }

    /// Returns whether the child wants input. Puts the child in the background, and writes a newline (the
    /// decoy) to make its terminal readable. A child that then reads is stopped by `SIGTTIN` before it gets
    /// the newline.
    fn try_decoy(&self, child: Pid) -> bool {
        let (mut terminal, mut master) = (&self.terminal, &self.master);
        let _ = tcsetpgrp(terminal, getpid());
        let is_reading = has_blocked_reader(terminal);
        let mut status = None;
        if !is_reading && master.write_all(b"\n").is_ok() {
            let start = Instant::now();
            while status.is_none() && start.elapsed() < DECOY_TIME {
                std::thread::sleep(DECOY_TIME / 40);
                status = signals::reap().map(|(_, status)| status);
            }
            if has_input(terminal) {
                let _ = terminal.read(&mut [0]);
            }
        }
        let _ = tcsetpgrp(terminal, child);
        let stopped_by =
            status.filter(|&status| libc::WIFSTOPPED(status)).map(|status| libc::WSTOPSIG(status));
        match (stopped_by, status) {
            (Some(libc::SIGTTIN | libc::SIGTTOU), _) => self.resume(child, child),
            (_, Some(status)) => self.report(status),
            _ => {}
        }
        is_reading || stopped_by == Some(libc::SIGTTIN)
    }
}

/// Whether a read would return at once.
pub fn has_input(terminal: &File) -> bool {
    poll(&mut [PollFd::new(terminal, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}

/// Whether a process is blocked reading the terminal. Linux allows one reader at a time, so even an empty
/// non-blocking read fails while another is waiting.
pub fn has_blocked_reader(mut unblocked: &File) -> bool {
    unblocked.read(&mut []).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// Has `master` report each change of its terminal's modes, if the system can. Returns whether it does.
pub fn enter_packet_mode(master: &File) -> bool {
    // SAFETY: each request reads one number.
    unsafe {
        #[cfg(target_os = "macos")]
        libc::ioctl(master.as_raw_fd(), libc::TIOCEXT.into(), &1_i32);
        libc::ioctl(master.as_raw_fd(), libc::TIOCPKT as _, &1_i32) == 0
    }
}
