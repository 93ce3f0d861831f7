//! `envsieve project`.

mod harness;
mod locks;
mod manifests;
mod run;

use envsieve::Result;
use envsieve_workflow::{Projects, Settings, Update};

use crate::{Outcome, ui};
pub use harness::Harness;
use harness::Report;
use manifests::ManifestUpdate;
use run::Run;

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
    Refresh {
        /// Also remove a blocker that is gone
        #[arg(long)]
        drop_blockers: bool,
        /// The --raw listing has every name of the target, shared ones too; otherwise it removes none
        #[arg(long, requires = "raw")]
        complete: bool,
        #[command(flatten)]
        update: ManifestUpdate,
    },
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
        /// Obey only these Telegram user ids [default: everyone in the chat]
        #[arg(long, value_name = "ID", value_delimiter = ',')]
        allow_user: Vec<i64>,
        #[command(flatten)]
        harness: Harness,
    },
}

impl Command {
    pub fn execute(self) -> Result<Outcome> {
        match self {
            Self::Init { team, project, repo, update } => {
                update.apply(Update { team, project, repo, ..Update::default() }, Projects::init)
            }
            Self::Refresh { drop_blockers, complete, update } => {
                update.apply(Update { drop_blockers, complete, ..Update::default() }, Projects::refresh)
            }
            Self::Lint(report) => manifests::lint(report),
            Self::Run(run) => run.execute(),
            Self::Locks(report) => locks::list(report),
            Self::Unlock { slug, harness } => {
                let was_locked = harness.open(Settings::default())?.unlock(&slug)?;
                ui::notice(&format!("{slug} {}", if was_locked { "is unlocked" } else { "was not locked" }));
                Ok(Outcome::Clean)
            }
            Self::Listen { once, allow_user, harness } => {
                let telegram_users = (!allow_user.is_empty()).then_some(allow_user);
                locks::listen(&harness.open(Settings { telegram_users, ..Settings::default() })?, once)
            }
        }
    }
}
