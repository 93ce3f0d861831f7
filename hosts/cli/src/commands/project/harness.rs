//! The flags that say which harness a command works on.

use std::path::PathBuf;

use envsieve::{Audit, Result};
use envsieve_workflow::{Projects, Settings};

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
    pub fn audit_log(&self) -> Result<Audit> {
        let audit = self.audit.clone().map(Audit::file);
        Settings { state_dir: self.state_dir.clone(), audit, ..Settings::default() }.audit_log()
    }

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
    pub json: bool,
    #[command(flatten)]
    pub harness: Harness,
}
