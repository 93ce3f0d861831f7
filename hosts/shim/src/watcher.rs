//! The process that covers a file again when it is saved from outside.
//!
//! A thread of the supervisor would stop with the job, while a background process of the child may run on.
//! So the watcher is a process, in a process group of its own, which no signal to the job reaches.

use std::io::{self, Read, Write};
use std::os::fd::RawFd;
use std::os::unix::net::UnixStream;

use envsieve::process::Watch;
use envsieve::{Error, ErrorCode, Result};
use envsieve_sys::{Helper, signals};
use rustix::process::{Pid, setpgid};

/// The supervisor's handle on the watcher process.
pub struct Watcher {
    pid: i32,
    /// The child starts the watch by writing its pid here. It does so itself before `exec`, since the
    /// supervisor may be stopped as soon as the child runs. The other end is the watcher's standard error.
    pub socket: UnixStream,
    /// The watcher's raw status, once it has been reaped.
    status: Option<i32>,
}

impl Watcher {
    /// Forks the watcher. It lets go of the standard streams and `of_child`, the other descriptors whose end
    /// a reader may wait for. Signals must be blocked already.
    pub fn start(watch: Watch, of_child: &[RawFd]) -> io::Result<Self> {
        let keeps = |number| number > 2 && !of_child.contains(&number);
        let work = |watch, mut supervisor: &UnixStream| {
            keep(watch, supervisor).inspect_err(|error| _ = writeln!(supervisor, "{error}")).is_ok()
        };
        let (Helper { pid, socket }, _) = Helper::fork(c"cover-watcher", keeps, watch, work)?;
        setpgid(Pid::from_raw(pid), Pid::from_raw(pid))?;
        Ok(Self { pid, socket, status: None })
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
    rustix::stdio::dup2_stderr(supervisor)?;
    let mut child = [0; 4];
    supervisor.read_exact(&mut child)?;
    let thread = watch.start(u32::from_ne_bytes(child))?;
    thread.map_or(Ok(()), |thread| thread.join().map_err(|_| io::Error::other("the watch has failed")))
}
