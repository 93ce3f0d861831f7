//! The answers to the listener's questions.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use envsieve_listener::{Access, Found, Identity, Judge, Move, Moving, Opening, Refusal};

use super::bulletin::Entry;
use super::judge::{FileJudge, identity, locked, with_file};
use super::refused::Refused;
use crate::sandbox::wit::openings::{Failure, Obstruction, Writing};
use crate::{Error, FileKind, FileView, Result};

/// No more refusals than this are kept for the end of a run.
const MOST_REFUSALS: usize = 1_000;

/// A file's new content, and the text that is then the child's own.
type Merged = (Vec<u8>, Vec<u8>);

/// Inside a run, as a hook is, envsieve itself tries every hidden file and its own records. That is not worth telling.
pub(super) fn is_envsieve(caller: u32) -> bool {
    std::fs::read(format!("/proc/{caller}/comm")).is_ok_and(|name| name == b"envsieve\n")
}

fn standard_error_of(process: u32) -> Option<Metadata> {
    std::fs::metadata(format!("/proc/{process}/fd/2")).ok()
}

impl Judge for FileJudge {
    fn is_suspect(&self, path: &Path, file: Option<Identity>) -> bool {
        // If that cannot be told, the next question fails with the reason.
        let Ok(suspects) = self.suspects_for(path) else { return true };
        suspects.kind_by_name(path).is_some()
            || suspects.marks.concern(path)
            || file.is_some_and(|file| suspects.identities.contains_key(&file))
            || super::git::is_setting(path)
    }

    fn open(&self, file: Found<'_>, access: Access) -> Opening {
        let opening = if access.writes { self.open_to_write(file) } else { self.open_to_read(file) };
        opening.unwrap_or_else(|error| Opening::Refused(self.failure(file.path, &error)))
    }

    fn merge(&self, file: Found<'_>, served: Option<&[u8]>, written: &[u8]) -> Result<Vec<u8>, Refusal> {
        self.merged(file, served, written).unwrap_or_else(|error| Err(self.failure(file.path, &error)))
    }

    fn remove(&self, file: Found<'_>) -> Result<(), Refusal> {
        self.removal(file).unwrap_or_else(|error| Err(self.failure(file.path, &error)))
    }

    fn rename(&self, change: Move<'_>) -> Moving {
        self.moving(change).unwrap_or_else(|error| Moving::Refused(self.failure(change.from.path, &error)))
    }

    fn connect(&self, path: &Path, _: &Metadata) -> Result<(), Refusal> {
        match with_file(path, |socket| self.look(socket)) {
            Ok(sight) => match sight
                .as_ref()
                .filter(|sight| sight.view != FileView::ReadOnly)
                .and_then(|sight| sight.obstruction.as_ref())
            {
                Some(obstruction) => Err(Refusal {
                    reason: None,
                    ..self.refuse("connect to", path, obstruction, libc::ECONNREFUSED)
                }),
                None => Ok(()),
            },
            Err(error) => Err(self.failure(path, &error)),
        }
    }

    fn missed(&self, path: &Path, caller: u32) -> Option<String> {
        let sight = with_file(path, |file| self.look(file)).ok()??;
        self.refuse_to_read(path, sight.obstruction.as_ref()?, caller).reason
    }

    fn notice(&self, what: &str) {
        let _ = self.bulletin.add(&Entry::Notice(what.into()));
    }
}

impl FileJudge {
    fn open_to_read(&self, file: Found<'_>) -> Result<Opening> {
        let sight = self.look(file)?;
        if let Some(opening) = self.for_git(file, &sight)? {
            return Ok(opening);
        }
        if let Some(content) = locked(&self.state).apart.get(file.path) {
            return Ok(Opening::Copy(content.clone()));
        }
        Ok(match (sight.view, &sight.content, &sight.obstruction) {
            (FileView::Nothing | FileView::OwnFolder, content, Some(obstruction)) => {
                let refusal = self.refuse_to_read(file.path, obstruction, file.caller);
                match content {
                    Some(content) if !sight.is_in_folder => match refusal.reason {
                        Some(reason) => Opening::Blank(content.clone(), reason),
                        None => Opening::Copy(content.clone()),
                    },
                    _ => Opening::Refused(refusal),
                }
            }
            (FileView::ReadOnly, ..) => Opening::Real,
            (_, Some(content), _) => Opening::Copy(content.clone()),
            _ => self.masked_transcript(file)?.map_or(Opening::Real, Opening::Copy),
        })
    }

