//! Gives the child a terminal of its own, so that even what it writes to `/dev/tty` is masked.
//!
//! While envsieve *holds* the real terminal, that is raw and every key goes to the child. In a
//! pipeline or in the background others need it too, so it is taken only once the child asks.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, Termios};

use super::{duplicate, signals};

const GLANCE: Duration = Duration::from_millis(100);

struct Shared {
    real: File,
    master: File,
    held: AtomicBool,
    /// Whether the real terminal turns LF into CRLF, as the child's has done already.
    cooks_output: AtomicBool,
    /// A signal that a key raised in our own process group, and that the child has had already.
    echoed: AtomicI32,
}

pub struct Terminal {
    shared: Arc<Shared>,
    keyboard: Option<File>,
    reads_stdin: bool,
    writes_stdout: bool,
    saved: Option<Termios>,
    typist: Option<(PipeWriter, JoinHandle<()>)>,
}

impl Terminal {
    /// If there is a terminal: this side of a new one like it, and the child's side.
    pub fn open() -> io::Result<Option<(Self, OwnedFd)>> {
        let controlling = || File::options().read(true).write(true).open("/dev/tty").ok();
        let (reads_stdin, writes_stdout) = (io::stdin().is_terminal(), io::stdout().is_terminal());
        let real = match () {
            () if writes_stdout => duplicate(io::stdout())?,
            () if io::stderr().is_terminal() => duplicate(io::stderr())?,
            () => match controlling() {
                Some(real) => real,
                None => return Ok(None),
            },
        };
        let keyboard = if reads_stdin { Some(duplicate(io::stdin())?) } else { controlling() };

        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let slave = rustix::fs::open(
            pty::ptsname(&master, [])?,
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        let settings = termios::tcgetattr(&real)?;
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;

        let (held, cooks_output) = (false.into(), cooks(&settings).into());
        let shared = Arc::new(Shared { real, master: master.into(), held, cooks_output, echoed: 0.into() });
        let terminal = Self { shared, keyboard, reads_stdin, writes_stdout, saved: None, typist: None };
        terminal.resize();
        Ok(Some((terminal, slave)))
    }

    /// Where the child's terminal output comes from, and where it goes once redacted.
    pub fn output(&self) -> io::Result<(File, Box<dyn Write + Send>)> {
        Ok((self.shared.master.try_clone()?, Box::new(Screen(self.shared.clone()))))
    }

    pub fn is_interactive(&self) -> bool {
        self.reads_stdin && self.writes_stdout
    }

    pub fn resize(&self) {
        let _ = termios::tcgetwinsize(&self.shared.real)
            .and_then(|size| termios::tcsetwinsize(&self.shared.master, size));
    }

    /// Takes the real terminal, unless this job is in the background.
    pub fn hold(&mut self) -> bool {
        let real = &self.shared.real;
        if !self.shared.is_foreground() {
            return false;
        }
        if self.saved.is_none()
            && let Ok(settings) = termios::tcgetattr(real)
        {
            let mut raw = settings.clone();
            raw.make_raw();
            // In a pipeline, other programs are writing ordinary lines.
            if !self.writes_stdout {
                raw.output_modes = settings.output_modes;
            }
            self.shared.pass_typeahead(self.keyboard.as_ref(), &settings);
            let _ = termios::tcsetattr(real, OptionalActions::Drain, &raw);
            self.shared.cooks_output.store(cooks(&raw), SeqCst);
            self.saved = Some(settings);
        }
        self.shared.held.store(true, SeqCst);
        true
    }

    /// Returns whether the terminal was held.
    pub fn release(&mut self) -> bool {
        if let Some(settings) = self.saved.take() {
            let _ = termios::tcsetattr(&self.shared.real, OptionalActions::Drain, &settings);
            self.shared.cooks_output.store(cooks(&settings), SeqCst);
        }
        self.shared.held.swap(false, SeqCst)
    }

    pub fn is_echo(&self, signal: c_int) -> bool {
        self.shared.echoed.compare_exchange(signal, 0, SeqCst, SeqCst).is_ok()
    }

    pub fn start_typing(&mut self) -> io::Result<()> {
        let Some(keyboard) = self.keyboard.as_ref().map(File::try_clone).transpose()? else { return Ok(()) };
        let ((stop, trigger), shared, reads_stdin) = (io::pipe()?, self.shared.clone(), self.reads_stdin);
        let typist =
            thread::Builder::new().spawn(move || drop(shared.type_keys(&keyboard, &stop, reads_stdin)))?;
        self.typist = Some((trigger, typist));
        Ok(())
    }

    pub fn stop_typing(&mut self) {
        if let Some((trigger, typist)) = self.typist.take() {
            drop(trigger);
            let _ = typist.join();
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.stop_typing();
        self.release();
    }
}

fn cooks(settings: &Termios) -> bool {
    settings.output_modes.contains(OutputModes::OPOST | OutputModes::ONLCR)
}

/// Waits for `file`, but no longer than `patience`. Fails once `stop` closes.
fn ready(file: &File, flags: PollFlags, stop: &impl AsFd, patience: Option<Duration>) -> io::Result<bool> {
    let mut watched = [PollFd::new(file, flags), PollFd::new(stop, PollFlags::IN)];
    let timeout: Option<Timespec> = patience.and_then(|patience| patience.try_into().ok());
    rustix::io::retry_on_intr(|| poll(&mut watched, timeout.as_ref()))?;
    if watched[1].revents().is_empty() {
        Ok(!watched[0].revents().is_empty())
    } else {
        Err(io::ErrorKind::Interrupted.into())
    }
}

impl Shared {
    /// A terminal that does not control this process has no background.
    fn is_foreground(&self) -> bool {
        termios::tcgetpgrp(&self.real).map_or(true, |owner| owner == rustix::process::getpgrp())
    }

    /// Going raw would turn a Ctrl-D that was typed ahead into a NUL, so whole lines go over first.
    fn pass_typeahead(&self, keyboard: Option<&File>, settings: &Termios) {
        let Some(mut keyboard) = keyboard.filter(|_| settings.local_modes.contains(LocalModes::ICANON))
        else {
            return;
        };
        let mut line = [0; 4096];
        while poll(&mut [PollFd::new(keyboard, PollFlags::IN)], Some(&Timespec::default())) == Ok(1) {
            let length = keyboard.read(&mut line).unwrap_or(0);
            let end_of_file = [settings.special_codes[SpecialCodeIndex::VEOF]];
            if (&self.master).write_all(if length == 0 { &end_of_file } else { &line[..length] }).is_err()
                || length == 0
            {
                return;
            }
        }
    }

    fn type_keys(&self, mut keyboard: &File, stop: &impl AsFd, reads_stdin: bool) -> io::Result<()> {
        let mut keys = [0; 4096];
        let nap = || ready(keyboard, PollFlags::empty(), stop, Some(GLANCE));
        loop {
            ready(keyboard, PollFlags::IN, stop, None)?;
            if !self.held.load(SeqCst) {
                // A child that polls its input never asks for the terminal. What nobody else
                // has read after a moment is for that child.
                let hung_up = nap()?;
                let is_unread = reads_stdin
                    && self.is_foreground()
                    && ready(keyboard, PollFlags::IN, stop, Some(Duration::ZERO))?;
                if !is_unread && !hung_up {
                    continue;
                }
            }
            let length = match keyboard.read(&mut keys) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
                read => read.unwrap_or(0),
            };
            let settings = termios::tcgetattr(&self.master)?;
            if length == 0 {
                (&self.master).write_all(&[settings.special_codes[SpecialCodeIndex::VEOF]])?;
                if nap()? {
                    return Ok(());
                }
            }
            self.echo_signals(&keys[..length], &settings);
            let mut rest = &keys[..length];
            while !rest.is_empty() && ready(&self.master, PollFlags::OUT, stop, None)? {
                match (&self.master).write(rest) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    written => rest = &rest[written?..],
                }
            }
        }
    }

