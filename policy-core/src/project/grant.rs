//! What one run of one project gets.

use rustc_hash::{FxHashMap, FxHashSet};

use super::manifest::{Criticality, Entry};
use super::open::OpenManifest;
use super::vercel::{Listing, is_absent, is_write_only};
use crate::decision::{Reason, Verdict};
use crate::environment::Variable;
use crate::failure::{Problem, Result, refuse};
use crate::grant::needs_broker;
use crate::interface::{Environment, ErrorCode, Grant, Input, ProjectGrant, Secret};
use crate::judged::Offer;
use crate::policy::{Policy, Section};
use crate::secret::could_be_unnamed_secret;
use crate::text::label;

impl OpenManifest {
    /// The environment's candidates are the orchestrator's variables, and the launcher's are the
    /// project's values, of which the last for a name wins.
    pub fn decide(&self, listing: Option<&Input>, environment: &Environment) -> Result<ProjectGrant> {
        let (manifest, policy) = (&self.manifest, &self.base);
        let listing = listing.map(Listing::read).transpose()?;
        let spoken_of = manifest.names();
        let granted: FxHashSet<_> = manifest.granted().map(|entry| entry.name.as_bytes()).collect();
        let judged = policy.judge_by(environment, |offer, variable| {
            let name = variable.name;
            let inherited = policy.decide_inherited_name(name);
            let reason = match (offer, inherited.reason) {
                (_, Reason::Denied) => return inherited,
                (Offer::Launcher, _) if granted.contains(name) && !is_absent(variable.value) => {
                    if inherited.is_brokered() {
                        return inherited;
                    }
                    Reason::Allowed
                }
                (Offer::Launcher, _) => Reason::Unlisted,
                _ if spoken_of.find(name).is_none() => return inherited,
                _ if manifest.skips(name) => Reason::Unlisted,
                _ => return policy.or_safeguard(Verdict::new(Reason::Unlisted, None), name),
            };
            Verdict::new(reason, None)
        })?;
        let values = || {
            judged
                .iter()
                .filter(|judged| judged.offer == Offer::Launcher && !is_absent(judged.variable.value))
        };
        let verdicts: FxHashMap<_, _> = values().map(|given| (given.variable.name, &given.verdict)).collect();
        let verdict = |entry: &Entry| verdicts.get(entry.name.as_bytes()).copied();
        let (held, lacking): (Vec<_>, Vec<_>) =
            manifest.granted().partition(|entry| verdict(entry).is_some_and(Verdict::is_granted));

        let records = listing.as_ref().map(Listing::records).unwrap_or_default();
        let blockers =
            lacking.iter().filter(|entry| entry.criticality == Criticality::Blocker).map(|entry| {
                let supply = "supply it for this run, with --env-file or `values`";
                let (why, help) = match (verdict(entry), records.get(&(&*entry.name, entry.target))) {
                    _ if policy.lists(Section::Deny, &entry.name) => {
                        ("is denied by the base policy".into(), "take it out of one of the two")
                    }
                    (Some(verdict), _) => {
                        (verdict.reason.phrase().into(), "give the project a value of its own")
                    }
                    (_, Some(record)) if is_write_only(record) => ("is write-only at Vercel".into(), supply),
                    (_, Some(_)) => ("has no value at Vercel".into(), supply),
                    _ if listing.as_ref().is_some_and(|listing| !listing.is_complete) => {
                        ("is not in Vercel's listing, which is incomplete".into(), supply)
                    }
                    _ => (format!("is not set for {} at Vercel", entry.target), supply),
                };
                Problem::new(format!("{} is a blocker, but it {why}", entry.name))
                    .at(&manifest.file, entry.line)
                    .help(help)
            });
        refuse(ErrorCode::MissingRequired, blockers.collect())?;

        refuse(ErrorCode::MissingRequired, policy.unmet_requirements(&judged))?;

        let own = values().map(|given| given.variable).filter(|given| granted.contains(given.name));
        let unmasked: Vec<_> = own.filter_map(|given| policy.secret_for_being_granted(given)).collect();
        let mut granted: Vec<_> = held.iter().map(|entry| entry.name.clone()).collect();
        granted.sort();
        let is_blocker = |name: &[u8]| {
            held.iter()
                .any(|entry| entry.name.as_bytes() == name && entry.criticality == Criticality::Blocker)
        };
        let brokered = judged.iter().filter(|given| given.is_for_broker()).map(|given| given.variable.name);
        let needed = brokered.filter(|name| is_blocker(name) || policy.lists(Section::Require, name));
        let without_broker = needs_broker(needed).err();
        let mut grant = Grant { without_broker, ..policy.grant_of(judged) };
        grant.secrets.extend(unmasked);
        grant.secrets.retain(|secret| !is_absent(&secret.value));
        let unreviewed = manifest.unreviewed();
        grant.notices.extend(
            (!unreviewed.is_empty()).then(|| format!("withheld as unreviewed: {}", unreviewed.join(", "))),
        );
        let degraded = lacking
            .iter()
            .filter(|entry| entry.criticality == Criticality::Degraded)
            .map(|entry| entry.name.clone());
        Ok(ProjectGrant { grant, granted, degraded: degraded.collect() })
    }
}

impl Policy {
    /// A project's value that does not look secret is masked all the same if it is random or like a
    /// password, and its name does not explain that. A model's name or a domain is a setting.
    pub(super) fn secret_for_being_granted(&self, variable: Variable<'_>) -> Option<Secret> {
        let Variable { name, value } = variable;
        let is_unremarkable = !could_be_unnamed_secret(name, value) || self.lists(Section::Public, name);
        (self.secrecy(variable).is_none() && !is_unremarkable).then(|| Secret {
            name: label(name),
            value: value.to_vec(),
            declared: false,
        })
    }
}
