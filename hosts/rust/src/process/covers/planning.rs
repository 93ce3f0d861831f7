//! Works out a child's covers, and what the files of its workplace add to the rest of its plan.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{Cover, Covers, Format, View, can_cover};
use crate::process::{Invocation, Isolation};
use crate::sandbox::wit::files::{self, FileShape};
use crate::sandbox::wit::policies::Grant;
use crate::survey::{Hit, Survey, Version, exclusions};
use crate::{CoveredFile, Env, FileKind, FileView, Policy, Result, Secrets, Workplace, state_dir};

/// What a child's files add to its plan.
pub(in crate::process) struct Planned {
    pub covers: Covers,
    /// The secrets found in the files, which are masked in the output.
    pub secrets: Secrets,
    /// Those secrets of the files that the child is meant to be able to read.
    pub readable: Env,
    /// For the audit record, if any file holds secrets.
    pub record: Option<Value>,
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
        let workplace =
            Workplace { folder: invocation.folder.clone().map(Into::into), ..invocation.workplace.clone() };
        let may_cover = cfg!(target_os = "linux") && isolation.is_wanted();
        if may_cover && let Ok(state) = state_dir() {
            // Create the state folder so that it can be made read-only. Otherwise the child could create it,
            // with forged trust records.
            make_own_folder(&state, 3);
        }
        let mut survey = self.survey(&workplace, env)?;
        let verdict = self.judge_files(&survey.hits, &grant.secrets, env)?;
        if let Some(refusal) = verdict.refusal {
            return Err(refusal.into());
        }
        withhold(&verdict.tainted, env, grant);
        grant.notices.extend(verdict.notices.into_iter().chain(std::mem::take(&mut survey.notices)));

        let mut covers = Covers {
            all: verdict.covers.into_iter().map(|cover| Cover::of(cover, &survey.hits)).collect(),
            guards_secrets: !matches!(verdict.uncovered, Ok(None)),
            own: workplace.own.into_iter().map(Into::into).collect(),
            ..Covers::default()
        };
        if may_cover {
            covers.keep_out_of_git(&survey.tree);
            covers.prepare_for_newcomers(&survey);
        }
        if covers.all.iter().any(|cover| cover.source.is_some()) {
            covers.rules = self.resolved()?;
        }
        let is_possible = covers.try_out(invocation, isolation);
        let is_guarded = |file: &&CoveredFile| matches!(file.sees, FileView::Copy | FileView::Nothing);
        let paths: Vec<_> = verdict.files.iter().filter(is_guarded).map(|file| &file.path).collect();
        let outcome = if is_possible { "covered" } else { "uncovered" };
        let record = (!paths.is_empty()).then(|| json!({ outcome: paths }));
        if !is_possible {
            covers = Covers::default();
            grant.notices.extend(verdict.uncovered?);
        }
        let readable = Env::unpack(&verdict.readable.packed);
        Ok(Planned {
            covers,
            secrets: Secrets::new(verdict.secrets, self.recipe.memory).unmentioned(),
            readable,
            record,
        })
    }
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

/// Makes `path`, with at most `depth` new folders, unless that would leave them in another user's home.
/// Returns whether it is new.
fn make_own_folder(path: &Path, depth: usize) -> bool {
    let Some((missing, parent)) = path
        .ancestors()
        .take(depth + 1)
        .enumerate()
        .find_map(|(missing, above)| Some((missing, above.metadata().ok()?)))
    else {
        return false;
    };
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, MetadataExt};

        let is_shared = parent.mode() & 0o1000 != 0;
        if parent.uid() != rustix::process::geteuid().as_raw() && !is_shared {
            return false;
        }
        builder.mode(0o700);
    }
    missing > 0 && parent.is_dir() && builder.recursive(true).create(path).is_ok()
}

impl Covers {
    fn keep_out_of_git(&mut self, tree: &Path) {
        let hiding = self.all.iter().filter(|cover| matches!(cover.view, View::File(_) | View::EmptyFolder));
        let in_tree =
            hiding.map(|cover| Path::new(&cover.path)).filter(|path| path.starts_with(tree) && *path != tree);
        for (path, content) in exclusions(in_tree) {
            if !self.all.iter().any(|cover| path.starts_with(&cover.path)) {
                self.all.push(Cover::plain(path.as_ref(), View::File(content), 0o644));
            }
        }
    }

