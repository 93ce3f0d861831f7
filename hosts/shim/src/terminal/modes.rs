//! Copies the modes that the child sets on its own terminal to the real terminal.
//!
//! The child's terminal is in `EXTPROC` mode (made for telnet's line mode). In that mode it passes input on
//! untouched, and tells its master of each change of mode. Only what the child changes is copied, so other
//! programs on the real terminal keep their own changes.

use std::fs::File;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nix::sys::termios::{FlushArg, LocalFlags, SetArg, Termios, tcflush, tcgetattr, tcsetattr};

/// How long to wait before setting `EXTPROC` again. `stty sane` clears it, and then checks that the modes are
/// still as it set them.
const STTY_CHECK_TIME: Duration = Duration::from_millis(30);

pub struct Modes {
    pub real: File,
    pub master: File,
    /// Whether the master is in packet mode, which reports changes of mode. gVisor lacks both this and
    /// `EXTPROC`.
    pub has_packets: bool,
    state: Mutex<State>,
}

struct State {
    /// The child's modes when they were last copied, or `None` once the child has ended.
    published: Option<Termios>,
    /// Whether the child itself has turned line editing off.
    wants_keys: bool,
}

impl Modes {
    pub fn new(real: File, master: File) -> io::Result<Self> {
        let has_packets = envsieve_sys::terminal::enter_packet_mode(&master);
        let modes = Self {
            real,
            master,
            has_packets,
            state: Mutex::new(State { published: None, wants_keys: false }),
        };
        modes.adopt()?;
        Ok(modes)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the child's terminal the real one's modes.
    pub fn adopt(&self) -> io::Result<()> {
        let mut state = self.state();
        let mut modes = tcgetattr(&self.real)?;
        modes.local_flags.insert(LocalFlags::EXTPROC);
        tcsetattr(&self.master, SetArg::TCSANOW, &modes)?;
        state.wants_keys &= !edits_lines(&modes);
        state.published = Some(tcgetattr(&self.master)?);
        Ok(())
    }

    /// Applies to the real terminal the changes that the child has made to its own terminal's modes.
    pub fn publish(&self) -> io::Result<()> {
        let mut state = self.state();
        let Some(before) = state.published.clone() else { return Ok(()) };
        let mut now = tcgetattr(&self.master)?;
        if self.has_packets && !now.local_flags.contains(LocalFlags::EXTPROC) {
            std::thread::sleep(STTY_CHECK_TIME);
            now = tcgetattr(&self.master)?;
            now.local_flags.insert(LocalFlags::EXTPROC);
            tcsetattr(&self.master, SetArg::TCSANOW, &now)?;
        }
        if now == before {
            return Ok(());
        }
        if edits_lines(&now) != edits_lines(&before) {
            state.wants_keys = !edits_lines(&now);
        }
        let real = with_changes(tcgetattr(&self.real)?.into(), before.into(), now.clone().into());
        state.published = Some(now);
        Ok(tcsetattr(&self.real, SetArg::TCSANOW, &real.into())?)
    }

    /// Discards the real terminal's unread input after the child has discarded its own, as a password prompt
    /// does.
    pub fn discard_input(&self) -> io::Result<()> {
        if self.state().published.is_some() && super::is_foreground(&self.real) {
            tcflush(&self.real, FlushArg::TCIFLUSH)?;
        }
        Ok(())
    }

    pub fn stop_publishing(&self) {
        self.state().published = None;
    }

    pub fn wants_keys(&self) -> bool {
        self.state().wants_keys
    }

    /// Runs `type_in`, which writes input to the master, without echo: the real terminal has echoed it
    /// already.
    pub fn without_echo(&self, type_in: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        if self.has_packets {
            return type_in();
        }
        let _state = self.state();
        let modes = tcgetattr(&self.master)?;
        let mut quiet = modes.clone();
        quiet.local_flags.remove(LocalFlags::ECHO);
        tcsetattr(&self.master, SetArg::TCSANOW, &quiet)?;
        type_in()?;
        Ok(tcsetattr(&self.master, SetArg::TCSANOW, &modes)?)
    }
}

pub fn edits_lines(modes: &Termios) -> bool {
    modes.local_flags.contains(LocalFlags::ICANON)
}

fn with_changes(mut real: libc::termios, before: libc::termios, now: libc::termios) -> libc::termios {
    let flags = [
        (&mut real.c_iflag, before.c_iflag, now.c_iflag),
        (&mut real.c_oflag, before.c_oflag, now.c_oflag),
        (&mut real.c_lflag, before.c_lflag, now.c_lflag),
    ];
    for (real, before, now) in flags {
        let changed = before ^ now;
        *real = (*real & !changed) | (now & changed);
    }
    for ((real, before), now) in real.c_cc.iter_mut().zip(before.c_cc).zip(now.c_cc) {
        if now != before {
            *real = now;
        }
    }
    real
}
