//! `project run`.

use std::ffi::OsString;
use std::path::PathBuf;

use envsieve::process::Invocation;
use envsieve::{Policy, Result};
use envsieve_workflow::{LockOn, LockPeriod, RunRequest, Settings};

use super::harness::Harness;
use crate::options::{EnvFiles, load_policy, pinned};
use crate::{Outcome, launch, masking, shim, ui};

#[derive(clap::Args)]
pub struct Run {
    /// The project [default: the one whose `workdir` covers the work tree]
    slug: Option<String>,
    /// The command; {config} becomes the path of the launchers' config file
    #[arg(value_name = "CMD", last = true, required = true)]
    command: Vec<OsString>,
    /// The work tree [default: the project's `workdir`, else this folder]
    #[arg(long, value_name = "DIR")]
    workdir: Option<PathBuf>,
    /// [default: a random one]
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    /// Supply values for this run, such as write-only ones; a pipe will do
    #[arg(long, value_name = "FILE")]
    env_file: Vec<PathBuf>,
    /// Take granted names from this process's environment, as after `op run --`
    #[arg(long)]
    from_env: bool,
    /// Never call Vercel; the values come from --env-file or --from-env
    #[arg(long)]
    offline: bool,
    /// Refuse any manifest but the one with this digest
    #[arg(long, value_name = "DIGEST")]
    pin: Option<String>,
    /// What the child may inherit from this process [default: the built-in policy]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Refuse any such policy but the one with this digest
    #[arg(long, value_name = "DIGEST")]
    policy_pin: Option<String>,
    /// Which runs an authentication failure locks; `failure` spares those that exit 0
    #[arg(long, default_value = "always", value_enum)]
    lock_on: LockOnFlag,
    /// How long a lock lasts, and an alert about a missing variable is not repeated
    #[arg(long, value_name = "TIME", default_value = "1h")]
    lock_for: LockPeriod,
    /// End this run if another run locks the project
    #[arg(long)]
    stop_on_lock: bool,
    /// Post alerts here too; for a URL that is secret, set ENVSIEVE_ALERT_WEBHOOK
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// For the audit record [default: Builder]
    #[arg(long, value_name = "ROLE")]
    actor_role: Option<String>,
    #[command(flatten)]
    harness: Harness,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LockOnFlag {
    Always,
    Failure,
    Never,
}

impl Run {
    pub fn execute(self) -> Result<Outcome> {
        // Until there is a request for the harness to audit, refusals are audited here.
        let audit = self.harness.audit_log()?;
        let refused = |digest: Option<&str>, error| audit.refused(self.run_id.as_deref(), digest, error);
        let policy = self.policy.as_deref().map_or_else(Policy::default, load_policy);
        let policy = policy.map_err(|error| refused(None, error))?;
        let digest = policy.digest().to_owned();
        let refused = |error| refused(Some(&digest), error);
        let policy = Some(pinned(policy, self.policy_pin.as_deref()).map_err(refused)?);
        let lock_on = match self.lock_on {
            LockOnFlag::Always => LockOn::Always,
            LockOnFlag::Failure => LockOn::Failure,
            LockOnFlag::Never => LockOn::Never,
        };
        let settings = Settings {
            policy,
            lock_on,
            lock_for: self.lock_for,
            stop_on_lock: self.stop_on_lock,
            webhook: self.webhook,
            ..Settings::default()
        };
        let projects = self.harness.open(settings).map_err(refused)?;
        let env = EnvFiles { env_file: self.env_file };
        let values = env.variables().map_err(refused)?;
        let descriptors = shim::descriptors_to_keep(&[], &self.command).map_err(refused)?;
        let grant = projects.resolve_for_run(RunRequest {
            workdir: self.workdir.or_else(|| self.slug.is_none().then(|| ".".into())),
            project_slug: self.slug,
            run_id: self.run_id,
            values,
            from_env: self.from_env,
            offline: self.offline,
            pin: self.pin,
            actor_role: self.actor_role,
        })?;
        masking::use_secrets(&grant.secrets());
        ui::notices(&grant.notices);
        let planned = grant.plan_without_threads(Invocation {
            descriptors,
            workplace: env.workplace(),
            ..Invocation::new(self.command)
        })?;
        let start_threads = || grant.serve_config().and_then(|()| grant.watch(std::process::id()));
        // Remove the config file before any alert is sent, since the user may interrupt the sending.
        let status = launch::run(planned, start_threads, || grant.close())?;
        if grant.was_stopped() {
            ui::notice(&format!("the run was stopped, since {} is locked", grant.slug));
        }
        shim::exit_as(status)
    }
}
