//! The hidden `__spawn` command, which runs the plan that a Node or Python spawn helper hands over.

use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;

use envsieve::process::{Caller, can_cover, inherited_descriptors};
use envsieve::{Error, ErrorCode, Result};

use crate::shim::{self, Audience};
use crate::{Outcome, masking, ui};

#[derive(clap::Args)]
pub struct Spawn {
    /// The socket that holds the plan
    #[arg(required_unless_present = "can_cover")]
    descriptor: Option<i32>,
    /// Print whether this binary can cover files, and run nothing
    #[arg(long)]
    can_cover: bool,
}

impl Spawn {
    pub fn execute(self) -> Result<Outcome> {
        if self.can_cover {
            return ui::print(&format!("{}\n", can_cover()?)).map(|()| Outcome::Clean);
        }
        let Some(descriptor) = self.descriptor.filter(|given| inherited_descriptors().contains(given)) else {
            return Err(Error::new(ErrorCode::Usage, "this command is for the SDKs"));
        };
        // SAFETY: the descriptor is open and was inherited, so nothing else in this process owns it.
        let (caller, plan) = Caller::receive(unsafe { UnixStream::from_raw_fd(descriptor) })?;
        masking::use_secrets(plan.secrets());
        let (status, _) = shim::supervise(plan, Audience::Sdk(caller))?;
        shim::exit_as(status)
    }
}
