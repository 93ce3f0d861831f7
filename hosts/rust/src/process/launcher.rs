//! The one place where a plan becomes a process.

use std::fs::File;
use std::io;
use std::process::{Child, Command, Stdio};

use super::{Plan, Steps, Watch};
use crate::broker::RunningBroker;
#[cfg(unix)]
use crate::look_up::{LookUp, RunningLookUp};
use crate::{Error, ErrorCode, Result};

/// A child that is ready to start, but for its standard streams.
#[derive(Debug)]
pub struct Launcher {
    plan: Plan,
    streams: [Option<Stdio>; 3],
}

/// What answers a child while it runs: its broker, and its hook's look-up. Dropping it stops both.
#[derive(Debug)]
pub struct Servers {
    broker: Option<RunningBroker>,
    #[cfg(unix)]
    look_up: Option<RunningLookUp>,
}

impl Servers {
    /// Makes the child's stand-ins useless.
    pub fn stop_broker(&mut self) {
        self.broker = None;
    }

    #[cfg(unix)]
    pub(super) fn is_empty(&self) -> bool {
        self.broker.is_none() && self.look_up.is_none()
    }
}

impl Launcher {
    /// The child inherits each standard stream that is not replaced.
    pub fn new(plan: Plan) -> Self {
        Self { plan, streams: [None, None, None] }
    }

    /// Starts no [`Servers`]: the child's requests go nowhere, and its hook gets no answer.
    #[must_use]
    pub fn without_servers(mut self) -> Self {
        (self.plan.broker, self.plan.ticket) = (None, None);
        self
    }

    /// Replaces standard input, output or error: `descriptor` is 0, 1 or 2.
    pub fn connect(&mut self, descriptor: usize, stream: impl Into<Stdio>) {
        self.streams[descriptor] = Some(stream.into());
    }

    /// Replaces standard output and error, which are to end up in `sinks`. `relay` gets a descriptor and its
    /// sink, and returns what the child is to write to. If the sinks are one file, only standard error is
    /// relayed and both write to that, which keeps their order.
    pub fn connect_outputs(
        &mut self,
        [out, err]: [File; 2],
        mut relay: impl FnMut(usize, File) -> Result<File>,
    ) -> Result<()> {
        #[cfg(unix)]
        let is_one = matches!([&out, &err].map(rustix::fs::fstat), [Ok(out), Ok(err)] if (out.st_dev, out.st_ino) == (err.st_dev, err.st_ino));
        #[cfg(not(unix))]
        let is_one = false;
        let to_err = relay(2, err)?;
        self.connect(1, if is_one { to_err.try_clone()? } else { relay(1, out)? });
        self.connect(2, to_err);
        Ok(())
    }

    /// Lays the child's covers. A caller of [`launch`](Self::launch) must start the returned watch itself.
    pub fn cover(&mut self) -> Result<Option<Watch>> {
        let Plan { invocation, env, secrets, isolation, covers, .. } = &mut self.plan;
        let namespace = covers.namespace(invocation, isolation)?.filter(|_| covers.need_watching());
        Ok(namespace.map(|namespace| Watch::new(covers, namespace, secrets, env)).transpose()?)
    }

    /// Starts the child, and keeps its files covered from a thread.
    pub fn spawn(mut self) -> Result<(Child, Servers)> {
        let watch = self.cover()?;
        let (child, servers) = self.launch(Steps::spawn)?;
        if let Some(watch) = watch {
            watch.start(child.id())?;
        }
        Ok((child, servers))
    }

    /// Starts the servers, builds the child's command and the steps that confine it, and has `start` run them.
    pub fn launch<T>(self, start: impl FnOnce(Steps, Command) -> io::Result<T>) -> Result<(T, Servers)> {
        let Self {
            plan: Plan { invocation, program, env, secrets, isolation, mut covers, broker, ticket, .. },
            streams: [stdin, stdout, stderr],
        } = self;
        let namespace = covers.namespace(&invocation, &isolation)?;
        let servers = Servers {
            broker: broker.map(|broker| broker.start(&secrets)).transpose()?,
            #[cfg(unix)]
            look_up: ticket.map(|ticket| LookUp::start(ticket, secrets.clone())).transpose()?.flatten(),
        };
        let started = program.map_err(io::Error::from_raw_os_error).and_then(|program| {
            let mut command = Command::new(&program);
            command.args(&invocation.arguments).env_clear().envs(&env);
            if let Some(folder) = &invocation.folder {
                command.current_dir(folder);
            }
            let inherited = |stream: Option<Stdio>| stream.unwrap_or_else(Stdio::inherit);
            command.stdin(inherited(stdin)).stdout(inherited(stdout)).stderr(inherited(stderr));
            #[cfg(target_os = "linux")]
            let isolation = match &namespace {
                Some(namespace) if namespace.isolates() => isolation.within_user_namespace(),
                _ => isolation,
            };
            #[cfg(unix)]
            let steps = {
                let argv0 = invocation.argv0.as_ref().unwrap_or(&invocation.program);
                std::os::unix::process::CommandExt::arg0(&mut command, argv0);
                Steps {
                    descriptors: Some(invocation.descriptors.clone()),
                    namespace,
                    isolation: isolation.prepare()?,
                    direct_exec: invocation.without_shell_fallback.then(|| argv0.clone()),
                    ..Steps::default()
                }
            };
            #[cfg(not(unix))]
            let (steps, _) = (Steps::default(), (namespace, isolation, ticket));
            start(steps, command)
        });
        started.map(|child| (child, servers)).or_else(|error| {
            let program = secrets.redactor()?.redact(invocation.program.as_encoded_bytes())?;
            Err(cannot_run(&String::from_utf8_lossy(&program), &error))
        })
    }
}

fn cannot_run(program: &str, error: &io::Error) -> Error {
    let code =
        if error.kind() == io::ErrorKind::NotFound { ErrorCode::NotFound } else { ErrorCode::CannotRun };
    match program.split_once('=') {
        // Omit the value: someone used to `env NAME=VALUE cmd` may have put a secret here.
        Some((name, _)) => Error::new(code, format!("cannot run {name}=…: it is an assignment"))
            .help("use --set or --env-file"),
        None => Error::io(code, "run", program.as_ref(), error),
    }
    .with_errno(error.raw_os_error())
}
