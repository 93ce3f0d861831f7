//! Carries a child's output through the redactor.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, PipeReader, PipeWriter, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::redactor::{PIECE, Piece};
use crate::{Error, ErrorCode, Redactor};

/// A source that is quiet for this long has paused, and a held tail is released.
const PAUSE: Duration = Duration::from_millis(20);
/// More than any pipe or terminal buffers, so all that the child wrote before it ended.
const MOST_BUFFERED: usize = 2 << 20;
const TAIL_BYTES: usize = 64 << 10;

struct Shared {
    redactor: Redactor,
    tail: Option<VecDeque<u8>>,
}

/// One stream, from a child to wherever its output was going.
pub struct Relay {
    source: File,
    sink: Box<dyn Write + Send>,
    lane: u8,
    shared: Arc<Mutex<Shared>>,
}

/// A byte written here tells the relays that the child has ended.
type Stop = (PipeReader, PipeWriter);

enum Ready {
    Source,
    Quiet,
    #[cfg_attr(windows, expect(dead_code, reason = "only Unix waits for a stop"))]
    Stop,
}

impl Relay {
    /// Copies `source` to `sink` on this thread until it ends.
    pub fn copy(redactor: Redactor, source: File, sink: File) -> io::Result<()> {
        let shared = Arc::new(Mutex::new(Shared { redactor, tail: None }));
        Self { source, sink: Patient::boxed(sink), lane: 0, shared }.run(None).map(drop)
    }

    /// Runs until the source ends or, once `stop` is readable, until it has nothing more for now.
    /// Returns itself if the source is still open.
    fn run(mut self, mut stop: Option<&PipeReader>) -> io::Result<Option<Self>> {
        let (mut buffer, mut holding, mut widened) = (None, false, false);
        let mut allowance = None;
        loop {
            let patience = if allowance.is_some() { Some(Duration::ZERO) } else { holding.then_some(PAUSE) };
            match if allowance == Some(0) { Ready::Quiet } else { wait(&self.source, stop, patience)? } {
                Ready::Stop => (stop, allowance) = (None, Some(MOST_BUFFERED)),
                Ready::Quiet => {
                    let text = self.lock()?.redactor.idle_lane(self.lane)?;
                    self.write(&text, b"")?;
                    holding = false;
                    if allowance.is_some() {
                        return Ok(Some(self));
                    }
                }
                Ready::Source => {
                    let buffer = &mut buffer.get_or_insert_with(Piece::boxed).0;
                    let Some(length) = self.read(buffer)? else {
                        let text = self.lock()?.redactor.finish_lane(self.lane)?;
                        return self.write(&text, b"").map(|()| None);
                    };
                    if length == PIECE && !std::mem::replace(&mut widened, true) {
                        widen(&self.source);
                    }
                    let shown = self.lock()?.redactor.push_lane(self.lane, &buffer[..length])?;
                    self.write(&shown.text, shown.rest)?;
                    holding = shown.holding;
                    allowance = allowance.map(|left| left.saturating_sub(length));
                }
            }
        }
    }

    fn lock(&self) -> io::Result<MutexGuard<'_, Shared>> {
        lock(&self.shared)
    }

    /// `None` at the end, which a terminal reports as an I/O error.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        match self.source.read(buffer) {
            Ok(0) => Ok(None),
            Ok(length) => Ok(Some(length)),
            Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {
                Ok(Some(0))
            }
            #[cfg(unix)]
            Err(error) if error.raw_os_error() == Some(libc::EIO) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn write(&mut self, text: &[u8], rest: &[u8]) -> io::Result<()> {
        if let Some(tail) = &mut self.lock()?.tail {
            tail.extend(text);
            tail.extend(rest);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
        let mut parts = &mut [IoSlice::new(text), IoSlice::new(rest)][..];
        IoSlice::advance_slices(&mut parts, 0);
        while !parts.is_empty() {
            match self.sink.write_vectored(parts) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut parts, written),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

fn lock(shared: &Mutex<Shared>) -> io::Result<MutexGuard<'_, Shared>> {
    shared.lock().map_err(|_| Error::new(ErrorCode::Engine, "the redactor stopped on a fault").into())
}

/// A file that is waited for even if its owner made it non-blocking, as Node does.
struct Patient {
    file: File,
    is_widened: bool,
}

impl Patient {
    fn boxed(file: File) -> Box<Self> {
        Box::new(Self { file, is_widened: false })
    }
}

impl Write for Patient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        if parts.iter().any(|part| part.len() > PIECE / 2) && !std::mem::replace(&mut self.is_widened, true) {
            widen(&self.file);
        }
        match self.file.write_vectored(parts) {
            #[cfg(unix)]
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                rustix::event::poll(
                    &mut [rustix::event::PollFd::new(&self.file, rustix::event::PollFlags::OUT)],
                    None,
                )?;
                Err(ErrorKind::Interrupted.into())
            }
            other => other,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(unix)]
