//! Covers a file again when it is saved from outside.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::{Cover, Covers, Format, Namespace, View};
use crate::process::spawn_without_signals;
use crate::survey::{Hit, Version, expand, matches};
use crate::{Env, FileKind, FileView, Policy, Result, Secrets};

/// How long to poll every millisecond before using inotify. Closing an inotify descriptor delays a process's
/// exit by several milliseconds, which is longer than a short command takes.
const TIME_WITHOUT_INOTIFY: Duration = Duration::from_millis(20);
const FIRST_STEP: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };
/// The polling interval when the user has run out of inotify descriptors or watches.
const LATER_STEP: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };

/// Keeps a child's files covered while it runs.
pub struct Watch {
    namespace: Arc<Namespace>,
    /// Each path to watch, with its cover. A cover appears once for its own path, and once for each link to
    /// it.
    watched: Vec<(PathBuf, Cover)>,
    awaited: Vec<OsString>,
    own: Vec<OsString>,
    rules: String,
    secrets: Secrets,
    given: Env,
}

impl Watch {
    pub(in crate::process) fn new(
        covers: &Covers,
        namespace: Arc<Namespace>,
        secrets: &Secrets,
        given: &Env,
    ) -> Self {
        let hiding =
            covers.all.iter().filter(|cover| !matches!(cover.view, View::ReadOnly | View::Original { .. }));
        let watched = hiding.flat_map(|cover| {
            [&cover.path].into_iter().chain(&cover.links).map(|path| (path.into(), cover.clone()))
        });
        Self {
            namespace,
            watched: watched.collect(),
            awaited: covers.awaited.clone(),
            own: covers.own.clone(),
            rules: covers.rules.clone(),
            secrets: secrets.clone(),
            given: given.clone(),
        }
    }

    /// Watches, in a thread, until the child with this `pid` has ended. If a file cannot be covered again,
    /// or the watch cannot start, the child is killed.
    pub fn start(self, pid: u32) -> io::Result<()> {
        self.spawn(pid).map(drop)
    }

    /// As [`start`](Self::start), but returns only when the watch has ended.
    pub fn run(self, pid: u32) -> io::Result<()> {
        let Some(thread) = self.spawn(pid)? else { return Ok(()) };
        thread.join().map_err(|_| io::Error::other("the watch has failed"))
    }

    /// Returns `None` if the child has ended already.
    fn spawn(mut self, pid: u32) -> io::Result<Option<std::thread::JoinHandle<()>>> {
        let pid = Pid::from_raw(pid as i32).ok_or(io::ErrorKind::InvalidInput)?;
        let started = match pidfd_open(pid, PidfdFlags::empty()) {
            Err(rustix::io::Errno::SRCH) => return Ok(None),
            Err(error) => Err(error.into()),
            Ok(child) => spawn_without_signals(move || {
                if let Err(error) = self.keep(&child) {
                    let _ = pidfd_send_signal(&child, Signal::KILL);
                    let message = format!(
                        "envsieve: killed the child, since a saved file cannot be covered again: {error}\n"
                    );
                    let _ = io::Write::write_all(&mut io::stderr(), message.as_bytes());
                }
            }),
        };
        started.map(Some).inspect_err(|_| _ = rustix::process::kill_process(pid, Signal::KILL))
    }

    fn keep(&mut self, child: &OwnedFd) -> io::Result<()> {
        let start = Instant::now();
        while start.elapsed() < TIME_WITHOUT_INOTIFY {
            if has_ended(child, None, Some(&FIRST_STEP))? {
                return Ok(());
            }
            self.mend()?;
        }
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let paths = self.watched.iter().map(|(path, _)| &**path).chain(self.awaited.iter().map(Path::new));
        let names: HashSet<OsString> = paths.flatten().map(Into::into).collect();
        loop {
            // Subscribe again each time, since a folder on the way to a path may have just been created.
            let events = events.as_ref().filter(|events| self.subscribe(events));
            self.mend()?;
            loop {
                if has_ended(child, events, events.is_none().then_some(&LATER_STEP))? {
                    return Ok(());
                }
                if events.is_none_or(|events| concern(events, &names)) {
                    break;
                }
            }
            self.mend()?;
        }
    }

    /// Watches every folder above each path. Returns false if inotify has run out of watches.
    fn subscribe(&self, events: &OwnedFd) -> bool {
        let watched = self.watched.iter().flat_map(|(path, _)| path.ancestors().skip(1)).map(Path::to_owned);
        let awaited = self.awaited.iter().flat_map(|pattern| Path::new(pattern).ancestors().skip(1));
        let folders: HashSet<_> =
            watched.chain(awaited.flat_map(|pattern| expand(Path::new(""), pattern))).collect();
        let changes =
            WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::CLOSE_WRITE | WatchFlags::ONLYDIR;
        folders.iter().all(|folder| {
            !matches!(inotify::add_watch(events, folder, changes), Err(rustix::io::Errno::NOSPC))
        })
    }

