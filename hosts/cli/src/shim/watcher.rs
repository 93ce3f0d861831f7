//! The process that covers a file again when it is saved from outside.
//!
//! A thread of the supervisor would stop with the job, while a background process of the child may run on.
//! So the watcher is a process, in a process group of its own, which no signal to the job reaches.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;

use envsieve::process::Watch;
use envsieve::{Error, ErrorCode, Result};
use rustix::process::{Pid, setpgid};

use super::signals;
use super::unix::{open_null, rename};

/// The supervisor's handle on the watcher process.
pub struct Watcher {
    pid: i32,
    /// The child writes its pid here. The other end is the watcher's standard error.
    socket: UnixStream,
    /// The watcher's raw status, once it has been reaped.
    status: Option<i32>,
}

/// What the child needs in order to be watched.
pub struct Registration(UnixStream);

impl Registration {
    /// Starts the watch. The child calls this itself before `exec`, since the supervisor may be stopped as
    /// soon as the child runs. It only makes system calls.
    pub fn register(&self) -> io::Result<()> {
        (&self.0).write_all(&std::process::id().to_ne_bytes())
    }
}

impl Watcher {
    /// Forks the watcher. It closes the standard streams and `of_child`, the other descriptors whose end a
    /// reader may wait for. Signals must be blocked already.
    pub fn start(watch: Watch, of_child: &[RawFd]) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        // SAFETY: any other thread is idle in a system call and holds no lock. The copy never returns.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                for &descriptor in of_child.iter().chain(&[socket.as_raw_fd()]) {
                    // SAFETY: this copy ends with `_exit`, and never uses or drops their owners.
                    unsafe { libc::close(descriptor) };
                }
                let watched = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                    keep(watch, &theirs).inspect_err(|error| _ = writeln!(&theirs, "{error}"))
                }));
                // SAFETY: ends the copy without running the supervisor's destructors.
                unsafe { libc::_exit(i32::from(!matches!(watched, Ok(Ok(()))))) }
            }
            pid => {
                setpgid(Pid::from_raw(pid), Pid::from_raw(pid))?;
                Ok(Self { pid, socket, status: None })
            }
        }
    }

    pub fn registration(&self) -> io::Result<Registration> {
        self.socket.try_clone().map(Registration)
    }

    /// Takes note of the status of a process that was reaped. Returns whether that was the watcher, ending
    /// before its work was done.
    pub fn has_failed(&mut self, pid: i32, status: i32) -> bool {
        if pid == self.pid {
            self.status = Some(status);
        }
        pid == self.pid && status != 0
    }

    /// Waits for the watcher, which ends with the child, and passes on what it had to say.
    pub fn finish(mut self) -> Result<()> {
        if self.status.is_none() {
            signals::send(self.pid, libc::SIGCONT);
        }
        let status = self.status.unwrap_or_else(|| signals::wait_for(self.pid));
        let mut said = Vec::new();
        // It has ended, so all that it wrote is there. A killed reader leaves an error at the end.
        self.socket.set_nonblocking(true)?;
        let _ = self.socket.read_to_end(&mut said);
        if status == 0 {
            let _ = io::stderr().write_all(&said);
            return Ok(());
        }
        let said = String::from_utf8_lossy(&said);
        let why = said.lines().last().unwrap_or("the process that keeps them covered has ended");
        Err(Error::new(
            ErrorCode::Io,
            format!("killed the child, since its files may not stay covered: {why}"),
        ))
    }
}

fn keep(watch: Watch, mut supervisor: &UnixStream) -> io::Result<()> {
    rename(c"cover-watcher");
    let null = open_null()?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    rustix::stdio::dup2_stderr(supervisor)?;
    let mut child = [0; 4];
    supervisor.read_exact(&mut child)?;
    watch.run(u32::from_ne_bytes(child))
}
