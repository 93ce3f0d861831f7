//! The side inside the run, which asks.

use std::collections::{HashMap, HashSet};

use super::Ticket;
use crate::Result;
use crate::sandbox::wit::Secret;

/// How much of an unfinished line is kept. A longer secret is found only if one read brings all of it.
const LONGEST_LINE: usize = 16 << 10;

impl Ticket {
    /// The secrets of the run that `text` holds. There are none if the run has ended, or if a sandbox hides
    /// its socket.
    #[cfg(unix)]
    pub(crate) fn look_up(&self, text: &[u8]) -> Result<Vec<Secret>> {
        use std::io::ErrorKind::{ConnectionRefused, NotFound, PermissionDenied};
        use std::io::{Read, Write};
        use std::os::unix::fs::MetadataExt;

        let connect = || {
            // Once the run has ended, another user could put a socket at its path.
            let owner = self.socket().symlink_metadata()?.uid();
            if owner != 0 && owner != rustix::process::geteuid().as_raw() {
                return Err(PermissionDenied.into());
            }
            std::os::unix::net::UnixStream::connect(self.socket())
        };
        let mut stream = match connect() {
            Err(error) if matches!(error.kind(), NotFound | ConnectionRefused | PermissionDenied) => {
                return Ok(Vec::new());
            }
            stream => stream?,
        };
        stream.write_all(self.0.as_bytes())?;
        stream.write_all(text)?;
        stream.shutdown(std::net::Shutdown::Write)?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        let found: Vec<(String, Vec<u8>)> = serde_json::from_slice(&answer)
            .map_err(|_| crate::Error::new(crate::ErrorCode::Io, "the run did not say what to mask"))?;
        Ok(found.into_iter().map(|(name, value)| Secret { name, value, declared: true }).collect())
    }

    #[cfg(not(unix))]
    pub(crate) fn look_up(&self, _: &[u8]) -> Result<Vec<Secret>> {
        Ok(Vec::new())
    }
}

/// Looks a redactor's input up before the redactor reads it. An unfinished line waits, since it may end in
/// the start of a secret.
pub(crate) struct Lookahead {
    ticket: Ticket,
    lines: HashMap<u8, Line>,
    learnt: HashSet<Vec<u8>>,
}

/// The unfinished line of one lane.
#[derive(Default)]
struct Line {
    bytes: Vec<u8>,
    /// How many of them a pause has released.
    released: usize,
}

impl Lookahead {
    pub(crate) fn new(ticket: Ticket) -> Self {
        Self { ticket, lines: HashMap::new(), learnt: HashSet::new() }
    }

    /// Returns the secrets that the redactor must learn, and then the bytes that it may read.
    pub(crate) fn push(&mut self, lane: u8, chunk: &[u8]) -> Result<(Vec<Secret>, Vec<u8>)> {
        let line = self.lines.entry(lane).or_default();
        let text = [&line.bytes, chunk].concat();
        let mut found = self.ticket.look_up(&text)?;
        found.retain(|secret| self.learnt.insert(secret.value.clone()));
        let last_line = text.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let kept_from = last_line.max(text.len().saturating_sub(LONGEST_LINE));
        let ready = text[line.released..kept_from.max(line.released)].to_vec();
        *line = Line { bytes: text[kept_from..].to_vec(), released: line.released.saturating_sub(kept_from) };
        Ok((found, ready))
    }

    /// The bytes that wait, for when the source has paused.
    pub(crate) fn release(&mut self, lane: u8) -> Vec<u8> {
        let line = self.lines.entry(lane).or_default();
        line.bytes[std::mem::replace(&mut line.released, line.bytes.len())..].to_vec()
    }
}
