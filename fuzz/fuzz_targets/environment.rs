//! Dotenv files, and the parsers of URLs, keys and JSON that judge what they hold.
#![no_main]

use policy_core::init::starter;
use policy_core::interface::Sample;
use policy_core::policy::Policy;
use policy_core::{grant, read};

thread_local!(static POLICY: Policy = Policy::parse("version = 1\nenv = { allow = ['*'], deny = ['D*'] }").unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(environment) = read::dotenv("env", data, &Default::default()) else { return };
    POLICY.with(|policy| grant::grant(policy, &environment)).expect("a parsed file is an environment");
    Policy::parse(&starter(&Sample::Environment(environment), &[], false).unwrap()).expect("a starter loads");
});
