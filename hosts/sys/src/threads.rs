//! Threads that leave signals to the program.

use std::io;
use std::thread::{Builder, JoinHandle};

/// Runs `start` with every signal blocked, so that a thread or a process which it starts has them blocked too.
#[cfg(unix)]
pub(crate) fn with_signals_blocked<T>(start: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    use nix::sys::signal::{SigSet, SigmaskHow};

    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    let started = start();
    before.thread_set_mask()?;
    started
}

/// Starts a thread with every signal blocked. An ordinary thread could receive, and so lose, a signal that
/// the program has blocked in order to wait for it.
pub fn spawn_without_signals<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let start = || Builder::new().name("envsieve".into()).spawn(work);
    #[cfg(unix)]
    return with_signals_blocked(start);
    #[cfg(not(unix))]
    start()
}
