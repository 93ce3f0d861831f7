//! From a policy and an environment to all that starting a child takes.

use serde_json::json;

use crate::process::Isolation;
use crate::sandbox::wit::policies::{Grant, Isolate};
use crate::{Env, Environment, Policy, Result, Secrets, new_run_id};

/// How one child is to be run.
#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// For the audit log. A random one by default.
    pub run_id: Option<String>,
    /// Also mask `X_TOKEN=…` where the value was never known.
    pub mask_assignments: bool,
}

/// What a child gets, and what to hide from it and from its output. It has been audited.
#[derive(Debug)]
pub struct Plan {
    pub env: Env,
    pub secrets: Secrets,
    pub isolation: Isolation,
    /// What the user should hear: names only.
    pub notices: Vec<String>,
}

impl Policy {
    /// Decides, prepares the isolation and writes the audit record. It starts nothing.
    pub fn plan(&self, environment: &Environment, launch: &Launch) -> Result<Plan> {
        let packed = environment.pack();
        let grant = self.call(|guest, store, this| guest.call_grant(store, this, &packed))??;
        self.plan_for(environment.select(&grant.flags), grant, launch)
    }

    pub(crate) fn plan_for(&self, env: Env, mut grant: Grant, launch: &Launch) -> Result<Plan> {
        let mode: Isolate = self.call(|guest, store, this| guest.call_isolate(store, this))?;
        let isolation = Isolation::prepare(mode)?;
        self.record("run", launch, &grant, Some(isolation.name()))?;
        grant.notices.extend(isolation.notice());
        let secrets =
            Secrets::new(grant.secrets, self.recipe.memory).mask_assignments(launch.mask_assignments);
        Ok(Plan { env, secrets, isolation, notices: grant.notices })
    }

    pub(crate) fn record(
        &self,
        event: &str,
        launch: &Launch,
        grant: &Grant,
        isolation: Option<&str>,
    ) -> Result<()> {
        let Some(audit) = &self.audit else { return Ok(()) };
        let run_id = launch.run_id.clone().unwrap_or_else(new_run_id);
        let (policy, kept, withheld) = (self.digest(), &grant.kept, &grant.withheld);
        audit.record(event, json!({ "run_id": run_id, "policy": policy, "kept": kept, "withheld": withheld, "isolation": isolation }))
    }
}
