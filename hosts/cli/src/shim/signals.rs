//! Signals are blocked and then awaited, so there is no handler and nothing is interrupted.
//! Everything here is safe between `fork` and `exec`.

use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr::null_mut;

use libc::sigset_t;

#[derive(Clone, Copy)]
pub struct Set(sigset_t);

impl Set {
    pub fn of(signals: &[c_int]) -> Self {
        // SAFETY: these calls only write to the set that they are given.
        unsafe {
            let mut set = zeroed();
            libc::sigemptyset(&mut set);
            for &signal in signals {
                libc::sigaddset(&mut set, signal);
            }
            Self(set)
        }
    }

    /// All but those that report a fault in this process itself.
    pub fn forwarded() -> Self {
        // SAFETY: as above.
        unsafe {
            let mut set = zeroed();
            libc::sigfillset(&mut set);
            for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGPIPE] {
                libc::sigdelset(&mut set, signal);
            }
            Self(set)
        }
    }

    /// Returns the mask as it was.
    fn mask(&self, how: c_int) -> Self {
        let mut before = Self::of(&[]);
        // SAFETY: both sets are valid.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut before.0) };
        before
    }

    pub fn block(&self) -> Self {
        self.mask(libc::SIG_BLOCK)
    }

    pub fn make_current(&self) {
        self.mask(libc::SIG_SETMASK);
    }

    /// Lets the set's signals act during `work`, but not those that came before it.
    pub fn while_unblocked<T>(&self, work: impl FnOnce() -> T) -> T {
        while self.wait_at_most(0).is_some() {}
        let before = self.mask(libc::SIG_UNBLOCK);
        let result = work();
        before.make_current();
        result
    }

    /// Where there is no timed wait, this finds nothing.
    pub fn wait_at_most(&self, _milliseconds: i64) -> Option<c_int> {
        #[cfg(target_os = "linux")]
        // SAFETY: reads the set and the time-out.
        return Some(unsafe {
            libc::sigtimedwait(
                &self.0,
                null_mut(),
                &libc::timespec { tv_sec: 0, tv_nsec: _milliseconds * 1_000_000 },
            )
        })
        .filter(|&signal| signal > 0);
        #[cfg(not(target_os = "linux"))]
        None
    }

    pub fn wait(&self) -> c_int {
        let mut signal = 0;
        // SAFETY: reads the set and writes one number.
        while unsafe { libc::sigwait(&self.0, &mut signal) } != 0 {}
        signal
    }
}

/// Takes `signal` if it is pending.
pub fn take(signal: c_int) -> bool {
    let mut pending = Set::of(&[]);
    // SAFETY: writes and reads a valid set.
    let is_pending =
        unsafe { libc::sigpending(&mut pending.0) == 0 && libc::sigismember(&pending.0, signal) == 1 };
    is_pending && Set::of(&[signal]).wait() == signal
}

/// `target` is as for `kill(2)`.
pub fn send(target: i32, signal: c_int) {
    // SAFETY: touches no memory.
    unsafe { libc::kill(target, signal) };
}

pub fn set_default(signal: c_int) {
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

pub fn restore_defaults() {
    Set::of(&[]).make_current();
}

/// Lets `signal` have its default effect on `target`, which includes this process. After a stop,
/// returns once the process is continued.
pub fn suffer(target: i32, signal: c_int) {
    set_default(signal);
    send(target, signal);
    Set::of(&[signal]).mask(libc::SIG_UNBLOCK).make_current();
}

pub fn die_by(signal: c_int) {
    // A core file of this process would hold every secret.
    // SAFETY: reads one plain struct.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
    hide_memory();
    suffer(std::process::id() as i32, signal);
}

/// Keeps debuggers and core dumps away from this process.
pub fn hide_memory() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
}

/// `kill -9` cannot be forwarded, so the kernel is asked to pass it on.
pub fn die_with_parent() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
}

/// The next change in any child: its pid and its raw status.
pub fn reap(options: c_int) -> Option<(i32, c_int)> {
    let mut status = 0;
    // SAFETY: writes one number.
    let pid = unsafe { libc::waitpid(-1, &mut status, options | libc::WUNTRACED) };
    (pid > 0).then_some((pid, status))
}

pub fn wait_for(pid: i32) {
    // SAFETY: a null status is allowed.
    unsafe { libc::waitpid(pid, null_mut(), 0) };
}

/// Closes every descriptor but `kept`, which is sorted.
pub fn close_all_but(kept: &[c_int]) {
    let mut from = 0;
    for &next in kept.iter().chain(&[c_int::MAX]) {
        // SAFETY: the callers are forked copies that never use these descriptors again.
        unsafe {
            #[cfg(target_os = "linux")]
            let done = from >= next || libc::syscall(libc::SYS_close_range, from, next - 1, 0) == 0;
            #[cfg(not(target_os = "linux"))]
            let done = false;
            for descriptor in (from..next.min(4096)).filter(|_| !done) {
                libc::close(descriptor);
            }
        }
        from = next.saturating_add(1);
    }
}
