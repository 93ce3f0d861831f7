//! Gathers what an agent can still get, for the component to judge. It must run as the agent would: in
//! a child that was started under the policy.

mod files;
#[cfg(unix)]
mod shells;
#[cfg(unix)]
mod sockets;

use crate::process::{Invocation, Plan, can_cover};
use crate::sandbox::wit::doctor::Examination;
use crate::{DoctorReport, Environment, ErrorCode, Policy, Result};

/// What `doctor`'s parent process tells the examining child, which cannot find these out itself.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct ParentFacts {
    /// As [`Isolation::name`](crate::process::Isolation::name) gives it.
    pub isolation: String,
    /// Whether `run` would use the policy.
    pub is_trusted: bool,
    /// Whether this system can cover files.
    pub can_cover: bool,
    /// Where it cannot: each reason why `run` refuses to start, with its help.
    pub refusals: Vec<(String, Option<String>)>,
}

impl Policy {
    /// Plans the child that is to call [`doctor`](Self::doctor). Where a file that cannot be covered refuses
    /// every other child, this one starts all the same, to report it.
    pub fn plan_examination(
        &self,
        environment: &Environment,
        invocation: Invocation,
        is_trusted: bool,
    ) -> Result<(Plan, ParentFacts)> {
        let (can_cover, mut refusals) = (can_cover()?, Vec::new());
        let (plan, _) = match self.plan(environment, invocation.clone()) {
            Err(refusal) if refusal.kind() == ErrorCode::SecretFileReadable && !can_cover => {
                refusals.extend(refusal.problems().iter().map(|one| (one.message.clone(), one.help.clone())));
                let mut examining = self.clone();
                examining.is_examining = true;
                examining.plan(environment, invocation)?
            }
            planned => planned?,
        };
        let isolation = plan.isolation().name().into();
        Ok((plan, ParentFacts { isolation, is_trusted, can_cover, refusals }))
    }

    /// Examines this process's surroundings. `hook_faults` are files of settings, each with why its hook
    /// cannot run. `progress` is told each step as it begins.
    pub fn doctor(
        &self,
        parent_facts: ParentFacts,
        hook_faults: Vec<(String, String)>,
        mut progress: impl FnMut(&str),
    ) -> Result<DoctorReport> {
        progress("looking for secrets");
        #[cfg_attr(not(unix), expect(unused_mut, reason = "only Unix has shells and sockets to add"))]
        let mut examination = Examination {
            isolation: parent_facts.isolation,
            is_trusted: parent_facts.is_trusted,
            can_cover: parent_facts.can_cover,
            refusals: parent_facts.refusals,
            probe: self.probe()?,
            received: Environment::current().pack(),
            shells: Vec::new(),
            files: files::readable(self)?,
            uncovered: self.readable_files()?,
            sockets: Vec::new(),
            hook_faults,
        };
        #[cfg(unix)]
        {
            progress("starting your shell");
            examination.shells = shells::environments();
            examination.sockets = sockets::open();
        }
        Ok(self.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_doctor().call_diagnose(store, this, &examination)
        })??)
    }
}
