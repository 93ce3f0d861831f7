//! The answers about removing a file, and about giving it another name.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use envsieve_listener::{Found, Identity, Judge, Mode, Move, Moving, Refusal};
use envsieve_search::access;

use super::answers::is_envsieve;
use super::bulletin::Entry;
use super::judge::{FileJudge, identity, locked, read, with_file};
use crate::sandbox::wit::openings::{Obstruction, Sight, Writing};
use crate::survey::{MOST_READ, Version};
use crate::{FileKind, FileView, Result};

impl FileJudge {
    pub(super) fn removal(&self, file: Found<'_>) -> Result<Result<(), Refusal>> {
        let Some(metadata) = file.metadata else { return Ok(Ok(())) };
        if let Some(obstruction) = self.of_held_link(file.path)?.or(self.of_last_link(file)?) {
            return Ok(Err(self.refuse("remove", file.path, &obstruction, libc::EBUSY)));
        }
        let sight = self.look(file)?;
        let Some(obstruction) = &sight.obstruction else { return Ok(Ok(())) };
        if sight.is_in_folder || sight.view == FileView::ReadOnly {
            if is_envsieve(file.caller) {
                return Ok(Err(Refusal { errno: libc::EROFS, reason: None }));
            }
            return Ok(Err(self.refuse("remove", file.path, obstruction, libc::EROFS)));
        }
        let mut facts = self.facts(file)?;
        facts.add_stored()?;
        let (opened, others) = (facts.pack(), self.contents_of_others(identity(metadata))?);
        if self.call(|guest, store, this, known, given| {
            guest.call_is_last_copy(store, this, &opened, &others, known, given)
        })?? {
            let why = if sight.view == FileView::Copy {
                "it holds the last copy of a withheld secret"
            } else {
                &obstruction.why
            };
            return Ok(Err(self.refuse(
                "remove",
                file.path,
                &Obstruction { why: why.into(), ..obstruction.clone() },
                libc::EBUSY,
            )));
        }
        locked(&self.state).removed.push((identity(metadata), Version::of(metadata)));
        Ok(Ok(()))
    }

    /// What stands in the way if `path` is a link on the way to something read-only, or a folder with one.
    fn of_held_link(&self, path: &Path) -> Result<Option<Obstruction>> {
        let is_held = self.suspects()?.held_links.iter().any(|link| link.starts_with(path));
        Ok(is_held
            .then(|| Obstruction { why: "it leads to what is read-only during a run".into(), remedy: None }))
    }

    /// What stands in the way if `link` is the last by which a later run would find a covered file. In this run,
    /// what it leads to stays covered either way.
    fn of_last_link(&self, link: Found<'_>) -> Result<Option<Obstruction>> {
        let Some(metadata) =
            link.metadata.filter(|found| found.is_symlink() && self.is_suspect(link.path, None))
        else {
            return Ok(None);
        };
        let judged = with_file(link.path, |target| Ok((target.path.to_owned(), self.look(target)?)))?;
        let Some((target, sight)) = judged else { return Ok(None) };
        // The paths at which the start of the run found it, as far as they are still there.
        let found = self.opening.found.iter().filter(|found| *found.real == *target.as_os_str());
        let ways = found.filter_map(|found| {
            Path::new(found.link.as_ref().unwrap_or(&found.real)).symlink_metadata().ok()
        });
        let ways: Vec<_> = ways.map(|way| identity(&way)).collect();
        let is_last = !ways.is_empty() && ways.iter().all(|way| *way == identity(metadata));
        let why = "it is the last link to a file with secrets".into();
        Ok(sight
            .obstruction
            .clone()
            .filter(|_| is_last)
            .map(|obstruction| Obstruction { why, ..obstruction }))
    }

    /// What the covered files hold, but for `file`.
    fn contents_of_others(&self, file: Identity) -> Result<Vec<(String, Vec<u8>)>> {
        self.look_at_saved_dotenv_files();
        let (files, removed) = {
            let state = locked(&self.state);
            (state.files.clone(), state.removed.clone())
        };
        let mut contents = Vec::new();
        for (path, _) in files.iter().filter(|(_, known)| known.is_covered) {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            if metadata.is_file()
                && identity(&metadata) != file
                && !removed.contains(&(identity(&metadata), Version::of(&metadata)))
            {
                let spelling = self.opening.starts.spellings(path).swap_remove(0);
                contents.extend(access::read(path, MOST_READ)?.map(|content| (spelling, content)));
            }
        }
        Ok(contents)
    }

