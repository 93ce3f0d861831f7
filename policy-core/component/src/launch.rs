use policy_core::failure::Result;
use policy_core::interface::{
    Aftermath, Environment, Grant, LaunchPlan, MaskingSummary, ModelSummary, Secret, Surroundings,
};
use policy_core::launch;
use policy_core::policy::Policy;

use crate::Component;
use crate::exports::envsieve::sieve::launch::{Guest, PolicyBorrow};

impl Guest for Component {
    fn plan(policy: PolicyBorrow<'_>, grant: Grant, surroundings: Surroundings) -> Result<LaunchPlan> {
        launch::plan(policy.get::<Policy>(), grant, &surroundings)
    }

    fn after_run(
        summary: MaskingSummary,
        secrets: Vec<Secret>,
        given: Environment,
        model: ModelSummary,
    ) -> Aftermath {
        launch::after_run(&summary, &secrets, &given, &model)
    }
}
