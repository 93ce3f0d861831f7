//! Starting the child and ending as it did.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use envsieve::process::inherited_descriptors;
use envsieve::{Error, ErrorCode, Plan, Result};

use super::{Ended, Shim, signals};

pub fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

impl Shim {
    /// The child's command, and the descriptors that it will inherit.
    pub(super) fn prepare(&self, plan: &Plan) -> Result<(Command, Vec<RawFd>)> {
        let program = &self.command[0];
        let mut command = Command::new(
            plan.locate(program, self.folder.as_deref()).map_err(|error| self.cannot_run(&error))?,
        );
        command
            .arg0(self.argv0.as_ref().unwrap_or(program))
            .args(&self.command[1..])
            .env_clear()
            .envs(&plan.env);
        self.folder.as_ref().map(|folder| command.current_dir(folder));

        let inherited = inherited_descriptors();
        if let Some(closed) =
            self.keep.iter().flatten().find(|wanted| **wanted > 2 && !inherited.contains(wanted))
        {
            return Err(Error::new(
                ErrorCode::Usage,
                format!("--keep-fd {closed}: that descriptor is not open"),
            ));
        }
        let (kept, stray): (Vec<_>, Vec<_>) =
            inherited.into_iter().partition(|descriptor| self.keeps(*descriptor));
        for descriptor in stray {
            // SAFETY: only sets a flag. The descriptor stays open here, since it may hold a lock.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        Ok((command, kept))
    }

    /// `diff <(a) <(b)` names its descriptors as `/dev/fd/63`.
    fn keeps(&self, descriptor: RawFd) -> bool {
        let names_it = |argument: &std::ffi::OsString| {
            let argument = argument.to_string_lossy();
            let mut after =
                ["/dev/fd/", "/proc/self/fd/"].into_iter().flat_map(|folder| argument.split(folder).skip(1));
            after
                .any(|rest| rest.split(|c: char| !c.is_ascii_digit()).next() == Some(&descriptor.to_string()))
        };
        self.keep.as_ref().is_none_or(|keep| keep.contains(&descriptor) || self.command.iter().any(names_it))
    }

    /// Becomes the child. Returns only if that fails.
    pub fn exec(self, plan: Plan) -> Error {
        let ready =
            self.prepare(&plan).and_then(|(command, _)| Ok(plan.isolation.enter().map(|()| command)?));
        ready.map_or_else(|error| error, |mut command| self.cannot_run(&command.exec()))
    }
}

impl Ended {
    /// Ends this process as the child ended.
    pub fn exit(mut self) -> ! {
        // SAFETY: the relays' threads have been joined, and no other thread holds a lock.
        if self.lingers && unsafe { libc::fork() } == 0 {
            // The copy carries on for the daemon, out of reach of the terminal's signals.
            let _ = rustix::process::setsid();
            let _ = std::env::set_current_dir("/");
            let _ = open_null().map(rustix::stdio::dup2_stderr);
            signals::restore_defaults();
            self.relays.linger().into_iter().for_each(|thread| drop(thread.join()));
            std::process::exit(0);
        }
        if let Some(signal) = self.status.signal() {
            signals::die_by(signal);
        }
        // PID 1 cannot be killed by its own signal, and falls through to the shell's convention.
        std::process::exit(
            self.status.code().or(self.status.signal().map(|signal| 128 + signal)).unwrap_or(125),
        )
    }
}

pub(super) fn open_null() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/null")
}