    pub(super) fn moving(&self, Move { from, to, is_link }: Move<'_>) -> Result<Moving> {
        let refused = |action, path, obstruction: &Obstruction| {
            Ok(Moving::Refused(self.refuse(action, path, obstruction, libc::EBUSY)))
        };
        let is_link_itself = |file: Found<'_>| file.metadata.is_some_and(Metadata::is_symlink);
        for path in [from.path, to.path, to.named] {
            if let Some(obstruction) = self.of_held_link(path)? {
                return refused("move", path, &obstruction);
            }
        }
        if !is_link && let Some(obstruction) = self.of_last_link(from)? {
            return refused("move", from.path, &obstruction);
        }
        let old = self.look_if_suspect(from)?;
        if let Some(obstruction) = old.as_ref().and_then(|sight| sight.obstruction.as_ref()) {
            return refused("move", from.path, obstruction);
        }
        // A second name would show what the user saves into a dotenv file later. Tools then make a copy.
        if is_link && old.as_ref().is_some_and(|sight| sight.writing == Writing::Merged) {
            return Ok(Moving::Refused(Refusal { errno: libc::EXDEV, reason: None }));
        }
        let behind_link = if is_link_itself(to) {
            with_file(to.path, |target| self.look_if_suspect(target))?.flatten()
        } else {
            None
        };
        let new = match behind_link.filter(|sight| sight.obstruction.is_some()) {
            None => self.look_if_suspect(to)?,
            covered => covered,
        };
        let is_file = from.metadata.is_some_and(Metadata::is_file);
        if let Some(new) = new {
            let can_merge = matches!(new.writing, Writing::Merged | Writing::Apart) && is_file && !is_link;
            match &new.obstruction {
                Some(_) if can_merge => return Ok(Moving::Merged),
                Some(obstruction) => return refused("write", to.path, obstruction),
                None if can_merge && self.known(to.path).is_mounted => return Ok(Moving::Merged),
                None if is_file => {
                    if new.writing == Writing::Merged {
                        let written = read(from)?;
                        if can_merge
                            && self.merging(to, None, &written)?.is_ok_and(|(saved, _)| saved != written)
                        {
                            return Ok(Moving::Merged);
                        }
                        // The stand-ins that the child sees in a dotenv file go with it.
                        let shown = old.and_then(|sight| sight.content.clone());
                        self.bulletin.add(&Entry::Written(to.path.into(), shown.unwrap_or(written)))?;
                    }
                    self.own.adopt((from.open)()?)?;
                }
                None => {}
            }
        }
        if from.metadata.is_some_and(Metadata::is_dir) {
            self.follow_folder(from.path, to.path)
        } else {
            Ok(Moving::Allowed)
        }
    }

    fn look_if_suspect(&self, file: Found<'_>) -> Result<Option<std::sync::Arc<Sight>>> {
        let is_suspect =
            self.is_suspect(file.path, file.metadata.map(identity)) || self.is_suspect(file.named, None);
        is_suspect.then(|| self.look(file)).transpose()
    }

    /// A path in the folder `from` that must stay where it is, or that no later run would cover in `to`.
    fn held_in(&self, from: &Path, to: &Path) -> Result<Option<PathBuf>> {
        let read_only =
            self.opening.found.iter().filter(|found| found.is_covered && found.kind == FileKind::State);
        let mut read_only = read_only.map(|found| PathBuf::from(&found.real));
        if let Some(held) = read_only.find(|path| self.mode() == Mode::Opening && path.starts_with(from)) {
            return Ok(Some(held));
        }
        let covered: Vec<_> = {
            let state = locked(&self.state);
            let inside =
                state.files.iter().filter(|(path, known)| known.is_covered && path.starts_with(from));
            inside.map(|(path, _)| path.clone()).collect()
        };
        for path in covered {
            let moved = to.join(path.strip_prefix(from).unwrap_or(&path));
            if with_file(&path, |file| self.would_cover_at(file, &moved))? == Some(false) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Guards at `to` all that is guarded in the folder `from`.
    fn follow_folder(&self, from: &Path, to: &Path) -> Result<Moving> {
        if self.is_marked(to, FileKind::Exposed)? && !self.is_marked(from, FileKind::Exposed)? {
            // `mv` then copies what it may see.
            return Ok(Moving::Refused(Refusal { errno: libc::EXDEV, reason: None }));
        }
        if let Some(held) = self.held_in(from, to)? {
            let why = format!("it holds {}, which is covered", self.opening.starts.spellings(&held)[0]);
            return Ok(Moving::Refused(self.refuse(
                "move",
                from,
                &Obstruction { why, remedy: None },
                libc::EBUSY,
            )));
        }
        drop(self.suspects_for(from)?);
        self.suspects_mut()?.marks.follow(from, to);
        let moved = |path: &Path| Some(to.join(path.strip_prefix(from).ok()?));
        let mut state = self.current()?;
        let files: Vec<_> =
            state.files.iter().filter_map(|(path, known)| Some((moved(path)?, known.clone()))).collect();
        state.files.extend(files);
        for (path, text) in state.written.iter().filter_map(|(path, text)| Some((moved(path)?, text))) {
            self.bulletin.add(&Entry::Written(path.into(), text.clone()))?;
        }
        Ok(Moving::Allowed)
    }
}
