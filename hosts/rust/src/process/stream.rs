//! One stream of a child's output, from the child to its original destination.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, PipeWriter, Read, Write};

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

/// A stream that needs nothing but copying.
#[derive(Debug)]
pub struct Pipe {
    source: File,
    sink: File,
    is_widened: bool,
}

impl Pipe {
    /// From `source` to `sink`.
    pub fn new(source: File, sink: File) -> Self {
        Self { source, sink, is_widened: false }
    }

    /// From a new pipe to `sink`. Returns the end for the child to write to as well.
    pub fn to(sink: File) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        #[cfg(unix)]
        let reader = std::os::fd::OwnedFd::from(reader);
        #[cfg(windows)]
        let reader = std::os::windows::io::OwnedHandle::from(reader);
        Ok((Self::new(reader.into(), sink), writer))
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
