//! Brings a manifest up to date with Vercel's names, and leaves what a review has said alone.

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::category::category;
use super::manifest::{ALWAYS_SKIPPED, INVALID, Manifest, TARGETS, looks_secret};
use super::vercel::Listing;
use crate::failure::{Problem, Result};
use crate::interface::ErrorCode;
use crate::interface::{RefreshRequest, Refreshed};
use crate::policy::Section;
use crate::text::label;

/// The manifest with the listing's new names, and without those that are gone.
pub fn refresh(request: &RefreshRequest) -> Result<Refreshed> {
    let RefreshRequest { manifest: file, target, .. } = request;
    if !TARGETS.contains(&&**target) {
        return Err(Problem::new(format!("a target is one of {}", TARGETS.join(", "))).fail(ErrorCode::Usage));
    }
    let (manifest, mut json) = Manifest::read_with(&file.name, &file.content, |root| root.to_json())?;
    let listing = Listing::read(&request.listing)?;
    let records = listing.records();
    let mut notices = Vec::from_iter(
        (!listing.is_complete).then(|| "Vercel's listing is incomplete, so no name is removed".to_owned()),
    );

    let is_covered = |of: &str| listing.is_complete && (request.all_targets || of == target);
    let stays: Vec<_> = manifest
        .entries
        .iter()
        .map(|entry| !is_covered(entry.target) || records.contains_key(&(&*entry.name, entry.target)))
        .collect();
    let entries = || manifest.entries.iter().zip(&stays);
    let removed: Vec<_> =
        entries().filter(|(_, stays)| !**stays).map(|(entry, _)| entry.name.clone()).collect();
    let known: FxHashSet<_> = entries().filter(|(_, stays)| **stays).map(|(entry, _)| &*entry.name).collect();
    let new =
        records.keys().filter(|(name, of)| of == target && !known.contains(name) && !manifest.skips(name));
    let (secrets, names): (Vec<_>, Vec<_>) =
        new.map(|(name, _)| (*name).to_owned()).partition(|name| looks_secret(name.as_bytes(), false));
    notices.extend(secrets.iter().map(|_| "left out a name that looks like a secret".to_owned()));
    let (mut added, unfit): (Vec<_>, Vec<_>) =
        names.into_iter().partition(|name| Section::Require.fault(name).is_none());
    added.sort();
    notices
        .extend(unfit.iter().map(|name| format!("left out {}, which is not a variable's name", label(name))));
    if added.is_empty() && removed.is_empty() && !request.is_new {
        return Ok(Refreshed { text: None, added, removed, notices });
    }

    let Value::Object(fields) = &mut json else {
        return Err(Problem::new("the manifest is no object").fail(INVALID));
    };
    fields.insert("generated_at".into(), request.now.clone().into());
    let vars = fields.entry("vars").or_insert(Value::Null);
    let kept = vars
        .as_array_mut()
        .map(std::mem::take)
        .unwrap_or_default()
        .into_iter()
        .zip(&stays)
        .filter(|(_, stays)| **stays);
    let unknown = added.iter().map(|name| json!({ "name": name, "target": target, "category": category(name), "criticality": "unknown" }));
    *vars = kept.map(|(entry, _)| entry).chain(unknown).collect();
    if request.is_new {
        fields.insert("skipped".into(), json!(ALWAYS_SKIPPED));
    }
    let text = format!("{json:#}\n");
    let text = if file.content.ends_with(b"\r\n") { text.replace('\n', "\r\n") } else { text };
    Ok(Refreshed { text: Some(text), added, removed, notices })
}
