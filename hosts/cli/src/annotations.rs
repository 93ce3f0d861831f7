//! Findings as CI systems read them: SARIF 2.1.0, and GitHub's workflow commands.

use std::collections::BTreeSet;
use std::path::Path;

use envsieve::{Result, printable};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::ui;

const SARIF_SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Github,
}

#[derive(clap::Args)]
pub struct FormatOptions {
    /// Print JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// `sarif` is for code scanning, and `github` annotates a workflow's run
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl FormatOptions {
    pub fn get(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

/// One finding of any command.
pub struct Annotation<'a> {
    pub code: &'static str,
    pub file: &'a str,
    pub line: Option<u64>,
    pub message: String,
    /// Whether this is only a note, which does not fail the check.
    pub is_note: bool,
}

impl Annotation<'_> {
    /// The file's path from the current folder. SARIF and GitHub both want a path from the repository's root,
    /// which is where CI runs.
    fn path(&self) -> String {
        let (path, here) = (Path::new(self.file), std::env::current_dir());
        let below_here = here.ok().and_then(|here| path.strip_prefix(here).ok());
        let relative = below_here.or_else(|| path.strip_prefix(".").ok()).unwrap_or(path);
        relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    fn sarif_result(&self) -> Value {
        let path = self.path();
        let scheme = if path.starts_with('/') { "file://" } else { "" };
        let uri = format!("{scheme}{}", utf8_percent_encode(&path, ESCAPED_IN_URI));
        let mut place = json!({ "artifactLocation": { "uri": uri } });
        if let Some(line) = self.line {
            place["region"] = json!({ "startLine": line });
        }
        // SARIF reads `[text](target)` as a link and `{0}` as a placeholder, so both are escaped.
        let text = self.message.replace("](", "\\](").replace('{', "{{").replace('}', "}}");
        json!({
            "ruleId": self.code,
            "level": if self.is_note { "note" } else { "error" },
            "message": { "text": text },
            "locations": [{ "physicalLocation": place }],
        })
    }

    fn workflow_command(&self) -> String {
        let data = |text: &str| printable(text).replace('%', "%25");
        let file = data(&self.path()).replace(':', "%3A").replace(',', "%2C");
        let line = self.line.map_or_else(String::new, |line| format!(",line={line}"));
        let level = if self.is_note { "notice" } else { "error" };
        format!("::{level} file={file}{line},title=envsieve {}::{}\n", self.code, data(&self.message))
    }
}

/// Prints for a CI system: as SARIF if that is the `format`, and otherwise for GitHub. `is_complete` is false
/// if some input could not be read.
pub fn print<'a>(format: Format, all: impl Iterator<Item = Annotation<'a>>, is_complete: bool) -> Result<()> {
    if format == Format::Sarif {
        print_sarif(&Vec::from_iter(all), is_complete)
    } else {
        ui::print(&all.map(|annotation| annotation.workflow_command()).collect::<String>())
    }
}

fn print_sarif(annotations: &[Annotation<'_>], is_complete: bool) -> Result<()> {
    let codes: BTreeSet<_> = annotations.iter().map(|annotation| annotation.code).collect();
    let rules: Vec<_> =
        codes.iter().map(|code| json!({ "id": code, "shortDescription": { "text": code } })).collect();
    let run = json!({
        "tool": { "driver": { "name": "envsieve", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "invocations": [{ "executionSuccessful": is_complete }],
        "results": annotations.iter().map(Annotation::sarif_result).collect::<Value>(),
    });
    ui::print_json(&json!({ "$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run] }))
}
