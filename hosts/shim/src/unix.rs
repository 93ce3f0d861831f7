//! The child's descriptors, becoming the child, and ending as it did.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use envsieve::process::{Launcher, Plan, Steps};
use envsieve::{Error, ErrorCode, Result};
use envsieve_sys::signals::{self, Inherited};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

envsieve_sys::record_start!();

pub fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// The descriptors to pass to the child: those in `asked`, and those that `command` names as `/dev/fd/N`, as
/// `diff <(a) <(b)` does.
pub fn descriptors_to_keep(asked: &[RawFd], command: &[OsString]) -> Result<Vec<RawFd>> {
    let mut inherited = envsieve_sys::start::descriptors();
    if let Some(closed) = asked.iter().find(|&&wanted| wanted > 2 && !inherited.contains(&wanted)) {
        return Err(Error::new(ErrorCode::Usage, format!("--keep-fd {closed}: that descriptor is not open")));
    }
    inherited.retain(|descriptor| {
        asked.contains(descriptor) || command.iter().any(|word| names(word, *descriptor))
    });
    Ok(inherited)
}

fn names(word: &OsString, descriptor: RawFd) -> bool {
    let (word, number) = (word.to_string_lossy(), descriptor.to_string());
    let mut after_folder =
        ["/dev/fd/", "/proc/self/fd/"].into_iter().flat_map(|folder| word.split(folder).skip(1));
    after_folder.any(|rest| rest.split(|c: char| !c.is_ascii_digit()).next() == Some(&number))
}

/// Becomes the child. Returns only if that fails.
pub fn exec(plan: Plan) -> Result<ExitStatus> {
    let signals = Some(Inherited::save()?);
    Launcher::new(plan).launch(|steps, command| Err(Steps { signals, ..steps }.exec(command)))
}

/// Ends this process as the child ended.
pub fn exit_as(status: ExitStatus) -> ! {
    let Some(signal) = status.signal() else { std::process::exit(status.code().unwrap_or(125)) };
    signals::die_by(signal);
    // PID 1 cannot be killed by its own signal, and follows the shell's convention.
    std::process::exit(128 + signal)
}

/// Raises the limit on open descriptors as far as the system allows.
pub(super) fn raise_descriptor_limit() {
    // macOS reports no hard limit, but refuses a soft limit above this.
    const USUAL_MOST: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(limit.maximum.unwrap_or(USUAL_MOST)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}

pub(super) fn open_null() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/null")
}
