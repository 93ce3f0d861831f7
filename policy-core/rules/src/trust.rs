//! The trust records: one line of JSON for each time that the user trusted a file, or stopped.

use std::collections::BTreeSet;

use policy_types::interface::Provenance;
use serde_json::json;

use crate::policy::Policy;

/// One line of the trust records.
#[derive(Debug, Clone, serde::Deserialize)]
struct Record {
    path: String,
    /// Identifies the file across all work trees of its repository, if it is in one.
    repository: Option<String>,
    /// The digest, or [`REVOKED`].
    policy: String,
    /// The resolved policy. Not every record has it.
    rules: Option<String>,
    /// The one digest that a revocation applies to. If `None`, it applies to all.
    only: Option<String>,
}

/// A revocation's `policy` field. A release that knows nothing of revocations reads it as a digest that
/// matches no policy, and so does not trust the file either.
const REVOKED: &str = "revoked";

/// Whether the user has reviewed a policy or a manifest as it is now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Chosen by the user, or trusted as it is now.
    Reviewed,
    /// Trusted once, and different now.
    Changed,
    /// Never trusted.
    New,
}

/// What the records say of one file, once revocations are applied.
#[derive(Debug, Default)]
pub struct History {
    /// The last record of this very path.
    at_path: Option<Record>,
    /// The records from any work tree of its repository, oldest first.
    in_repository: Vec<Record>,
    /// Whether a line about the file could not be read. All before that line is forgotten.
    is_damaged: bool,
}

impl History {
    /// Reads the records of the file.
    pub fn of(provenance: &Provenance) -> Self {
        let names: Vec<_> = [&provenance.path]
            .into_iter()
            .chain(&provenance.repository)
            .map(|name| json!(name).to_string())
            .collect();
        let finders: Vec<_> = names.iter().map(memchr::memmem::Finder::new).collect();
        let lines = provenance.records.split(|&byte| byte == b'\n');
        let lines = lines.filter(|line| finders.iter().any(|finder| finder.find(line).is_some()));
        let mut history = Self::default();
        for line in lines {
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            // A damaged line may have been a revocation, or the trust in a narrower version.
            let Ok(record) = serde_json::from_slice::<Record>(line) else {
                history = Self { is_damaged: true, ..Self::default() };
                continue;
            };
            let is_of_path = record.path == provenance.path;
            let is_of_repository = record.repository.is_some() && record.repository == provenance.repository;
            if record.policy != REVOKED {
                if is_of_repository {
                    history.in_repository.push(record.clone());
                }
                if is_of_path {
                    history.at_path = Some(record);
                }
            } else if is_of_path || is_of_repository {
                let survives =
                    |other: &Record| record.only.as_ref().is_some_and(|only| *only != other.policy);
                history.at_path = history.at_path.filter(survives);
                history.in_repository.retain(survives);
            }
        }
        history
    }

    /// Whether the policy with `digest` is trusted.
    pub fn trusts(&self, digest: &str) -> bool {
        self.at_path.iter().chain(&self.in_repository).any(|record| record.policy == digest)
    }

    /// The policy that was trusted last, if its record has the rules.
    pub fn last_policy(&self, windows: bool) -> Option<Policy> {
        let rules = self.at_path.as_ref().or(self.in_repository.last())?.rules.as_ref()?;
        Policy::from_resolved(rules.as_bytes(), windows).ok()
    }

    /// Whether no record of the file stands.
    pub fn is_empty(&self) -> bool {
        self.at_path.is_none() && self.in_repository.is_empty()
    }
}

/// The standing of a manifest with this `digest`. Only the last record for its path counts, so that an
/// older, wider manifest cannot be restored without review.
pub fn standing(provenance: &Provenance, digest: &str) -> Standing {
    let history = History::of(provenance);
    match history.at_path {
        _ if provenance.is_chosen => Standing::Reviewed,
        Some(record) if record.policy == digest => Standing::Reviewed,
        Some(_) => Standing::Changed,
        None if history.is_damaged => Standing::Changed,
        None => Standing::New,
    }
}

/// The digests that are trusted for this file, sorted.
pub fn trusted_digests(provenance: &Provenance) -> Vec<String> {
    let History { at_path, in_repository, .. } = History::of(provenance);
    let digests: BTreeSet<_> = at_path.into_iter().chain(in_repository).map(|record| record.policy).collect();
    digests.into_iter().collect()
}

/// The line to add to the trust records to revoke the digest `only`, or every digest if it is `None`.
pub fn revocation(provenance: &Provenance, only: Option<&str>) -> String {
    json!({ "version": 1, "path": provenance.path, "repository": provenance.repository, "policy": REVOKED, "only": only }).to_string()
}

impl Policy {
    /// Whether the user chose this policy, or has reviewed it as it is now.
    pub fn is_trusted(&self, provenance: &Provenance) -> bool {
        provenance.is_chosen || History::of(provenance).trusts(&self.digest())
    }

    /// The line to add to the trust records.
    pub fn trust_record(&self, provenance: &Provenance) -> String {
        let Provenance { path, repository, .. } = provenance;
        json!({ "version": 1, "path": path, "repository": repository, "policy": self.digest(), "rules": self.resolved() }).to_string()
    }
}
