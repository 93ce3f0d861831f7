//! Gives the child a terminal of its own, so that even what it writes to `/dev/tty` is masked.
//!
//! envsieve never takes over the real terminal, which goes on editing lines, echoing and raising signals, in
//! whichever `modes` the child sets. The `keyboard` moves input across only as the child asks for it, so what
//! is typed ahead stays for the next program.

mod demand;
mod keyboard;
mod modes;
#[path = "../../../../sys/src/terminal.rs"]
mod monitor;
mod processes;
mod screen;

use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::thread::JoinHandle;

use envsieve::Result;
use envsieve::process::Relays;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios;

use self::demand::Demand;
use self::keyboard::Keyboard;
use self::modes::Modes;
pub use self::monitor::{NewSession, Session};
use self::screen::Screen;
use super::duplicate;

/// If there is a terminal, opens a new one like it: the carrier's side, and the child's.
pub fn open() -> io::Result<Option<(Console, NewSession)>> {
    let open = |path: &std::ffi::CStr, flags| {
        rustix::fs::open(path, flags | OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
            .map(File::from)
    };
    let controlling = open(c"/dev/tty", OFlags::NONBLOCK).ok();
    let screen = if io::stdout().is_terminal() {
        duplicate(io::stdout())?
    } else if io::stderr().is_terminal() {
        duplicate(io::stderr())?
    } else if let Some(controlling) = &controlling {
        controlling.try_clone()?
    } else {
        return Ok(None);
    };
    // The controlling terminal is preferred, since we can read our own handle on it without blocking.
    let is_stdin_another =
        io::stdin().is_terminal() && (controlling.is_none() || termios::tcgetpgrp(io::stdin()).is_err());
    let keys = if is_stdin_another { Some(duplicate(io::stdin())?) } else { controlling };
    let real = keys.as_ref().unwrap_or(&screen);

    let master = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?);
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
    rustix::io::ioctl_fionbio(&master, true)?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let path = pty::ptsname(&master, [])?;
    let (terminal, unblocked) = (open(&path, OFlags::empty())?, open(&path, OFlags::NONBLOCK)?);
    let modes = Arc::new(Modes::new(real.try_clone()?, master.try_clone()?)?);
    copy_size(real, &master);

    let (answers, answerer) = io::pipe()?;
    let session = NewSession {
        terminal,
        real: real.try_clone()?,
        master: master.try_clone()?,
        unblocked: unblocked.try_clone()?,
        answerer,
    };
    let keyboard = keys.map(|keys| Keyboard { keys, demand: Demand::new(modes.clone(), unblocked, answers) });
    Ok(Some((Console { screen: Screen { real: screen, modes: modes.clone() }, keyboard, modes }, session)))
}

fn copy_size(real: &File, master: &File) {
    let _ = termios::tcgetwinsize(real).and_then(|size| termios::tcsetwinsize(master, size));
}

/// Whether our process group is in the foreground. Always true if `real` is not our controlling terminal.
fn is_foreground(real: &File) -> bool {
    termios::tcgetpgrp(real).map_or(true, |owner| owner == rustix::process::getpgrp())
}

/// The carrier's side of the child's terminal.
pub struct Console {
    screen: Screen,
    keyboard: Option<Keyboard>,
    modes: Arc<Modes>,
}

impl Console {
    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        let mut all = vec![self.screen.real.as_fd(), self.modes.real.as_fd(), self.modes.master.as_fd()];
        if let Some(keyboard) = &self.keyboard {
            all.push(keyboard.keys.as_fd());
            all.extend(keyboard.demand.descriptors());
        }
        all
    }

    pub fn start(self, relays: &mut Relays) -> Result<RunningConsole> {
        relays.add(Box::new(self.screen))?;
        let mut input = None;
        if let Some(keyboard) = self.keyboard {
            let (stop, keep_going) = io::pipe()?;
            input = Some((keep_going, std::thread::Builder::new().spawn(move || keyboard.run(&stop))?));
        }
        Ok(RunningConsole { modes: self.modes, input })
    }
}

pub struct RunningConsole {
    modes: Arc<Modes>,
    /// The keyboard's thread, which ends when the pipe is closed.
    input: Option<(PipeWriter, JoinHandle<io::Result<()>>)>,
}

impl RunningConsole {
    pub fn publish_modes(&self) -> io::Result<()> {
        self.modes.publish()
    }

    pub fn adopt_modes(&self) -> io::Result<()> {
        self.modes.adopt()
    }

    pub fn stop_input(&mut self) {
        if let Some((keep_going, thread)) = self.input.take() {
            drop(keep_going);
            let _ = thread.join();
        }
    }
}

impl Drop for RunningConsole {
    /// The real terminal is the shell's again, so a daemon left by the child must not change its modes.
    fn drop(&mut self) {
        self.modes.stop_publishing();
    }
}
