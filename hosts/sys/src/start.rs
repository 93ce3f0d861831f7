//! What a program was started with, as recorded before its `main`.

use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Has the program's start recorded. Only a program may use this, and not a library that is loaded later.
#[macro_export]
macro_rules! record_start {
    () => {
        #[used]
        #[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
        #[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
        static BEFORE_MAIN: unsafe extern "C" fn() = $crate::start::record;
    };
}

/// The inherited descriptors above 2 that have no owner yet.
static UNOWNED: Mutex<Vec<RawFd>> = Mutex::new(Vec::new());
/// Rust's runtime ignores `SIGPIPE` itself, so `main` can no longer tell whether the caller did.
static IGNORED_SIGPIPE: OnceLock<bool> = OnceLock::new();
/// More than one under an emulator or a preloaded library, whose threads hold none of our locks.
static THREADS: OnceLock<Option<u64>> = OnceLock::new();

/// For [`record_start`].
///
/// # Safety
/// It must run before `main`, when nothing can own a descriptor yet.
pub unsafe extern "C" fn record() {
    *unowned() = crate::descriptors::inherited_descriptors();
    let _ = IGNORED_SIGPIPE.set(crate::signals::set_ignored(libc::SIGPIPE, true));
    let _ = THREADS.set(crate::threads::count());
}

fn unowned() -> MutexGuard<'static, Vec<RawFd>> {
    UNOWNED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The descriptors above 2 that the program inherited, less those that have been taken.
pub fn descriptors() -> Vec<RawFd> {
    unowned().clone()
}

/// Takes over one of [`descriptors`]. Each is handed out once.
pub fn take_descriptor(number: RawFd) -> Option<OwnedFd> {
    let taken = unowned().extract_if(.., |known| *known == number).next();
    // SAFETY: it was open before any code could own it, and has now left the list for good.
    taken.map(|number| unsafe { OwnedFd::from_raw_fd(number) })
}

pub(crate) fn ignored_sigpipe() -> bool {
    IGNORED_SIGPIPE.get() == Some(&true)
}

pub(crate) fn threads() -> u64 {
    THREADS.get().copied().flatten().unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::{AsRawFd, IntoRawFd};

    use super::*;

    #[test]
    fn only_a_recorded_descriptor_is_handed_out_and_only_once() {
        let owned = File::open("/dev/null").unwrap();
        assert!(take_descriptor(owned.as_raw_fd()).is_none());
        let number = owned.into_raw_fd();
        unowned().push(number);
        let taken = [take_descriptor(number), take_descriptor(number)];
        assert!(matches!(taken, [Some(_), None]));
    }
}
