use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use envsieve::process::Invocation;
use envsieve::{Audit, ErrorCode, Policy, Result};
use envsieve_workflow::{ManifestChange, LockOn, Projects, RunRequest, Settings, Update};
use serde_json::json;

use crate::options::{EnvFiles, load_policy, pinned, read};
use crate::ui::{self, BAD, DIM, GOOD, PLAIN, Table};
use crate::{Outcome, masking, shim};

#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(
    after_help = "Example:\n  envsieve project run shop --workdir ../shop -- claude -p 'fix the build'"
)]
pub enum Command {
    /// Write a manifest from a Vercel project's names, none of them granted yet
    #[command(after_help = "Example:\n  envsieve project init shop --team acme")]
    Init {
        /// The team's id or slug
        #[arg(long)]
        team: Option<String>,
        /// The project's id or name at Vercel [default: the slug]
        #[arg(long)]
        project: Option<String>,
        /// As OWNER/NAME
        #[arg(long)]
        repo: Option<String>,
        #[command(flatten)]
        update: ManifestUpdate,
    },
    /// Add new names as unreviewed, and drop those that are gone
    #[command(
        after_help = "Example:\n  vercel env ls production --format json | envsieve project refresh shop --raw -"
    )]
    Refresh(ManifestUpdate),
    /// Check every manifest, and list what is still unreviewed
    #[command(after_help = "Example:\n  envsieve project lint --dir .harness")]
    Lint(Report),
    /// Run a command with one project's reviewed variables
    #[command(
        after_help = "Example:\n  envsieve project run shop --workdir ../shop -- node launch.js {config}"
    )]
    Run(Run),
    /// List the projects that an authentication failure has locked
    #[command(after_help = "Example:\n  envsieve project locks")]
    Locks(Report),
    /// Clear a project's lock
    #[command(after_help = "Example:\n  envsieve project unlock shop")]
    Unlock {
        slug: String,
        #[command(flatten)]
        harness: Harness,
    },
    /// Obey `/sandcastle clear-lock SLUG` from the configured Telegram chat
    #[command(after_help = "Example:\n  envsieve project listen")]
    Listen {
        /// Stop after one poll
        #[arg(long)]
        once: bool,
        #[command(flatten)]
        harness: Harness,
    },
}

#[derive(clap::Args)]
#[command(next_help_heading = "Projects")]
pub struct Harness {
    /// The folder with env-manifests/ and projects.json
    #[arg(long, value_name = "DIR", default_value = ".harness")]
    dir: PathBuf,
    /// Where locks and trust are kept [default: ~/.local/state/envsieve]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// The audit log [default: audit.jsonl in the state folder]
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// HTTPS or loopback only
    #[arg(long, value_name = "URL")]
    vercel_api: Option<String>,
    /// HTTPS or loopback only
    #[arg(long, value_name = "URL")]
    telegram_api: Option<String>,
}

impl Harness {
    pub fn open(self, settings: Settings) -> Result<Projects> {
        let Self { dir, state_dir, audit, vercel_api, telegram_api } = self;
        Projects::open(
            dir,
            Settings { state_dir, audit: audit.map(Audit::file), vercel_api, telegram_api, ..settings },
        )
    }
}

#[derive(clap::Args)]
pub struct Report {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    harness: Harness,
}

#[derive(clap::Args)]
pub struct ManifestUpdate {
    /// The project [default: all]
    slug: Option<String>,
    /// Every project, as when none is named
    #[arg(long, conflicts_with = "slug")]
    all: bool,
    /// Read `vercel env ls --format json` from a file or -, in place of the API
    #[arg(long, value_name = "FILE")]
    raw: Option<PathBuf>,
    /// The target whose names are added
    #[arg(long, default_value = "production", value_parser = ["production", "preview", "development"])]
    target: String,
    /// Show the changes and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    report: Report,
}

impl ManifestUpdate {
    fn apply(self, update: Update, action: fn(&Projects, &Update) -> Result<Vec<ManifestChange>>) -> Result<Outcome> {
        let raw = self.raw.as_deref().map(read).transpose()?;
        let update =
            Update { slug: self.slug, raw, target: Some(self.target), dry_run: self.dry_run, ..update };
        let changes = action(&self.report.harness.open(Settings::default())?, &update)?;
        if self.report.json {
            return ui::print_json(&json!({ "projects": changes })).map(|()| Outcome::Clean);
        }
        let mut table = Table::default();
        for ManifestChange { slug, added, removed, notices, .. } in &changes {
            added.iter().for_each(|name| {
                table.row([(PLAIN, slug), (GOOD, &format!("+ {name}")), (DIM, "unreviewed")])
            });
            removed.iter().for_each(|name| table.row([(PLAIN, slug), (BAD, &format!("- {name}"))]));
            notices.iter().for_each(|notice| ui::notice(&format!("{slug}: {notice}")));
        }
        table.print()?;
        let written = ui::count(changes.iter().filter(|change| change.written).count(), "manifest");
        let is_pending = changes.iter().any(|change| change.written && !change.added.is_empty());
        ui::notice(&format!(
            "{written} written{}",
            if is_pending { "; a name is granted once its criticality is set" } else { "" }
        ));
        Ok(Outcome::Clean)
    }
}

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
    #[arg(long, default_value = "always", value_parser = ["always", "failure"])]
    lock_on: String,
    /// Post alerts here too; for a URL that is secret, set ENVSIEVE_ALERT_WEBHOOK
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// For the audit record [default: Builder]
    #[arg(long, value_name = "ROLE")]
    actor_role: Option<String>,
    #[command(flatten)]
    harness: Harness,
}

