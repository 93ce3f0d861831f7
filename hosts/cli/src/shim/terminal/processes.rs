//! The processes on the child's terminal, as `/proc` shows them.

use std::fs;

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
        // SAFETY: touches no memory.
        if pid == leader || unsafe { libc::getsid(pid) } != leader {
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
    /// Whether reading the decoy would stop it. One that blocks, ignores or catches `SIGTTIN` would notice.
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

    /// The kernel names the function in which a thread sleeps, or says `0` if it will not tell.
    pub fn may_be_polling(&self) -> bool {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten().flatten();
        threads.into_iter().any(|thread| match fs::read_to_string(thread.path().join("wchan")) {
            Ok(function) if function != "0" => function.contains("poll") || function.contains("select"),
            _ => fs::read(thread.path().join("stat"))
                .is_ok_and(|stat| stat.windows(4).any(|part| part == b") S ")),
        })
    }
}
