//! Puts a pipe, a socket or a terminal between each of the child's outputs and where it led.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;

use envsieve::process::{Launcher, Pipe, Stream, duplicate, write_fully};
use rustix::fs::OFlags;
use rustix::net::{Shutdown, shutdown};

/// One of the child's outputs, for the carrier to mask.
pub struct Wire {
    pipe: Pipe,
    /// Closed when the stream ends, which tells the supervisor.
    open: Option<PipeWriter>,
    /// Whether it is one of Node's extra `stdio` pipes, which are sockets that carry data both ways.
    is_socket: bool,
}

impl Wire {
    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        [self.pipe.source().as_fd(), self.pipe.sink().as_fd()]
            .into_iter()
            .chain(self.open.as_ref().map(AsFd::as_fd))
    }

    /// Only the carrier may call this: dropping the stream shuts its sockets down for every process that has
    /// them.
    pub fn into_stream(self) -> io::Result<Pipe> {
        if !self.is_socket {
            return Ok(self.pipe.on_end(|_, _| drop(self.open)));
        }
        let (from, to) = (self.pipe.sink().try_clone()?, self.pipe.source().try_clone()?);
        std::thread::Builder::new().spawn(move || {
            let _ = pass_input(&from, &to);
            let _ = shutdown(&to, Shutdown::Write);
        })?;
        Ok(self.pipe.on_end(|source, sink| {
            let _ = shutdown(source, Shutdown::Read);
            let _ = shutdown(sink, Shutdown::Write);
        }))
    }
}

fn pass_input(from: &File, to: &File) -> io::Result<()> {
    rustix::io::ioctl_fionbio(from, false)?;
    let mut buffer = vec![0; 64 << 10];
    loop {
        match rustix::io::retry_on_intr(|| rustix::io::read(from, &mut buffer[..]))? {
            0 => return Ok(()),
            length => write_fully(to, [&buffer[..length], b""])?,
        }
    }
}

/// Connects the child's standard streams: terminals to `terminal`, and other outputs to new `wires`. If
/// standard error is a pipe or a socket, returns a pipe that closes when the child's standard error does.
pub fn standard_streams(
    launcher: &mut Launcher,
    terminal: Option<&File>,
    wires: &mut Vec<Wire>,
) -> envsieve::Result<Option<PipeReader>> {
    let (stdout, stderr) = (duplicate(io::stdout())?, duplicate(io::stderr())?);
    if let Some(terminal) = terminal.filter(|_| io::stdin().is_terminal()) {
        launcher.connect(0, terminal.try_clone()?);
    }
    let kind = stderr.metadata()?.file_type();
    let (stderr_ended, mut stderr_open) =
        (kind.is_fifo() || kind.is_socket()).then(io::pipe).transpose()?.unzip();
    launcher.connect_outputs([stdout, stderr], |descriptor, sink| {
        if let Some(terminal) = terminal.filter(|_| sink.is_terminal()) {
            return Ok(terminal.try_clone()?);
        }
        let (pipe, writer) = Pipe::to(sink)?;
        wires.push(Wire { pipe, open: stderr_open.take_if(|_| descriptor == 2), is_socket: false });
        Ok(writer)
    })?;
    Ok(stderr_ended)
}

/// If the child can write to the SDK's program through `descriptor`, reroutes it through a masked wire.
pub fn further_stream(descriptor: &mut OwnedFd, is_node_pipe: bool) -> io::Result<Option<Wire>> {
    let original = duplicate(&*descriptor)?;
    let is_for_writing = rustix::fs::fcntl_getfl(&original)? & OFlags::ACCMODE == OFlags::WRONLY;
    let (pipe, replacement) = if is_node_pipe {
        let (ours, childs) = UnixStream::pair()?;
        (Pipe::new(OwnedFd::from(ours).into(), original), OwnedFd::from(childs).into())
    } else if is_for_writing && original.metadata()?.file_type().is_fifo() {
        Pipe::to(original)?
    } else {
        return Ok(None);
    };
    rustix::io::dup2(replacement, descriptor)?;
    Ok(Some(Wire { pipe, open: None, is_socket: is_node_pipe }))
}
