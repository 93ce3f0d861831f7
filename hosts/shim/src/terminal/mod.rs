//! Gives the child a terminal of its own, so that even what it writes to `/dev/tty` is masked.
//!
//! envsieve never takes over the real terminal, which goes on editing lines, echoing and raising signals, in
//! whichever `modes` the child sets. The `keyboard` moves input across only as the child asks for it, so what
//! is typed ahead stays for the next program.

mod demand;
mod keyboard;
mod modes;
mod processes;
mod screen;
mod session;

use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::thread::JoinHandle;

use envsieve::Result;
use envsieve::process::{Relays, duplicate};
use envsieve_sys::terminal::Monitor;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios;

use self::demand::Demand;
use self::keyboard::Keyboard;
use self::modes::Modes;
use self::screen::Screen;
pub use self::session::Session;

/// The child's terminal, in the parts that go to each process.
pub struct Terminal {
    /// For the child's standard streams.
    pub childs: File,
    pub console: Console,
    pub monitor: Monitor,
    pub session: Session,
}

/// If there is a terminal, opens a new one like it.
pub fn open() -> io::Result<Option<Terminal>> {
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
    let (childs, unblocked) = (open(&path, OFlags::empty())?, open(&path, OFlags::NONBLOCK)?);
    let modes = Arc::new(Modes::new(real.try_clone()?, master.try_clone()?)?);
    copy_size(real, &master);

    let ((answers, answerer), (reports, reporter)) = (io::pipe()?, io::pipe()?);
    let starts_in_front = is_foreground(real);
    let monitor = Monitor {
        terminal: unblocked.try_clone()?,
        master: master.try_clone()?,
        answerer,
        reporter,
        starts_in_front,
    };
    // In the background, the modes are those of the shell's prompt or of another job.
    let first_modes = starts_in_front.then(|| termios::tcgetattr(real)).transpose()?;
    let session = Session { monitor: 0, child: 0, real: real.try_clone()?, first_modes, master, reports };
    let keyboard = keys.map(|keys| Keyboard { keys, demand: Demand::new(modes.clone(), unblocked, answers) });
    let console = Console { screen: Screen { real: screen, modes }, keyboard };
    Ok(Some(Terminal { childs, console, monitor, session }))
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
}

impl Console {
    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        let Screen { real, modes } = &self.screen;
        let mut all = vec![real.as_fd(), modes.real.as_fd(), modes.master.as_fd()];
        if let Some(keyboard) = &self.keyboard {
            all.push(keyboard.keys.as_fd());
            all.extend(keyboard.demand.descriptors());
        }
        all
    }

    pub fn start(self, relays: &mut Relays) -> Result<RunningConsole> {
        let modes = self.screen.modes.clone();
        relays.add(Box::new(self.screen))?;
        let mut input = None;
        if let Some(keyboard) = self.keyboard {
            let (stop, keep_going) = io::pipe()?;
            input = Some((keep_going, std::thread::Builder::new().spawn(move || keyboard.run(&stop))?));
        }
        Ok(RunningConsole { modes, input })
    }
}

pub struct RunningConsole {
    pub modes: Arc<Modes>,
    /// The keyboard's thread, which ends when the pipe is closed.
    input: Option<(PipeWriter, JoinHandle<io::Result<()>>)>,
}

impl RunningConsole {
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
