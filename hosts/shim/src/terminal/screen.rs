//! Carries output from the child's terminal to the real one.

use std::fs::File;
use std::io::{self, ErrorKind, IoSliceMut, Read};
use std::sync::Arc;

use envsieve::process::{Stream, write_fully};
use rustix::termios::{OutputModes, tcgetattr};

use super::modes::Modes;

/// A bit in a packet's first byte: the child has discarded its input. That byte is 0 in a packet of output.
const TIOCPKT_FLUSHREAD: u8 = 1;

pub struct Screen {
    pub real: File,
    pub modes: Arc<Modes>,
}

impl Screen {
    /// Returns the length of the output, or `None` for a packet that holds only a status.
    ///
    /// A change of mode is read before the output that follows it, so echo is off before a prompt shows.
    fn read_packet(&self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        let (mut header, header_length) = ([0], usize::from(self.modes.has_packets));
        let mut packet = [IoSliceMut::new(&mut header[..header_length]), IoSliceMut::new(buffer)];
        let length = match self.source().read_vectored(&mut packet) {
            // This is how Linux says that the other side is closed.
            Err(error) if error.raw_os_error() == Some(libc::EIO) => 0,
            read => read?,
        };
        let [status] = header;
        // Errors are ignored: the real terminal may be gone, and the child's output must still be read.
        if status & TIOCPKT_FLUSHREAD != 0 {
            let _ = self.modes.discard_input();
        }
        if status != 0 || !self.modes.has_packets {
            let _ = self.modes.publish();
        }
        Ok(match length {
            0 => Some(0),
            _ if status != 0 || length == header_length => None,
            _ => Some(length - header_length),
        })
    }
}

impl Stream for Screen {
    fn source(&self) -> &File {
        &self.modes.master
    }

    fn sink(&self) -> &File {
        &self.real
    }

    /// Never ends between the CR and the LF that the child's terminal has made of one LF, so that `write`
    /// finds them together. The terminal writes both at once, so the LF is there if one is coming.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let half = buffer.len() / 2;
        let mut length = self.read_packet(&mut buffer[..half])?.ok_or(ErrorKind::WouldBlock)?;
        while buffer[..length].ends_with(b"\r") && length < buffer.len() {
            match self.read_packet(&mut buffer[length..=length]) {
                Ok(None) => {}
                Ok(Some(1)) => length += 1,
                _ => break,
            }
        }
        Ok(length)
    }

    fn write(&mut self, parts: [&[u8]; 2]) -> io::Result<()> {
        let mut text = parts.concat();
        let adds_returns = OutputModes::OPOST | OutputModes::ONLCR;
        if tcgetattr(&self.real).is_ok_and(|modes| modes.output_modes.contains(adds_returns)) {
            text = without_added_returns(&text);
        }
        // Errors are ignored, so that a child that outlives the terminal does not block on a full buffer.
        let _ = write_fully(&self.real, [&text, b""]);
        Ok(())
    }
}

/// Removes the CR that the child's terminal put before each LF, since the real terminal will add its own.
fn without_added_returns(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_suffix(b"\r\n") {
            Some(content) => {
                plain.extend_from_slice(content);
                plain.push(b'\n');
            }
            None => plain.extend_from_slice(line),
        }
    }
    plain
}