impl Run {
    fn execute(self) -> Result<Outcome> {
        let policy = self.policy.as_deref().map_or_else(Policy::default, load_policy)?;
        let policy = Some(pinned(policy, self.policy_pin.as_deref())?);
        let lock_on = if self.lock_on == "failure" { LockOn::Failure } else { LockOn::Always };
        let projects =
            self.harness.open(Settings { policy, lock_on, webhook: self.webhook, ..Settings::default() })?;
        let grant = projects.resolve_for_run(RunRequest {
            workdir: self.workdir.or_else(|| self.slug.is_none().then(|| ".".into())),
            project_slug: self.slug,
            run_id: self.run_id,
            values: EnvFiles { env_file: self.env_file }.variables()?,
            pin: self.pin,
            actor_role: self.actor_role,
        })?;
        masking::use_secrets(&grant.secrets());
        ui::notices(&grant.notices);
        let descriptors = shim::descriptors_to_keep(&[], &self.command)?;
        let planned = grant.plan(Invocation { descriptors, ..Invocation::new(self.command) })?;
        // The config file goes before an alert is sent, which may be interrupted.
        shim::exit_as(shim::run(planned, || grant.close())?)
    }
}

impl Command {
    pub fn execute(self) -> Result<Outcome> {
        match self {
            Self::Init { team, project, repo, update } => {
                update.apply(Update { team, project, repo, ..Update::default() }, Projects::init)
            }
            Self::Refresh(update) => update.apply(Update::default(), Projects::refresh),
            Self::Lint(report) => lint(report),
            Self::Run(run) => run.execute(),
            Self::Locks(report) => locks(report),
            Self::Unlock { slug, harness } => {
                let was_locked = harness.open(Settings::default())?.unlock(&slug)?;
                ui::notice(&format!("{slug} {}", if was_locked { "is unlocked" } else { "was not locked" }));
                Ok(Outcome::Clean)
            }
            Self::Listen { once, harness } => listen(&harness.open(Settings::default())?, once),
        }
    }
}

fn lint(report: Report) -> Result<Outcome> {
    let manifests = report.harness.open(Settings::default())?.lint()?;
    let rejected: Vec<_> = manifests.iter().filter(|manifest| !manifest.problems.is_empty()).collect();
    if report.json {
        ui::print_json(&json!({ "manifests": manifests }))?;
    } else {
        let pending = manifests.iter().filter(|manifest| !manifest.unreviewed.is_empty());
        let pending = pending.map(|manifest| {
            format!("{}: withheld as unreviewed: {}", manifest.file, manifest.unreviewed.join(", "))
        });
        let lines = rejected
            .iter()
            .flat_map(|manifest| manifest.problems.iter().map(ToString::to_string))
            .chain(pending.map(|line| envsieve::printable(&line).into_owned()));
        ui::print(&lines.map(|line| line + "\n").collect::<String>())?;
        ui::notice(&format!(
            "{} checked, {} rejected",
            ui::count(manifests.len(), "manifest"),
            rejected.len()
        ));
    }
    Ok(Outcome::clean_if(rejected.is_empty()))
}

fn locks(report: Report) -> Result<Outcome> {
    let locks = report.harness.open(Settings::default())?.locks()?;
    if report.json {
        ui::print_json(&json!({ "locks": locks }))?;
    } else if locks.is_empty() {
        ui::notice("no project is locked");
    } else {
        let mut table = Table::with_heading(&["PROJECT", "UNTIL", "RUN", "LIKELIEST"]);
        for lock in &locks {
            table.row([
                (BAD, &lock.project_slug),
                (PLAIN, &lock.until),
                (DIM, &lock.run_id),
                (PLAIN, &lock.var_names.join(", ")),
            ]);
        }
        table.print()?;
    }
    Ok(Outcome::Clean)
}

fn listen(projects: &Projects, once: bool) -> Result<Outcome> {
    let mut offset = 0;
    loop {
        match projects.listen_once(offset) {
            Ok((next, unlocked)) => {
                offset = next;
                unlocked.iter().for_each(|slug| ui::notice(&format!("{slug} is unlocked")));
            }
            Err(error) if error.kind() == ErrorCode::NotifyFailed && !once => ui::error(&error),
            Err(error) => return Err(error),
        }
        if once {
            return Ok(Outcome::Clean);
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}
