//! `project init`, `refresh` and `lint`.

use std::path::PathBuf;

use envsieve::{Error, Problem, Result};
use envsieve_workflow::{ManifestChange, Projects, Settings, Update};
use serde_json::json;

use super::harness::Report;
use crate::Outcome;
use crate::options::read;
use crate::ui::{self, BAD, DIM, GOOD, PLAIN, Table};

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
    pub fn apply(
        self,
        update: Update,
        action: fn(&Projects, &Update) -> Result<Vec<ManifestChange>>,
    ) -> Result<Outcome> {
        let raw = self.raw.as_deref().map(read).transpose()?;
        let update =
            Update { slug: self.slug, raw, target: Some(self.target), dry_run: self.dry_run, ..update };
        let changes = action(&self.report.harness.open(Settings::default())?, &update)?;
        if self.report.json {
            ui::print_json(&json!({ "projects": changes }))?;
        } else {
            print_changes(&changes)?;
        }
        match changes.iter().filter_map(failure_of).reduce(Error::and) {
            Some(error) => Err(error),
            None => Ok(Outcome::Clean),
        }
    }
}

fn print_changes(changes: &[ManifestChange]) -> Result<()> {
    let mut table = Table::default();
    for ManifestChange { slug, added, removed, notices, .. } in changes {
        for name in added {
            table.row([(PLAIN, slug), (GOOD, &format!("+ {name}")), (DIM, "unreviewed")]);
        }
        for name in removed {
            table.row([(PLAIN, slug), (BAD, &format!("- {name}"))]);
        }
        ui::notices(notices.iter().map(|notice| format!("{slug}: {notice}")));
    }
    table.print()?;
    let written = ui::count(changes.iter().filter(|change| change.written).count(), "manifest");
    let is_pending = changes.iter().any(|change| change.written && !change.added.is_empty());
    let reminder = if is_pending { "; a name is granted once its criticality is set" } else { "" };
    ui::notice(&format!("{written} written{reminder}"));
    Ok(())
}

/// Why this project failed, if it did, with its slug before each problem.
fn failure_of(change: &ManifestChange) -> Option<Error> {
    let code = change.error?;
    let errors = change.problems.iter().map(|problem| {
        let one_line = Problem { span: None, help: None, ..problem.clone() };
        let error = Error::new(code, format!("{}: {one_line}", change.slug));
        match &problem.help {
            Some(help) => error.help(help),
            None => error,
        }
    });
    errors.reduce(Error::and)
}

pub fn lint(report: Report) -> Result<Outcome> {
    let manifests = report.harness.open(Settings::default())?.lint()?;
    let rejected: Vec<_> = manifests.iter().filter(|manifest| !manifest.problems.is_empty()).collect();
    if report.json {
        ui::print_json(&json!({ "manifests": manifests }))?;
    } else {
        let mut text = String::new();
        for problem in rejected.iter().flat_map(|manifest| &manifest.problems) {
            text += &format!("{problem}\n");
        }
        for manifest in manifests.iter().filter(|manifest| !manifest.unreviewed.is_empty()) {
            let line =
                format!("{}: withheld as unreviewed: {}", manifest.file, manifest.unreviewed.join(", "));
            text += &format!("{}\n", envsieve::printable(&line));
        }
        ui::print(&text)?;
        let checked = ui::count(manifests.len(), "manifest");
        ui::notice(&format!("{checked} checked, {} rejected", rejected.len()));
    }
    Ok(Outcome::clean_if(rejected.is_empty()))
}
