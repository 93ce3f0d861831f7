//! The two kernel features that hide other processes from a child.
//!
//! Reading `/proc/PID/environ` needs the right to trace that process. A Landlock domain takes that
//! right away for everything outside it, unless the reader has `CAP_SYS_ADMIN` or `CAP_PERFMON`.
//! A user namespace takes it away from anyone.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Mutex;

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    Scope,
};
use rustix::process::{Resource, Rlimit, getegid, geteuid};
use rustix::thread::{self, CapabilitySet, LinkNameSpaceType};

use crate::IsolationKind as Kind;
use crate::sharing::{NamespaceHolder, in_own_process};

const SEES_THROUGH_LANDLOCK: CapabilitySet = CapabilitySet::SYS_ADMIN.union(CapabilitySet::PERFMON);

/// What a child enters in order to be isolated.
#[derive(Debug)]
pub enum Mechanism {
    /// A ruleset.
    Landlock(OwnedFd),
    /// A namespace whose id maps have been written.
    UserNamespace(OwnedFd),
}

/// The least intrusive kind of isolation that works, and the mechanism made to test it. A working kind is
/// cached, and later calls return it without a mechanism.
pub fn choose_isolation(may_change_user: bool) -> io::Result<(Option<Kind>, Option<Mechanism>)> {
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
        // SAFETY: `enter` only makes system calls.
        let try_out = |made: Mechanism| unsafe { in_own_process(|| made.enter()) }.map(|()| made);
        let tried = Mechanism::new(kind).and_then(try_out);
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
pub fn if_supported<T>(trial: io::Result<T>) -> io::Result<Option<T>> {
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
    /// Makes it, which restricts nobody yet.
    pub fn new(kind: Kind) -> io::Result<Self> {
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
    pub(crate) fn join(&self) -> io::Result<()> {
        match self {
            Self::UserNamespace(namespace) => {
                Ok(thread::move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::User))?)
            }
            Self::Landlock(_) => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// Isolates the calling process, which must have one thread, for good. It only makes system calls,
    /// so it is safe between `fork` and `exec`.
    pub(crate) fn enter(&self) -> io::Result<()> {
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
                let result =
                    unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) };
                Ok(nix::Error::result(result).map(drop)?)
            }
        }
    }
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
pub fn maps_every_id() -> io::Result<bool> {
    Ok(thread::capabilities(None)?.permitted.contains(CapabilitySet::SETUID | CapabilitySet::SETGID))
}

/// Makes a user namespace that maps each id that the caller could use to itself. Only a process outside the
/// namespace can write such a map, so a short-lived process holds the namespace open while we write it.
fn user_namespace() -> io::Result<OwnedFd> {
    let maps_all = maps_every_id()?;
    let holder = NamespaceHolder::start()?;
    let folder = holder.folder_in_proc()?;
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
