//! What one run of one project gets.

use rustc_hash::{FxHashMap, FxHashSet};

use super::manifest::{Criticality, Entry, INVALID, Manifest};
use super::vercel::{Listing, is_absent, is_write_only};
use crate::decision::{Reason, Verdict};
use crate::document::Input;
use crate::environment::Environment;
use crate::failure::{Problem, Result, refuse};
use crate::interface::ErrorCode;
pub use crate::interface::{Project, ProjectGrant};
use crate::judged::Offer;
use crate::policy::{Isolate, Policy, Rule, Section};
use crate::secret::{Secret, shape};
use crate::text::label;

/// The orchestrator's own keys. They are denied, so that they cannot pass under another name either.
const ORCHESTRATORS: [&str; 4] =
    ["VERCEL_TOKEN", "VERCEL_OIDC_TOKEN", "TELEGRAM_BOT_TOKEN", "ENVSIEVE_ALERT_WEBHOOK"];

impl Policy {
    /// Reads the manifest of `slug`. `supplied` holds the values that need not be fetched.
    pub fn project(&self, slug: &str, manifest: &Input, supplied: &Environment) -> Result<Project> {
        let manifest = Manifest::read(manifest)?;
        if manifest.slug != slug {
            let message =
                format!("its project_slug is {}, which is not the file's name", label(&manifest.slug));
            return Err(Problem::new(message).in_file(&manifest.file).fail(INVALID));
        }
        let supplied = supplied.unpack()?;
        let supplied: FxHashSet<_> =
            supplied.iter().filter(|given| !is_absent(given.value)).map(|given| given.name).collect();
        let wanted = manifest
            .granted()
            .map(|entry| &entry.name)
            .filter(|name| !supplied.contains(name.as_bytes()) && !self.lists(Section::Deny, name));
        let (wanted, unreviewed) = (wanted.cloned().collect(), manifest.unreviewed());
        Ok(Project {
            slug: manifest.slug,
            team: manifest.team,
            vercel_project: manifest.project,
            repo: manifest.repo,
            wanted,
            unreviewed,
        })
    }

    /// With this as the base policy. The environment's candidates are the orchestrator's variables,
    /// and the launcher's are the project's values, of which the last for a name wins.
    pub fn project_grant(
        &self,
        manifest: &Input,
        listing: Option<&Input>,
        environment: &Environment,
    ) -> Result<ProjectGrant> {
        let (manifest, listing) = (Manifest::read(manifest)?, listing.map(Listing::read).transpose()?);
        let policy = self.guarding_the_orchestrator();
        let (spoken_of, granted) = (
            manifest.names(),
            manifest.granted().map(|entry| entry.name.as_bytes()).collect::<FxHashSet<_>>(),
        );
        let judged = policy.judge_by(environment, |offer, variable| {
            let name = variable.name;
            let inherited = policy.decide_inherited_name(name);
            let reason = match (offer, inherited.reason) {
                (_, Reason::Denied) => return inherited,
                (Offer::Launcher, _) if granted.contains(name) && !is_absent(variable.value) => {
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
            manifest.granted().partition(|entry| verdict(entry).is_some_and(Verdict::kept));

        let records = listing.as_ref().map(Listing::records).unwrap_or_default();
        let blockers =
            lacking.iter().filter(|entry| entry.criticality == Criticality::Blocker).map(|entry| {
                let supply = "supply it for this run, with --env-file or `values`";
                let (why, help) = match (verdict(entry), records.get(&(&*entry.name, entry.target))) {
                    _ if self.lists(Section::Deny, &entry.name) => {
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

        let is_unremarkable =
            |name: &[u8], value: &[u8]| shape::is_harmless(value) || self.lists(Section::Public, name);
        let own = values().map(|given| given.variable).filter(|given| granted.contains(given.name));
        let unmasked =
            own.filter(|given| policy.secrecy(*given).is_none() && !is_unremarkable(given.name, given.value));
        let unmasked: Vec<_> = unmasked
            .map(|given| Secret { name: label(given.name), value: given.value.to_vec(), declared: false })
            .collect();
        let mut granted: Vec<_> = held.iter().map(|entry| entry.name.clone()).collect();
        granted.sort();
        let mut grant = policy.grant_of(judged);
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

    pub(super) fn guarding_the_orchestrator(&self) -> Self {
        let deny = |name: &str| Rule {
            section: Section::Deny,
            pattern: name.into(),
            file: "built-in".into(),
            line: 0,
            reason: None,
        };
        let rules = Section::deciding()
            .flat_map(|section| self.rules(section))
            .cloned()
            .chain(ORCHESTRATORS.map(deny));
        Self::new(rules.collect(), Isolate::default(), self.windows)
    }
}
