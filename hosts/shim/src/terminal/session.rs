//! The supervisor's handle on the child's session, which a `Monitor` leads.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read};

use envsieve_sys::signals;
use envsieve_sys::terminal::{CONTINUE_IN_BACKGROUND, CONTINUE_IN_FOREGROUND};
use rustix::process::Pid;
use rustix::termios::{OptionalActions, Termios, tcgetpgrp, tcsetattr};

use super::{copy_size, is_foreground};

pub struct Session {
    /// Both pids are 0 until [`attach`](Self::attach).
    pub monitor: i32,
    pub child: i32,
    pub(super) real: File,
    /// The real terminal's modes before the child started, if the job was in front.
    pub(super) first_modes: Option<Termios>,
    pub(super) master: File,
    pub(super) reports: PipeReader,
}

fn next_report(mut reports: &PipeReader) -> Option<c_int> {
    let mut bytes = [0; 4];
    reports.read_exact(&mut bytes).ok().map(|()| c_int::from_ne_bytes(bytes))
}

impl Session {
    /// Takes note that the monitor has started, and returns the child's pid.
    pub fn attach(&mut self, monitor: i32) -> io::Result<i32> {
        (self.monitor, self.child) = (monitor, next_report(&self.reports).ok_or(ErrorKind::UnexpectedEof)?);
        rustix::io::ioctl_fionbio(&self.reports, true)?;
        Ok(self.child)
    }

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