    /// Covers every path that has become visible. The old cover goes back first, because that is quick. A
    /// file that was saved then gets a fresh copy.
    fn mend(&mut self) -> io::Result<()> {
        let (mut bare, mut saved) = (Vec::new(), Vec::new());
        for (position, (path, cover)) in self.watched.iter().enumerate() {
            let Ok(file) = path.metadata() else { continue };
            bare.extend(self.cover_if_bare(path, &file, Some(cover)));
            if cover.source.is_some_and(|(_, version)| version != Version::of(&file)) {
                saved.push(position);
            }
        }
        for path in self.awaited.iter().flat_map(|pattern| expand(Path::new(""), Path::new(pattern))) {
            if !path.is_symlink()
                && !self.own.iter().any(|own| *own == path)
                && let Ok(file) = path.metadata()
            {
                bare.extend(self.cover_if_bare(&path, &file, None));
            }
        }
        if !bare.is_empty() {
            self.namespace.lay(&bare)?;
        }
        for position in saved {
            // If no new copy can be made, the old one stays.
            if let Ok(Some(cover)) = self.copy_again(position) {
                self.namespace.lay(&[cover])?;
            }
        }
        Ok(())
    }

    fn cover_if_bare(&self, path: &Path, file: &std::fs::Metadata, before: Option<&Cover>) -> Option<Cover> {
        let is_in_place = before.is_some_and(|cover| cover.path == path) && !path.is_symlink();
        let real = if is_in_place { path.to_owned() } else { path.canonicalize().ok()? };
        if !self.namespace.shows(&real, file)
            || std::os::unix::fs::FileTypeExt::is_char_device(&file.file_type())
        {
            return None;
        }
        let fitting = before.filter(|cover| matches!(cover.view, View::File(_)) != file.is_dir());
        Some(match fitting {
            Some(cover) => Cover { path: real.into(), ..cover.clone() },
            None if file.is_dir() => Cover::plain(real.as_ref(), View::EmptyFolder, 0o700),
            None => Cover::plain(real.as_ref(), View::File(Vec::new()), 0o600),
        })
    }

    /// Filters a saved file again. Returns the new cover, if it differs from the old one.
    fn copy_again(&mut self, position: usize) -> Result<Option<Cover>> {
        let (path, cover) = &mut self.watched[position];
        let Some((format, version)) = &mut cover.source else { return Ok(None) };
        let kind = match format {
            Format::Dotenv => FileKind::Dotenv,
            Format::Shell => FileKind::Shell,
            Format::Settings => FileKind::Settings,
        };
        let Some(hit) = Hit::again(path, kind) else { return Ok(None) };
        *version = Version::of(&hit.metadata);
        // Do not follow a new link. The child may have made it, to get a copy of a file that is hidden from
        // it.
        if !hit.metadata.is_file() || (hit.real != *path && hit.real != cover.path) {
            return Ok(None);
        }
        let (real, content) = (hit.real.clone(), hit.file.content.clone());
        let verdict = Policy::parse(&self.rules)?.judge_files(&[hit], &self.secrets.all, &self.given)?;
        let view = match verdict.covers.into_iter().next() {
            Some(new) if new.view == FileView::Copy => View::File(new.content),
            Some(_) => View::File(Vec::new()),
            None => View::File(content.unwrap_or_default()),
        };
        let has_changed = std::mem::replace(&mut cover.view, view) != cover.view;
        Ok(has_changed.then(|| Cover { path: real.into(), ..cover.clone() }))
    }
}

/// Waits for the child's end, for an event or for `timeout`. Returns whether the child has ended.
fn has_ended(child: &OwnedFd, events: Option<&OwnedFd>, timeout: Option<&Timespec>) -> io::Result<bool> {
    let mut awaited: Vec<_> =
        [child].into_iter().chain(events).map(|one| PollFd::new(one, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut awaited, timeout))?;
    Ok(!awaited[0].revents().is_empty())
}

/// Reads the pending events. Returns whether one is about any of `names`, or whether events were lost.
fn concern(events: &OwnedFd, names: &HashSet<OsString>) -> bool {
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut reader = inotify::Reader::new(events.as_fd(), &mut buffer);
    while let Ok(event) = reader.next() {
        let is_known = |name: &[u8]| names.iter().any(|known| matches(known.as_encoded_bytes(), name));
        if event.file_name().is_none_or(|name| is_known(name.to_bytes())) {
            return true;
        }
    }
    false
}

impl std::fmt::Debug for Watch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.watched.iter().map(|(path, _)| path)).finish()
    }
}
