//! What the user's shell has in its environment once it has read its start-up files.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::process::Steps;
use crate::sandbox::wit;
use crate::{Env, Environment};

/// How long to wait for the shell, whose start-up files may wait for a key or the network.
const PATIENCE: Duration = Duration::from_secs(10);
/// Lists the environment between two marks, since start-up files may print too, or leave a daemon that keeps
/// the output open.
const SCRIPT: &str = r"printf '\0envsieve\0'; env -0; printf 'envsieve\0'";
const MARK: &[u8] = b"envsieve";

/// The environments of a login shell and of an interactive shell, which read different files.
pub(super) fn environments() -> Vec<Option<wit::Environment>> {
    let shell = std::env::var_os("SHELL").unwrap_or_else(|| "/bin/sh".into());
    ["-l", "-i"].map(|mode| environment(&shell, mode).map(|env| Environment::of(env).pack())).into()
}

fn environment(shell: &OsStr, mode: &str) -> Option<Env> {
    let mut command = Command::new(shell);
    command.args([mode, "-c", SCRIPT]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    // Start a new session, or an interactive shell would take over the user's terminal.
    let mut child = Steps { new_session: true, ..Steps::default() }.spawn(command).ok()?;
    let output = BufReader::new(child.stdout.take()?);
    let (sender, listing) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(read_listing(output)));
    let env = listing.recv_timeout(PATIENCE).ok().flatten();
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    let _ = child.wait();
    env
}

fn read_listing(output: impl BufRead) -> Option<Env> {
    let mut env = Env::default();
    for entry in output.split(0).map_while(Result::ok).skip_while(|entry| entry != MARK).skip(1) {
        if entry == MARK {
            return Some(env);
        }
        let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        env.push(OsStr::from_bytes(name), OsStr::from_bytes(&value[1..]));
    }
    None
}
