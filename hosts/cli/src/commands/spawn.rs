//! The hidden `__spawn` command, which runs the plan that a Node or Python spawn helper hands over.

use envsieve::process::{Caller, can_cover};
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
        let Some(socket) = self.descriptor.and_then(envsieve_sys::start::take_descriptor) else {
            return Err(Error::new(ErrorCode::Usage, "this command is for the SDKs"));
        };
        let (caller, plan) = Caller::receive(socket.into())?;
        masking::use_secrets(plan.secrets());
        let (status, _) = shim::supervise(plan, Audience::Sdk(caller), || Ok(()))?;
        shim::exit_as(status)
    }
}
