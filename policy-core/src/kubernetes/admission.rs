//! Answers an AdmissionReview. As in Pod Security, pods are enforced and controllers only warned,
//! so that a rollout can always be undone.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::INVALID;
use super::check::Fault;
use super::workload::{self, Workload};
use crate::document::{DocumentFile, Node};
use crate::failure::{Result, limit};
pub use crate::interface::{AdmissionSettings, Review};
use crate::policy::Policy;
use crate::text::label;

/// An object may reach 3 MiB, and a review holds two.
const MAX_BYTES: usize = 7 << 20;
const MOST_SHOWN: usize = 10;
const MOST_RECORDED: usize = 100;

impl Policy {
    /// Fails only when the body is no review that could be answered.
    pub fn review(&self, body: &[u8], settings: &AdmissionSettings) -> Result<Review> {
        limit("the review", body.len(), MAX_BYTES, "bytes")?;
        let source = DocumentFile::new("review", body, INVALID)?;
        let document = source.json()?;
        let root = document.root();
        let request = root.get("request").unwrap_or(root);
        let (uid, operation) = (request.required("uid"), request.required("operation"));
        let namespace = request.word("namespace").unwrap_or_default();
        let user = request.get("userInfo").and_then(|user| user.word("username")).unwrap_or_default();
        let kind = request
            .get("kind")
            .filter(|kind| kind.is_map())
            .and_then(|kind| kind.word("kind"))
            .unwrap_or_default();
        source.verdict()?;

        let workloads = |key| {
            let mut found = Vec::new();
            request
                .get(key)
                .inspect(|object| workload::find(*object, kind, &mut |workload| found.push(workload)));
            found
        };
        let (new, old) =
            (workloads("object"), if operation == "UPDATE" { workloads("oldObject") } else { Vec::new() });
        let is_exempt = |workload: &Workload<'_>| {
            settings
                .exempt
                .iter()
                .any(|account| account.split_once(['/', ':']) == Some((namespace, workload.account())))
        };
        let (mut findings, mut count) = (Vec::new(), 0);
        for (position, &workload) in new.iter().enumerate().filter(|(_, workload)| !is_exempt(workload)) {
            let faults =
                self.added_faults(workload, old.get(position).copied().filter(|old| !is_exempt(old)));
            count += faults.len();
            findings.extend(
                faults.iter().take(MOST_RECORDED - findings.len()).map(|fault| fault.finding(workload)),
            );
        }
        let mut lines: Vec<_> = findings
            .iter()
            .map(|found| (format!("{}: {}", found.path, found.message), &*found.fix))
            .collect();
        let unreadable = source.verdict().err().map(|failure| failure.problems).unwrap_or_default();
        lines.extend(unreadable.into_iter().map(|problem| (problem.message, "correct it")));
        if new.is_empty() && kind == "Pod" && matches!(operation, "CREATE" | "UPDATE") {
            lines.push(("the pod has no spec".into(), "correct it"));
        }

        let object = new.first().map_or_else(|| label(kind), |workload| workload.title());
        let enforced = !settings.warn_only && new.iter().all(|workload| workload.is_pod());
        let more = lines.len().max(count).saturating_sub(MOST_SHOWN);
        let shown = lines.iter().take(MOST_SHOWN);
        let mut response = json!({ "uid": uid, "allowed": lines.is_empty() || !enforced });
        let (outcome, detail) = if lines.is_empty() {
            (if new.iter().any(is_exempt) { "exempt" } else { "allowed" }, None)
        } else if enforced {
            let list: String = shown.map(|(line, fix)| format!("\n- {line} ({fix})")).collect();
            let more = if more > 0 { format!("\n- and {more} more") } else { String::new() };
            let message = format!("envsieve: {object} is refused by the policy:{list}{more}");
            ("denied", Some(("status", json!({ "code": 403, "reason": "Forbidden", "message": message }))))
        } else {
            let warning = |(line, _): &(String, _)| {
                let text = line.split_once(": ").map_or(&**line, |(_, text)| text);
                format!("envsieve: {text}").chars().filter(|c| !c.is_control()).take(120).collect::<String>()
            };
            ("warned", Some(("warnings", shown.map(warning).collect())))
        };
        if let (Value::Object(response), Some((key, detail))) = (&mut response, detail) {
            response.insert(key.into(), detail);
        }
        let version = root.word("apiVersion").unwrap_or("admission.k8s.io/v1");
        let response =
            json!({ "apiVersion": version, "kind": "AdmissionReview", "response": response }).to_string();
        let [uid, operation, namespace, user] = [uid, operation, namespace, user].map(label);
        Ok(Review { response, outcome: outcome.into(), uid, operation, namespace, object, user, findings })
    }

    /// Denying what was there already would block the removal of a finalizer for ever.
    fn added_faults<'a>(&self, new: Workload<'a>, old: Option<Workload<'a>>) -> Vec<Fault<'a>> {
        let mut faults = self.faults(new, &[]);
        let Some(old) = old.filter(|_| !faults.is_empty()) else { return faults };
        let identity = |fault: &Fault<'a>| {
            (fault.container.and_then(|owner| owner.word("name")), fault.what.code(), fault.name.clone())
        };
        let mut before = FxHashMap::<_, usize>::default();
        self.faults(old, &[]).iter().for_each(|fault| *before.entry(identity(fault)).or_default() += 1);

        // A new container that mounts an old volume gains what is in it.
        let known: FxHashSet<_> = old.containers().filter_map(|container| container.word("name")).collect();
        let added = new
            .containers()
            .filter(|container| container.word("name").is_none_or(|name| !known.contains(name)));
        let gained: FxHashSet<_> = added
            .flat_map(|added| added.list("volumeMounts"))
            .filter_map(|mount| mount.word("name"))
            .collect();
        let volume_of = |node: Node<'a>| match node.steps(new.spec)[..] {
            [list, volume, ..] if list.key() == "volumes" => volume.word("name"),
            _ => None,
        };
        faults.retain(|fault| match before.get_mut(&identity(fault)) {
            Some(count @ 1..) => {
                *count -= 1;
                volume_of(fault.node).is_some_and(|volume| gained.contains(volume))
            }
            _ => true,
        });
        faults
    }
}
