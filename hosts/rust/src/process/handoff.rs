//! Passes a plan from a Node or Python program to the `envsieve` binary, which runs the child.
//!
//! It travels over a socket, so that no secret is on a command line, in an environment or in a file.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Isolation;
use crate::sandbox::wit::Secret;
use crate::sandbox::wit::policies::Isolate;
use crate::{Env, Error, ErrorCode, Plan, Redactor, Result, Secrets};

#[derive(Serialize, Deserialize)]
struct Message {
    program: Vec<u8>,
    env: Vec<u8>,
    secrets: Vec<(String, Vec<u8>, bool)>,
    assignments: bool,
    memory: usize,
    #[serde(with = "IsolateDef")]
    isolate: Isolate,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Isolate")]
enum IsolateDef {
    Off,
    Auto,
    Required,
}

/// The sender's side. Keep it until the binary has started.
#[derive(Debug)]
pub struct Handoff {
    ours: UnixStream,
    theirs: OwnedFd,
    /// The `errno` with which starting the program would fail, for the language to report its own way.
    pub failure: Option<i32>,
    /// What the user should hear: names only.
    pub notices: Vec<String>,
    /// For the messages of exceptions, which repeat the command line.
    pub redactor: Redactor,
}

impl Handoff {
    pub fn send(plan: Plan, program: &OsStr, folder: Option<&Path>) -> Result<Self> {
        let redactor = plan.secrets.redactor()?;
        let located = plan.locate(program, folder);
        let failure = located.as_ref().err().map(|error| error.raw_os_error().unwrap_or(libc::ENOENT));
        let Plan { env, secrets: Secrets { all: secrets, assignments, memory }, isolation, mut notices } =
            plan;
        notices.extend(redactor.notice());
        let program = located.unwrap_or_default().into_os_string().into_vec();
        let message = Message {
            program,
            env: env.packed().to_vec(),
            secrets: secrets.into_iter().map(|secret| (secret.name, secret.value, secret.declared)).collect(),
            assignments,
            memory,
            isolate: isolation.mode,
        };
        let mut bytes = serde_json::to_vec(&message).map_err(io::Error::from)?;
        bytes.push(b'\n');
        let (ours, theirs) = UnixStream::pair()?;
        for end in [&ours, &theirs] {
            let _ = rustix::net::sockopt::set_socket_send_buffer_size(end, 1 << 20);
        }
        // The reader does not exist yet, so whatever the socket cannot hold is sent from a thread.
        let sent =
            rustix::net::send(&ours, &bytes, rustix::net::SendFlags::DONTWAIT).map_err(io::Error::from)?;
        if sent < bytes.len() {
            let mut writer = ours.try_clone()?;
            std::thread::Builder::new().spawn(move || writer.write_all(&bytes[sent..]))?;
        }
        Ok(Self { ours, theirs: theirs.into(), failure, notices, redactor })
    }

    /// The descriptor that the binary must inherit.
    pub fn descriptor(&self) -> RawFd {
        self.theirs.as_raw_fd()
    }

    /// The last of the redacted output, which the binary sends back as it ends.
    pub fn tail(&mut self) -> Vec<u8> {
        let mut tail = Vec::new();
        let _ = self.ours.set_nonblocking(true).and_then(|()| self.ours.read_to_end(&mut tail));
        tail
    }

    /// The binary's side: reads the plan and the program's path, and prepares its isolation anew for this process.
    pub fn receive(socket: &File) -> Result<(Plan, OsString)> {
        let mut line = Vec::new();
        io::BufRead::read_until(&mut io::BufReader::new(socket), b'\n', &mut line)?;
        let Message { program, env, secrets, assignments, memory, isolate } = serde_json::from_slice(&line)
            .map_err(|_| {
            Error::new(ErrorCode::Usage, "the plan from the SDK is incomplete, or from another release")
        })?;
        let secrets =
            secrets.into_iter().map(|(name, value, declared)| Secret { name, value, declared }).collect();
        let secrets = Secrets::new(secrets, memory).mask_assignments(assignments);
        let plan = Plan {
            env: Env::unpack(&env),
            secrets,
            isolation: Isolation::prepare(isolate)?,
            notices: Vec::new(),
        };
        Ok((plan, OsString::from_vec(program)))
    }
}
