//! The part of `explain` that is about files.

use std::path::{Path, PathBuf};

use envsieve::process::can_cover;
use envsieve::{CoveredFile, FileReason, FileView, Result, covers_in_place, work_tree};

use crate::ui::{self, DIM, GOOD, PLAIN, Table, WARN};

/// Whether an argument is a file's path, and no variable's name.
pub fn is_path(argument: &str) -> bool {
    argument.starts_with(['.', '~']) || argument.contains('/')
}

/// Whether `file` is one of the `asked` paths, lies in one or holds one.
pub fn concerns(file: &CoveredFile, asked: &[String]) -> bool {
    let here = std::env::current_dir().unwrap_or_default();
    let whole = |start: &Path, path: &str| -> PathBuf {
        let path = match (path.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => start.join(path),
        };
        path.canonicalize().unwrap_or(path)
    };
    let file = whole(work_tree(&here), &file.path);
    asked.iter().map(|path| whole(&here, path)).any(|path| path.starts_with(&file) || file.starts_with(path))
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
    let hides_any = files.iter().any(|file| matches!(file.sees, FileView::Copy | FileView::Nothing));
    if hides_any {
        ui::notice(if can_cover()? {
            "`expose` under [files] lifts a built-in cover"
        } else {
            "files cannot be covered on this system, so a child sees every original"
        });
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
