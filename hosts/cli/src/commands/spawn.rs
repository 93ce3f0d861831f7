//! The other half of the Node and Python spawn helpers.

use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;

use envsieve::process::{Caller, inherited_descriptors};
use envsieve::{Error, ErrorCode, Result};

use crate::shim::{self, Audience};
use crate::{Outcome, masking};

#[derive(clap::Args)]
pub struct Spawn {
    /// The socket that holds the plan
    descriptor: i32,
}

impl Spawn {
    pub fn execute(self) -> Result<Outcome> {
        if !inherited_descriptors().contains(&self.descriptor) {
            return Err(Error::new(ErrorCode::Usage, "this command is for the SDKs"));
        }
        // SAFETY: the descriptor is open and was inherited, so nothing else in this process owns it.
        let (caller, plan) = Caller::receive(unsafe { UnixStream::from_raw_fd(self.descriptor) })?;
        masking::use_secrets(plan.secrets());
        let (status, _) = shim::supervise(plan, Audience::Sdk(caller))?;
        shim::exit_as(status)
    }
}
