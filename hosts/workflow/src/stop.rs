//! Ends a run in flight when its project is locked.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::locks::Locks;

const POLL: Duration = Duration::from_millis(250);
/// How long a process gets between `SIGTERM` and `SIGKILL`.
const GRACE: Duration = Duration::from_secs(10);
/// Process names that get no signal: the supervisor and its helpers keep the child's files covered
/// and its output masked until it has ended.
const SPARED: [&str; 3] = ["envsieve", "output-carrier", "cover-watcher"];

/// Starts a thread that polls for a lock on `slug` while the process `root` lives. On a lock, it ends `root`
/// and its descendants. `was_stopped` is set before the first signal.
pub(crate) fn watch(locks: Locks, slug: String, root: Pid, was_stopped: Arc<AtomicBool>) -> io::Result<()> {
    envsieve::process::spawn_without_signals(move || {
        loop {
            std::thread::sleep(POLL);
            if test_kill_process(root).is_err() {
                return;
            }
            // A state folder that cannot be read for a moment is no reason to end a run.
            if matches!(locks.get(&slug), Ok(Some(_))) {
                return stop(root, &was_stopped);
            }
        }
    })?;
    Ok(())
}

fn stop(root: Pid, was_stopped: &AtomicBool) {
    let deadline = Instant::now() + GRACE;
    // The processes that have been sent `SIGTERM`. They are tracked even after their parent has gone.
    let mut asked = HashSet::new();
    loop {
        let is_overdue = Instant::now() >= deadline;
        let processes = running_processes();
        asked.retain(|pid| processes.contains_key(pid));
        if asked.is_empty() && !processes.contains_key(&root) {
            return;
        }
        for pid in family(&processes, asked.iter().copied().chain([root]).collect()) {
            was_stopped.store(true, Ordering::SeqCst);
            if asked.insert(pid) || is_overdue {
                // It may have ended since it was listed.
                let _ = kill_process(pid, if is_overdue { Signal::KILL } else { Signal::TERM });
            }
        }
        if is_overdue {
            return;
        }
        std::thread::sleep(POLL);
    }
}

struct Process {
    parent: Option<Pid>,
    name: String,
}

/// `heads` and all their descendants, parents first, leaving out this process and those in `SPARED`.
fn family(processes: &HashMap<Pid, Process>, heads: Vec<Pid>) -> Vec<Pid> {
    let (mut waiting, mut seen, mut members) = (heads, HashSet::new(), Vec::new());
    while let Some(pid) = waiting.pop() {
        let Some(process) = processes.get(&pid) else { continue };
        if !seen.insert(pid) {
            continue;
        }
        if !SPARED.contains(&process.name.as_str()) && pid != rustix::process::getpid() {
            members.push(pid);
        }
        waiting
            .extend(processes.iter().filter(|(_, other)| other.parent == Some(pid)).map(|(child, _)| *child));
    }
    members
}

/// Builds an entry from a process's id, state, parent's id and name. Returns `None` for a zombie.
fn parse(pid: &str, state: &str, parent: &str, name: &str) -> Option<(Pid, Process)> {
    if state.starts_with('Z') {
        return None;
    }
    Some((
        Pid::from_raw(pid.parse().ok()?)?,
        Process { parent: Pid::from_raw(parent.parse().ok()?), name: name.into() },
    ))
}

#[cfg(target_os = "linux")]
fn running_processes() -> HashMap<Pid, Process> {
    let read = |entry: std::fs::DirEntry| {
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // `PID (NAME) STATE PARENT …`, where the name may hold anything.
        let (pid, rest) = stat.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let mut fields = rest.split(' ');
        parse(pid, fields.next()?, fields.next()?, name)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

#[cfg(not(target_os = "linux"))]
fn running_processes() -> HashMap<Pid, Process> {
    use std::process::{Command, Stdio};

    let mut ps = Command::new("/bin/ps");
    ps.args(["-A", "-o", "pid=,state=,ppid=,ucomm="]).env_clear().stdin(Stdio::null()).stdout(Stdio::piped());
    let Ok(mut ps) = ps.spawn() else { return HashMap::new() };
    let table = ps.stdout.take().and_then(|output| io::read_to_string(output).ok());
    // An error is ignored, since the supervisor may have reaped `ps` already.
    let _ = ps.wait();
    let read = |line: &str| {
        let mut fields = line.split_whitespace();
        parse(fields.next()?, fields.next()?, fields.next()?, fields.next()?)
    };
    let mut processes: HashMap<_, _> =
        table.iter().flat_map(|table| table.lines()).filter_map(read).collect();
    processes.retain(|pid, _| pid.as_raw_nonzero().get().unsigned_abs() != ps.id());
    processes
}
