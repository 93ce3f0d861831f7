use policy_core::failure::Result;
use policy_core::files::{Viewer, is_worth_saving};
use policy_core::interface::{Environment, OpenedFile, Secret, Sight};

use crate::Component;
use crate::exports::envsieve::sieve::openings::{Guest, PolicyBorrow};

impl Guest for Component {
    fn show(
        policy: PolicyBorrow<'_>,
        file: OpenedFile,
        known: Vec<Secret>,
        given: Environment,
    ) -> Result<Sight> {
        Viewer { policy: policy.get(), known: &known, given: &given }.show(&file)
    }

    fn merge(
        policy: PolicyBorrow<'_>,
        file: OpenedFile,
        served: Option<Vec<u8>>,
        edited: Vec<u8>,
        known: Vec<Secret>,
        given: Environment,
    ) -> Result<(Vec<u8>, Vec<u8>)> {
        Viewer { policy: policy.get(), known: &known, given: &given }.merge(file, served.as_deref(), &edited)
    }

    fn is_last_copy(
        policy: PolicyBorrow<'_>,
        file: OpenedFile,
        others: Vec<(String, Vec<u8>)>,
        known: Vec<Secret>,
        given: Environment,
    ) -> Result<bool> {
        Viewer { policy: policy.get(), known: &known, given: &given }.is_last_copy(&file, &others)
    }

    fn is_worth_saving(policy: PolicyBorrow<'_>, name: String, content: Vec<u8>) -> bool {
        is_worth_saving(policy.get(), &name, &content)
    }
}
