use std::path::PathBuf;

use envsieve::analysis::RuleChange;
use envsieve::{Result, printable};

use crate::Outcome;
use crate::options::{load_policy, pinned};
use crate::ui::{self, BAD, DIM, GOOD, PLAIN, Table};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git show main:envsieve.toml | envsieve policy diff - envsieve.toml")]
pub struct Diff {
    /// The policy as it was, or a ceiling that NEW must stay under
    old: PathBuf,
    new: PathBuf,
    /// Refuse any OLD but the one with this digest
    #[arg(long, value_name = "DIGEST")]
    pin: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

impl Diff {
    pub fn execute(self) -> Result<Outcome> {
        let old = pinned(load_policy(&self.old)?, self.pin.as_deref())?;
        let diff = old.diff(&load_policy(&self.new)?)?;
        let widened = diff.widened.iter().map(|change| ("widened", change));
        let rows: Vec<_> = widened.chain(diff.narrowed.iter().map(|change| ("narrowed", change))).collect();
        let verdict = match diff.widened.len() {
            0 => "The new policy lets in nothing that the old one did not".to_owned(),
            count => {
                format!("The new policy lets in more than the old one, in {}", ui::count(count, "place"))
            }
        };
        if self.json {
            ui::print_json(&diff)?;
        } else if self.markdown {
            let mut text = format!("**{verdict}.**\n");
            if !rows.is_empty() {
                text += "\n| Change | Section | Rule | For example |\n|---|---|---|---|\n";
            }
            for (how, RuleChange { section, rule, example }) in rows {
                text += &format!("| {how} | {section} | {} | {} |\n", code(rule), code(example));
            }
            ui::print(&text)?;
        } else {
            let mut table = Table::default();
            for (how, RuleChange { section, rule, example }) in rows {
                table.row([
                    (if how == "widened" { BAD } else { GOOD }, how),
                    (PLAIN, section),
                    (PLAIN, rule),
                    (DIM, &format!("for example {example}")),
                ]);
            }
            table.print()?;
            ui::notice(&verdict.to_lowercase());
        }
        Ok(Outcome::clean_if(diff.widened.is_empty()))
    }
}

/// A code span inside a table, which nothing in `text` can break out of.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", printable(text).replace('\\', "\\\\").replace('|', "\\|"))
}
