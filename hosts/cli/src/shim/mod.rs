//! Runs a child so that, but for its filtered environment and masked output, nobody can tell that
//! envsieve is there.

#[cfg(unix)]
mod monitor;
#[cfg(unix)]
mod signals;
#[cfg(unix)]
mod supervisor;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
#[cfg(unix)]
mod witness;

use envsieve::ErrorCode;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use envsieve::Error;
use envsieve::process::Relays;
#[cfg(unix)]
pub use unix::duplicate;
#[cfg(windows)]
pub use windows::duplicate;

pub struct Shim {
    /// The program, then its arguments.
    pub command: Vec<OsString>,
    pub argv0: Option<OsString>,
    pub folder: Option<PathBuf>,
    /// The descriptors above 2 to pass on, besides those that an argument names. `None` keeps all.
    pub keep: Option<Vec<i32>>,
    pub keep_tail: bool,
    pub quiet: bool,
}

impl Shim {
    pub fn new(command: Vec<OsString>) -> Self {
        Self { command, argv0: None, folder: None, keep: Some(Vec::new()), keep_tail: false, quiet: false }
    }

    fn cannot_run(&self, error: &io::Error) -> Error {
        let code =
            if error.kind() == io::ErrorKind::NotFound { ErrorCode::NotFound } else { ErrorCode::CannotRun };
        let program = self.command[0].to_string_lossy();
        match program.split_once('=') {
            // Those used to `env NAME=VALUE cmd` may have put a secret here.
            Some((name, _)) => Error::new(code, format!("cannot run {name}=…: it is an assignment"))
                .help("use --set or --env-file"),
            None => Error::io(code, "run", self.command[0].as_ref(), error),
        }
    }
}

/// A child that has ended, and whose output has been passed on.
pub struct Ended {
    pub status: ExitStatus,
    relays: Relays,
    /// Something that the child left behind still holds its output open.
    lingers: bool,
}

impl Ended {
    pub fn tail(&self) -> Vec<u8> {
        self.relays.tail()
    }
}
