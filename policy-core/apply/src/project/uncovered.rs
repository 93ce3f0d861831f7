//! What a run needs where no cover can keep its agent from the launcher's files.

use std::collections::BTreeSet;

use policy_rules::trust::{Standing, standing};
use policy_types::failure::{Problem, Result, refuse};
use policy_types::interface::{ErrorCode, Isolate, Provenance, UncoveredRun};

use super::layout;
use super::open::{ORCHESTRATORS, OpenManifest};

impl OpenManifest {
    /// Fails if the agent of an earlier such run could have chosen what this one gets, or if this one could read
    /// the orchestrator's keys.
    pub fn check_uncovered(&self, provenance: &Provenance, run: &UncoveredRun) -> Result<()> {
        let digest = self.as_policy.digest();
        if standing(provenance, &digest) != Standing::Reviewed {
            let why = "is new or has changed, and no cover keeps an agent from editing it here";
            return Err(layout::untrusted(&self.manifest.file, &digest, why, ""));
        }
        if run.is_chosen_by_registry && !provenance.is_chosen {
            return Err(Problem::new(
                "no cover keeps an agent from choosing its own project in projects.json",
            )
            .help("name the project, or pin its manifest")
            .fail(ErrorCode::UntrustedPolicy));
        }
        if self.base.isolate == Isolate::Off {
            return Ok(());
        }
        let mut problems = Vec::new();
        for (folder, variables) in &run.launcher_dotenv {
            let mut variables = variables.unpack()?;
            variables.retain(|variable| !variable.value.is_empty());
            let names: BTreeSet<_> = variables.iter().map(|variable| variable.name).collect();
            for name in ORCHESTRATORS.iter().filter(|name| names.contains(name.as_bytes())) {
                let message =
                    format!("a dotenv file in {folder} holds {name}, and cannot be covered on this system");
                problems.push(
                    Problem::new(message).help("give it to envsieve in the environment, and remove it there"),
                );
            }
        }
        refuse(ErrorCode::SecretFileReadable, problems)
    }
}