    fn open_to_write(&self, file: Found<'_>) -> Result<Opening> {
        let sight = self.look(file)?;
        Ok(match (sight.writing, &sight.content, &sight.obstruction) {
            (Writing::Merged, Some(content), _) => Opening::Copy(content.clone()),
            (Writing::Apart, ..) if file.metadata.is_some_and(Metadata::is_file) => {
                Opening::Copy(locked(&self.state).apart.get(file.path).cloned().unwrap_or_default())
            }
            (_, _, Some(_)) if is_envsieve(file.caller) => {
                Opening::Refused(Refusal { errno: libc::EROFS, reason: None })
            }
            (_, _, Some(obstruction)) => {
                Opening::Refused(self.refuse("write", file.path, obstruction, libc::EROFS))
            }
            _ => {
                // Without a watch the file is not taken for the child's own, which can only withhold more.
                // An agent appends to its transcript all the time, and that is masked whoever wrote it.
                if !self.is_marked(file.path, FileKind::Transcripts)? {
                    let _ = self.own.expect_write(file.path);
                }
                Opening::Real
            }
        })
    }

    fn merged(
        &self,
        file: Found<'_>,
        served: Option<&[u8]>,
        edited: &[u8],
    ) -> Result<Result<Vec<u8>, Refusal>> {
        if self.look(file)?.writing == Writing::Apart {
            locked(&self.state).apart.insert(file.path.into(), edited.into());
            let mut unchanged = Vec::new();
            (file.open)()?.read_to_end(&mut unchanged)?;
            return Ok(Ok(unchanged));
        }
        match self.merging(file, served, edited)? {
            Ok((merged, written)) => {
                self.bulletin.add(&Entry::Written(file.path.into(), written))?;
                locked(&self.state).unsaved.remove(file.path);
                Ok(Ok(merged))
            }
            Err(failure) => {
                let why = Error::from(failure)
                    .problems()
                    .first()
                    .map_or(String::new(), |problem| problem.message.clone());
                locked(&self.state).unsaved.insert(file.path.into(), why.clone());
                let remedy = self.look(file)?.obstruction.clone().and_then(|obstruction| obstruction.remedy);
                Ok(Err(self.refuse("write", file.path, &Obstruction { why, remedy }, libc::EACCES)))
            }
        }
    }

    /// What would come of it if the child left `edited` in `file`. Nothing is saved or noted.
    pub(super) fn merging(
        &self,
        file: Found<'_>,
        served: Option<&[u8]>,
        edited: &[u8],
    ) -> Result<Result<Merged, Failure>> {
        let mut facts = self.facts(file)?;
        facts.add_stored()?;
        let opened = facts.pack();
        self.call(|guest, store, this, known, given| {
            guest.call_merge(store, this, &opened, served, edited, known, given)
        })
    }

    /// Notes a refusal for the end of the run, and words it for the child.
    pub(super) fn refuse(&self, action: &str, path: &Path, obstruction: &Obstruction, errno: i32) -> Refusal {
        self.note_refusal(action, path, obstruction, errno, false)
    }

    fn note_refusal(
        &self,
        action: &str,
        path: &Path,
        obstruction: &Obstruction,
        errno: i32,
        is_told: bool,
    ) -> Refusal {
        let Obstruction { why, remedy } = obstruction.clone();
        let path = self.opening.starts.spellings(path).swap_remove(0);
        let refused = Refused { action: action.into(), path, why, remedy, is_told };
        let reason = format!("envsieve: {}", refused.sentence("ask the user: outside this run, "));
        let mut state = locked(&self.state);
        if state.refused.len() < MOST_REFUSALS && state.refused.insert(refused.clone()) {
            let _ = self.bulletin.add(&Entry::Refused(refused));
        }
        Refusal { errno, reason: Some(reason) }
    }

    /// Programs look for hidden files unasked, so nothing is said on a terminal, where it would break their screen.
    fn refuse_to_read(&self, path: &Path, obstruction: &Obstruction, caller: u32) -> Refusal {
        if is_envsieve(caller) {
            return Refusal { errno: libc::ENOENT, reason: None };
        }
        let errors = standard_error_of(caller);
        let is_device = errors.as_ref().is_some_and(|errors| errors.file_type().is_char_device());
        // A socket may not get the line.
        let is_told = errors.filter(|errors| errors.is_file() || errors.file_type().is_fifo());
        let is_told = is_told.is_some_and(|errors| self.standard_error.get() == Some(&identity(&errors)));
        let refusal = self.note_refusal("read", path, obstruction, libc::ENOENT, is_told);
        Refusal { reason: refusal.reason.filter(|_| !is_device), ..refusal }
    }

    /// What the child has written in place of the files of hidden stores.
    pub(crate) fn take_written_apart(&self) -> HashMap<PathBuf, Vec<u8>> {
        std::mem::take(&mut locked(&self.state).apart)
    }

    /// Call it once the child has started, and before its first call is answered.
    pub(crate) fn note_child(&self, pid: u32) {
        if let Some(errors) = standard_error_of(pid) {
            self.standard_error.get_or_init(|| identity(&errors));
        }
    }

    /// A file that cannot be judged is not to be had.
    fn failure(&self, path: &Path, error: &Error) -> Refusal {
        let why = error.problems().first().map_or(String::new(), |problem| problem.message.clone());
        self.refuse(
            "open",
            path,
            &Obstruction { why: format!("it cannot be judged: {why}"), remedy: None },
            libc::EIO,
        )
    }
}
