//! The two kernel features that hide other processes from a child.
//!
//! Reading `/proc/PID/environ` needs the right to trace that process. A Landlock domain takes that
//! right away for everything outside it, unless the reader has `CAP_SYS_ADMIN` or `CAP_PERFMON`.
//! A user namespace takes it away from anyone.

use std::ffi::{c_int, c_void};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

use rustix::process::{Pid, Signal, WaitOptions, getegid, geteuid, kill_process, waitpid};
use rustix::thread::{self, CapabilitySet, LinkNameSpaceType};

const SEES_THROUGH_LANDLOCK: CapabilitySet = CapabilitySet::SYS_ADMIN.union(CapabilitySet::PERFMON);

#[derive(Debug)]
pub(super) enum Mechanism {
    Landlock(OwnedFd),
    UserNamespace(OwnedFd),
}

impl Mechanism {
    /// The least intrusive one that works.
    pub(super) fn choose() -> Option<Self> {
        let capabilities = thread::capabilities(None).ok()?.permitted;
        let scoped =
            || landlock(Ruleset { scoped: SCOPE_ABSTRACT_SOCKET, ..Ruleset::default() }).map(Self::Landlock);
        let namespace = || user_namespace(capabilities).map(Self::UserNamespace);
        // Dropping root's two capabilities, like a ruleset over files, breaks nested sandboxes.
        let chosen = if capabilities.intersects(SEES_THROUGH_LANDLOCK) {
            namespace().or_else(|_| scoped())
        } else {
            scoped().or_else(|_| namespace())
        };
        chosen.or_else(|_| landlock_over_files().map(Self::Landlock)).ok()
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Landlock(_) => "landlock",
            Self::UserNamespace(_) => "user-namespace",
        }
    }

    pub(super) fn enter(&self) -> io::Result<()> {
        match self {
            Self::UserNamespace(namespace) => {
                // Joining grants every capability inside, which must not undo what was dropped outside.
                let all = || (0..64).map(|bit| CapabilitySet::from_bits_retain(1 << bit));
                let dropped = all().filter(|&one| thread::capability_is_in_bounding_set(one) == Ok(false));
                let dropped = dropped.fold(CapabilitySet::empty(), CapabilitySet::union);
                thread::move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::User))?;
                Ok(all()
                    .filter(|&one| dropped.contains(one))
                    .try_for_each(thread::remove_capability_from_bounding_set)?)
            }
            Self::Landlock(ruleset) => {
                // With no new privileges, not even root's next `exec` gets the capabilities back.
                thread::set_no_new_privs(true)?;
                let mut sets = thread::capabilities(None)?;
                if sets.permitted.intersects(SEES_THROUGH_LANDLOCK) {
                    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
                        set.remove(SEES_THROUGH_LANDLOCK);
                    }
                    thread::set_capabilities(None, sets)?;
                }
                // SAFETY: takes a descriptor and flags, and touches no memory.
                check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })
                    .map(drop)
            }
        }
    }
}

fn check(result: libc::c_long) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as c_int) }
}

#[repr(C)]
#[derive(Default)]
struct Ruleset {
    files: u64,
    network: u64,
    scoped: u64,
}

const SCOPE_ABSTRACT_SOCKET: u64 = 1;
/// Moving a file between folders, which Linux 5.19 and later can handle on its own.
const ACCESS_REFER: u64 = 1 << 13;

fn landlock(ruleset: Ruleset) -> io::Result<OwnedFd> {
    // SAFETY: the kernel reads `ruleset` for the given size, and returns a new descriptor.
    unsafe {
        let descriptor = check(libc::syscall(
            libc::SYS_landlock_create_ruleset,
            &raw const ruleset,
            size_of::<Ruleset>(),
            0,
        ))?;
        Ok(OwnedFd::from_raw_fd(descriptor))
    }
}

/// A ruleset that handles one right and grants it everywhere: it only makes a domain.
fn landlock_over_files() -> io::Result<OwnedFd> {
    #[repr(C, packed)]
    struct PathBeneath(u64, c_int);

    let ruleset = landlock(Ruleset { files: ACCESS_REFER, ..Ruleset::default() })?;
    let root = File::open("/")?;
    let rule = PathBeneath(ACCESS_REFER, root.as_raw_fd());
    // SAFETY: rule type 1 is a `landlock_path_beneath_attr`, which `rule` is laid out as.
    check(unsafe { libc::syscall(libc::SYS_landlock_add_rule, ruleset.as_raw_fd(), 1, &raw const rule, 0) })?;
    Ok(ruleset)
}

/// A namespace in which every id that the caller could use is itself. Only a process outside can
/// write such a map, so a short-lived one is made to stand inside.
fn user_namespace(capabilities: CapabilitySet) -> io::Result<OwnedFd> {
    let maps_all = capabilities.contains(CapabilitySet::SETUID | CapabilitySet::SETGID);
    let occupant = Occupant::start()?;
    let folder = format!("/proc/{}", occupant.pid_in_proc()?);
    if !maps_all {
        fs::write(format!("{folder}/setgroups"), "deny")?;
    }
    for (file, own) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        let ours = if maps_all {
            fs::read_to_string(format!("/proc/self/{file}"))?
        } else {
            format!("{own} {own} 1")
        };
        let ranges = ours.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [first, _, count] => Some(format!("{first} {first} {count}\n")),
            _ => None,
        });
        fs::write(format!("{folder}/{file}"), ranges.collect::<String>())?;
    }
    Ok(File::open(format!("{folder}/ns/user"))?.into())
}

/// A process that shares our memory, so that it costs no copy, and does nothing until it is killed.
struct Occupant {
    pid: Pid,
    _stack: Vec<u128>,
}

impl Occupant {
    fn start() -> io::Result<Self> {
        extern "C" fn wait_for_ever(_: *mut c_void) -> c_int {
            let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
            loop {
                rustix::event::pause();
            }
        }

        let mut stack = Vec::<u128>::with_capacity(1024);
        // No exit signal, so that the program's own `wait` calls never see it.
        let flags = libc::CLONE_NEWUSER | libc::CLONE_VM | libc::CLONE_FILES;
        // SAFETY: the process runs on its own stack, which outlives it, and makes raw system calls
        // only. It starts with every signal blocked, so none of the program's handlers runs in it.
        let pid = unsafe {
            let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
            let pid = check(libc::clone(wait_for_ever, top.cast(), flags, std::ptr::null_mut()).into());
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
            pid?
        };
        Ok(Self { pid: Pid::from_raw(pid).ok_or(io::ErrorKind::Other)?, _stack: stack })
    }

    /// Fails where `/proc` belongs to another PID namespace, and so would name another process.
    fn pid_in_proc(&self) -> io::Result<i32> {
        let is_ours = fs::read_link("/proc/self")?.as_os_str() == &*std::process::id().to_string();
        if is_ours { Ok(self.pid.as_raw_pid()) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

impl Drop for Occupant {
    fn drop(&mut self) {
        let _ = kill_process(self.pid, Signal::KILL);
        let _ = rustix::io::retry_on_intr(|| {
            waitpid(Some(self.pid), WaitOptions::from_bits_retain(libc::__WALL as u32))
        });
    }
}
