//! Windows has no `exec`, no signals to forward and no isolation. The child shares the console for
//! input and Ctrl-C, and its output goes through pipes.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;
use std::process::Command;

use envsieve::process::Relays;
use envsieve::{Error, ErrorCode, Plan, Result};

use super::{Ended, Shim};
use crate::ui;

pub fn duplicate(stream: impl AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}

/// Ctrl-C is the child's to act on, and this process must outlive it to pass its output on.
fn outlive_ctrl_c() {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    }
    extern "system" fn handled(_: u32) -> i32 {
        1
    }
    // SAFETY: the handler does nothing.
    unsafe { SetConsoleCtrlHandler(handled, 1) };
}

impl Shim {
    fn prepare(&self, plan: &Plan) -> Result<Command> {
        if self.argv0.is_some() || self.keep.as_ref().is_some_and(|keep| !keep.is_empty()) {
            return Err(Error::new(ErrorCode::Usage, "Windows has no descriptors to keep"));
        }
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).env_clear().envs(&plan.env);
        self.folder.as_ref().map(|folder| command.current_dir(folder));
        outlive_ctrl_c();
        Ok(command)
    }

    pub fn exec(self, plan: Plan) -> Error {
        match self
            .prepare(&plan)
            .and_then(|mut command| command.status().map_err(|error| self.cannot_run(&error)))
        {
            Ok(status) => std::process::exit(status.code().unwrap_or(125)),
            Err(error) => error,
        }
    }

    pub fn supervise(self, plan: Plan) -> Result<Ended> {
        let mut command = self.prepare(&plan)?;
        let redactor = plan.secrets.redactor()?;
        if !self.quiet {
            redactor.notice().inspect(|notice| ui::notice(notice));
        }
        let mut relays = Relays::new(redactor, self.keep_tail);
        command
            .stdout(relays.pipe_to(duplicate(io::stdout())?)?)
            .stderr(relays.pipe_to(duplicate(io::stderr())?)?);
        let mut child = command.spawn().map_err(|error| self.cannot_run(&error))?;
        drop(command);
        relays.start()?;
        let status = child.wait()?;
        Ok(Ended { status, lingers: relays.drain()?, relays })
    }
}

impl Ended {
    pub fn exit(mut self) -> ! {
        if self.lingers {
            self.relays.linger().into_iter().for_each(|thread| drop(thread.join()));
        }
        std::process::exit(self.status.code().unwrap_or(125))
    }
}
