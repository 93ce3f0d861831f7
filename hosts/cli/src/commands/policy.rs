use std::path::PathBuf;

use envsieve::{Error, Result, Trust, state_dir};
use serde_json::json;

use crate::options::{POLICY_FILE, PolicyOptions};
use crate::{Outcome, ui};

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  envsieve policy digest")]
pub enum Command {
    /// Let `run` use this folder's policy as it is now
    #[command(after_help = "Example:\n  envsieve policy trust")]
    Trust {
        /// Where trust is recorded [default: ~/.local/state/envsieve]
        #[arg(long, value_name = "DIR")]
        state_dir: Option<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
    /// Print the digest that --pin takes
    #[command(after_help = "Example:\n  envsieve run --pin \"$(envsieve policy digest)\" -- claude")]
    Digest {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        target: Target,
    },
}

/// A policy named by position or by flag.
#[derive(clap::Args)]
pub struct Target {
    /// The same as --policy
    #[arg(value_name = "FILE", conflicts_with = "policy")]
    file: Option<PathBuf>,
    #[command(flatten)]
    options: PolicyOptions,
}

impl Target {
    fn options(mut self) -> PolicyOptions {
        self.options.policy = self.options.policy.or(self.file);
        self.options
    }
}

impl Command {
    pub fn execute(self) -> Result<Outcome> {
        match self {
            Self::Trust { state_dir, target } => trust(&target.options(), state_dir),
            Self::Digest { json, target } => {
                let policy = target.options().load()?;
                if json {
                    ui::print_json(&json!({ "policy": policy.digest() }))
                } else {
                    ui::print(&format!("{}\n", policy.digest()))
                }
            }
        }
        .map(|()| Outcome::Clean)
    }
}

fn trust(options: &PolicyOptions, state: Option<PathBuf>) -> Result<()> {
    let file = options.file().filter(|file| *file != "-");
    let file = file.ok_or_else(|| {
        Error::new("usage", format!("there is no ./{POLICY_FILE} to trust"))
            .help("`envsieve policy init` writes one")
    })?;
    let policy = options.load()?;
    Trust::in_state_dir(&state.map_or_else(state_dir, Ok)?).record(file, &policy)?;
    ui::notice(&format!("trusted {} at {}", file.display(), policy.digest()));
    Ok(())
}
