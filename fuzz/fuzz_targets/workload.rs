//! YAML and JSON, as a manifest, a server, a template and a review.
#![no_main]

use policy_core::interface::Input;
use policy_core::kubernetes::{self, JobRequest};
use policy_core::policy::Policy;

thread_local!(static POLICY: Policy = Policy::parse(include_str!("../../examples/paperclip/envsieve.toml")).unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let input = |content: &[u8]| Input { name: "input".into(), content: content.to_vec() };
    POLICY.with(|policy| {
        let _ = (
            kubernetes::check_workloads(policy, &[input(data)], &[]),
            kubernetes::review(policy, data, &Default::default()),
        );
        let template = input(b"{kind: Pod, spec: {containers: [{name: agent}]}}");
        for (server, template) in [(input(data), template.clone()), (template, input(data))] {
            if let Ok(job) = kubernetes::job(policy, &JobRequest { server, template, ..Default::default() }) {
                assert_eq!(
                    kubernetes::check_workloads(policy, &[input(job.as_bytes())], &[]).unwrap().findings,
                    []
                );
            }
        }
    });
});
