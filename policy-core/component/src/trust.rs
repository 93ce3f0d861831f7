use policy_core::failure::Result;
use policy_core::interface::{Environment, Provenance, Secret};
use policy_core::policy::Policy;

use crate::Component;
use crate::exports::envsieve::sieve::trust::{Guest, PolicyBorrow};

impl Guest for Component {
    fn record_of(policy: PolicyBorrow<'_>, provenance: Provenance) -> String {
        policy.get::<Policy>().trust_record(&provenance)
    }

    fn revocation(provenance: Provenance, only: Option<String>) -> String {
        provenance.revocation(only.as_deref())
    }

    fn digests(provenance: Provenance) -> Vec<String> {
        provenance.trusted_digests()
    }

    fn changes(policy: PolicyBorrow<'_>, provenance: Provenance) -> Result<Vec<String>> {
        policy.get::<Policy>().changes(&provenance)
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
