//! A child that the `envsieve` binary runs. The language starts the binary with its own call, so that
//! streams, time-outs and errors are the ones that its users know.

#![cfg_attr(not(unix), allow(unused, reason = "there is no binary to hand a plan to"))]

use std::sync::{Arc, Mutex, PoisonError};

use envsieve::process::{Epilogue, Invocation, Plan};
use envsieve::{Error, ErrorCode, Result};

use crate::values::Text;
use crate::{Answer, Handle};

/// An [`Invocation`], as the languages give it.
#[derive(serde::Deserialize)]
pub struct Command {
    words: Vec<Text>,
    argv0: Option<Text>,
    cwd: Option<Text>,
    /// The `envsieve` binary.
    supervisor: Text,
    run_id: Option<String>,
    node_channel: Option<(u32, String)>,
    #[serde(default)]
    node_pipes: Vec<i32>,
    #[serde(default)]
    without_shell_fallback: bool,
    may_change_user: bool,
    #[serde(default)]
    mask_assignments: bool,
}

#[derive(serde::Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub enum RunCall {
    /// Returns the descriptor that the binary must inherit, and the notices. There is no descriptor if the
    /// program is already known not to start; `Failure` then says why.
    Ticket,
    /// Masks secrets in `words`, for error messages that repeat the command line.
    Mask { words: Vec<Text> },
    /// Call after starting the binary. Returns the `errno` if the binary could not start the child.
    Failure,
    /// Call after the binary has ended, to audit the run and get its notices. A second call returns null.
    Conclude { exit_code: Option<i32> },
}

pub struct Run {
    #[cfg(unix)]
    handoff: Option<envsieve::process::Handoff>,
}

#[cfg(unix)]
pub fn hand_off(
    command: Command,
    plan: impl FnOnce(Invocation) -> Result<(Plan, Epilogue)>,
) -> Result<Answer> {
    let invocation = Invocation {
        argv0: command.argv0.map(Text::word),
        folder: command.cwd.map(Text::word),
        supervisor: Some(command.supervisor.word()),
        run_id: command.run_id,
        node_channel: command.node_channel,
        node_pipes: command.node_pipes,
        without_shell_fallback: command.without_shell_fallback,
        may_change_user: command.may_change_user,
        mask_assignments: command.mask_assignments,
        ..Invocation::new(command.words.into_iter().map(Text::word))
    };
    let handoff = Some(envsieve::process::Handoff::send(plan(invocation)?)?);
    Ok(Answer::Handle(Handle::Run(Arc::new(Mutex::new(Run { handoff })))))
}

#[cfg(unix)]
impl RunCall {
    pub fn make(self, run: &Mutex<Run>) -> Result<Answer> {
        let handoff = &mut run.lock().unwrap_or_else(PoisonError::into_inner).handoff;
        match (self, &mut *handoff) {
            (Self::Ticket, Some(handoff)) => Answer::data((handoff.descriptor(), &handoff.notices)),
            (Self::Mask { words }, Some(handoff)) => {
                let masked = words.into_iter().map(|word| Ok(Text(handoff.mask(&word.0)?).word()));
                Ok(Answer::Words(masked.collect::<Result<_>>()?))
            }
            (Self::Failure, Some(handoff)) => Answer::data(handoff.failure()),
            (Self::Conclude { exit_code }, _) => {
                Answer::data(handoff.take().map(|handoff| handoff.conclude(exit_code)).transpose()?)
            }
            (_, None) => Err(Error::new(ErrorCode::Usage, "the run is over")),
        }
    }
}

#[cfg(not(unix))]
pub fn hand_off(_: Command, _: impl FnOnce(Invocation) -> Result<(Plan, Epilogue)>) -> Result<Answer> {
    Err(Error::new(
        ErrorCode::Unsupported,
        "the spawn helpers need Linux or macOS: use filter() and redactor()",
    ))
}

#[cfg(not(unix))]
impl RunCall {
    pub fn make(self, _: &Mutex<Run>) -> Result<Answer> {
        Err(crate::wrong_arguments())
    }
}
