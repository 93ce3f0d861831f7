//! Runs a child so that, but for its filtered environment and masked output, nobody can tell that
//! envsieve is there.
//!
//! On Unix that takes up to four processes beside the child. The `supervisor` is the one that the
//! caller started: it forwards signals and exits with the child's status. The `carrier` masks the output.
//! With a terminal, the `terminal::monitor` leads the child's session, as a shell would. With covered files,
//! the `watcher` keeps them covered.

#[cfg(unix)]
mod carrier;
#[cfg(unix)]
mod supervisor;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod watcher;
#[cfg(windows)]
mod windows;
#[cfg(unix)]
mod wiring;

#[cfg(windows)]
pub use windows::{Audience, descriptors_to_keep, duplicate, exec, exit_as, supervise};
#[cfg(unix)]
pub use {
    supervisor::{Audience, supervise},
    unix::{descriptors_to_keep, duplicate, exec, exit_as},
};

use std::process::ExitStatus;

use envsieve::Result;
use envsieve::process::{Epilogue, Outcome, Plan};

use crate::{masking, ui};

/// Runs a plan from the command line, and prints its notices before and after. `on_end` is called when the
/// child has ended, before any alert is sent.
pub fn run(
    (plan, epilogue): (Plan, Epilogue),
    start_threads: impl FnOnce() -> Result<()>,
    on_end: impl FnOnce(),
) -> Result<ExitStatus> {
    announce(&plan);
    let (status, outcome) =
        supervise(plan, Audience::User { needs_tail: epilogue.needs_tail() }, start_threads)?;
    on_end();
    let conclusion = epilogue.conclude(outcome, status.code())?;
    if let Some(alert) = &conclusion.alert {
        ui::notice(alert.text.trim_start_matches("envsieve: "));
    }
    ui::notices(&conclusion.notices);
    Ok(status)
}

/// Runs a plan without masking its output. This process becomes the child, unless it must stay to run a
/// broker or to keep files covered.
pub fn run_unmasked((plan, epilogue): (Plan, Epilogue)) -> Result<ExitStatus> {
    announce(&plan);
    let status = match plan.needs_supervisor() {
        #[cfg(unix)]
        true => supervise(plan, Audience::Unmasked, || Ok(()))?.0,
        _ => exec(plan)?,
    };
    ui::notices(&epilogue.conclude(Outcome::default(), status.code())?.notices);
    Ok(status)
}

/// Prints the plan's notices, and has later messages masked with its secrets.
pub fn announce(plan: &Plan) {
    masking::use_secrets(plan.secrets());
    ui::notices(&plan.notices);
}
