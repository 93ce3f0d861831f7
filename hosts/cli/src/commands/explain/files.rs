//! The part of `explain` that is about files.

use std::path::{Path, PathBuf};

use envsieve::{CoveredFile, FileReason, FileView, Result, covers_in_place, work_tree};

use crate::ui::{self, DIM, GOOD, PLAIN, Table, WARN};

/// Whether an argument is written as a path, and so is no variable's name.
pub fn is_path(argument: &str) -> bool {
    argument.starts_with(['.', '~']) || argument.contains(std::path::is_separator)
}

/// `path`, from the root and without links.
fn resolved(start: &Path, path: &str) -> PathBuf {
    let path = match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => start.join(path),
    };
    path.canonicalize().unwrap_or(path)
}

pub fn exists(argument: &str) -> bool {
    resolved(Path::new("."), argument).symlink_metadata().is_ok()
}

/// Whether `file` is the `asked` path, lies in it or holds it.
pub fn concerns(file: &CoveredFile, asked: &str) -> bool {
    let here = std::env::current_dir().unwrap_or_default();
    let (file, asked) = (resolved(work_tree(&here), &file.path), resolved(&here, asked));
    asked.starts_with(&file) || file.starts_with(asked)
}

/// Answers for each of the `asked` paths that has no row among `files`.
pub fn mention_others(asked: &[&String], files: &[CoveredFile]) {
    for path in asked.iter().filter(|path| !files.iter().any(|file| concerns(file, path))) {
        ui::notice(&if exists(path) {
            format!("no cover applies to {path}, so a child sees it as it is")
        } else {
            format!("{path} does not exist")
        });
    }
}

pub fn mention_covers_in_place() {
    let paths: Vec<_> = covers_in_place().iter().map(|path| path.display().to_string()).collect();
    if !paths.is_empty() {
        let paths = paths.join(", ");
        ui::notice(&format!(
            "the run around this one covers {paths}; outside it, `envsieve explain` says why"
        ));
    }
}

pub fn print(files: &[CoveredFile]) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let mut table = Table::with_heading(&["FILE", "CHILD SEES", "WHY", "HOLDS"]);
    for file in files {
        let style = if file.sees == FileView::Original { WARN } else { GOOD };
        table.row([
            (PLAIN, &file.path),
            (style, file.sees.as_str()),
            (PLAIN, &why(file)),
            (DIM, &file.withheld.join(", ")),
        ]);
    }
    table.print()?;
    if files.iter().any(|file| file.reason == FileReason::CannotCover) {
        ui::notice(
            "files cannot be covered on this system; `envsieve doctor` says whether `run` refuses to start",
        );
    } else if files.iter().any(|file| matches!(file.sees, FileView::Copy | FileView::Nothing)) {
        ui::notice("`expose` under [files] lifts a built-in cover");
    }
    Ok(())
}

fn why(file: &CoveredFile) -> String {
    let rule = [&file.rule, &file.source].into_iter().flatten().cloned().collect::<Vec<_>>().join(" at ");
    match file.reason {
        FileReason::BuiltIn => format!("built-in: {}", file.kind),
        FileReason::Listed => format!("{} by {rule}", file.kind),
        FileReason::Unparsable => "it cannot be parsed".into(),
        FileReason::Exposed => format!("exposed by {rule}"),
        FileReason::Selected => format!("the policy lists {rule}"),
        FileReason::Tracked => "git tracks it".into(),
        FileReason::CannotCover => "this system cannot cover".into(),
        FileReason::IsolationOff => "isolation is off".into(),
    }
}
