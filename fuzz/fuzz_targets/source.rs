//! `discover` in each language, and the hook's input.
#![no_main]

use policy_core::hook::HookCall;
use policy_core::interface::Input;
use policy_core::policy::Policy;
use policy_core::{discover, guard};

thread_local!(static POLICY: Policy = Policy::parse("version = 1").unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for name in ["a.js", "a.py", "a.rs", "a.go", "a.sh", "Dockerfile"] {
        discover::reads(&Input { name: name.into(), content: data.to_vec() }).unwrap();
    }
    let call = HookCall {
        event: data.to_vec(),
        environment: Default::default(),
        secrets: Vec::new(),
        target: Some(data.to_vec()),
    };
    let _ = POLICY.with(|policy| guard::hook(policy, &call));
});
