//! One project's manifest under a base policy, read once for all that a run asks of it.

use policy_rules::policy::{Policy, Section};
use policy_secrets::secret::label;
use policy_types::failure::{Problem, Result};
use policy_types::interface::{
    AuthAlarm, EndedRun, Environment, Input, Isolate, Layout, LockOn, Project, Provenance,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::manifest::{Criticality, INVALID, Manifest};
use super::vercel::is_absent;
use super::{auth_failure, layout, suspects};

/// The orchestrator's own keys. They are denied, so that they cannot pass under another name either.
pub(super) const ORCHESTRATORS: [&str; 4] =
    ["VERCEL_TOKEN", "VERCEL_OIDC_TOKEN", "TELEGRAM_BOT_TOKEN", "ENVSIEVE_ALERT_WEBHOOK"];

/// A manifest, and the base policy that limits what it can grant.
#[derive(Debug)]
pub struct OpenManifest {
    pub(super) manifest: Manifest,
    /// The base policy, with the orchestrator's own keys denied.
    pub(super) base: Policy,
    /// The manifest taken as a policy, which gives it a digest.
    pub(super) as_policy: Policy,
}

impl OpenManifest {
    /// Reads the manifest of `slug`.
    pub fn new(base: &Policy, slug: &str, file: &Input) -> Result<Self> {
        let manifest = Manifest::read(&file.name, &file.content)?;
        if manifest.slug != slug {
            let message =
                format!("its project_slug is {}, which is not the file's name", label(&manifest.slug));
            return Err(Problem::new(message).in_file(&manifest.file).fail(INVALID));
        }
        let as_policy = Policy::new(manifest.rules(), Isolate::default(), base.windows);
        Ok(Self { manifest, base: base.also_denying(ORCHESTRATORS), as_policy })
    }

    /// Describes the project, with the names that must still be fetched. Those in `supplied` need not be.
    pub fn describe(&self, supplied: &Environment) -> Result<Project> {
        let manifest = &self.manifest;
        let supplied = supplied.unpack()?;
        let supplied: FxHashSet<_> =
            supplied.iter().filter(|given| !is_absent(given.value)).map(|given| given.name).collect();
        let granted = manifest.granted().map(|entry| &entry.name);
        let wanted = granted
            .filter(|name| !supplied.contains(name.as_bytes()) && !self.base.lists(Section::Deny, name));
        Ok(Project {
            slug: manifest.slug.clone(),
            digest: self.as_policy.digest(),
            team: manifest.team.clone(),
            vercel_project: manifest.project.clone(),
            repo: manifest.repo.clone(),
            wanted: wanted.cloned().collect(),
            unreviewed: manifest.unreviewed(),
        })
    }

    /// Fails unless the manifest has this digest.
    pub fn check_pin(&self, pin: &str) -> Result<()> {
        self.as_policy.check_pin(pin)
    }

    /// Fails if an agent could have edited the manifest, and nobody has reviewed it since.
    pub fn check_trust(&self, provenance: &Provenance, layout: &Layout) -> Result<()> {
        layout::check_trust(&self.manifest.file, &self.as_policy.digest(), provenance, layout)
    }

    /// The variables of `environment` whose names the manifest grants.
    pub fn granted_among(&self, environment: &Environment) -> Result<Environment> {
        let names: FxHashMap<_, _> = self
            .manifest
            .granted()
            .map(|entry| (self.base.fold(entry.name.as_bytes()), &entry.name))
            .collect();
        let candidates = environment.unpack()?.into_iter().take(environment.candidates as usize);
        Ok(Environment::of(
            candidates
                .filter_map(|variable| Some((names.get(&self.base.fold(variable.name))?, variable.value))),
        ))
    }

    /// Whether `run` met an authentication failure, and what follows from that.
    pub fn auth_failure(&self, run: &EndedRun) -> Option<AuthAlarm> {
        let (suspects, evidence) = if run.rejected.is_empty() {
            let suspects = self.suspects(&run.held, &run.outputs)?;
            let evidence = match suspects.join(", ") {
                names if names.is_empty() => "Its output does not show which variable failed.".into(),
                names => format!("The output points to {names}."),
            };
            (suspects, evidence)
        } else {
            (run.rejected.clone(), format!("A service answered 401 to {}.", run.rejected.join(", ")))
        };
        let locks_project =
            run.lock_on == LockOn::Always || (run.lock_on == LockOn::Failure && !run.exited_0);
        Some(AuthAlarm { suspects, evidence, locks_project })
    }

    /// The names among `held` that probably caused an authentication failure at the end of one of `outputs`.
    /// The list is empty if nothing points to a name. `None` if no failure shows, or the run held no blocker.
    pub(super) fn suspects(&self, held: &[String], outputs: &[Input]) -> Option<Vec<String>> {
        let mut blockers = self.manifest.granted().filter(|entry| entry.criticality == Criticality::Blocker);
        if !blockers.any(|entry| held.contains(&entry.name)) {
            return None;
        }
        let failures: Vec<_> =
            outputs.iter().flat_map(|output| auth_failure::find(&output.content)).collect();
        if failures.is_empty() {
            return None;
        }
        Some(suspects::likeliest(&self.manifest, held, &failures))
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{input, manifest, open};
    use super::*;

    #[test]
    fn only_reviewed_names_that_are_not_skipped_or_supplied_are_wanted() {
        let entries = [
            ("A", "blocker"),
            ("B", "Optional"),
            ("C", "skip"),
            ("D", "unknown"),
            ("VERCEL_TOKEN", "blocker"),
        ];
        let project =
            open(&entries).describe(&Environment::of([("A", "given"), ("B", "[SENSITIVE]")])).unwrap();
        assert_eq!((project.wanted, project.unreviewed), (vec!["B".to_owned()], vec!["D".to_owned()]));
    }

    #[test]
    fn a_manifest_with_a_value_a_repeat_or_an_unknown_criticality_is_rejected() {
        let mut with_value = manifest(&[("A", "blocker")]);
        with_value["vars"][0]["value"] = "x".into();
        for bad in [with_value, manifest(&[("A", "blocker"), ("A", "skip")]), manifest(&[("A", "vital")])] {
            assert_eq!(Manifest::read("shop.json", bad.to_string().as_bytes()).unwrap_err().code, INVALID);
        }
    }

    #[test]
    fn the_digest_covers_which_project_the_values_come_from() {
        let shop = open(&[("A", "blocker")]);
        let moved = manifest(&[("A", "blocker")]).to_string().replace("prj_shop", "prj_bank");
        let moved = OpenManifest::new(&shop.base, "shop", &input(moved)).unwrap();
        assert!(shop.check_pin(&shop.as_policy.digest()).is_ok());
        assert!(moved.check_pin(&shop.as_policy.digest()).is_err());
    }
}
