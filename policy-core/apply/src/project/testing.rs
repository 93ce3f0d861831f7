//! Manifests and inputs for this module's tests.

use policy_rules::policy::Policy;
use policy_types::interface::Input;
use serde_json::{Value, json};

use super::open::OpenManifest;

pub(super) fn input(text: impl ToString) -> Input {
    Input { name: "test.json".into(), content: text.to_string().into() }
}

/// The manifest of `shop`, from each entry's name and criticality.
pub(super) fn manifest(entries: &[(&str, &str)]) -> Value {
    let vars: Vec<_> = entries
        .iter()
        .map(|(name, criticality)| json!({ "name": name, "criticality": criticality }))
        .collect();
    json!({ "version": "1.0", "vercel_project_id": "prj_shop", "project_slug": "shop", "vars": vars })
}

/// That manifest, under a base policy that allows every name.
pub(super) fn open(entries: &[(&str, &str)]) -> OpenManifest {
    let base = Policy::parse("version = 1\nenv.allow = ['*']").unwrap();
    OpenManifest::new(&base, "shop", &input(manifest(entries))).unwrap()
}
