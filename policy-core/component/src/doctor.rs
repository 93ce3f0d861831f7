use policy_core::doctor;
use policy_core::failure::Result;
use policy_core::interface::{DoctorReport, Examination};
use policy_core::policy::Policy;

use crate::Component;
use crate::exports::envsieve::sieve::doctor::{Guest, PolicyBorrow};

impl Guest for Component {
    fn diagnose(policy: PolicyBorrow<'_>, examination: Examination) -> Result<DoctorReport> {
        doctor::diagnose(policy.get::<Policy>(), &examination)
    }
}
