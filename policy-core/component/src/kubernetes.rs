use policy_core::document::Input;
use policy_core::failure::Result;
use policy_core::kubernetes::{AdmissionSettings, CheckReport, Inheritance, JobRequest, Review};
use policy_core::policy::Policy;

use crate::Component;
use crate::exports::envsieve::sieve::kubernetes::{Guest, PolicyBorrow};

impl Guest for Component {
    fn check(policy: PolicyBorrow<'_>, inputs: Vec<Input>, exempt: Vec<String>) -> Result<CheckReport> {
        policy.get::<Policy>().check_workloads(&inputs, &exempt)
    }

    fn inherit(policy: PolicyBorrow<'_>, server: Input, container: Option<String>) -> Result<Inheritance> {
        policy.get::<Policy>().inherit(&server, container.as_deref())
    }

    fn job(policy: PolicyBorrow<'_>, request: JobRequest) -> Result<String> {
        policy.get::<Policy>().job(&request)
    }

    fn admit(policy: PolicyBorrow<'_>, body: Vec<u8>, settings: AdmissionSettings) -> Result<Review> {
        policy.get::<Policy>().review(&body, &settings)
    }
}
