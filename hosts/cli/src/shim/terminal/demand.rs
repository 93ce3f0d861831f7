//! Finds out whether the child wants input now. Unix has no call for that, so there are three signs:
//! a read that is blocked, line editing that the child has turned off, and a decoy that it tries to read.

use std::fs::{self, File};
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{tcgetpgrp, tcgetsid};

use super::modes::Modes;
use super::monitor::TRY_DECOY;
use crate::shim::signals;

/// A key or a line may be the child's last. This is how long it gets to turn line editing on again, or to end.
const REACTION_TIME: Duration = Duration::from_millis(20);
const DECOY_INTERVAL: Duration = Duration::from_millis(150);

/// How much to pass on where the real terminal does not deal in lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Appetite {
    Key,
    Line,
}

pub struct Demand {
    pub modes: Arc<Modes>,
    /// The child's terminal, opened so that a read never blocks.
    unblocked: File,
    /// The monitor's answers on decoys.
    answers: PipeReader,
    /// When the child last had input to read, if more has been waiting ever since.
    passed_at: Option<Instant>,
    next_decoy: Instant,
}

impl Demand {
    pub fn new(modes: Arc<Modes>, unblocked: File, answers: PipeReader) -> Self {
        Self { modes, unblocked, answers, passed_at: None, next_decoy: Instant::now() + DECOY_INTERVAL }
    }

    pub fn descriptors(&self) -> [BorrowedFd<'_>; 2] {
        [self.unblocked.as_fd(), self.answers.as_fd()]
    }

    pub fn some_was_passed(&mut self) {
        self.passed_at = Some(Instant::now());
    }

    pub fn all_was_passed(&mut self) {
        self.passed_at = None;
    }

    pub fn appetite(&mut self) -> io::Result<Option<Appetite>> {
        if !super::is_foreground(&self.modes.real) {
            return Ok(None);
        }
        if has_input(&self.unblocked) {
            self.passed_at = self.passed_at.map(|_| Instant::now());
            return Ok(None);
        }
        // The child may have changed its modes a moment ago, with the screen's thread yet to hear of it.
        let _ = self.modes.publish();
        if has_blocked_reader(&self.unblocked) {
            return Ok(Some(Appetite::Key));
        }
        let can_tell = cfg!(target_os = "linux") && self.modes.has_packets;
        if can_tell && !self.modes.wants_keys() {
            return Ok(self.is_polled()?.then_some(Appetite::Line));
        }
        Ok(match self.passed_at {
            None => Some(Appetite::Key),
            Some(then) => (then.elapsed() >= REACTION_TIME).then_some(Appetite::Line),
        })
    }

    /// Whether the child waits in `select`, `poll` or `epoll` to read its terminal.
    fn is_polled(&mut self) -> io::Result<bool> {
        let master = &self.modes.master;
        let (Ok(monitor), Ok(in_front)) = (tcgetsid(master), tcgetpgrp(master)) else { return Ok(false) };
        if Instant::now() < self.next_decoy {
            return Ok(false);
        }
        let members = session_members(monitor.as_raw_pid());
        // A shell with jobs of its own would see the decoy stop one, and say so.
        let has_jobs = members
            .iter()
            .any(|member| member.parent == monitor.as_raw_pid() && member.group != in_front.as_raw_pid())
            && in_front != monitor;
        let is_polled = if has_jobs || members.iter().any(|member| !member.would_stop()) {
            members.iter().any(Member::may_be_polling)
        } else {
            let mut answer = [0];
            signals::send(monitor.as_raw_pid(), TRY_DECOY as i32);
            self.answers.read_exact(&mut answer)?;
            answer == [1]
        };
        if !is_polled {
            self.next_decoy = Instant::now() + DECOY_INTERVAL;
        }
        Ok(is_polled)
    }
}

pub fn has_input(terminal: &File) -> bool {
    poll(&mut [PollFd::new(terminal, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}

/// Linux lets one process read a terminal at a time, and turns away even a read of nothing.
pub fn has_blocked_reader(mut unblocked: &File) -> bool {
    unblocked.read(&mut []).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// A process of the child's session, as `/proc` shows it.
struct Member {
    pid: i32,
    parent: i32,
    group: i32,
}

fn session_members(leader: i32) -> Vec<Member> {
    let pids = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let member = |pid: i32| {
        // SAFETY: touches no memory.
        if pid == leader || unsafe { libc::getsid(pid) } != leader {
            return None;
        }
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit(')').next()?.split_whitespace().skip(1);
        Some(Member { pid, parent: fields.next()?.parse().ok()?, group: fields.next()?.parse().ok()? })
    };
    pids.filter_map(member).collect()
}

impl Member {
    /// Whether reading the decoy would stop it. One that blocks, ignores or catches `SIGTTIN` would notice.
    fn would_stop(&self) -> bool {
        let Ok(status) = fs::read(format!("/proc/{}/status", self.pid)) else { return true };
        let status = String::from_utf8_lossy(&status);
        let masks = status
            .lines()
            .filter_map(|line| line.split_once(":\t"))
            .filter(|(name, _)| ["SigBlk", "SigIgn", "SigCgt"].contains(name));
        masks
            .filter_map(|(_, mask)| u64::from_str_radix(mask, 16).ok())
            .all(|mask| mask & (1 << (libc::SIGTTIN - 1)) == 0)
    }

    /// The kernel names the function in which a thread sleeps, or says `0` if it will not tell.
    fn may_be_polling(&self) -> bool {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten().flatten();
        threads.into_iter().any(|thread| match fs::read_to_string(thread.path().join("wchan")) {
            Ok(function) if function != "0" => function.contains("poll") || function.contains("select"),
            _ => fs::read(thread.path().join("stat"))
                .is_ok_and(|stat| stat.windows(4).any(|part| part == b") S ")),
        })
    }
}
