mod files;

use envsieve::process::can_cover;
use envsieve::{CoveredFile, Decision, Explanation, Reason, Result};

use crate::options::{EnvFiles, PolicyOptions};
use crate::ui::{self, BAD, DIM, GOOD, PLAIN, Table, WARN};
use crate::{Outcome, masking};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  envsieve explain DATABASE_URL AWS_REGION")]
pub struct Explain {
    /// Decide only these names, set or not, and these paths
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    env: EnvFiles,
    #[command(flatten)]
    policy: PolicyOptions,
}

impl Explain {
    pub fn execute(self) -> Result<Outcome> {
        let policy = self.policy.load()?;
        let environment = self.env.environment()?;
        // A user may type `explain $NAME` by mistake. The arguments are printed, so they are masked first.
        let names =
            if self.names.is_empty() { String::new() } else { masking::masked(&self.names.join("\0"))? };
        let names: Vec<_> = names.split_terminator('\0').map(String::from).collect();
        let is_for_all = names.is_empty();
        let (paths, names): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| files::is_path(name));
        let found = policy.files(&environment, &self.env.workplace())?;
        let is_only_in_a_file =
            |name: &&String| found.variables.get(name).is_some() && !environment.offers(name);
        let only_in_files: Vec<_> = names.iter().filter(is_only_in_a_file).collect();
        let mut explanation = policy.explain_only(environment.beside(&found.variables), &names)?;
        if names.is_empty() && !is_for_all {
            (explanation.decisions, explanation.missing) = Default::default();
        }
        let files: Vec<_> =
            found.files.into_iter().filter(|file| is_for_all || files::concerns(file, &paths)).collect();
        let outcome = Outcome::clean_if(explanation.missing.is_empty());
        if self.json {
            return ui::print_json(&WithFiles { explanation, files, can_cover: can_cover()? })
                .map(|()| outcome);
        }
        if names.is_empty() && !is_for_all {
            if files.is_empty() {
                ui::notice("no cover applies there");
            }
            files::mention_covers_in_place();
            return files::print(&files).map(|()| outcome);
        }
        let (kept, withheld): (Vec<_>, Vec<_>) =
            explanation.decisions.iter().partition(|decision| decision.kept);
        let (brokered, withheld): (Vec<_>, Vec<_>) =
            withheld.into_iter().partition(|decision: &&Decision| decision.reason == Reason::Brokered);
        let mut table = Table::with_heading(&["NAME", "DECISION", "REASON", "RULE", "SOURCE", "NOTES"]);
        for decision in kept.iter().chain(&brokered).chain(&withheld) {
            let (style, outcome) = match decision.reason {
                _ if decision.kept => (GOOD, "kept"),
                Reason::Brokered => (GOOD, "stand-in"),
                Reason::Unlisted => (DIM, "withheld"),
                Reason::Denied => (BAD, "withheld"),
                _ => (WARN, "withheld"),
            };
            table.row([
                (PLAIN, &decision.name),
                (style, outcome),
                (style, decision.reason.as_str()),
                (PLAIN, decision.rule.as_deref().unwrap_or("-")),
                (DIM, decision.source.as_deref().unwrap_or("-")),
                (WARN, &notes(decision)),
            ]);
        }
        for name in &explanation.missing {
            table.row([(PLAIN, name), (BAD, "missing"), (BAD, "required")]);
        }
        table.print()?;
        for name in only_in_files {
            ui::notice(&format!(
                "{name} is only in a file, so no child gets it as a variable without --env-file"
            ));
        }
        if !files.is_empty() {
            ui::print("\n")?;
        }
        files::print(&files)?;
        files::mention_covers_in_place();
        let brokered =
            if brokered.is_empty() { String::new() } else { format!("{} brokered, ", brokered.len()) };
        ui::notice(&format!(
            "{} kept, {brokered}{} withheld by {}",
            kept.len(),
            withheld.len(),
            explanation.policy
        ));
        Ok(outcome)
    }
}

#[derive(serde::Serialize)]
struct WithFiles {
    #[serde(flatten)]
    explanation: Explanation,
    files: Vec<CoveredFile>,
    /// Whether this system can cover files. If it cannot, a child sees every original.
    can_cover: bool,
}

fn notes(decision: &Decision) -> String {
    let carries = decision.carries.as_ref().map(|denied| format!("holds the value of {denied}"));
    let notes = [decision.secret.then_some("secret"), carries.as_deref(), decision.note.as_deref()];
    notes.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
