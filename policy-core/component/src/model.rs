use policy_core::broker::model;
use policy_core::interface::{AgentFile, AgentSite, ModelPlan, Secret};
use policy_core::policy::Policy;

use crate::Component;
use crate::exports::envsieve::sieve::model::{Guest, PolicyBorrow};

impl Guest for Component {
    fn files_for_plan(policy: PolicyBorrow<'_>, site: AgentSite) -> Vec<AgentFile> {
        model::files_for_plan(policy.get::<Policy>(), &site)
    }

    fn plan(policy: PolicyBorrow<'_>, site: AgentSite, files: Vec<AgentFile>) -> ModelPlan {
        model::plan(policy.get::<Policy>(), &site, &files)
    }

    fn files_with_secrets(site: AgentSite) -> Vec<AgentFile> {
        model::files_with_secrets(&site)
    }

    fn secrets_in(policy: PolicyBorrow<'_>, file: AgentFile) -> Vec<Secret> {
        model::secrets_in(policy.get::<Policy>(), &file)
    }
}
