//! Processes that share our memory and descriptors. They cost no copy, and can enter namespaces without us.

use std::ffi::{c_int, c_void};
use std::io;
use std::ptr::null_mut;

use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect, munmap};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use crate::threads::with_signals_blocked;

/// Does `work` in a process of its own, while this thread sleeps.
///
/// # Safety
/// `work` may only make system calls. It runs on this thread's thread-local storage, and if it is killed, all
/// that it has locked or half changed stays so.
pub(crate) unsafe fn in_own_process<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    extern "C" fn call(task: *mut c_void) -> c_int {
        // SAFETY: the parent lends the task, and sleeps until this process has ended.
        let task = unsafe { &mut *task.cast::<&mut dyn FnMut()>() };
        task();
        0
    }

    let (mut work, mut result) = (Some(work), None);
    let mut task: &mut dyn FnMut() = &mut || result = work.take().map(|work| work());
    // SAFETY: as the caller has promised. With `CLONE_VFORK`, this thread sleeps for as long as it runs.
    unsafe { SharingProcess::start(call, libc::CLONE_VFORK, (&raw mut task).cast()) }?.wait();
    result.unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into()))
}

/// A process that sleeps in a new user namespace, until it is dropped.
pub(crate) struct NamespaceHolder(SharingProcess);

impl NamespaceHolder {
    pub(crate) fn start() -> io::Result<Self> {
        extern "C" fn wait_for_ever(_: *mut c_void) -> c_int {
            let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
            loop {
                rustix::event::pause();
            }
        }

        // SAFETY: it makes two system calls. Neither fails, so it does not even set `errno`.
        unsafe { SharingProcess::start(wait_for_ever, libc::CLONE_NEWUSER, null_mut()) }.map(Self)
    }

    /// Fails where `/proc` belongs to another PID namespace, and so would name another process.
    pub(crate) fn folder_in_proc(&self) -> io::Result<String> {
        let is_ours = std::fs::read_link("/proc/self")?.as_os_str() == &*std::process::id().to_string();
        if is_ours { Ok(format!("/proc/{}", self.0.pid)) } else { Err(io::ErrorKind::Unsupported.into()) }
    }
}

/// Dropping it kills it, and only then frees its stack.
struct SharingProcess {
    pid: Pid,
    is_reaped: bool,
    _stack: Stack,
}

impl SharingProcess {
    /// # Safety
    /// `work` may only make system calls, and `argument` must stay valid while it runs. Without `CLONE_VFORK`
    /// it must not touch thread-local storage, which it shares with this thread.
    unsafe fn start(
        work: extern "C" fn(*mut c_void) -> c_int,
        flags: c_int,
        argument: *mut c_void,
    ) -> io::Result<Self> {
        let stack = Stack::new()?;
        // No exit signal, so that the program's own `wait` calls never see it.
        let flags = flags | libc::CLONE_VM | libc::CLONE_FILES;
        // SAFETY: the process runs on its own stack, which outlives it. It starts with every signal
        // blocked, so none of the program's handlers runs in it.
        let start = || unsafe { libc::clone(work, stack.top(), flags, argument) };
        let pid = with_signals_blocked(|| Ok(nix::Error::result(start())?))?;
        Ok(Self { pid: Pid::from_raw(pid).ok_or(io::ErrorKind::Other)?, is_reaped: false, _stack: stack })
    }

    fn wait(&mut self) {
        self.is_reaped = true;
        let any_kind = WaitOptions::from_bits_retain(libc::__WALL as u32);
        let _ = rustix::io::retry_on_intr(|| waitpid(Some(self.pid), any_kind));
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

/// A mapping whose lowest part is a guard, so that an overflow kills the process and spares our memory.
struct Stack(*mut c_void);

impl Stack {
    /// A whole number of pages on every processor.
    const GUARD: usize = 64 << 10;
    const SIZE: usize = Self::GUARD + (256 << 10);

    fn new() -> io::Result<Self> {
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::STACK);
        // SAFETY: the mapping is new, and the guard lies within it.
        unsafe {
            let stack = Self(mmap_anonymous(null_mut(), Self::SIZE, access, flags)?);
            mprotect(stack.0, Self::GUARD, MprotectFlags::empty())?;
            Ok(stack)
        }
    }

    fn top(&self) -> *mut c_void {
        self.0.wrapping_byte_add(Self::SIZE)
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no process runs on it any more.
        let _ = unsafe { munmap(self.0, Self::SIZE) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_work_is_done_in_another_process() {
        // SAFETY: it makes one system call.
        let pid = unsafe { in_own_process(|| Ok(rustix::process::getpid())) };
        assert_ne!(pid.unwrap(), rustix::process::getpid());
    }

    #[test]
    fn a_stack_has_a_guard_below_it() {
        let stack = Stack::new().unwrap();
        let guards_end = format!("-{:x} ---p", stack.0.addr() + Stack::GUARD);
        assert!(std::fs::read_to_string("/proc/self/maps").unwrap().contains(&guards_end));
    }
}
