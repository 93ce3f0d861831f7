//! Moves input from the real terminal to the child's, no more at a time than the child would have read.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::time::Duration;

use nix::sys::termios::{SpecialCharacterIndices, tcgetattr};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::demand::{Demand, InputUnit};
use super::modes::edits_lines;

/// While input waits, the interval between checks on the child doubles from `SHORTEST_WAIT` to
/// `LONGEST_WAIT`.
const SHORTEST_WAIT: Duration = Duration::from_micros(250);
const LONGEST_WAIT: Duration = Duration::from_millis(20);
/// This much input at once is taken for a paste into the child, and not for typing ahead to the shell.
const PASTE_BYTES: u64 = 1024;
const PASTE_START: &[u8] = b"\x1b[200~";
const ESCAPE: u8 = 0x1b;

pub struct Keyboard {
    pub keys: File,
    pub demand: Demand,
}

impl Keyboard {
    /// Runs until `stop` is closed.
    pub fn run(mut self, stop: &PipeReader) -> io::Result<()> {
        let mut interval = SHORTEST_WAIT;
        loop {
            if !is_ready(&self.keys, PollFlags::IN, stop, Some(Duration::ZERO))? {
                self.demand.all_was_passed();
                is_ready(&self.keys, PollFlags::IN, stop, None)?;
                interval = SHORTEST_WAIT;
            }
            interval = match self.demand.input_unit()? {
                Some(input_unit) if self.pass(input_unit, stop)? => SHORTEST_WAIT,
                _ => LONGEST_WAIT.min(interval * 2),
            };
            wait(&mut [PollFd::new(stop, PollFlags::IN)], Some(interval))?;
        }
    }

    /// Returns whether there was anything to pass.
    fn pass(&mut self, input_unit: InputUnit, stop: &PipeReader) -> io::Result<bool> {
        let modes = self.demand.modes.clone();
        let input = if tcgetattr(&self.keys).is_ok_and(|real| !edits_lines(&real)) {
            self.read_keys(input_unit)?
        } else {
            match self.read_line() {
                Ok(line) if !line.is_empty() => line,
                // Another program has read the input first.
                Err(error) if error.kind() == ErrorKind::WouldBlock => Vec::new(),
                // Ctrl-D, or the terminal has hung up.
                _ => {
                    let childs = tcgetattr(&modes.master)?;
                    let end_of_file = childs.control_chars[SpecialCharacterIndices::VEOF as usize];
                    Vec::from_iter(edits_lines(&childs).then_some(end_of_file))
                }
            }
        };
        modes.without_echo(|| {
            let mut rest = &input[..];
            while !rest.is_empty() && is_ready(&modes.master, PollFlags::OUT, stop, None)? {
                match (&modes.master).write(rest) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    written => rest = &rest[written?..],
                }
            }
            Ok(())
        })?;
        self.demand.some_was_passed();
        Ok(!input.is_empty())
    }

    /// Reads one line, byte by byte. Text pasted while the shell had line editing off would otherwise come in
    /// one read, however many lines it has.
    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        // `FIONREAD` does not count a Ctrl-D, which still needs one read.
        let waiting = rustix::io::ioctl_fionread(&self.keys)?.max(1) as usize;
        let (mut line, mut byte) = (Vec::new(), [0]);
        while line.len() < waiting && byte != *b"\n" {
            match self.keys.read(&mut byte) {
                Ok(1) => line.extend(byte),
                Err(error) if line.is_empty() => return Err(error),
                _ => break,
            }
        }
        Ok(line)
    }

    /// A terminal has no way to put input back, so this reads one byte at a time.
    fn read_keys(&mut self, input_unit: InputUnit) -> io::Result<Vec<u8>> {
        let waiting = rustix::io::ioctl_fionread(&self.keys)?;
        let mut available = (&self.keys).take(waiting);
        let mut input = Vec::new();
        let mut byte = [0];
        while waiting < PASTE_BYTES && !input.ends_with(PASTE_START) {
            if !available.read(&mut byte).is_ok_and(|length| length == 1) {
                return Ok(input);
            }
            input.extend(byte);
            // An arrow key is several bytes, and must not arrive as Escape and then letters.
            let is_one_key = input[0] != ESCAPE && str::from_utf8(&input).is_ok();
            if matches!(byte, [b'\r' | b'\n']) || (input_unit == InputUnit::Key && is_one_key) {
                return Ok(input);
            }
        }
        let _ = available.read_to_end(&mut input);
        Ok(input)
    }
}

/// Waits for `file`, but no longer than `patience`. Fails once `stop` is closed.
fn is_ready(
    file: &File,
    flags: PollFlags,
    stop: &PipeReader,
    patience: Option<Duration>,
) -> io::Result<bool> {
    let mut watched = [PollFd::new(stop, PollFlags::IN), PollFd::new(file, flags)];
    wait(&mut watched, patience)?;
    Ok(!watched[1].revents().is_empty())
}

/// The first of `watched` is the pipe that says to stop.
fn wait(watched: &mut [PollFd<'_>], patience: Option<Duration>) -> io::Result<()> {
    let timeout: Option<Timespec> = patience.and_then(|patience| patience.try_into().ok());
    rustix::io::retry_on_intr(|| poll(watched, timeout.as_ref()))?;
    if watched[0].revents().is_empty() { Ok(()) } else { Err(ErrorKind::Interrupted.into()) }
}
