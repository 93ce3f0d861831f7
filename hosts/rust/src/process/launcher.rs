//! The one place where a plan becomes a process.

use std::io;
use std::process::{Child, Command, Stdio};

use super::{Plan, Watch};
use crate::{Error, ErrorCode, Result};

/// A child that is ready to start, but for its standard streams.
#[derive(Debug)]
pub struct Launcher {
    plan: Plan,
    streams: [Option<Stdio>; 3],
}

impl Launcher {
    /// The child inherits each standard stream that is not replaced.
    pub fn new(plan: Plan) -> Self {
        Self { plan, streams: [None, None, None] }
    }

    /// Replaces standard input, output or error: `descriptor` is 0, 1 or 2.
    pub fn connect(&mut self, descriptor: usize, stream: impl Into<Stdio>) {
        self.streams[descriptor] = Some(stream.into());
    }

    /// Lays the child's covers. A caller of [`launch`](Self::launch) must start the returned watch itself.
    pub fn cover(&mut self) -> Result<Option<Watch>> {
        let Plan { invocation, env, secrets, isolation, covers, .. } = &mut self.plan;
        let namespace = covers.namespace(invocation, isolation)?.filter(|_| covers.need_watching());
        Ok(namespace.map(|namespace| Watch::new(covers, namespace, secrets, env)).transpose()?)
    }

    /// Starts the child.
    pub fn spawn(mut self) -> Result<Child> {
        let watch = self.cover()?;
        let child = self.launch(|_| {}, Command::spawn)?;
        if let Some(watch) = watch {
            watch.start(child.id())?;
        }
        Ok(child)
    }

    /// Builds the child's command, and has `start` run it. `adjust` gets the command first, and any
    /// `pre_exec` step that it adds runs before the child is isolated.
    pub fn launch<T>(
        self,
        adjust: impl FnOnce(&mut Command),
        start: impl FnOnce(&mut Command) -> io::Result<T>,
    ) -> Result<T> {
        let Self {
            plan: Plan { invocation, program, env, secrets, isolation, mut covers, .. },
            streams: [stdin, stdout, stderr],
        } = self;
        let namespace = covers.namespace(&invocation, &isolation)?;
        let started = program.map_err(io::Error::from_raw_os_error).and_then(|program| {
            let mut command = Command::new(&program);
            command.args(&invocation.arguments).env_clear().envs(&env);
            if let Some(folder) = &invocation.folder {
                command.current_dir(folder);
            }
            let inherited = |stream: Option<Stdio>| stream.unwrap_or_else(Stdio::inherit);
            command.stdin(inherited(stdin)).stdout(inherited(stdout)).stderr(inherited(stderr));
            adjust(&mut command);
            #[cfg(unix)]
            unix::confine(&mut command, &invocation, namespace, isolation)?;
            #[cfg(not(unix))]
            drop((namespace, isolation));
            start(&mut command)
        });
        started.or_else(|error| {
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

#[cfg(unix)]
mod unix {
    use std::ffi::{CString, OsStr, c_char};
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::sync::Arc;

    use crate::process::covers::Namespace;
    use crate::process::descriptors::keep_only;
    use crate::process::{Invocation, Isolation};

    /// Adds the steps that come between `fork` and `exec`.
    pub(super) fn confine(
        command: &mut Command,
        invocation: &Invocation,
        namespace: Option<Arc<Namespace>>,
        isolation: Isolation,
    ) -> io::Result<()> {
        let argv0 = invocation.argv0.as_ref().unwrap_or(&invocation.program);
        let direct =
            if invocation.without_shell_fallback { Some(DirectExec::new(command, argv0)?) } else { None };
        let is_isolated = namespace.as_ref().is_some_and(|namespace| namespace.isolates());
        let isolation = if is_isolated { isolation.within_user_namespace() } else { isolation };
        let (mechanism, kept) = (isolation.prepare()?, invocation.descriptors.clone());
        let steps = move || {
            keep_only(&kept);
            if let Some(namespace) = &namespace {
                namespace.enter()?;
            }
            if let Some(mechanism) = &mechanism {
                mechanism.enter()?;
            }
            direct.as_ref().map_or(Ok(()), |direct| Err(direct.exec()))
        };
        // SAFETY: each step only makes system calls.
        unsafe { command.arg0(argv0).pre_exec(steps) };
        Ok(())
    }

    /// The arguments of `execve`. std calls `execvp`, which hands a file that is no program to `sh`.
    struct DirectExec {
        program: CString,
        arguments: CStrings,
        variables: CStrings,
    }

    impl DirectExec {
        fn new(command: &Command, argv0: &OsStr) -> io::Result<Self> {
            let bytes = |text: &OsStr| text.as_encoded_bytes().to_vec();
            let variables =
                command.get_envs().filter_map(|(name, value)| Some([bytes(name), bytes(value?)].join(&b'=')));
            Ok(Self {
                program: CString::new(bytes(command.get_program()))?,
                arguments: CStrings::new([argv0].into_iter().chain(command.get_args()).map(bytes))?,
                variables: CStrings::new(variables)?,
            })
        }

        /// Returns only if it fails.
        fn exec(&self) -> io::Error {
            // SAFETY: each list ends in a null pointer, and its strings live as long as it does.
            unsafe { libc::execve(self.program.as_ptr(), self.arguments.as_ptr(), self.variables.as_ptr()) };
            io::Error::last_os_error()
        }
    }

    /// A null-terminated array of C strings, as `execve` takes it.
    struct CStrings {
        _strings: Vec<CString>,
        addresses: Vec<usize>,
    }

    impl CStrings {
        fn new(items: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
            let strings = items.map(CString::new).collect::<Result<Vec<_>, _>>()?;
            let addresses =
                strings.iter().map(|string| string.as_ptr().expose_provenance()).chain([0]).collect();
            Ok(Self { _strings: strings, addresses })
        }

        fn as_ptr(&self) -> *const *const c_char {
            self.addresses.as_ptr().cast()
        }
    }
}
