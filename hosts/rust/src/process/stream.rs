//! One stream of a child's output, from the child to its original destination.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
#[cfg(unix)]
use std::os::fd::{AsFd as AsHandle, OwnedFd as OwnedHandle};
#[cfg(windows)]
use std::os::windows::io::{AsHandle, OwnedHandle};

use crate::redactor::PIECE;

/// Where one stream of a child's output comes from, and where it goes once it is masked. Dropping it
/// ends the stream for both sides.
pub trait Stream: Send {
    /// The file from which the child's output is read.
    fn source(&self) -> &File;
    /// The file to which the masked output is written.
    fn sink(&self) -> &File;
    /// As [`Read::read`], from the source.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize>;
    /// Writes both parts, in order, to the sink.
    fn write(&mut self, parts: [&[u8]; 2]) -> io::Result<()>;
}

type OnEnd = Box<dyn FnOnce(&File, &File) + Send + Sync>;

/// A stream that needs nothing but copying.
#[expect(missing_debug_implementations, reason = "it holds a closure")]
pub struct Pipe {
    source: File,
    sink: File,
    is_widened: bool,
    on_end: Option<OnEnd>,
}

impl Pipe {
    /// From `source` to `sink`.
    pub fn new(source: File, sink: File) -> Self {
        Self { source, sink, is_widened: false, on_end: None }
    }

    /// From a new pipe to `sink`. Returns the end for the child to write to as well.
    pub fn to(sink: File) -> io::Result<(Self, File)> {
        let (reader, writer) = pipe()?;
        Ok((Self::new(OwnedHandle::from(reader).into(), sink), writer))
    }

    /// Has `on_end` called with the source and the sink, when the stream is dropped.
    #[must_use]
    pub fn on_end(mut self, on_end: impl FnOnce(&File, &File) + Send + Sync + 'static) -> Self {
        self.on_end = Some(Box::new(on_end));
        self
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        if let Some(on_end) = self.on_end.take() {
            on_end(&self.source, &self.sink);
        }
    }
}

impl Stream for Pipe {
    fn source(&self) -> &File {
        &self.source
    }

    fn sink(&self) -> &File {
        &self.sink
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        if length > PIECE / 2 && !self.is_widened {
            self.is_widened = true;
            // Larger pipes let a fast writer run ahead, so that it and the redactor each keep a core busy.
            #[cfg(target_os = "linux")]
            for pipe in [&self.source, &self.sink] {
                let _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
            }
        }
        Ok(length)
    }

    fn write(&mut self, parts: [&[u8]; 2]) -> io::Result<()> {
        write_fully(&self.sink, parts)
    }
}

/// A new pipe, with its writing end as a file.
pub(super) fn pipe() -> io::Result<(io::PipeReader, File)> {
    io::pipe().map(|(reader, writer)| (reader, OwnedHandle::from(writer).into()))
}

/// A second handle on `stream`, such as standard output.
pub fn duplicate(stream: impl AsHandle) -> io::Result<File> {
    #[cfg(unix)]
    return Ok(stream.as_fd().try_clone_to_owned()?.into());
    #[cfg(windows)]
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}

/// Writes both parts, and waits for `file` even if its owner made it non-blocking, as Node does.
pub fn write_fully(mut file: &File, parts: [&[u8]; 2]) -> io::Result<()> {
    let mut rest = &mut parts.map(IoSlice::new)[..];
    IoSlice::advance_slices(&mut rest, 0);
    while !rest.is_empty() {
        match file.write_vectored(rest) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut rest, written),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            #[cfg(unix)]
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                use rustix::event::{PollFd, PollFlags, poll};

                rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&file, PollFlags::OUT)], None))?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
