use policy_core::interface::{Aftermath, Environment, MaskingSummary, ModelSummary, Secret, Surroundings};
use policy_core::launch;
use policy_core::policy::Policy;

use crate::Component;
use crate::exports::envsieve::sieve::launch::{Guest, PolicyBorrow};

impl Guest for Component {
    fn own_variables(policy: PolicyBorrow<'_>, surroundings: Surroundings) -> Vec<(String, String)> {
        launch::own_variables(policy.get::<Policy>(), &surroundings)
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
