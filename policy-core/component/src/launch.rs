use policy_core::interface::{Aftermath, Environment, MaskingSummary, Secret, Surroundings};
use policy_core::launch;

use crate::Component;
use crate::exports::envsieve::sieve::launch::Guest;

impl Guest for Component {
    fn own_variables(surroundings: Surroundings) -> Vec<(String, String)> {
        launch::own_variables(&surroundings)
    }

    fn after_run(summary: MaskingSummary, secrets: Vec<Secret>, given: Environment) -> Aftermath {
        launch::after_run(&summary, &secrets, &given)
    }
}
