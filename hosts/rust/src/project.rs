//! The component's rules for project manifests, with no I/O around them. Programs use these through
//! `envsieve_workflow::Projects`.

use std::path::Path;

use wasmtime::Store;
use wasmtime::component::ResourceAny;

use crate::sandbox::Limits;
use crate::sandbox::wit::Failure;
use crate::sandbox::wit::policies::Grant;
use crate::sandbox::wit::projects::{self, Guest, SandcastleLaunch};
pub use crate::sandbox::wit::projects::{Project, Refreshed, Registered};
use crate::{Env, Environment, Input, Launch, Plan, Policy, Result, Secrets};

/// The rules under one base policy.
#[derive(Debug, Clone)]
pub struct Rules(pub Policy);

/// What one run of one project gets. `Debug` shows names only.
pub struct Decided {
    base: Policy,
    grant: Grant,
    /// The project's own variables.
    pub env: Env,
    /// Those, and what the orchestrator passes on.
    pub child_env: Env,
    pub granted: Vec<String>,
    /// The manifest's `degraded` names that the run must do without.
    pub degraded: Vec<String>,
}

/// How a manifest is to be brought up to date.
#[derive(Debug, Clone)]
pub struct Refresh<'a> {
    pub is_new: bool,
    pub target: &'a str,
    /// Whether the listing covers every target.
    pub all_targets: bool,
}

/// The names that a launcher hands to Sandcastle.
#[derive(Debug, Clone, Default)]
pub struct SandcastleNames {
    pub granted: Vec<String>,
    pub agent: Vec<String>,
    pub sandbox: Vec<String>,
}

impl Rules {
    fn call<T>(
        &self,
        call: impl FnOnce(&Guest, &mut Store<Limits>, ResourceAny) -> wasmtime::Result<Result<T, Failure>>,
    ) -> Result<T> {
        Ok(self
            .0
            .recipe
            .call(|exports, store, base| call(exports.envsieve_sieve_projects(), store, base))??)
    }

    pub fn check_slug(&self, slug: &str) -> Result<()> {
        self.call(|guest, store, _| guest.call_check_slug(store, slug))
    }

    pub fn check_run_id(&self, run_id: &str) -> Result<()> {
        self.call(|guest, store, _| guest.call_check_run_id(store, run_id))
    }

    pub fn describe(&self, slug: &str, manifest: &Input, supplied: &Env) -> Result<Project> {
        self.call(|guest, store, base| {
            guest.call_describe(store, base, slug, &manifest.into(), &Environment::from(supplied).pack())
        })
    }

    /// The name and record id of each value to fetch, and the values that the listing holds itself.
    pub fn locate(
        &self,
        manifest: &Input,
        listing: &Input,
        wanted: &[String],
    ) -> Result<(Vec<(String, String)>, Env)> {
        let located =
            self.call(|guest, store, _| guest.call_locate(store, &manifest.into(), &listing.into(), wanted))?;
        Ok((located.fetch, Env::unpack(&located.plain.packed)))
    }

    pub fn value_of(&self, name: &str, reply: Input) -> Result<Option<String>> {
        self.call(|guest, store, _| guest.call_value_of(store, name, &reply.into()))
    }

    pub fn decide(
        &self,
        manifest: &Input,
        listing: Option<Input>,
        orchestrator: &Environment,
        values: &Env,
    ) -> Result<Decided> {
        let (environment, listing) = (orchestrator.clone().set(values), listing.map(Into::into));
        let decided = self.call(|guest, store, base| {
            guest.call_decide(store, base, &manifest.into(), listing.as_ref(), &environment.pack())
        })?;
        let flags = &decided.grant.flags;
        let env = Environment::from(values).select(&flags[flags.len() - values.len()..]);
        let child_env = environment.select(flags);
        Ok(Decided {
            base: self.0.clone(),
            env,
            child_env,
            grant: decided.grant,
            granted: decided.granted,
            degraded: decided.degraded,
        })
    }

    pub fn suspects(&self, manifest: &Input, granted: &[String], tail: &[u8]) -> Result<Vec<String>> {
        self.call(|guest, store, _| guest.call_suspects(store, &manifest.into(), granted, tail))
    }

    pub fn refresh(&self, manifest: Input, listing: Input, how: &Refresh<'_>) -> Result<Refreshed> {
        let request = projects::RefreshRequest {
            manifest: manifest.into(),
            is_new: how.is_new,
            listing: listing.into(),
            target: how.target.to_owned(),
            all_targets: how.all_targets,
            now: format!("{:.0}", jiff::Timestamp::now()),
        };
        self.call(|guest, store, _| guest.call_refresh(store, &request))
    }

    pub fn read_registry(&self, registry: Input, root: &Path) -> Result<Vec<Registered>> {
        self.call(|guest, store, _| {
            guest.call_read_registry(store, &registry.into(), &root.to_string_lossy())
        })
    }

    pub fn project_for(&self, projects: &[Registered], tree: &Path) -> Result<String> {
        self.call(|guest, store, _| guest.call_project_for(store, projects, &tree.to_string_lossy()))
    }

    pub fn check_origin(&self, repo: &str, origin: &str) -> Result<()> {
        self.call(|guest, store, _| guest.call_check_origin(store, repo, origin))
    }

    /// `dotenv` is the work tree's `.sandcastle/.env`.
    pub fn check_sandcastle(
        &self,
        manifest: Option<&Input>,
        dotenv: Option<Input>,
        names: SandcastleNames,
    ) -> Result<()> {
        let SandcastleNames { granted, agent: agent_names, sandbox: sandbox_names } = names;
        let launch = SandcastleLaunch {
            manifest: manifest.map(Into::into),
            granted,
            dotenv: dotenv.map(Into::into),
            agent_names,
            sandbox_names,
        };
        self.call(|guest, store, base| guest.call_check_sandcastle(store, base, &launch))
    }

    pub fn sandcastle_config(&self, manifest: &Input, env: &Env, fields: Input) -> Result<String> {
        self.call(|guest, store, base| {
            guest.call_sandcastle_config(
                store,
                base,
                &manifest.into(),
                &Environment::from(env).pack(),
                &fields.into(),
            )
        })
    }
}

impl Decided {
    /// What the user should hear: names only.
    pub fn notices(&self) -> &[String] {
        &self.grant.notices
    }

    /// The project's secrets and the orchestrator's, and any credential-shaped assignment.
    pub fn secrets(&self) -> Secrets {
        Secrets::new(self.grant.secrets.clone(), self.base.recipe.memory).mask_assignments(true)
    }

    /// Prepares the isolation and writes the run's audit record.
    pub fn plan(&self, run_id: &str) -> Result<Plan> {
        let launch = Launch { run_id: Some(run_id.to_owned()), mask_assignments: true };
        self.base.plan_for(
            self.child_env.clone(),
            Grant { notices: Vec::new(), ..self.grant.clone() },
            &launch,
        )
    }
}

impl std::fmt::Debug for Decided {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Decided").field("env", &self.env).finish_non_exhaustive()
    }
}