    /// Ctrl-C reaches the child through its own terminal, and must also reach the script that ran us.
    fn echo_signals(&self, keys: &[u8], settings: &Termios) {
        for (key, signal) in
            [(SpecialCodeIndex::VINTR, libc::SIGINT), (SpecialCodeIndex::VQUIT, libc::SIGQUIT)]
        {
            let key = settings.special_codes[key];
            let signals_us =
                settings.local_modes.contains(LocalModes::ISIG) && termios::tcgetpgrp(&self.real).is_ok();
            if key != 0 && keys.contains(&key) && signals_us {
                self.echoed.store(signal, SeqCst);
                signals::send(0, signal);
            }
        }
    }
}

struct Screen(Arc<Shared>);

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let uncooked: Vec<u8>;
        let mut rest = bytes;
        if self.0.cooks_output.load(SeqCst) {
            let kept = bytes
                .iter()
                .enumerate()
                .filter(|(at, byte)| **byte != b'\r' || bytes.get(at + 1) != Some(&b'\n'));
            uncooked = kept.map(|(_, byte)| *byte).collect();
            rest = &uncooked;
        }
        while !rest.is_empty() {
            match (&self.0.real).write(rest) {
                Ok(written) => rest = &rest[written..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    let _ = poll(&mut [PollFd::new(&self.0.real, PollFlags::OUT)], None);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // The terminal is gone. A child that outlives it must not block on a full buffer.
                Err(_) => break,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
