//! Finds out whether the child wants input now. Unix has no call for that, so there are three signs:
//! a read that is blocked, line editing that the child has turned off, and a decoy that it tries to read.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::termios::{tcgetpgrp, tcgetsid};

use super::modes::Modes;
use super::monitor::{TRY_DECOY, has_blocked_reader, has_input};
use super::processes::{Member, session_members};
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
