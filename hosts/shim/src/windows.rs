//! Windows has no `exec`, no signals to forward and no isolation. The child shares the console for
//! input and Ctrl-C, and its output goes through pipes.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;
use std::process::ExitStatus;

use envsieve::process::{Launcher, Outcome, Pipe, Plan, Relays};
use envsieve::{Error, ErrorCode, Result};
use envsieve_sys::outlive_ctrl_c;

use crate::ui;

/// Whom the child is run for. No SDK hands a plan over on Windows.
pub enum Audience {
    User { needs_tail: bool },
}

pub fn duplicate(stream: impl AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}

pub fn descriptors_to_keep(asked: &[i32], _: &[OsString]) -> Result<Vec<i32>> {
    if !asked.is_empty() {
        return Err(Error::new(ErrorCode::Usage, "Windows has no descriptors to keep"));
    }
    Ok(Vec::new())
}

/// Runs the child with this process's own streams.
pub fn exec(mut plan: Plan) -> Result<ExitStatus> {
    let _broker = plan.take_broker().map(|broker| broker.start(plan.secrets())).transpose()?;
    outlive_ctrl_c();
    Ok(Launcher::new(plan).spawn()?.wait()?)
}

pub fn supervise(
    mut plan: Plan,
    Audience::User { needs_tail }: Audience,
    start_threads: impl FnOnce() -> Result<()>,
) -> Result<(ExitStatus, Outcome)> {
    start_threads()?;
    let redactor = plan.secrets().redactor()?;
    ui::notices(redactor.notice());
    let broker = plan.take_broker().map(|broker| broker.start(plan.secrets())).transpose()?;
    let (mut relays, mut launcher) = (Relays::new(redactor, needs_tail), Launcher::new(plan));
    for (descriptor, sink) in [(1, duplicate(io::stdout())?), (2, duplicate(io::stderr())?)] {
        let (pipe, writer) = Pipe::to(sink)?;
        relays.add(Box::new(pipe))?;
        launcher.connect(descriptor, writer);
    }
    outlive_ctrl_c();
    relays.start()?;
    let status = launcher.spawn()?.wait()?;
    drop(broker);
    relays.linger();
    Ok((status, relays.outcome()?))
}

pub fn exit_as(status: ExitStatus) -> ! {
    std::process::exit(status.code().unwrap_or(125))
}
