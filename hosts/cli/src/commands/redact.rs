use std::io;

use envsieve::process::{Pipe, Relays, duplicate};
use envsieve::{Error, ErrorCode, Result};

use crate::options::{EnvFiles, PolicyOptions};
use crate::{Outcome, ui};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  docker logs agent 2>&1 | envsieve redact --env-file .env")]
pub struct Redact {
    #[command(flatten)]
    env: EnvFiles,
    /// Also mask X_TOKEN=… where the value was never known
    #[arg(long)]
    mask_assignments: bool,
    #[command(flatten)]
    policy: PolicyOptions,
}

impl Redact {
    pub fn execute(self) -> Result<Outcome> {
        if self.env.env_file.iter().chain(&self.policy.policy).any(|path| path == "-") {
            return Err(Error::new(
                ErrorCode::Usage,
                "standard input is the text to redact, so it cannot be a file too",
            ));
        }
        let redactor = self
            .policy
            .secrets(&self.policy.load()?, &self.env.environment()?, &self.env)?
            .mask_assignments(self.mask_assignments)
            .redactor()?;
        ui::notices(redactor.notice());
        let outcome = Relays::copy(redactor, Pipe::new(duplicate(io::stdin())?, duplicate(io::stdout())?))?;
        ui::notices(outcome.notices()?);
        Ok(Outcome::Clean)
    }
}
