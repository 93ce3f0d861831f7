//! The component's rules for project manifests, with no I/O around them. Programs use these through
//! `envsieve_workflow::Projects`.

use std::path::Path;

use wasmtime::Store;
use wasmtime::component::ResourceAny;

use crate::process::{Epilogue, Invocation, Plan};
use crate::sandbox::Limits;
use crate::sandbox::pool::{self, Recipe};
use crate::sandbox::wit::Failure;
use crate::sandbox::wit::policies::Grant;
use crate::sandbox::wit::projects::{Guest, GuestManifest};
pub use crate::sandbox::wit::projects::{
    Layout, Project, RefreshRequest, Refreshed, Registered, SandcastleVariables,
};
use crate::{Env, Environment, Input, Policy, Provenance, Result, Secrets};

fn call<T>(
    call: impl FnOnce(&Guest, &mut Store<Limits>) -> wasmtime::Result<Result<T, Failure>>,
) -> Result<T> {
    Ok(pool::call(|exports, store| call(exports.envsieve_sieve_projects(), store))??)
}

/// Fails unless `slug` is safe in a file's name.
pub fn check_slug(slug: &str) -> Result<()> {
    call(|guest, store| guest.call_check_slug(store, slug))
}

/// Fails unless `run_id` is safe in a file's name.
pub fn check_run_id(run_id: &str) -> Result<()> {
    call(|guest, store| guest.call_check_run_id(store, run_id))
}

/// The value in Vercel's reply for one record, unless it is write-only or still ciphertext.
pub fn value_of(name: &str, reply: Input) -> Result<Option<String>> {
    call(|guest, store| guest.call_value_of(store, name, &reply.into()))
}

/// Brings a manifest's text up to date with Vercel's names.
pub fn refresh(request: &RefreshRequest) -> Result<Refreshed> {
    call(|guest, store| guest.call_refresh(store, request))
}

/// Reads `projects.json`. A relative `workdir` is taken from `root`.
pub fn read_registry(registry: Input, root: &Path) -> Result<Vec<Registered>> {
    call(|guest, store| guest.call_read_registry(store, &registry.into(), &root.to_string_lossy()))
}

/// The slug of the project that the layout's tree belongs to.
pub fn project_for(projects: &[Registered], layout: &Layout, is_pinned: bool) -> Result<String> {
    call(|guest, store| guest.call_project_for(store, projects, layout, is_pinned))
}

/// Fails unless the remote `origin` is the repository `repo`.
pub fn check_origin(repo: &str, origin: &str) -> Result<()> {
    call(|guest, store| guest.call_check_origin(store, repo, origin))
}

impl Policy {
    /// Reads the manifest of `slug`, with this as its base policy.
    pub fn open_manifest(&self, slug: &str, file: Input) -> Manifest {
        Manifest { recipe: self.recipe.for_manifest(slug, file.into()), base: self.clone() }
    }

    /// For a launcher that has only the config file: checks its variables, and returns what to mask.
    /// The file's variables are the launcher's own in `environment`.
    pub fn adopt_config(
        &self,
        variables: &SandcastleVariables,
        environment: &Environment,
    ) -> Result<Secrets> {
        let environment = environment.pack();
        let found = self.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_projects().call_adopt_config(store, this, variables, &environment)
        })??;
        Ok(Secrets::new(found, self.recipe.memory).mask_assignments(true))
    }
}

/// One project's manifest under a base policy. A fault in its text fails the first call.
pub struct Manifest {
    recipe: Recipe,
    base: Policy,
}

impl Manifest {
    fn call<T>(
        &self,
        call: impl FnOnce(GuestManifest<'_>, &mut Store<Limits>, ResourceAny) -> wasmtime::Result<T>,
    ) -> Result<T> {
        self.recipe
            .call(|exports, store, this| call(exports.envsieve_sieve_projects().manifest(), store, this))
    }

    /// `supplied` holds the values that need not be fetched.
    pub fn describe(&self, supplied: &Env) -> Result<Project> {
        Ok(self.call(|guest, store, this| {
            guest.call_describe(store, this, &Environment::from(supplied).pack())
        })??)
    }

    /// Fails unless the manifest has this digest.
    pub fn check_pin(&self, pin: &str) -> Result<()> {
        Ok(self.call(|guest, store, this| guest.call_check_pin(store, this, pin))??)
    }

    /// Fails if an agent could have edited the manifest, and nobody has reviewed it since.
    pub fn check_trust(&self, provenance: &Provenance, layout: &Layout) -> Result<()> {
        Ok(self.call(|guest, store, this| guest.call_check_trust(store, this, provenance, layout))??)
    }

    /// The name and record id of each value to fetch, and the values that the listing holds itself.
    pub fn locate(&self, listing: &Input, wanted: &[String]) -> Result<(Vec<(String, String)>, Env)> {
        let located =
            self.call(|guest, store, this| guest.call_locate(store, this, &listing.into(), wanted))??;
        Ok((located.fetch, Env::unpack(&located.plain.packed)))
    }

    /// What a run gets of the project's `values` and of the orchestrator's environment.
    pub fn decide(
        &self,
        listing: Option<Input>,
        orchestrator: &Environment,
        values: &Env,
    ) -> Result<Decided> {
        let (environment, listing) = (orchestrator.clone().set(values), listing.map(Into::into));
        let decided = self.call(|guest, store, this| {
            guest.call_decide(store, this, listing.as_ref(), &environment.pack())
        })??;
        let flags = &decided.grant.flags;
        Ok(Decided {
            base: self.base.clone(),
            env: Environment::from(values).select(&flags[flags.len() - values.len()..]),
            child_env: environment.select(flags),
            grant: decided.grant,
            granted: decided.granted,
            degraded: decided.degraded,
        })
    }

    /// The likeliest of the `granted` names, if `tail` shows an authentication failure.
    pub fn suspects(&self, granted: &[String], tail: &[u8]) -> Result<Vec<String>> {
        self.call(|guest, store, this| guest.call_suspects(store, this, granted, tail))
    }

    /// Fails if Sandcastle would pass on more than the grant and the base policy allow.
    pub fn check_sandcastle(&self, variables: &SandcastleVariables) -> Result<()> {
        Ok(self.call(|guest, store, this| guest.call_check_sandcastle(store, this, variables))??)
    }

    /// The config file's text: the caller's `fields`, a JSON object, with `env` as `agent.env`.
    pub fn sandcastle_config(&self, env: &Env, fields: Input) -> Result<String> {
        let grant = Environment::from(env).pack();
        Ok(self
            .call(|guest, store, this| guest.call_sandcastle_config(store, this, &grant, &fields.into()))??)
    }
}

impl std::fmt::Debug for Manifest {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Manifest").finish_non_exhaustive()
    }
}

/// What one run of one project gets. `Debug` shows names only.
pub struct Decided {
    base: Policy,
    grant: Grant,
    /// The project's own variables.
    pub env: Env,
    /// Those, and what the orchestrator passes on.
    pub child_env: Env,
    /// The manifest's names that the run gets, sorted.
    pub granted: Vec<String>,
    /// The manifest's `degraded` names that the run must do without.
    pub degraded: Vec<String>,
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

    /// Chooses the isolation and writes the run's audit record.
    pub fn plan(&self, invocation: Invocation) -> Result<(Plan, Epilogue)> {
        let grant = Grant { notices: Vec::new(), ..self.grant.clone() };
        self.base.plan_for(self.child_env.clone(), grant, Invocation { mask_assignments: true, ..invocation })
    }
}

impl std::fmt::Debug for Decided {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Decided").field("env", &self.env).finish_non_exhaustive()
    }
}