fn wait(source: &File, stop: Option<&PipeReader>, patience: Option<Duration>) -> io::Result<Ready> {
    use rustix::event::{PollFd, PollFlags, poll};

    let timeout = patience.and_then(|patience| patience.try_into().ok());
    let watched = PollFd::new(source, PollFlags::IN);
    let mut watched = [watched.clone(), stop.map_or(watched, |stop| PollFd::new(stop, PollFlags::IN))];
    rustix::io::retry_on_intr(|| poll(&mut watched[..1 + usize::from(stop.is_some())], timeout.as_ref()))?;
    Ok(match watched.map(|one| !one.revents().is_empty()) {
        [_, true] => Ready::Stop,
        [true, _] => Ready::Source,
        _ => Ready::Quiet,
    })
}

#[cfg(unix)]
fn has_ended_empty(source: &File) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    let mut watched = [PollFd::new(source, PollFlags::IN)];
    poll(&mut watched, Some(&Timespec::default())).is_ok() && watched[0].revents() == PollFlags::HUP
}

/// A pipe cannot be polled here, so a held tail waits for the next bytes or the end.
#[cfg(not(unix))]
fn wait(_: &File, _: Option<&PipeReader>, _: Option<Duration>) -> io::Result<Ready> {
    Ok(Ready::Source)
}

/// Lets a fast writer run ahead, so that it and the redactor each keep a core busy.
fn widen(_pipe: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(_pipe, 1 << 20);
}

/// The streams of one child, each on a thread so that a full one does not hold up another.
pub struct Relays {
    shared: Arc<Mutex<Shared>>,
    waiting: Vec<Relay>,
    running: Vec<JoinHandle<io::Result<Option<Relay>>>>,
    stop: Option<Arc<Stop>>,
}

impl Relays {
    /// With `keep_tail`, remembers the last of the redacted output for [`tail`](Self::tail).
    pub fn new(redactor: Redactor, keep_tail: bool) -> Self {
        let shared = Arc::new(Mutex::new(Shared { redactor, tail: keep_tail.then(VecDeque::new) }));
        Self { shared, waiting: Vec::new(), running: Vec::new(), stop: None }
    }

    pub fn add(&mut self, source: File, sink: Box<dyn Write + Send>) {
        self.waiting.push(Relay {
            source,
            sink,
            lane: self.waiting.len() as u8,
            shared: self.shared.clone(),
        });
    }

    /// Returns the end of a new pipe for the child to write to.
    pub fn pipe_to(&mut self, sink: File) -> io::Result<PipeWriter> {
        let (reader, writer) = io::pipe()?;
        #[cfg(unix)]
        let reader = std::os::fd::OwnedFd::from(reader);
        #[cfg(windows)]
        let reader = std::os::windows::io::OwnedHandle::from(reader);
        self.add(reader.into(), Patient::boxed(sink));
        Ok(writer)
    }

    /// Does nothing the second time.
    pub fn start(&mut self) -> io::Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let stop = self.stop.insert(Arc::new(io::pipe()?));
        for relay in self.waiting.drain(..) {
            let stop = stop.clone();
            self.running.push(
                thread::Builder::new()
                    .name("envsieve-relay".into())
                    .spawn(move || relay.run(Some(&stop.0)))?,
            );
        }
        Ok(())
    }

    /// Call this once the child has ended. It passes on all that the child wrote, ends the threads,
    /// and returns whether something that the child left behind still holds a stream open.
    ///
    /// A reader that went away is no error: closing the stream has told the child, as it would have.
    pub fn drain(&mut self) -> io::Result<bool> {
        // A child that ended before `start`, without a word, needs no thread at all.
        #[cfg(unix)]
        self.waiting.retain(|relay| !has_ended_empty(&relay.source));
        self.start()?;
        if let Some(stop) = self.stop.take() {
            (&stop.1).write_all(b".")?;
        }
        let mut failure = None;
        for thread in self.running.drain(..) {
            match thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Ok(open) => self.waiting.extend(open),
                Err(error) if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) => {}
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(!self.waiting.is_empty()), Err)
    }

    /// Carries the streams that [`drain`](Self::drain) left open until they end.
    pub fn linger(&mut self) -> Vec<JoinHandle<()>> {
        self.waiting
            .drain(..)
            .filter_map(|relay| thread::Builder::new().spawn(|| drop(relay.run(None))).ok())
            .collect()
    }

    /// The last of the redacted output, both streams together.
    pub fn tail(&self) -> Vec<u8> {
        lock(&self.shared).ok().and_then(|shared| shared.tail.clone()).unwrap_or_default().into()
    }
}

impl std::fmt::Debug for Relay {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Relay").field("lane", &self.lane).finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Relays {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Relays").finish_non_exhaustive()
    }
}
