//! Puts a pipe, a socket or a terminal between each of the child's outputs and where it led.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;

use envsieve::process::{Launcher, Pipe, Stream, same_file, write_fully};
use rustix::fs::OFlags;
use rustix::net::{Shutdown, shutdown};

use super::duplicate;

/// One of the child's outputs, for the carrier to mask.
pub enum Wire {
    /// An output through a pipe. `open` is closed when the stream ends, which tells the supervisor.
    Pipe { pipe: Pipe, open: Option<PipeWriter> },
    /// One of Node's extra `stdio` pipes, which are sockets that carry data both ways.
    Socket { ours: File, nodes: File },
}

impl Wire {
    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        match self {
            Self::Pipe { pipe, open } => [pipe.source().as_fd(), pipe.sink().as_fd()]
                .into_iter()
                .chain(open.as_ref().map(AsFd::as_fd))
                .collect(),
            Self::Socket { ours, nodes } => vec![ours.as_fd(), nodes.as_fd()],
        }
    }

    /// Only the carrier may call this: dropping the stream shuts its sockets down for every process that has
    /// them.
    pub fn into_stream(self) -> io::Result<Box<dyn Stream>> {
        match self {
            Self::Pipe { pipe, open } => Ok(Box::new(Wired { pipe, is_socket: false, _open: open })),
            Self::Socket { ours, nodes } => {
                let (from, to) = (nodes.try_clone()?, ours.try_clone()?);
                std::thread::Builder::new().spawn(move || {
                    let _ = pass_input(&from, &to);
                    let _ = shutdown(&to, Shutdown::Write);
                })?;
                Ok(Box::new(Wired { pipe: Pipe::new(ours, nodes), is_socket: true, _open: None }))
            }
        }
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

struct Wired {
    pipe: Pipe,
    is_socket: bool,
    _open: Option<PipeWriter>,
}

impl Stream for Wired {
    fn source(&self) -> &File {
        self.pipe.source()
    }

    fn sink(&self) -> &File {
        self.pipe.sink()
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pipe.read(buffer)
    }

    fn write(&mut self, parts: [&[u8]; 2]) -> io::Result<()> {
        self.pipe.write(parts)
    }
}

impl Drop for Wired {
    fn drop(&mut self) {
        if self.is_socket {
            let _ = shutdown(self.pipe.source(), Shutdown::Read);
            let _ = shutdown(self.pipe.sink(), Shutdown::Write);
        }
    }
}

/// Connects the child's standard streams: terminals to `terminal`, and other outputs to pipes. If standard
/// error is a pipe or a socket, also returns a pipe that closes when the child's standard error does.
pub fn standard_streams(
    launcher: &mut Launcher,
    terminal: Option<&File>,
) -> io::Result<(Vec<Wire>, Option<PipeReader>)> {
    let (stdout, stderr) = (duplicate(io::stdout())?, duplicate(io::stderr())?);
    if let Some(terminal) = terminal.filter(|_| io::stdin().is_terminal()) {
        launcher.connect(0, terminal.try_clone()?);
    }
    let kind = stderr.metadata()?.file_type();
    let (stderr_ended, stderr_open) =
        (kind.is_fifo() || kind.is_socket()).then(io::pipe).transpose()?.unzip();

    let mut wires = Vec::new();
    let mut connect = |sink: File, open| -> io::Result<OwnedFd> {
        if let Some(terminal) = terminal.filter(|_| sink.is_terminal()) {
            return Ok(terminal.try_clone()?.into());
        }
        let (pipe, writer) = Pipe::to(sink)?;
        wires.push(Wire::Pipe { pipe, open });
        Ok(writer.into())
    };
    let is_one = same_file(&stdout, &stderr);
    let to_stderr = connect(stderr, stderr_open)?;
    launcher.connect(1, if is_one { to_stderr.try_clone()? } else { connect(stdout, None)? });
    launcher.connect(2, to_stderr);
    Ok((wires, stderr_ended))
}

/// If the child can write to the SDK's program through `descriptor`, reroutes it through a masked wire.
pub fn further_stream(descriptor: &mut OwnedFd, is_node_pipe: bool) -> io::Result<Option<Wire>> {
    let original = duplicate(&*descriptor)?;
    let is_for_writing = rustix::fs::fcntl_getfl(&original)? & OFlags::ACCMODE == OFlags::WRONLY;
    let (wire, replacement) = if is_node_pipe {
        let (ours, childs) = UnixStream::pair()?;
        (Wire::Socket { ours: OwnedFd::from(ours).into(), nodes: original }, OwnedFd::from(childs))
    } else if is_for_writing && original.metadata()?.file_type().is_fifo() {
        let (pipe, writer) = Pipe::to(original)?;
        (Wire::Pipe { pipe, open: None }, writer.into())
    } else {
        return Ok(None);
    };
    rustix::io::dup2(replacement, descriptor)?;
    Ok(Some(wire))
}
