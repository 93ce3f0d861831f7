//! Policy files and sealed components, and the analyses of whatever loads.
#![no_main]

use policy_core::policy::{Policy, Source};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let source = Source { name: "policy".into(), content: Ok(data.to_vec()), extends: Vec::new() };
    let Ok(policy) = Policy::load(&[source], false) else { return };
    let copy = Policy::from_resolved(policy.resolved().as_bytes(), false).expect("a resolved policy loads");
    assert_eq!(copy.digest(), policy.digest());
    assert!(policy.diff(&copy).is_ok_and(|diff| diff.widened.is_empty() && diff.narrowed.is_empty()));
    let _ = policy_core::analysis::check(&policy);
});
