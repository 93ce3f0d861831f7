//! A loaded policy, and what it says of an environment.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use wasmtime::Store;
use wasmtime::component::ResourceAny;

use crate::sandbox::pool::Recipe;
use crate::sandbox::wit::policies::{Additions, GuestPolicy, Origin, PolicyFile};
use crate::sandbox::{DEFAULT_MEMORY, Limits, Sandbox, wit};
use crate::{
    Audit, Env, Environment, Error, ErrorCode, Explanation, Input, Redactor, Result, Secrets, extends,
    new_run_id,
};

/// Cheap to clone, and safe to share between threads.
#[derive(Clone)]
pub struct Policy {
    pub(crate) recipe: Arc<Recipe>,
    digest: Arc<str>,
    pub(crate) audit: Option<Audit>,
    /// Whether it plans `doctor`'s copy of envsieve, which reports the files that would refuse another child.
    pub(crate) is_examining: bool,
}

/// An [`Origin`], for serde.
#[derive(serde::Serialize, serde::Deserialize)]
enum Snapshot {
    Files(Vec<SnapshotFile>),
    BuiltIn([Vec<String>; 4]),
}

type SnapshotFile = (String, Result<Vec<u8>, String>, Vec<u32>);

impl Policy {
    /// Reads a policy file and those that it extends.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let mut sandbox = Sandbox::new(DEFAULT_MEMORY)?;
        let sources = extends::read_policy_files(path.as_ref(), &mut sandbox)?;
        Self::new(Origin::Files(sources), sandbox, DEFAULT_MEMORY)
    }

    /// A policy from its text, which cannot use `extends`.
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_input(Input::new("policy", text))
    }

    /// As [`parse`](Self::parse), with a name for messages to use.
    pub fn from_input(Input { name, content }: Input) -> Result<Self> {
        let origin = Origin::Files(vec![PolicyFile { name, content: Ok(content), extends: Vec::new() }]);
        Self::new(origin, Sandbox::new(DEFAULT_MEMORY)?, DEFAULT_MEMORY)
    }

    /// The built-in policy: `posix@2` or `windows@2`, and `network@2`.
    #[expect(clippy::should_implement_trait, reason = "starting the engine can fail")]
    pub fn default() -> Result<Self> {
        Self::default_with(Vec::new(), Vec::new())
    }

    /// The built-in policy with more `allow` patterns and presets, for a first try.
    pub fn default_with(allow: Vec<String>, presets: Vec<String>) -> Result<Self> {
        Self::first_try(Additions { allow, presets, hide: Vec::new(), expose: Vec::new() })
    }

    /// As [`default_with`](Self::default_with), with paths to hide and to expose as well.
    pub fn first_try(additions: Additions) -> Result<Self> {
        Self::new(Origin::BuiltIn(additions), Sandbox::new(DEFAULT_MEMORY)?, DEFAULT_MEMORY)
    }

    /// This policy with broker entries for the well-known keys in `names`, for a first try. If this process's
    /// environment sets a service's base URL, the entry uses that gateway.
    pub fn brokering(self, names: &[String]) -> Result<Self> {
        let entries = self.recipe.call(|exports, store, _| {
            exports.envsieve_sieve_broker().call_entries_for(store, names, &Environment::current().pack())
        })??;
        let file = |name: &str, text: String, extends| PolicyFile {
            name: name.into(),
            content: Ok(text.into()),
            extends,
        };
        let files = vec![
            file("--broker", format!("version = 1\nextends = ['built-in']\n{entries}"), vec![1]),
            file("built-in", self.resolved()?, Vec::new()),
        ];
        let memory = self.recipe.memory;
        Ok(Self { audit: self.audit, ..Self::new(Origin::Files(files), Sandbox::new(memory)?, memory)? })
    }

    fn new(origin: Origin, sandbox: Sandbox, memory: usize) -> Result<Self> {
        let recipe = Arc::new(Recipe::new(origin, memory));
        recipe.load_into(sandbox)?;
        let digest = recipe.call(|exports, store, this| {
            exports.envsieve_sieve_policies().policy().call_digest(store, this)
        })?;
        Ok(Self { recipe, digest: digest.into(), audit: None, is_examining: false })
    }

    /// Fails unless this is the policy with that digest.
    pub fn pin(self, digest: &str) -> Result<Self> {
        self.call(|guest, store, this| guest.call_check_pin(store, this, digest))?
            .map_err(|failure| self.refused(None, failure.into()))?;
        Ok(self)
    }

    /// Records every grant and refusal from now on: each `filter`, `apply` and spawn, and a `pin` that fails.
    #[must_use]
    pub fn with_audit(self, audit: Audit) -> Self {
        Self { audit: Some(audit), ..self }
    }

    /// Caps the memory of each instance that works for this policy. The default is 1 GiB.
    pub fn with_memory_limit(self, bytes: usize) -> Result<Self> {
        Ok(Self { audit: self.audit, ..Self::new(self.recipe.origin.clone(), Sandbox::new(bytes)?, bytes)? })
    }

    /// The policy's files as they were read, for [`restore`](Self::restore) in another process.
    pub fn snapshot(&self) -> Vec<u8> {
        let snapshot = match self.recipe.origin.clone() {
            Origin::Files(files) => Snapshot::Files(
                files.into_iter().map(|file| (file.name, file.content, file.extends)).collect(),
            ),
            Origin::BuiltIn(Additions { allow, presets, hide, expose }) => {
                Snapshot::BuiltIn([allow, presets, hide, expose])
            }
        };
        serde_json::json!(snapshot).to_string().into_bytes()
    }

    /// The policy of a [`snapshot`](Self::snapshot) that this release made.
    pub fn restore(snapshot: &[u8]) -> Result<Self> {
        let origin = match serde_json::from_slice(snapshot) {
            Ok(Snapshot::Files(files)) => Origin::Files(
                files
                    .into_iter()
                    .map(|(name, content, extends)| PolicyFile { name, content, extends })
                    .collect(),
            ),
            Ok(Snapshot::BuiltIn([allow, presets, hide, expose])) => {
                Origin::BuiltIn(Additions { allow, presets, hide, expose })
            }
            Err(_) => return Err(Error::new(ErrorCode::InvalidPolicy, "this is no snapshot of a policy")),
        };
        Self::new(origin, Sandbox::new(DEFAULT_MEMORY)?, DEFAULT_MEMORY)
    }

    /// The policy's digest, `sha256:…`, which covers only its rules.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The policy as one file, with presets and `extends` spelt out.
    pub fn resolved(&self) -> Result<String> {
        self.call(|guest, store, this| guest.call_resolved(store, this))
    }

    pub(crate) fn call<T>(
        &self,
        call: impl FnOnce(GuestPolicy<'_>, &mut Store<Limits>, ResourceAny) -> wasmtime::Result<T>,
    ) -> Result<T> {
        self.recipe.call(|exports, store, this| call(exports.envsieve_sieve_policies().policy(), store, this))
    }

    /// The variables that an agent may have. Fails if a required one is missing.
    pub fn filter(&self, environment: impl Into<Environment>) -> Result<Env> {
        let environment = environment.into();
        Ok(environment.select(&self.flags(&environment.pack())?))
    }

    /// [`filter`](Self::filter) for bindings, which keep their own strings: takes `name NUL value NUL`
    /// for `count` variables, and returns 1 for each that is kept.
    pub fn filter_packed(&self, packed: Vec<u8>, count: u32) -> Result<Vec<u8>> {
        self.flags(&wit::Environment { packed, candidates: count, launcher: 0, bystanders: 0 })
    }

    fn flags(&self, environment: &wit::Environment) -> Result<Vec<u8>> {
        if self.audit.is_none() {
            return Ok(self.call(|guest, store, this| guest.call_filter(store, this, environment))??);
        }
        let granted = self.call(|guest, store, this| guest.call_grant(store, this, environment))?;
        let mut grant = granted.map_err(|failure| self.refused(None, failure.into()))?;
        if let Some(failure) = grant.without_broker {
            return Err(self.refused(None, failure.into()));
        }
        grant.brokered.clear();
        self.record("filter", &new_run_id(), &grant, None)?;
        Ok(grant.flags)
    }

    /// Replaces the environment of `command` with this process's, filtered. Variables already set on
    /// it count as the launcher's own, and those removed from it stay removed. For isolation and
    /// redaction as well, use [`command`](Self::command).
    pub fn apply<'a>(&self, command: &'a mut std::process::Command) -> Result<&'a mut std::process::Command> {
        let set = command.get_envs().filter_map(|(name, value)| Some((name, value?))).collect();
        let parent = Env::current();
        let inherited =
            parent.iter().filter(|(name, _)| command.get_envs().all(|(touched, _)| touched != *name));
        let env = self.filter(Environment::from(inherited).set(&set).beside(&parent))?;
        Ok(command.env_clear().envs(&env))
    }

    /// Every decision, with the rule and line behind it.
    pub fn explain(&self, environment: impl Into<Environment>) -> Result<Explanation> {
        self.explain_only(environment, &[])
    }

    /// The decisions on `names`, whether they are set or not.
    pub fn explain_only(&self, environment: impl Into<Environment>, names: &[String]) -> Result<Explanation> {
        let environment = environment.into().pack();
        Ok(self.call(|guest, store, this| guest.call_explain(store, this, &environment, names))??)
    }

    /// Every secret of the environment, kept and withheld alike.
    pub fn secrets(&self, environment: impl Into<Environment>) -> Result<Secrets> {
        let environment = environment.into().pack();
        let found = self.call(|guest, store, this| guest.call_secrets(store, this, &environment))??;
        Ok(Secrets::new(found, self.recipe.memory))
    }

    /// A redactor for every secret of the environment.
    pub fn redactor(&self, environment: impl Into<Environment>) -> Result<Redactor> {
        self.secrets(environment)?.redactor()
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Policy").field(&self.digest).finish()
    }
}
