//! What a run says at its end about the secrets that its model did or did not get.

use std::collections::BTreeSet;

use policy_secrets::secret::parts;
use policy_secrets::secret::shape::is_weak;
use policy_types::interface::{ModelSummary, Secret};

#[derive(Default)]
pub(crate) struct Exposure<'a> {
    /// Those of the secrets in the output that were masked for the model.
    pub spared: BTreeSet<&'a str>,
    pub notices: Vec<String>,
}

/// `shown` are the secrets that the child's output held.
pub(crate) fn exposure<'a>(summary: &ModelSummary, shown: &[&'a Secret]) -> Exposure<'a> {
    let ModelSummary { report, has_requests, kept } = summary;
    let is_masked = !report.endpoints.is_empty() && report.obstacles.is_empty();
    let has_model = *has_requests || (!is_masked && !report.agents.is_empty());
    if !has_model {
        return Exposure::default();
    }
    let is_maskable =
        |secret: &Secret| is_masked && parts::to_mask(secret).iter().all(|part| !is_weak(&part.bytes));
    let names = |wanted: bool| -> BTreeSet<_> {
        shown.iter().filter(|secret| is_maskable(secret) == wanted).map(|secret| &*secret.name).collect()
    };
    let (exposed, mut notices) = (names(false), Vec::new());
    if !kept.is_empty() {
        notices.push(format!("kept from the model: {}", kept.join(", ")));
    }
    if !exposed.is_empty() {
        let why = if is_masked { "weak secrets are left alone" } else { "not all its requests were masked" };
        let names = Vec::from_iter(exposed.iter().copied()).join(", ");
        notices.push(format!("the model may have got {names}, since {why}"));
    }
    // The redactor also finds pieces and dumps, which may have reached the model where no whole secret did.
    let was_kept = |name: &&str| kept.iter().any(|kept| kept == name) && !exposed.contains(name);
    Exposure { spared: names(true).into_iter().filter(was_kept).collect(), notices }
}
