//! `std::process::Command`, filtered, isolated and redacted.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{self, ExitStatus, Output};

use super::{Child, Invocation, Stdio};
use crate::{Env, Environment, Policy, Result};

/// Made by [`Policy::command`].
#[derive(Debug)]
pub struct Command {
    policy: Policy,
    candidates: Option<Env>,
    set: Env,
    invocation: Invocation,
    stdin: Option<process::Stdio>,
    outputs: [Option<Stdio>; 2],
}

impl Policy {
    /// A command whose child gets the filtered environment, cannot read this process's, and has
    /// its output redacted.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let invocation = Invocation::new([program.as_ref()]);
        Command {
            policy: self.clone(),
            candidates: None,
            set: Env::default(),
            invocation,
            stdin: None,
            outputs: [None, None],
        }
    }
}

impl Command {
    /// Adds an argument.
    pub fn arg(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.args([argument])
    }

    /// Adds several arguments.
    pub fn args(&mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.invocation.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    /// Filters `variables` instead of this process's environment. This process's secrets are still masked.
    pub fn candidates(
        &mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> &mut Self {
        self.candidates = Some(variables.into_iter().collect());
        self
    }

    /// Adds a variable of the launcher's own. It must match `set` or `allow`, and not `deny`.
    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.set.push(name, value);
        self
    }

    /// Where the child starts.
    pub fn current_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.invocation.folder = Some(folder.as_ref().into());
        self
    }

    /// The id in the audit record. A random one by default.
    pub fn run_id(&mut self, run_id: impl Into<String>) -> &mut Self {
        self.invocation.run_id = Some(run_id.into());
        self
    }

    /// Also masks credential-shaped assignments, such as `X_TOKEN=…`, whose value is not a known secret.
    pub fn mask_assignments(&mut self, mask: bool) -> &mut Self {
        self.invocation.mask_assignments = mask;
        self
    }

    /// Sets standard input for the next child only, since std's handle cannot be copied.
    pub fn stdin(&mut self, stdin: impl Into<process::Stdio>) -> &mut Self {
        self.stdin = Some(stdin.into());
        self
    }

    /// Where the redacted output goes.
    pub fn stdout(&mut self, stdout: Stdio) -> &mut Self {
        self.outputs[0] = Some(stdout);
        self
    }

    /// Where the redacted errors go.
    pub fn stderr(&mut self, stderr: Stdio) -> &mut Self {
        self.outputs[1] = Some(stderr);
        self
    }

    /// Starts the child. Its streams are inherited by default.
    pub fn spawn(&mut self) -> Result<Child> {
        self.start(&Stdio::Inherit)
    }

    /// Starts the child, and waits for it.
    pub fn status(&mut self) -> Result<ExitStatus> {
        self.spawn()?.wait()
    }

    /// Starts the child, and gathers its output.
    pub fn output(&mut self) -> Result<Output> {
        self.stdin.get_or_insert_with(process::Stdio::null);
        self.start(&Stdio::Piped)?.wait_with_output()
    }

    /// Outputs that were not chosen go to `default`.
    fn start(&mut self, default: &Stdio) -> Result<Child> {
        let environment = match &self.candidates {
            Some(candidates) => Environment::from(candidates).beside(&Env::current()),
            None => Environment::current(),
        };
        let planned = self.policy.plan(&environment.set(&self.set), self.invocation.clone())?;
        Child::start(
            planned,
            self.stdin.take(),
            self.outputs.each_ref().map(|chosen| chosen.as_ref().unwrap_or(default)),
        )
    }
}
