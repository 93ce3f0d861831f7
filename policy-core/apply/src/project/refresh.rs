//! Brings a manifest up to date with Vercel's names, and leaves what a review has said alone.

use policy_rules::policy::Section;
use policy_secrets::secret::label;
use policy_types::failure::{Problem, Result};
use policy_types::interface::{Coverage, ErrorCode, RefreshRequest, Refreshed};
use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};

use super::category::category;
use super::edit::{self, NewEntry};
use super::manifest::{ALWAYS_SKIPPED, Criticality, INVALID, Manifest, TARGETS, looks_secret};
use super::vercel::Records;

/// The manifest with the listing's new names, and without those that are known to be gone.
pub fn refresh(request: &RefreshRequest) -> Result<Refreshed> {
    let RefreshRequest { manifest: file, target, now, .. } = request;
    if !TARGETS.contains(&&**target) {
        return Err(Problem::new(format!("a target is one of {}", TARGETS.join(", "))).fail(ErrorCode::Usage));
    }
    let manifest = Manifest::read(&file.name, &file.content)?;
    let records = Records::read(&request.listing)?;
    let mut refreshed = Refreshed::default();
    let stays = choose_removals(&manifest, &records, request, &mut refreshed);
    choose_additions(&manifest, &stays, &records, target, &mut refreshed);
    if refreshed.added.is_empty() && refreshed.removed.is_empty() && !request.is_new {
        return Ok(refreshed);
    }
    let added: Vec<NewEntry<'_>> = refreshed
        .added
        .iter()
        .map(|name| {
            [("name", &**name), ("target", target), ("category", category(name)), ("criticality", "unknown")]
        })
        .collect();
    let old = String::from_utf8_lossy(&file.content);
    let text =
        if request.is_new { first_text(&old, &added, now) } else { edit::apply(&old, &stays, &added, now) };
    refreshed.text =
        Some(text.map_err(|_| Problem::new("not valid JSON").in_file(&file.name).fail(INVALID))?);
    Ok(refreshed)
}

/// Returns, for each entry, whether it stays.
fn choose_removals(
    manifest: &Manifest,
    records: &Records,
    request: &RefreshRequest,
    refreshed: &mut Refreshed,
) -> Vec<bool> {
    let listed = records.by_name_and_target();
    let doubt = match records.coverage {
        _ if records.is_cut_short => Some("Vercel's listing is incomplete"),
        Coverage::WithoutShared => Some("the token may not list the team's shared variables"),
        Coverage::Unknown => Some("a raw listing may be incomplete (--complete says that it is not)"),
        Coverage::OneTarget if !listed.keys().any(|(_, target)| *target == request.target) => {
            Some("the listing has no variable of that target")
        }
        Coverage::OneTarget | Coverage::Everything => None,
    };
    let is_raw = matches!(records.coverage, Coverage::OneTarget | Coverage::Unknown);
    let (mut stays, mut in_doubt, mut blockers) = (Vec::new(), Vec::new(), Vec::new());
    for entry in &manifest.entries {
        let name = entry.name.as_str();
        if listed.contains_key(&(name, entry.target)) || (is_raw && entry.target != request.target) {
            stays.push(true);
        } else if doubt.is_some() {
            in_doubt.push(name);
            stays.push(true);
        } else if entry.criticality == Criticality::Blocker && !request.drop_blockers {
            blockers.push(name);
            stays.push(true);
        } else {
            refreshed.removed.push(name.to_owned());
            stays.push(false);
        }
    }
    if let Some(doubt) = doubt
        && !in_doubt.is_empty()
    {
        refreshed
            .notices
            .push(format!("{doubt}, so these are kept though not listed: {}", in_doubt.join(", ")));
    }
    if !blockers.is_empty() {
        refreshed.notices.push(format!(
            "blockers that are gone are kept without --drop-blockers: {}",
            blockers.join(", ")
        ));
    }
    stays
}

fn choose_additions(
    manifest: &Manifest,
    stays: &[bool],
    records: &Records,
    target: &str,
    refreshed: &mut Refreshed,
) {
    let staying = manifest.entries.iter().zip(stays).filter(|(_, stays)| **stays);
    let known: FxHashSet<_> = staying.map(|(entry, _)| &*entry.name).collect();
    let listed = records.by_name_and_target().into_keys().filter(|(_, of)| *of == target);
    let mut new: Vec<_> =
        listed.map(|(name, _)| name).filter(|name| !known.contains(name) && !manifest.skips(name)).collect();
    new.sort_unstable();
    for name in new {
        if looks_secret(name.as_bytes(), false) {
            refreshed.notices.push("left out a name that looks like a secret".into());
        } else if Section::Require.fault(name).is_some() {
            refreshed.notices.push(format!("left out {}, which is not a variable's name", label(name)));
        } else {
            refreshed.added.push(name.to_owned());
        }
    }
}

/// The text of a new manifest. `identity` is a JSON object with the fields that say which project it is.
fn first_text(identity: &str, entries: &[NewEntry<'_>], now: &str) -> serde_json::Result<String> {
    let mut fields: Map<String, Value> = serde_json::from_str(identity)?;
    fields.insert("generated_at".into(), now.into());
    fields.insert("vars".into(), entries.iter().map(|entry| Value::from_iter(*entry)).collect());
    fields.insert("skipped".into(), json!(ALWAYS_SKIPPED));
    Ok(format!("{:#}\n", Value::Object(fields)))
}

#[cfg(test)]
mod tests {
    use policy_types::interface::Listing;

    use super::super::testing::{input, manifest};
    use super::*;

    /// The names that a refresh removes from a manifest with the blocker `A` and the optional `B`.
    fn removed(pages: &[Value], coverage: Coverage, drop_blockers: bool) -> String {
        let request = RefreshRequest {
            manifest: input(manifest(&[("A", "blocker"), ("B", "optional")])),
            is_new: false,
            listing: Listing { pages: pages.iter().map(input).collect(), shared_pages: Vec::new(), coverage },
            target: "production".into(),
            drop_blockers,
            now: "now".into(),
        };
        refresh(&request).unwrap().removed.join(" ")
    }

    fn page(target: &str, next: Option<u32>) -> Value {
        json!({ "envs": [{ "key": "C", "target": target }], "pagination": { "next": next } })
    }

    #[test]
    fn a_blocker_that_is_gone_is_dropped_only_when_asked() {
        let pages = [page("production", Some(1)), page("production", None)];
        assert_eq!(removed(&pages, Coverage::Everything, false), "B");
        assert_eq!(removed(&pages, Coverage::Everything, true), "A B");
        assert_eq!(removed(&pages, Coverage::OneTarget, true), "A B");
    }

    #[test]
    fn nothing_is_removed_unless_the_listing_is_known_to_be_complete_for_its_target() {
        for (page, coverage) in [
            (page("production", Some(1)), Coverage::Everything),
            (json!({ "envs": [], "hiddenProductionEnvCount": 1 }), Coverage::Everything),
            (page("production", None), Coverage::WithoutShared),
            (page("production", None), Coverage::Unknown),
            (page("preview", None), Coverage::OneTarget),
            (json!({ "envs": [] }), Coverage::OneTarget),
        ] {
            assert_eq!(removed(&[page], coverage, true), "");
        }
    }
}
