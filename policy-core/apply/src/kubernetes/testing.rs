//! What the unit tests of this module share.

use policy_rules::policy::Policy;
use policy_syntax::document::Input;

pub(super) fn policy(rules: &str) -> Policy {
    Policy::parse(&format!("version = 1\n{rules}")).unwrap()
}

pub(super) fn input(text: &str) -> Input {
    Input { name: "input".into(), content: text.into() }
}

/// A pod without a token, whose spec also has `fields`.
pub(super) fn pod(fields: &str) -> String {
    format!("{{ kind: Pod, spec: {{ automountServiceAccountToken: false, {fields} }} }}")
}

/// Each finding as `CODE NAME`.
pub(super) fn findings(rules: &str, manifest: &str) -> Vec<String> {
    let findings =
        crate::kubernetes::check::check_workloads(&policy(rules), &[input(manifest)], &[]).unwrap().findings;
    findings.iter().map(|found| format!("{} {}", found.code.as_str(), found.name)).collect()
}
