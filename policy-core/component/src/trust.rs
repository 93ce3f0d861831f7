use policy_core::failure::Result;
use policy_core::interface::{Environment, Provenance, Secret};
use policy_core::policy::Policy;

use crate::Component;
use crate::exports::envsieve::sieve::trust::{Guest, PolicyBorrow};

impl Guest for Component {
    fn record_of(policy: PolicyBorrow<'_>, path: String) -> String {
        policy.get::<Policy>().trust_record(&path)
    }

    fn check(policy: PolicyBorrow<'_>, provenance: Provenance, environment: Environment) -> Result<()> {
        policy.get::<Policy>().check_trust(&provenance, &environment)
    }

    fn secrets(
        policy: PolicyBorrow<'_>,
        provenance: Provenance,
        environment: Environment,
    ) -> Result<Vec<Secret>> {
        policy.get::<Policy>().secrets_by_standing(&provenance, &environment)
    }
}
