//! The two kernel features that hide other processes from a child.
//!
//! Reading `/proc/PID/environ` needs the right to trace that process. A Landlock domain takes that
//! right away for everything outside it, unless the reader has `CAP_SYS_ADMIN` or `CAP_PERFMON`.
//! A user namespace takes it away from anyone.

use std::ffi::{c_int, c_void};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Mutex;

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    Scope,
};
use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions, getegid, geteuid, kill_process, waitpid};
use rustix::thread::{self, CapabilitySet, LinkNameSpaceType};

use super::isolation_kind::Kind;
use super::threads::with_signals_blocked;

const SEES_THROUGH_LANDLOCK: CapabilitySet = CapabilitySet::SYS_ADMIN.union(CapabilitySet::PERFMON);

#[derive(Debug)]
pub(super) enum Mechanism {
    Landlock(OwnedFd),
    UserNamespace(OwnedFd),
}

/// The least intrusive kind of isolation that works, and the mechanism made to test it. A working kind is
/// cached, and later calls return it without a mechanism.
pub(super) fn choose(may_change_user: bool) -> io::Result<(Option<Kind>, Option<Mechanism>)> {
    static LAST: Mutex<Option<([Kind; 3], u32, Kind)>> = Mutex::new(None);

    let is_privileged = thread::capabilities(None)?.permitted.intersects(SEES_THROUGH_LANDLOCK);
    // A privileged process prefers a user namespace. Landlock would need two capabilities dropped, which
    // breaks nested sandboxes. A ruleset over files breaks them too, so it always comes last.
    let order = if is_privileged && !may_change_user {
        [Kind::UserNamespace, Kind::ScopedLandlock, Kind::LandlockOverFiles]
    } else {
        [Kind::ScopedLandlock, Kind::UserNamespace, Kind::LandlockOverFiles]
    };
    let user = geteuid().as_raw();
    // Never wait for the lock: after `fork`, the thread that held it may be gone.
    let mut last = LAST.try_lock().ok();
    if let Some(&Some((known_order, known_user, kind))) = last.as_deref()
        && (known_order, known_user) == (order, user)
    {
        return Ok((Some(kind), None));
    }
    for kind in order {
        // Some sandboxes, such as older gVisor, make a namespace and then refuse to join it.
        let tried = Mechanism::new(kind).and_then(|made| in_own_process(|| made.enter()).map(|()| made));
        if let Some(mechanism) = if_supported(tried)? {
            if let Some(last) = &mut last {
                **last = Some((order, user, kind));
            }
            return Ok((Some(kind), Some(mechanism)));
        }
    }
    Ok((None, None))
}

/// The result of a trial, or `None` if its error is one of those by which a system says that it lacks or
/// forbids namespaces, mounts or Landlock. Any other, such as a lack of descriptors or processes, stays an
/// error.
pub(super) fn if_supported<T>(trial: io::Result<T>) -> io::Result<Option<T>> {
    let error = match trial {
        Ok(result) => return Ok(Some(result)),
        Err(error) => error,
    };
    let is_unsupported = match error.raw_os_error() {
        Some(libc::EPERM | libc::EACCES | libc::EINVAL | libc::ENOSYS | libc::EOPNOTSUPP | libc::ENODEV) => {
            true
        }
        // `/proc` is missing or read-only.
        Some(libc::ENOENT | libc::EROFS) => true,
        // Namespaces or Landlock domains are nested as deeply as the kernel allows.
        Some(libc::EUSERS | libc::E2BIG) => true,
        Some(libc::ENOSPC) => are_namespaces_switched_off()?,
        Some(_) => false,
        None => error.kind() == io::ErrorKind::Unsupported,
    };
    if is_unsupported { Ok(None) } else { Err(error) }
}

/// Tells a limit that forbids namespaces from one that has only been reached. Inside a user namespace the
/// limit reads as `i32::MAX`, and it is one further out that forbids them, as under bubblewrap.
fn are_namespaces_switched_off() -> io::Result<bool> {
    let limit = |kind| fs::read_to_string(format!("/proc/sys/user/max_{kind}_namespaces"));
    let (users, mounts) = (limit("user")?, limit("mnt")?);
    Ok(users.trim() == "0" || mounts.trim() == "0" || users.trim().parse() == Ok(i32::MAX))
}

impl Mechanism {
    pub(super) fn new(kind: Kind) -> io::Result<Self> {
        let ruleset = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let landlock = match kind {
            Kind::UserNamespace => return user_namespace().map(Self::UserNamespace),
            Kind::ScopedLandlock => ruleset().scope(Scope::AbstractUnixSocket).and_then(Ruleset::create),
            // This ruleset handles one right and grants it everywhere. Its only purpose is to create a
            // domain.
            Kind::LandlockOverFiles => {
                let everywhere = PathBeneath::new(File::open("/")?, AccessFs::Refer);
                ruleset()
                    .handle_access(AccessFs::Refer)
                    .and_then(|ruleset| ruleset.create()?.add_rule(everywhere))
            }
        };
        let created: RulesetCreated = landlock.map_err(|error| {
            let mut causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
            let errno = causes.find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
            errno.map_or(io::ErrorKind::Unsupported.into(), io::Error::from_raw_os_error)
        })?;
        Option::from(created).map(Self::Landlock).ok_or_else(|| io::ErrorKind::Unsupported.into())
    }

