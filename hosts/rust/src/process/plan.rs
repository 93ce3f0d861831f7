//! Turns a policy, an environment and an invocation into everything needed to start a child.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::covers::Covers;
use super::{Epilogue, Invocation, Isolation};
use crate::broker::{Broker, Site, new_seed};
use crate::sandbox::wit::launch::Surroundings;
use crate::sandbox::wit::policies::{Grant, Isolate};
use crate::{Env, Environment, ModelReport, Policy, Result, Secrets, new_run_id};

/// What a child gets, and what to hide from it and from its output. It has been audited, and nothing
/// can be added to it.
#[derive(Debug)]
pub struct Plan {
    pub(super) invocation: Invocation,
    /// Where the program is, or the `errno` with which starting it would fail.
    pub(super) program: Result<OsString, i32>,
    pub(super) env: Env,
    pub(super) secrets: Secrets,
    pub(super) isolation: Isolation,
    pub(super) broker: Option<Broker>,
    pub(super) covers: Covers,
    /// What the user should hear before the child starts: names only.
    pub notices: Vec<String>,
}

impl Plan {
    /// A plan that only masks output: the child inherits this process's whole environment. The policy grants
    /// nothing here, so nothing is audited.
    pub fn masking_only(invocation: Invocation, secrets: Secrets) -> Result<Self> {
        Ok(Self {
            program: Ok(invocation.program.clone()),
            env: Env::current(),
            secrets: secrets.mask_assignments(invocation.mask_assignments),
            isolation: Isolation::choose(Isolate::Off, false)?,
            broker: None,
            covers: Covers::default(),
            notices: Vec::new(),
            invocation,
        })
    }

    /// What was asked for.
    pub fn invocation(&self) -> &Invocation {
        &self.invocation
    }

    /// What to mask in the child's output.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// How the child is kept from other processes.
    pub fn isolation(&self) -> &Isolation {
        &self.isolation
    }

    /// Whether a process must stay beside the child even if its output is not masked.
    pub fn needs_supervisor(&self) -> bool {
        self.broker.is_some() || self.covers.need_watching()
    }

    /// Whether the child starts only with its covers in place.
    pub fn is_covered(&self) -> bool {
        self.covers.need_watching()
    }

    /// Whether the child gets stand-ins for keys, or has its requests masked.
    pub fn has_broker(&self) -> bool {
        self.broker.is_some()
    }
}

impl Policy {
    /// Decides the child's environment, covers and isolation, and writes the audit record. It starts nothing.
    pub fn plan(&self, environment: &Environment, mut invocation: Invocation) -> Result<(Plan, Epilogue)> {
        let (packed, run_id) = (environment.pack(), invocation.run_id.get_or_insert_with(new_run_id).clone());
        self.call(|guest, store, this| guest.call_grant(store, this, &packed))
            .and_then(|granted| Ok(granted?))
            .and_then(|grant| self.plan_for(environment.select(&grant.flags), grant, invocation))
            .map_err(|error| self.refused(Some(&run_id), error))
    }

