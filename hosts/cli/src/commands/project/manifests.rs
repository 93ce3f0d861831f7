//! `project init`, `refresh` and `lint`.

use std::path::PathBuf;

use envsieve::Result;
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

pub fn lint(report: Report) -> Result<Outcome> {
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
