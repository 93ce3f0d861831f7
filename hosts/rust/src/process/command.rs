//! `std::process::Command`, filtered, isolated and redacted.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, ChildStdin, ExitStatus, Output};

use super::{Relays, inherited_descriptors, same_file};
use crate::{Env, Environment, Error, ErrorCode, Launch, Plan, Policy, Result};

/// Where a child's output goes, once redacted.
#[derive(Debug)]
pub enum Stdio {
    Inherit,
    Piped,
    Null,
    To(File),
}

/// Made by [`Policy::command`].
#[derive(Debug)]
pub struct Command {
    policy: Policy,
    candidates: Option<Env>,
    set: Env,
    launch: Launch,
    program: OsString,
    arguments: Vec<OsString>,
    folder: Option<PathBuf>,
    stdin: Option<process::Stdio>,
    outputs: [Option<Stdio>; 2],
}

impl Policy {
    /// A command whose child gets the filtered environment, cannot read this process's, and has
    /// its output redacted.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        Command {
            policy: self.clone(),
            candidates: None,
            set: Env::default(),
            launch: Launch::default(),
            program: program.as_ref().into(),
            arguments: Vec::new(),
            folder: None,
            stdin: None,
            outputs: [None, None],
        }
    }
}

impl Command {
    pub fn arg(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.args([argument])
    }

    pub fn args(&mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    /// Filters these in place of this process's environment, whose secrets stay masked.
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

    pub fn current_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.folder = Some(folder.as_ref().into());
        self
    }

    pub fn run_id(&mut self, run_id: impl Into<String>) -> &mut Self {
        self.launch.run_id = Some(run_id.into());
        self
    }

    pub fn mask_assignments(&mut self, mask: bool) -> &mut Self {
        self.launch.mask_assignments = mask;
        self
    }

    /// For the next child only, since std's handle cannot be copied.
    pub fn stdin(&mut self, stdin: impl Into<process::Stdio>) -> &mut Self {
        self.stdin = Some(stdin.into());
        self
    }

    pub fn stdout(&mut self, stdout: Stdio) -> &mut Self {
        self.outputs[0] = Some(stdout);
        self
    }

    pub fn stderr(&mut self, stderr: Stdio) -> &mut Self {
        self.outputs[1] = Some(stderr);
        self
    }

    pub fn spawn(&mut self) -> Result<Child> {
        self.start(self.plan()?, &Stdio::Inherit)
    }

    pub fn status(&mut self) -> Result<ExitStatus> {
        self.spawn()?.wait()
    }

    pub fn output(&mut self) -> Result<Output> {
        self.stdin.get_or_insert_with(process::Stdio::null);
        self.start(self.plan()?, &Stdio::Piped)?.wait_with_output()
    }

    fn plan(&self) -> Result<Plan> {
        let environment = match &self.candidates {
            Some(candidates) => Environment::from(candidates).beside(&Env::current()),
            None => Environment::current(),
        };
        self.policy.plan(&environment.set(&self.set), &self.launch)
    }

    /// Starts the child under a plan made elsewhere. Outputs that were not chosen go to `default`.
    pub fn start(&mut self, plan: Plan, default: &Stdio) -> Result<Child> {
        let cannot_run = |error: io::Error| {
            let code = if error.kind() == io::ErrorKind::NotFound {
                ErrorCode::NotFound
            } else {
                ErrorCode::CannotRun
            };
            Error::io(code, "run", self.program.as_ref(), &error)
        };
        let mut command =
            process::Command::new(plan.locate(&self.program, self.folder.as_deref()).map_err(cannot_run)?);
        command.arg0(&self.program).args(&self.arguments).env_clear().envs(&plan.env);
        self.folder.as_ref().map(|folder| command.current_dir(folder));
        self.stdin.take().map(|stdin| command.stdin(stdin));

        let redactor = plan.secrets.redactor()?;
        let notices = plan.notices.into_iter().chain(redactor.notice()).collect();
        let mut relays = Relays::new(redactor, true);
        let [out, err] = self.outputs.each_ref().map(|chosen| chosen.as_ref().unwrap_or(default));
        let ((out, stdout), (err, stderr)) = (out.open(io::stdout())?, err.open(io::stderr())?);
        let is_one = same_file(&out, &err);
        let to_out = relays.pipe_to(out)?;
        command.stderr(if is_one { to_out.try_clone()? } else { relays.pipe_to(err)? }).stdout(to_out);

        let (isolation, stray) = (plan.isolation, inherited_descriptors());
        // SAFETY: both steps only make system calls.
        unsafe {
            command.pre_exec(move || {
                for &descriptor in &stray {
                    libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
                }
                isolation.enter()
            });
        }
        relays.start()?;
        let mut inner = command.spawn().map_err(cannot_run)?;
        Ok(Child { stdin: inner.stdin.take(), stdout, stderr, notices, inner, relays })
    }
}

impl Stdio {
    /// The file to write to, and for a pipe its other end.
    fn open(&self, inherited: impl AsFd) -> io::Result<(File, Option<PipeReader>)> {
        Ok(match self {
            Self::Inherit => (inherited.as_fd().try_clone_to_owned()?.into(), None),
            Self::Null => (File::options().write(true).open("/dev/null")?, None),
            Self::To(file) => (file.try_clone()?, None),
            Self::Piped => io::pipe().map(|(reader, writer)| (OwnedFd::from(writer).into(), Some(reader)))?,
        })
    }
}

/// A running child. As with std's, dropping it does not stop the child; its output is still redacted.
#[derive(Debug)]
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<PipeReader>,
    pub stderr: Option<PipeReader>,
    /// What the user should hear about this run: names only.
    pub notices: Vec<String>,
    inner: process::Child,
    relays: Relays,
}

impl Child {
    pub fn id(&self) -> u32 {
        self.inner.id()
    }

    pub fn kill(&mut self) -> Result<()> {
        Ok(self.inner.kill()?)
    }

    /// Waits for the child, and for all that it wrote to be passed on. Read a piped stream first.
    pub fn wait(&mut self) -> Result<ExitStatus> {
        self.stdin = None;
        let status = self.inner.wait()?;
        self.relays.drain()?;
        self.relays.linger();
        Ok(status)
    }

    pub fn try_wait(&mut self) -> Result<Option<ExitStatus>> {
        self.inner.try_wait()?.map(|_| self.wait()).transpose()
    }

    pub fn wait_with_output(&mut self) -> Result<Output> {
        let read = |stream: Option<PipeReader>| {
            let mut bytes = Vec::new();
            stream.map_or(Ok(0), |mut stream| stream.read_to_end(&mut bytes)).map(|_| bytes)
        };
        self.stdin = None;
        let (stdout, stderr) = (self.stdout.take(), self.stderr.take());
        let (stdout, stderr) = std::thread::scope(|scope| {
            let stderr = scope.spawn(|| read(stderr));
            (read(stdout), stderr.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        Ok(Output { status: self.wait()?, stdout: stdout?, stderr: stderr? })
    }

    /// The last 64 KiB of the redacted output, both streams together.
    pub fn tail(&self) -> Vec<u8> {
        self.relays.tail()
    }
}
