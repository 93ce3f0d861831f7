//! Works out a child's covers, and what the files of its workplace add to the rest of its plan.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use serde_json::{Map, Value, json};

use super::{Cover, Covers, Format, Source, Staged, View, can_cover, is_possible};
use crate::process::{Invocation, Isolation};
use crate::sandbox::wit::files::{self, FileShape, FileVerdict};
use crate::sandbox::wit::policies::Grant;
use crate::survey::{Hit, Version};
use crate::{CoveredFile, Env, FileView, Policy, Result, Secrets, Workplace};

/// What a child's files add to its plan.
pub(in crate::process) struct Planned {
    pub covers: Covers,
    /// The secrets found in the files, which are masked in the output.
    pub secrets: Secrets,
    /// Those secrets of the files that the child is meant to be able to read.
    pub readable: Env,
    /// For the audit record, if any file holds secrets.
    pub record: Option<Value>,
    pub staged: Staged,
}

impl Policy {
    /// Decides the child's covers. Also withholds any variable in `env` that holds a denied secret from a
    /// file.
    pub(in crate::process) fn plan_covers(
        &self,
        env: &mut Env,
        grant: &mut Grant,
        invocation: &Invocation,
        isolation: &Isolation,
    ) -> Result<Planned> {
        let mut workplace =
            Workplace { folder: invocation.folder.clone().map(Into::into), ..invocation.workplace.clone() };
        if let Some(audit) = &self.audit {
            workplace.read_only.extend(audit.make_file()?);
        }
        #[cfg(target_os = "linux")]
        if isolation.is_wanted() {
            super::laying::make_state_folder()?;
        }
        let mut survey = self.survey(&workplace, env)?;
        let mut verdict = self.judge_files(&survey.hits, &grant.secrets, env, true)?;
        if let Some(refusal) = verdict.refusal {
            return Err(refusal.into());
        }
        withhold(&verdict.tainted, env, grant);
        grant.notices.extend(verdict.notices.drain(..).chain(survey.notices.drain(..)));

        let mut covers = Covers {
            all: verdict.covers.drain(..).map(|cover| Cover::of(cover, &survey.hits)).collect(),
            guards_secrets: !matches!(verdict.uncovered, Ok(None)),
            own: workplace.own.into_iter().map(Into::into).collect(),
            ..Covers::default()
        };
        if covers.all.iter().any(|cover| cover.source.is_some()) {
            covers.rules = self.resolved()?;
        }
        #[cfg_attr(not(target_os = "linux"), expect(unused_mut, reason = "only Linux covers"))]
        let mut with_git = env.clone();
        #[cfg(target_os = "linux")]
        if isolation.is_wanted() {
            covers.complete(&mut survey, &mut with_git)?;
        }
        let is_covered = covers.try_out(invocation, isolation)?;
        let readable = Env::unpack(&verdict.readable.packed);
        let record = record_of(&verdict, &readable, is_covered);
        if !is_covered {
            covers = Covers::default();
            if !self.is_examining {
                grant.notices.extend(verdict.uncovered?);
            }
        } else {
            *env = with_git;
        }
        Ok(Planned {
            staged: Staged::before(&covers, &mut survey)?,
            covers,
            secrets: Secrets::new(verdict.secrets, self.recipe.memory).unmentioned(),
            readable,
            record,
        })
    }
}

/// The audit record's `files`: the paths that need a cover, those that are left open, and the names of the
/// secrets that the child is meant to read in files.
fn record_of(verdict: &FileVerdict, readable: &Env, is_covered: bool) -> Option<Value> {
    let paths = |is_wanted: fn(&CoveredFile) -> bool| -> BTreeSet<String> {
        verdict.files.iter().filter(|file| is_wanted(file)).map(|file| file.path.clone()).collect()
    };
    let lists = [
        (
            if is_covered { "covered" } else { "uncovered" },
            paths(|file| matches!(file.sees, FileView::Copy | FileView::Nothing)),
        ),
        ("exposed", paths(|file| file.sees == FileView::Original && file.kind != crate::FileKind::State)),
        ("granted", readable.names().map(|name| name.to_string_lossy().into_owned()).collect()),
    ];
    let present = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let record: Map<_, _> = present.map(|(key, list)| (key.to_owned(), json!(list))).collect();
    (!record.is_empty()).then_some(record.into())
}