    /// Joins a user namespace with every capability in it, for work on the child's behalf.
    pub(super) fn join(&self) -> io::Result<()> {
        match self {
            Self::UserNamespace(namespace) => {
                Ok(thread::move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::User))?)
            }
            Self::Landlock(_) => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// Isolates the calling process, which must have one thread, for good. It only makes system calls,
    /// so it is safe between `fork` and `exec`.
    pub(super) fn enter(&self) -> io::Result<()> {
        match self {
            Self::UserNamespace(_) => {
                // Joining grants every capability inside, which must not undo what was dropped outside.
                let all = || (0..64).map(|bit| CapabilitySet::from_bits_retain(1 << bit));
                let dropped = all().filter(|&one| thread::capability_is_in_bounding_set(one) == Ok(false));
                let dropped = dropped.fold(CapabilitySet::empty(), CapabilitySet::union);
                keep_right_to_raise_priority();
                let on_parents_death = rustix::process::parent_process_death_signal()?;
                self.join()?;
                // Joining changes our credentials, which may clear the parent-death signal.
                rustix::process::set_parent_process_death_signal(on_parents_death)?;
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

/// Raises the priority limits, which grant what `CAP_SYS_NICE` no longer does inside a user namespace.
fn keep_right_to_raise_priority() {
    if thread::capabilities(None).is_ok_and(|sets| sets.effective.contains(CapabilitySet::SYS_NICE)) {
        for (resource, most) in [(Resource::Nice, 40), (Resource::Rtprio, 99)] {
            let _ = rustix::process::setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
        }
    }
}

/// Whether a user namespace made by this process can map every id, and not only its own.
pub(super) fn maps_every_id() -> io::Result<bool> {
    Ok(thread::capabilities(None)?.permitted.contains(CapabilitySet::SETUID | CapabilitySet::SETGID))
}

/// Makes a user namespace that maps each id that the caller could use to itself. Only a process outside the
/// namespace can write such a map, so a short-lived process holds the namespace open while we write it.
fn user_namespace() -> io::Result<OwnedFd> {
    extern "C" fn wait_for_ever(_: *mut c_void) -> c_int {
        let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
        loop {
            rustix::event::pause();
        }
    }

    let maps_all = maps_every_id()?;
    let holder = SharingProcess::start(wait_for_ever, libc::CLONE_NEWUSER, std::ptr::null_mut())?;
    let folder = format!("/proc/{}", holder.pid_in_proc()?);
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

/// Does `work` in a process that shares our memory and descriptors, and can enter namespaces without us.
/// It may only make system calls.
pub(super) fn in_own_process<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    extern "C" fn call(task: *mut c_void) -> c_int {
        // SAFETY: the parent lends the task, and sleeps until this process has ended.
        let task = unsafe { &mut *task.cast::<&mut dyn FnMut()>() };
        task();
        0
    }

    let (mut work, mut result) = (Some(work), None);
    let mut task: &mut dyn FnMut() = &mut || result = work.take().map(|work| work());
    SharingProcess::start(call, libc::CLONE_VFORK, (&raw mut task).cast())?.wait();
    result.unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into()))
}

/// A process that shares our memory, so that it costs no copy. Dropping it kills it.
struct SharingProcess {
    pid: Pid,
    is_reaped: bool,
    _stack: Vec<u128>,
}

impl SharingProcess {
    /// `work` may only make system calls.
    fn start(
        work: extern "C" fn(*mut c_void) -> c_int,
        flags: c_int,
        argument: *mut c_void,
    ) -> io::Result<Self> {
        let mut stack = Vec::<u128>::with_capacity(4096);
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
        // No exit signal, so that the program's own `wait` calls never see it.
        let flags = flags | libc::CLONE_VM | libc::CLONE_FILES;
        // SAFETY: the process runs on its own stack, which outlives it. It starts with every signal
        // blocked, so none of the program's handlers runs in it.
        let pid =
            with_signals_blocked(|| check(unsafe { libc::clone(work, top.cast(), flags, argument) }.into()))?;
        Ok(Self { pid: Pid::from_raw(pid).ok_or(io::ErrorKind::Other)?, is_reaped: false, _stack: stack })
    }

    fn wait(&mut self) {
        self.is_reaped = true;
        let any_kind = WaitOptions::from_bits_retain(libc::__WALL as u32);
        let _ = rustix::io::retry_on_intr(|| waitpid(Some(self.pid), any_kind));
    }

    /// Fails where `/proc` belongs to another PID namespace, and so would name another process.
    fn pid_in_proc(&self) -> io::Result<i32> {
        let is_ours = fs::read_link("/proc/self")?.as_os_str() == &*std::process::id().to_string();
        if is_ours { Ok(self.pid.as_raw_pid()) } else { Err(io::ErrorKind::Unsupported.into()) }
    }
}

impl Drop for SharingProcess {
    fn drop(&mut self) {
        if !self.is_reaped {
            let _ = kill_process(self.pid, Signal::KILL);
            self.wait();
        }
    }
}
