//! What a child may do with a file at the moment that it uses it. The verdict is the one that the start of a run
//! would give, but for the lines that the child has written itself.

mod copied;
mod entries;
mod merge;
#[cfg(test)]
mod tests;

use memchr::memmem;
use policy_rules::policy::Policy;
use policy_rules::{path, remedy};
use policy_types::failure::Result;
use policy_types::interface::{
    Environment, FileKind, FileReason, FileView, FoundFile, Obstruction, OpenedFile, Secret, Sight, Writing,
};
use rustc_hash::FxHashSet;

use super::dotenv::WITHHELD;
use super::{judge_files, suspect};
use entries::{Entries, Filtered};

/// Starts the comment that tells the child why its last edit was not saved.
const UNSAVED: &str = "# envsieve did not save the last edit: ";

/// One run's view of files.
pub struct Viewer<'a> {
    /// The run's policy.
    pub policy: &'a Policy,
    /// The secrets of the environment and of other files.
    pub known: &'a [Secret],
    /// The child's environment.
    pub given: &'a Environment,
}

/// Whether a file of this kind is read as a dotenv file.
fn is_dotenv(kind: FileKind) -> bool {
    matches!(kind, FileKind::Dotenv | FileKind::Filtered | FileKind::Sibling)
}

/// The file itself, once for each kind that it is of.
fn itself(file: &OpenedFile) -> impl Iterator<Item = &FoundFile> {
    file.found.iter().filter(|found| found.real == file.real)
}

/// Whether a package brought the file, so that it holds nothing of the user's.
fn is_installed(path: &str) -> bool {
    path.split('/').any(|name| matches!(name, "node_modules" | "site-packages"))
}

/// Once committed, such a file would take the place of the real one in another work tree.
fn is_copy_of_a_copy(file: &OpenedFile) -> bool {
    content_of(file).is_some_and(|content| memmem::find(content, WITHHELD.as_bytes()).is_some())
        && itself(file).all(|found| found.stored.is_none())
}

/// Whether only a name such as Go's `go.env` speaks against a file that lies where no project does.
fn is_a_tools_own(file: &OpenedFile) -> bool {
    let name = file.real.rsplit('/').next().unwrap_or(&file.real);
    let is_far = |found: &FoundFile| {
        found.kind == FileKind::Sibling && (name == "go.env" || suspect::is_passed_over(found, true))
    };
    !file.was_covered && !name.starts_with(['.', '#']) && file.found.iter().all(is_far)
}

fn content_of(file: &OpenedFile) -> Option<&[u8]> {
    itself(file).find_map(|found| found.content.as_deref())
}

