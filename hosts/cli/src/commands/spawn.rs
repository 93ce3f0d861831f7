//! The hidden `__spawn` command, which runs the plan that a Node or Python spawn helper hands over.

use envsieve::Result;
use envsieve::process::can_cover;

use crate::{Outcome, masking, shim, ui};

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
        let Some(socket) = self.descriptor.filter(|_| !self.can_cover) else {
            return ui::print(&format!("{}\n", can_cover()?)).map(|()| Outcome::Clean);
        };
        let (caller, plan) = shim::receive(socket)?;
        masking::use_secrets(plan.secrets());
        shim::exit_as(shim::run_for_sdk(plan, caller)?)
    }
}