fn withhold(names: &[String], env: &mut Env, grant: &mut Grant) {
    if !names.is_empty() {
        *env = env
            .iter()
            .filter(|(name, _)| !names.iter().any(|tainted| **tainted == *name.to_string_lossy()))
            .collect();
        grant.withheld.extend(grant.kept.extract_if(.., |name| names.contains(name)));
        grant.withheld.sort();
    }
}

impl Covers {
    /// Whether the covers can be laid. If this process will start the child, the trial's namespace is kept.
    fn try_out(&mut self, invocation: &Invocation, isolation: &Isolation) -> Result<bool> {
        if self.all.is_empty() && !self.guards_secrets {
            return Ok(true);
        }
        match &invocation.supervisor {
            Some(binary) => supervisor_can_cover(binary),
            None => match self.namespace(invocation, isolation) {
                // Where the system does have covers, the failure to lay these is a refusal.
                Err(error) => {
                    if is_possible(isolation)? {
                        Err(error)
                    } else {
                        Ok(false)
                    }
                }
                Ok(namespace) => Ok(namespace.is_some()),
            },
        }
    }
}

/// Whether the `envsieve` binary can cover files. This process is tested first, which is quicker. If it
/// cannot, the binary is asked, since an AppArmor profile may allow the binary more. An answer is remembered,
/// and an error is not.
fn supervisor_can_cover(binary: &OsStr) -> Result<bool> {
    const UNKNOWN: u8 = 2;
    static ANSWER: AtomicU8 = AtomicU8::new(UNKNOWN);
    if ANSWER.load(SeqCst) == UNKNOWN {
        ANSWER.store(u8::from(cfg!(target_os = "linux") && (can_cover()? || ask(binary)?)), SeqCst);
    }
    Ok(ANSWER.load(SeqCst) == 1)
}

fn ask(binary: &OsStr) -> Result<bool> {
    let answer = || {
        let mut command = Command::new(binary);
        command.args(["__spawn", "--can-cover"]).env_clear().stdin(Stdio::null()).stderr(Stdio::null());
        // Read the answer from the output: a host program that reaps every child would take the exit status.
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let answer = child.stdout.take().map_or(Ok(String::new()), io::read_to_string);
        let _ = child.wait();
        answer?.trim().parse().map_err(|_| io::Error::other("the envsieve command could not try it"))
    };
    answer().map_err(|error| super::cannot_cover(&error))
}

impl Cover {
    /// A cover that the child owns, and that is not a copy to be made again when its file is saved.
    pub(super) fn plain(path: &OsStr, view: View, mode: u32) -> Self {
        Self {
            path: path.into(),
            links: Vec::new(),
            view,
            mode,
            owner: None,
            source: None,
            is_kept_from_git: false,
        }
    }

    fn of(cover: files::Cover, hits: &[Hit]) -> Self {
        let hit = &hits[cover.found as usize];
        let is_folder = hit.file.shape == FileShape::Folder;
        let view = match cover.view {
            FileView::Copy => View::File(cover.content),
            FileView::Nothing if !is_folder => View::File(Vec::new()),
            FileView::Nothing | FileView::OwnFolder => {
                View::Folder { entries: Vec::new(), is_writable: cover.is_writable }
            }
            FileView::ReadOnly => View::ReadOnly,
            FileView::Original => View::Original { is_folder },
        };
        #[cfg(unix)]
        let (mode, owner) = {
            use std::os::unix::fs::MetadataExt;
            (hit.metadata.mode() & 0o777, Some((hit.metadata.uid(), hit.metadata.gid())))
        };
        #[cfg(not(unix))]
        let (mode, owner) = (0, None);
        let format = Format::of(hit.file.kind).filter(|_| hit.file.shape == FileShape::File);
        let (version, is_tracked) = (Version::of(&hit.metadata), hit.file.stored.is_some());
        Self {
            owner,
            source: format.map(|format| Source { format, version, is_tracked }),
            is_kept_from_git: cover.is_kept_from_git,
            ..Self::plain(hit.real.as_ref(), view, mode)
        }
    }
}