impl Viewer<'_> {
    /// What the child gets of `file`.
    pub fn show(&self, file: &OpenedFile) -> Result<Sight> {
        let mut sight = self.sight_with_stand_ins(file)?.0;
        if let (Some(why), Some(copy), FileView::Copy) = (&file.unsaved, &mut sight.content, sight.view) {
            let line_end = if memmem::find(copy, b"\r\n").is_some() { "\r\n" } else { "\n" };
            let start = if copy.ends_with(b"\n") { "" } else { line_end };
            copy.extend([start, UNSAVED, why, line_end].concat().bytes());
        }
        Ok(sight)
    }

    /// Whether `file` withholds anything that none of the `others` holds. For a file of the work tree, another
    /// project's does not count: nobody would know to look there.
    pub fn is_last_copy(&self, file: &OpenedFile, others: &[(String, Vec<u8>)]) -> Result<bool> {
        let (sight, filtered) = self.sight(file)?;
        let is_in_tree = |path: &str| path::split(path).0 == path::Start::WorkTree;
        let is_this_projects = itself(file).any(|found| is_in_tree(&found.spellings[0]));
        let counts = |path: &str| !is_installed(path) && (is_in_tree(path) || !is_this_projects);
        let others: Vec<_> =
            others.iter().filter(|(path, _)| counts(path)).map(|(_, content)| &content[..]).collect();
        let is_repeated = content_of(file).is_some_and(|content| others.contains(&content));
        if sight.view == FileView::Original {
            return Ok(false);
        }
        if sight.is_in_folder || sight.view == FileView::ReadOnly {
            return Ok(true);
        }
        if is_repeated || itself(file).any(|found| is_installed(&found.spellings[0])) {
            return Ok(false);
        }
        let Some(filtered) = filtered else { return Ok(true) };
        let others: Vec<_> = others.iter().filter_map(|other| Entries::read(other)).collect();
        let held: FxHashSet<_> =
            others.iter().flat_map(Entries::iter).flat_map(|entry| entry.parts()).collect();
        Ok(filtered.withheld().any(|(real, shown)| {
            let visible = shown.parts();
            real.parts().iter().any(|part| !visible.contains(part) && !held.contains(part))
        }))
    }

    /// As `sight`, but the content has the stand-ins that the child has written there.
    fn sight_with_stand_ins(&self, file: &OpenedFile) -> Result<(Sight, Option<Filtered>)> {
        let (mut sight, filtered) = self.sight(file)?;
        if let (Writing::Merged, Some(real), Some(written)) = (sight.writing, content_of(file), &file.written)
        {
            sight.content =
                sight.content.map(|shown| self.with_stand_ins(shown, real, written)).transpose()?;
        }
        Ok((sight, filtered))
    }

    /// The sight without its note and, if that is a copy of a dotenv file, the lines of both.
    fn sight(&self, file: &OpenedFile) -> Result<(Sight, Option<Filtered>)> {
        let found = if is_a_tools_own(file) { &[] } else { &file.found[..] };
        let mut verdict = judge_files(self.policy, found, self.known, self.given, true)?;
        let written = file.written.as_deref().unwrap_or_default();
        verdict.secrets.retain(|secret| !file.is_own && memmem::find(written, &secret.value).is_none());
        let has = |wanted: FileKind| file.found.iter().any(|found| found.kind == wanted);
        let is_left_open = has(FileKind::Exposed) && !has(FileKind::Filtered);
        let is_editable = itself(file).any(|found| is_dotenv(found.kind)) && !is_left_open;
        let real = content_of(file).filter(|real| real.len() <= policy_syntax::dotenv::MAX_BYTES);
        let as_it_is = Sight {
            view: FileView::Original,
            content: real.filter(|_| is_editable || file.was_covered).map(Vec::from),
            is_in_folder: false,
            is_kept_from_git: is_editable && is_copy_of_a_copy(file),
            writing: if is_editable && real.is_some() { Writing::Merged } else { Writing::Free },
            obstruction: None,
            secrets: verdict.secrets,
        };

        // A folder comes before what is in it, so the last cover is the innermost.
        let Some(cover) = verdict.covers.pop().filter(|cover| cover.view != FileView::Original) else {
            return Ok((as_it_is, None));
        };
        let covered = &file.found[cover.found as usize];
        let is_in_folder = covered.real != file.real;
        let filtered = real
            .filter(|_| cover.view == FileView::Copy && is_dotenv(covered.kind))
            .and_then(|real| Filtered::new(real, &cover.content, written));
        let is_all_own = match &filtered {
            Some(filtered) => filtered.withheld().next().is_none(),
            None => file.is_own && cover.view != FileView::ReadOnly && covered.kind != FileKind::OtherProject,
        };
        if is_all_own {
            return Ok((as_it_is, None));
        }
        let is_unparsable = verdict.files.iter().any(|file| file.reason == FileReason::Unparsable);
        let sight = Sight {
            view: cover.view,
            content: match &filtered {
                Some(filtered) => Some(filtered.copy()),
                None => Some(cover.content).filter(|_| cover.view != FileView::ReadOnly),
            },
            is_in_folder,
            is_kept_from_git: cover.is_kept_from_git,
            writing: match filtered {
                Some(_) => Writing::Merged,
                None if cover.is_writable => Writing::Apart,
                None => Writing::Refused,
            },
            obstruction: Some(obstruction(covered, cover.view, is_unparsable)),
            ..as_it_is
        };
        Ok((sight, filtered))
    }
}

fn obstruction(covered: &FoundFile, view: FileView, is_unparsable: bool) -> Obstruction {
    let lift = |list: &str| Some(format!("take it out of `{list}` in the policy"));
    let command = remedy::expose(&covered.spellings[0]);
    let expose = Some(format!("`{command}` opens it"));
    let (why, remedy) = match covered.kind {
        FileKind::Hidden => ("the policy hides it", lift("hide")),
        FileKind::Filtered => ("it holds withheld secrets", lift("filter")),
        FileKind::OtherProject => ("it belongs to another project", None),
        _ if view == FileView::ReadOnly => ("it is read-only during a run", None),
        FileKind::Socket | FileKind::SocketFolder => ("it leads to a program outside the run", expose),
        _ if is_unparsable => ("it may hold secrets, and cannot be parsed", expose),
        _ if view == FileView::Copy => {
            let remedy =
                format!("it can be changed by hand, while `{command}` would hand over all that it holds");
            ("it holds withheld secrets", Some(remedy))
        }
        _ => ("it is hidden, as it may hold secrets", expose),
    };
    Obstruction { why: why.into(), remedy }
}
