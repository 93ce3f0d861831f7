//! The other half of the Node and Python spawn helpers.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::FromRawFd;

use envsieve::process::Handoff;
use envsieve::{Error, ErrorCode, Result};
use rustix::io::{FdFlags, fcntl_setfd};

use crate::Outcome;
use crate::shim::Shim;

#[derive(clap::Args)]
pub struct Spawn {
    /// The socket that holds the plan
    #[arg(value_parser = clap::value_parser!(i32).range(3..))]
    descriptor: i32,
    /// The arguments, from the zeroth on
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Spawn {
    pub fn execute(mut self) -> Result<Outcome> {
        if !envsieve::process::inherited_descriptors().contains(&self.descriptor) {
            return Err(Error::new(ErrorCode::Usage, "this command is for the SDKs"));
        }
        // SAFETY: the descriptor is open and was inherited, so nothing else in this process owns it.
        let socket = unsafe { File::from_raw_fd(self.descriptor) };
        fcntl_setfd(&socket, FdFlags::CLOEXEC).map_err(std::io::Error::from)?;
        let (mut plan, program) = Handoff::receive(&socket)?;
        crate::masking::use_secrets(&plan.secrets);
        // Node adds these itself, for an `ipc` entry in `stdio`.
        let channel = ["NODE_CHANNEL_FD", "NODE_CHANNEL_SERIALIZATION_MODE"];
        plan.env.extend(channel.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        let argv0 = Some(std::mem::replace(&mut self.command[0], program));
        // The caller chose the descriptors, and the child's stderr is not the place for our notices.
        let ended = Shim { argv0, keep: None, quiet: true, keep_tail: true, ..Shim::new(self.command) }
            .supervise(plan)?;
        let _ = rustix::net::send(&socket, &ended.tail(), rustix::net::SendFlags::DONTWAIT);
        drop(socket);
        ended.exit()
    }
}