    /// As `plan`, for a grant that is already decided. `env` holds the variables that `grant` keeps.
    pub(crate) fn plan_for(
        &self,
        mut env: Env,
        mut grant: Grant,
        mut invocation: Invocation,
    ) -> Result<(Plan, Epilogue)> {
        if let Some(folder) = &mut invocation.folder {
            *folder = std::path::absolute(&folder)?.into();
        }
        let surroundings = surroundings(&invocation, &env);
        let mut own = self.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_launch().call_own_variables(store, this, &surroundings)
        })?;
        let run_id = invocation.run_id.get_or_insert_with(new_run_id).clone();
        let (mut broker, mut journal_reader) = (None, None);
        let site = Site::new(&invocation, &env);
        let mut model = self.plan_model(&site)?;
        if let Some(refusal) = model.refusal.take() {
            return Err(refusal.into());
        }
        grant.notices.append(&mut model.notices);
        if !grant.brokered.is_empty() || !model.report.endpoints.is_empty() {
            let start = invocation.folder.as_deref().map(Path::new);
            let arranged =
                self.arrange_broker(&grant.brokered, new_seed(), &env, start, &run_id, (&model, site))?;
            own.extend(arranged.variables);
            grant.notices.extend(arranged.notices);
            (broker, journal_reader) = (Some(arranged.broker), Some(arranged.journal_reader));
        }
        for (name, value) in own {
            set_own(&name, value, &mut env, &mut grant);
        }
        let mode = self.call(|guest, store, this| guest.call_isolate(store, this))?;
        let isolation = Isolation::choose(mode, invocation.may_change_user)?;
        let files = self.plan_covers(&mut env, &mut grant, &invocation, &isolation)?;
        self.record("run", &run_id, &grant, Some((isolation.name(), files.record, &model.report)))?;

        grant.notices.extend(isolation.notice());
        let secrets = Secrets::new(grant.secrets, self.recipe.memory)
            .and(files.secrets)
            .mask_assignments(invocation.mask_assignments);
        let located = invocation.locate(&invocation.program, env.get("PATH"));
        let program = located
            .map(PathBuf::into_os_string)
            .map_err(|error| error.raw_os_error().unwrap_or(INVALID_ARGUMENT));
        let epilogue = Epilogue::new(
            self,
            run_id,
            secrets.clone(),
            env.iter().chain(&files.readable).collect(),
            journal_reader,
            files.staged,
            model.report,
        );
        Ok((
            Plan {
                invocation,
                program,
                env,
                secrets,
                isolation,
                covers: files.covers,
                broker,
                notices: grant.notices,
            },
            epilogue,
        ))
    }

    /// Writes a grant's audit record. `confinement` is the name of the child's isolation, its covered
    /// files, and the masking of its requests.
    pub(crate) fn record(
        &self,
        event: &str,
        run_id: &str,
        grant: &Grant,
        confinement: Option<(&str, Option<Value>, &ModelReport)>,
    ) -> Result<()> {
        let Some(audit) = &self.audit else { return Ok(()) };
        let isolation = confinement.as_ref().map(|(isolation, ..)| *isolation);
        let (policy, kept, withheld) = (self.digest(), &grant.kept, &grant.withheld);
        let mut fields = json!({ "run_id": run_id, "policy": policy, "kept": kept, "withheld": withheld, "isolation": isolation });
        if !grant.brokered.is_empty() {
            fields["brokered"] = json!(grant.brokered.iter().map(|key| &key.name).collect::<BTreeSet<_>>());
        }
        if let Some((_, files, model)) = confinement {
            if let Some(files) = files {
                fields["files"] = files;
            }
            if !model.endpoints.is_empty() {
                fields["model"] = if model.obstacles.is_empty() { "masked" } else { "partly-masked" }.into();
            }
        }
        audit.record(event, fields)
    }
}

/// Sets a variable of envsieve's own, in place of any that the child would inherit.
pub(super) fn set_own(name: &str, value: impl AsRef<OsStr>, env: &mut Env, grant: &mut Grant) {
    env.push(name, value);
    grant.withheld.retain(|withheld| withheld != name);
    let is_stand_in = grant.brokered.iter().any(|key| key.name == name);
    if !is_stand_in && let Err(place) = grant.kept.binary_search_by(|kept| (**kept).cmp(name)) {
        grant.kept.insert(place, name.to_owned());
    }
}

/// `EINVAL`, for a program whose name holds a NUL byte.
const INVALID_ARGUMENT: i32 = 22;

fn surroundings(invocation: &Invocation, env: &Env) -> Surroundings {
    let has = |agent: &str, variable: &str| {
        let usual = || Some(Path::new(env.get("HOME")?).join(format!(".{agent}")));
        env.get(variable).map(PathBuf::from).or_else(usual).is_some_and(|settings| settings.exists())
            || invocation.locate(agent.as_ref(), env.get("PATH")).is_ok()
    };
    Surroundings {
        command: invocation
            .words()
            .flat_map(|word| word.as_encoded_bytes().iter().chain(&[0]))
            .copied()
            .collect(),
        has_claude_code: has("claude", "CLAUDE_CONFIG_DIR"),
        has_codex: has("codex", "CODEX_HOME"),
        given: Environment::from(env).pack(),
        node_channel: invocation.node_channel.clone(),
    }
}
