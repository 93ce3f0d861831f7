use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use envsieve::{Environment, Error, ErrorCode, Leak, Result};
use envsieve_workflow::Settings;

use super::project::Harness;
use crate::Outcome;
use crate::annotations::{self, Annotation, Format, FormatOptions};
use crate::options::{EnvFiles, PolicyOptions};
use crate::ui::{self, BAD, DIM, PLAIN, Table};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  envsieve scan --env-file .env logs/ dist/")]
pub struct Scan {
    /// Files and folders; hidden and git-ignored files are included
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    format: FormatOptions,
    #[command(flatten)]
    env: EnvFiles,
    #[command(flatten)]
    policy: PolicyOptions,
    /// Also look for this project's values, fetched from Vercel
    #[arg(long, value_name = "SLUG", help_heading = "Projects")]
    project: Option<String>,
    #[command(flatten)]
    harness: Harness,
}

impl Scan {
    pub fn execute(self) -> Result<Outcome> {
        let supplied = self.env.variables()?;
        let mut secrets = self.policy.secrets(
            &self.policy.load()?,
            &Environment::current().overlay(&supplied),
            &self.env,
        )?;
        if let Some(slug) = &self.project {
            secrets = secrets.and(self.harness.open(Settings::default())?.secrets(slug, supplied)?);
        }
        let report = secrets.scan_compactly(&self.paths, progress());
        ui::progress("");
        let report = report?;
        match self.format.get() {
            Format::Json => ui::print_json(&report)?,
            format @ (Format::Sarif | Format::Github) => {
                let leaks: Vec<_> = report.leaks().collect();
                annotations::print(format, leaks.iter().map(annotation), report.unreadable.is_empty())?;
            }
            Format::Text => {
                print_leaks(report.leaks())?;
                let findings = ui::count(report.count(), "finding");
                ui::notice(&format!("{findings}; {} scanned", ui::count(report.files, "file")));
            }
        }
        let outcome = Outcome::clean_if(report.count() == 0);
        // An unreadable file may hold a secret, so it fails the scan.
        let unreadable = report
            .unreadable
            .into_iter()
            .map(|message| Error::new(ErrorCode::Unreadable, message))
            .reduce(Error::and);
        unreadable.map_or(Ok(outcome), Err)
    }
}

/// Prints the leaks a page at a time, so that memory does not grow with their number.
fn print_leaks(leaks: impl Iterator<Item = Leak>) -> Result<()> {
    let mut leaks = leaks.peekable();
    while leaks.peek().is_some() {
        let mut table = Table::default();
        for leak in leaks.by_ref().take(5000) {
            table.row([
                (PLAIN, &format!("{}:{}", leak.file, leak.line)),
                (BAD, &leak.name),
                (DIM, leak.code.as_str()),
            ]);
        }
        table.print()?;
    }
    Ok(())
}

fn annotation(leak: &Leak) -> Annotation<'_> {
    let message = format!("the value of {} stands here: remove it, and rotate it", leak.name);
    Annotation { code: leak.code.as_str(), file: &leak.file, line: Some(leak.line), message, is_note: false }
}

/// Shows the progress only once the scan has run for a moment, and then ten times a second at most.
fn progress() -> impl Fn(u64, u64) + Sync {
    let next = Mutex::new(Instant::now() + Duration::from_millis(300));
    move |files, bytes| {
        if let Ok(mut next) = next.try_lock()
            && Instant::now() >= *next
        {
            *next = Instant::now() + Duration::from_millis(100);
            ui::progress(&format!("scanning: {files} files, {} MiB", bytes >> 20));
        }
    }
}
