//! Policy files and sealed components, and the analyses of whatever loads.
#![no_main]

use policy_core::interface::{Origin, PolicyFile};
use policy_core::policy::Policy;
use policy_core::{check, read};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let source = PolicyFile { name: "policy".into(), content: Ok(data.to_vec()), extends: Vec::new() };
    let Ok(policy) = read::policy(&Origin::Files(vec![source]), false) else { return };
    let copy = Policy::from_resolved(policy.resolved().as_bytes(), false).expect("a resolved policy loads");
    assert_eq!(copy.digest(), policy.digest());
    assert!(policy.diff(&copy).is_ok_and(|diff| diff.widened.is_empty() && diff.narrowed.is_empty()));
    let _ = check::check(&policy);
});