    /// Prepares for paths that may appear while the child runs, such as another run's config file, or the
    /// socket folder of the user's first tmux.
    fn prepare_for_newcomers(&mut self, survey: &Survey) {
        let of_kind =
            |wanted| survey.awaited.iter().filter(move |(_, kind)| *kind == wanted).map(|(path, _)| path);
        let is_known = |path: &Path| survey.hits.iter().any(|hit| hit.named == path);
        self.awaited =
            of_kind(FileKind::OtherProject).filter(|path| !is_known(path)).map(Into::into).collect();
        // The component has already judged these paths, so the watch must not hide them as newcomers.
        let judged = survey
            .hits
            .iter()
            .filter(|hit| matches!(hit.file.kind, FileKind::OtherProject | FileKind::Visible));
        self.own.extend(judged.map(|hit| hit.named.clone().into()));
        self.guards_secrets |= !self.awaited.is_empty();
        for path in of_kind(FileKind::SocketFolder).filter(|path| make_own_folder(path, 1)) {
            self.all.push(Cover::plain(path.as_ref(), View::OwnFolder, 0o700));
        }
    }

    /// Whether the covers can be laid. If this process will start the child, the trial's namespace is kept.
    fn try_out(&mut self, invocation: &Invocation, isolation: &Isolation) -> bool {
        if self.all.is_empty() && !self.guards_secrets {
            return true;
        }
        match &invocation.supervisor {
            Some(binary) => supervisor_can_cover(binary),
            None => matches!(self.namespace(invocation, isolation), Ok(Some(_))),
        }
    }
}

/// Whether the `envsieve` binary can cover files. This process is tested first, which is quicker. If it
/// cannot, the binary is asked, since an AppArmor profile may allow the binary more. The answer is cached.
fn supervisor_can_cover(binary: &OsStr) -> bool {
    static IS_KNOWN: AtomicBool = AtomicBool::new(false);
    static ANSWER: AtomicBool = AtomicBool::new(false);
    let ask_binary = || {
        let mut command = Command::new(binary);
        command.args(["__spawn", "--can-cover"]).env_clear().stdin(Stdio::null()).stderr(Stdio::null());
        // Read the answer from the output: a host program that reaps every child would take the exit status.
        let Ok(mut child) = command.stdout(Stdio::piped()).spawn() else { return false };
        let answer = child.stdout.take().map(std::io::read_to_string);
        let _ = child.wait();
        matches!(answer, Some(Ok(answer)) if answer.trim() == "true")
    };
    if !IS_KNOWN.load(SeqCst) {
        ANSWER.store(cfg!(target_os = "linux") && (can_cover() || ask_binary()), SeqCst);
        IS_KNOWN.store(true, SeqCst);
    }
    ANSWER.load(SeqCst)
}

impl Cover {
    /// A cover that the child owns, and that is not a copy to be made again when its file is saved.
    pub(super) fn plain(path: &OsStr, view: View, mode: u32) -> Self {
        Self { path: path.into(), links: Vec::new(), view, mode, owner: None, source: None }
    }

    fn of(cover: files::Cover, hits: &[Hit]) -> Self {
        let hit = &hits[cover.found as usize];
        let is_folder = hit.file.shape == FileShape::Folder;
        let view = match cover.view {
            FileView::Copy => View::File(cover.content),
            FileView::Nothing if is_folder => View::EmptyFolder,
            FileView::Nothing => View::File(Vec::new()),
            FileView::OwnFolder => View::OwnFolder,
            FileView::ReadOnly => View::ReadOnly,
            FileView::Original => View::Original { is_folder },
        };
        let links = hits.iter().filter(|other| other.named != hit.real && other.real == hit.real);
        #[cfg(unix)]
        let (mode, owner) = {
            use std::os::unix::fs::MetadataExt;
            (hit.metadata.mode() & 0o777, Some((hit.metadata.uid(), hit.metadata.gid())))
        };
        #[cfg(not(unix))]
        let (mode, owner) = (0, None);
        let format = Format::of(hit.file.kind).filter(|_| hit.file.shape == FileShape::File);
        Self {
            path: hit.real.clone().into(),
            links: links.map(|other| other.named.clone().into()).collect(),
            view,
            mode,
            owner,
            source: format.map(|format| (format, Version::of(&hit.metadata))),
        }
    }
}
