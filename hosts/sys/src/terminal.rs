//! The session leader on the child's terminal.
//!
//! If the child led the session itself, the kernel would discard Ctrl-Z, since nobody in the session
//! could continue it, and its exit would hang up on any daemon that it left. So a small process
//! stands in for the shell. It lives between `fork` and `exec`, and makes system calls only.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, Signal};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, getpid, getppid, ioctl_tiocsctty, setpgid, setsid};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

use super::{copy_size, is_foreground};
use crate::shim::signals;
use crate::shim::unix::close_all_but;

const CONTINUE_IN_FOREGROUND: Signal = Signal::SIGUSR1;
const CONTINUE_IN_BACKGROUND: Signal = Signal::SIGUSR2;
pub const TRY_DECOY: Signal = Signal::SIGALRM;
/// How long a decoy is left for the child to try.
const DECOY_TIME: Duration = Duration::from_millis(10);

/// A terminal that has no session yet.
pub struct NewSession {
    /// The child's side.
    pub terminal: File,
    pub(super) real: File,
    pub(super) master: File,
    pub(super) unblocked: File,
    pub(super) answerer: PipeWriter,
}

impl NewSession {
    /// Returns what the forked process needs, and what the supervisor keeps.
    pub fn split(self) -> io::Result<(Monitor, PendingSession)> {
        let Self { real, master, unblocked, answerer, .. } = self;
        let (reports, reporter) = io::pipe()?;
        let monitor = Monitor {
            terminal: unblocked,
            master: master.try_clone()?,
            answerer,
            reporter,
            starts_in_front: is_foreground(&real),
        };
        // In the background, the modes are those of the shell's prompt or of another job.
        let first_modes = monitor.starts_in_front.then(|| tcgetattr(&real)).transpose()?;
        Ok((monitor, PendingSession { real, first_modes, master, reports }))
    }
}

pub struct Monitor {
    terminal: File,
    master: File,
    answerer: PipeWriter,
    /// The pipe on which the monitor sends the supervisor the child's pid, and then each of its statuses.
    reporter: PipeWriter,
    starts_in_front: bool,
}

impl Monitor {
    /// Forks again. The parent becomes the monitor and never returns; the call returns in the future child.
    pub fn enter(&self) -> io::Result<()> {
        signals::die_with_parent();
        setsid()?;
        ioctl_tiocsctty(&self.terminal)?;
        // SAFETY: this process has one thread, and both copies make system calls only.
        let forked = unsafe { libc::fork() };
        if forked < 0 {
            return Err(io::Error::last_os_error());
        }
        if let Some(child) = Pid::from_raw(forked) {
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

pub fn has_input(terminal: &File) -> bool {
    poll(&mut [PollFd::new(terminal, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}

/// Whether a process is blocked reading the terminal. Linux allows one reader at a time, so even an empty
/// non-blocking read fails while another is waiting.
pub fn has_blocked_reader(mut unblocked: &File) -> bool {
    unblocked.read(&mut []).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// The supervisor's handle on the session, before the child has started.
pub struct PendingSession {
    real: File,
    first_modes: Option<Termios>,
    master: File,
    reports: PipeReader,
}

impl PendingSession {
    pub fn attach(self, monitor: i32) -> io::Result<Session> {
        let Self { real, first_modes, master, reports } = self;
        let child = next_report(&reports).ok_or(ErrorKind::UnexpectedEof)?;
        rustix::io::ioctl_fionbio(&reports, true)?;
        Ok(Session { monitor, child, real, first_modes, master, reports })
    }
}

fn next_report(mut reports: &PipeReader) -> Option<c_int> {
    let mut bytes = [0; 4];
    reports.read_exact(&mut bytes).ok().map(|()| c_int::from_ne_bytes(bytes))
}

/// The supervisor's handle on the child's session.
pub struct Session {
    pub monitor: i32,
    pub child: i32,
    real: File,
    /// The real terminal's modes before the child started, if the job was in front.
    first_modes: Option<Termios>,
    master: File,
    reports: PipeReader,
}

impl Session {
    /// The child's latest status. `monitors` is the monitor's own status, if that has changed.
    pub fn latest_status(&mut self, monitors: Option<c_int>) -> Option<c_int> {
        let monitors_end = monitors.filter(|&status| !libc::WIFSTOPPED(status));
        let reported = std::iter::from_fn(|| next_report(&self.reports)).last();
        if monitors_end.is_some() && reported.is_none_or(|status| libc::WIFSTOPPED(status)) {
            // The monitor was killed. The kernel kills the child too, unless that has changed its user.
            signals::send(self.child, libc::SIGKILL);
            return monitors_end;
        }
        let status = reported?;
        // The monitor ends right after the child, and is ours to reap.
        if monitors_end.is_none() && !libc::WIFSTOPPED(status) {
            signals::wait_for(self.monitor);
        }
        Some(status)
    }

    /// Whether our job is in front on the real terminal.
    pub fn is_foreground(&self) -> bool {
        is_foreground(&self.real)
    }

    /// The process group that a key such as Ctrl-C is for.
    pub fn group_in_front(&self) -> i32 {
        tcgetpgrp(&self.master)
            .map(Pid::as_raw_pid)
            .ok()
            .filter(|&group| group != self.monitor)
            .unwrap_or(self.child)
    }

    /// Undoes the child's changes to the real terminal.
    pub fn restore_modes(&self) {
        if let Some(modes) = self.first_modes.as_ref().filter(|_| self.is_foreground()) {
            let _ = tcsetattr(&self.real, OptionalActions::Now, modes);
        }
    }

    pub fn resize(&self) {
        copy_size(&self.real, &self.master);
    }

    /// Continues the child. It gets the foreground of its terminal if our job has that of the real terminal.
    pub fn resume(&self) {
        let request = if self.is_foreground() { CONTINUE_IN_FOREGROUND } else { CONTINUE_IN_BACKGROUND };
        signals::send(self.monitor, request as c_int);
    }
}
