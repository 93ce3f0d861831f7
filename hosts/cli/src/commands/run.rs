use std::ffi::OsString;
use std::path::PathBuf;

use envsieve::process::Invocation;
use envsieve::{Audit, Env, Environment, Error, ErrorCode, Policy, Result};

use crate::options::{EnvFiles, PolicyOptions};
use crate::{Outcome, launch, masking, shim};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  envsieve run --env-file .env --audit runs.jsonl -- claude -p 'fix the tests'"
)]
pub struct Run {
    /// The command and its arguments
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    env: EnvFiles,
    /// Set a variable that the policy lists under `set` or `allow`; not for secrets
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Append one JSON line about this run or its refusal, with names only
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// The id in the audit record [default: a random one]
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    /// Leave the output alone
    #[arg(long)]
    no_redact: bool,
    /// Also mask X_TOKEN=… where the value was never known
    #[arg(long, conflicts_with = "no_redact")]
    mask_assignments: bool,
    /// Pass this descriptor on; all others above 2 are closed
    #[arg(long, value_name = "N", value_delimiter = ',')]
    keep_fd: Vec<i32>,
    #[command(flatten)]
    policy: PolicyOptions,
}

impl Run {
    /// All that a plan is made from. `digest` is set once the policy is read.
    fn prepare(&self, digest: &mut Option<String>) -> Result<(Policy, Environment, Invocation)> {
        let set = self.set.iter().map(|pair| pair.split_once('=')).collect::<Option<Env>>();
        let set = set.ok_or_else(|| Error::new(ErrorCode::Usage, "--set takes NAME=VALUE"))?;
        masking::add_variables(&set);
        let environment = self.env.environment()?.set(&set);
        let policy = self.policy.load_trusted(&environment, digest)?;
        let invocation = Invocation {
            descriptors: shim::descriptors_to_keep(&self.keep_fd, &self.command)?,
            workplace: self.env.workplace(),
            run_id: self.run_id.clone(),
            mask_assignments: self.mask_assignments,
            ..Invocation::new(&self.command)
        };
        Ok((policy, environment, invocation))
    }

    pub fn execute(self) -> Result<Outcome> {
        let (audit, mut digest) = (self.audit.clone().map(Audit::file), None);
        let (mut policy, environment, invocation) =
            self.prepare(&mut digest).map_err(|error| match &audit {
                Some(audit) => audit.refused(self.run_id.as_deref(), digest.as_deref(), error),
                None => error,
            })?;
        if let Some(audit) = audit {
            policy = policy.with_audit(audit);
        }
        let (plan, epilogue) = policy.plan(&environment, invocation)?;
        // Dropping the policy frees its Wasm instance for the redactor, which saves making a second one.
        drop(policy);
        if self.no_redact {
            shim::exit_as(launch::run_unmasked((plan, epilogue))?);
        }
        shim::exit_as(launch::run((plan, epilogue), || Ok(()), || {})?)
    }
}
