//! `policy-core` behind the WIT interface. The records are `policy-core`'s own, so this only forwards.

#![cfg(target_family = "wasm")]

mod analysis;
mod compare;
mod hooks;
mod kubernetes;
mod policies;
mod projects;
mod redaction;
mod wipe;

wit_bindgen::generate!({
    path: "../../wit",
    with: {
        "envsieve:sieve/types@0.1.0/span": policy_core::failure::Span,
        "envsieve:sieve/types@0.1.0/problem": policy_core::failure::Problem,
        "envsieve:sieve/types@0.1.0/failure": policy_core::failure::Failure,
        "envsieve:sieve/types@0.1.0/environment": policy_core::environment::Environment,
        "envsieve:sieve/types@0.1.0/secret": policy_core::secret::Secret,
        "envsieve:sieve/policies@0.1.0/source": policy_core::policy::Source,
        "envsieve:sieve/policies@0.1.0/additions": policy_core::policy::Additions,
        "envsieve:sieve/policies@0.1.0/decision": policy_core::grant::Decision,
        "envsieve:sieve/policies@0.1.0/explanation": policy_core::grant::Explanation,
        "envsieve:sieve/policies@0.1.0/grant": policy_core::grant::Grant,
        "envsieve:sieve/policies@0.1.0/observation": policy_core::probe::Observation,
        "envsieve:sieve/policies@0.1.0/received": policy_core::probe::Received,
        "envsieve:sieve/policies@0.1.0/exposure": policy_core::probe::Exposure,
        "envsieve:sieve/policies@0.1.0/probe-report": policy_core::probe::ProbeReport,
        "envsieve:sieve/types@0.1.0/input": policy_core::document::Input,
        "envsieve:sieve/kubernetes@0.1.0/finding": policy_core::kubernetes::Finding,
        "envsieve:sieve/kubernetes@0.1.0/job-request": policy_core::kubernetes::JobRequest,
        "envsieve:sieve/kubernetes@0.1.0/admission-settings": policy_core::kubernetes::AdmissionSettings,
        "envsieve:sieve/kubernetes@0.1.0/review": policy_core::kubernetes::Review,
        "envsieve:sieve/projects@0.1.0/project": policy_core::project::Project,
        "envsieve:sieve/projects@0.1.0/located": policy_core::project::Located,
        "envsieve:sieve/projects@0.1.0/project-grant": policy_core::project::ProjectGrant,
        "envsieve:sieve/projects@0.1.0/refresh-request": policy_core::project::RefreshRequest,
        "envsieve:sieve/projects@0.1.0/refreshed": policy_core::project::Refreshed,
        "envsieve:sieve/projects@0.1.0/registered": policy_core::project::Registered,
        "envsieve:sieve/projects@0.1.0/sandcastle-launch": policy_core::project::SandcastleLaunch,
        "envsieve:sieve/analysis@0.1.0/lint": policy_core::analysis::Lint,
        "envsieve:sieve/analysis@0.1.0/change": policy_core::analysis::Change,
        "envsieve:sieve/analysis@0.1.0/diff": policy_core::analysis::Diff,
        "envsieve:sieve/analysis@0.1.0/read": policy_core::discover::Read,
        "envsieve:sieve/analysis@0.1.0/withheld-read": policy_core::discover::WithheldRead,
        "envsieve:sieve/analysis@0.1.0/unused-rule": policy_core::discover::UnusedRule,
        "envsieve:sieve/analysis@0.1.0/discovery": policy_core::discover::Discovery,
        "envsieve:sieve/hooks@0.1.0/hook-call": policy_core::hook::HookCall,
        "envsieve:sieve/redaction@0.1.0/output": policy_core::redact::Output,
        "envsieve:sieve/redaction@0.1.0/sighting": policy_core::redact::Sighting,
    },
});

struct Component;

export!(Component);
