//! The processes on the child's terminal, as `/proc` shows them.

use std::fs;
use std::io::ErrorKind;

use nix::unistd::{Pid, getsid};

pub struct Member {
    pid: i32,
    pub parent: i32,
    pub group: i32,
}

pub fn session_members(leader: i32) -> Vec<Member> {
    let pids = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let member = |pid: i32| {
        if pid == leader || getsid(Some(Pid::from_raw(pid))) != Ok(Pid::from_raw(leader)) {
            return None;
        }
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit(')').next()?.split_whitespace().skip(1);
        Some(Member { pid, parent: fields.next()?.parse().ok()?, group: fields.next()?.parse().ok()? })
    };
    pids.filter_map(member).collect()
}

impl Member {
    /// Whether reading the decoy would stop this process. If it blocks, ignores or catches `SIGTTIN`, it
    /// would notice the decoy instead.
    pub fn would_stop(&self) -> bool {
        let Ok(status) = fs::read(format!("/proc/{}/status", self.pid)) else { return true };
        let status = String::from_utf8_lossy(&status);
        let masks = status
            .lines()
            .filter_map(|line| line.split_once(":\t"))
            .filter(|(name, _)| ["SigBlk", "SigIgn", "SigCgt"].contains(name));
        masks
            .filter_map(|(_, mask)| u64::from_str_radix(mask, 16).ok())
            .all(|mask| mask & (1 << (libc::SIGTTIN - 1)) == 0)
    }

    /// Whether a thread sleeps in `poll` or `select`, going by its `wchan`. True if the kernel will not say.
    pub fn may_be_polling(&self) -> bool {
        let folder = std::path::PathBuf::from(format!("/proc/{}", self.pid));
        let is_closed =
            fs::read_link(folder.join("cwd")).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        if is_closed || !fs::exists("/proc/self/wchan").is_ok_and(|exists| exists) {
            return true;
        }
        let threads = fs::read_dir(folder.join("task")).into_iter().flatten().flatten();
        let mut functions = threads.filter_map(|thread| fs::read_to_string(thread.path().join("wchan")).ok());
        functions.any(|function| function.contains("poll") || function.contains("select"))
    }
}
