//! Carries one stream of a child's output through the redactor.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, PipeReader};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::stream::Stream;
use crate::Redactor;
use crate::redactor::Piece;

/// After this long without output, the source counts as paused and the held-back bytes are released.
const PAUSE: Duration = Duration::from_millis(20);
/// More than any pipe or terminal can buffer. Reading this much after the child ends gets all that it wrote.
const MOST_BUFFERED: usize = 2 << 20;
const TAIL_BYTES: usize = 64 << 10;

/// What the relays of one child have in common.
pub(super) struct Shared {
    state: Mutex<State>,
    /// Signalled when a lane (one stream's slot in the redactor) is drained or ends.
    pub changed: Condvar,
}

pub(super) struct State {
    pub redactor: Redactor,
    /// The last of the redacted output, if that is wanted.
    pub tail: Option<VecDeque<u8>>,
    pub lanes: Vec<Progress>,
    pub failure: Option<io::Error>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// When the write that is under way began.
    pub writing_since: Option<Instant>,
    /// All that the child itself wrote has been passed on.
    pub is_drained: bool,
    pub has_ended: bool,
}

impl Shared {
    pub(super) fn new(redactor: Redactor, keep_tail: bool) -> Self {
        let state = State { redactor, tail: keep_tail.then(VecDeque::new), lanes: Vec::new(), failure: None };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// Ignores poisoning. That is safe, because a redactor that has failed lets nothing more through.
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Relay {
    pub stream: Box<dyn Stream>,
    pub lane: u8,
    pub shared: Arc<Shared>,
}

#[cfg_attr(windows, expect(dead_code, reason = "only Unix can wait for several things"))]
enum Event {
    Output,
    Quiet,
    ChildEnded,
    ReaderGone,
}

impl Relay {
    /// Runs until the source ends or the sink's reader goes away. `child_ended` becomes readable when the
    /// child ends.
    pub(super) fn run(mut self, child_ended: Option<&PipeReader>) {
        let result = self.carry(child_ended);
        self.end(result);
    }

    pub(super) fn end(self, result: io::Result<()>) {
        let Self { stream, lane, shared } = self;
        drop(stream);
        let mut state = shared.lock();
        state.lanes[usize::from(lane)] = Progress { writing_since: None, is_drained: true, has_ended: true };
        // A reader that went away is not an error. Closing the stream gives the child the broken pipe it
        // expects.
        if let Err(error) = result
            && !matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)
        {
            state.failure = Some(error);
        }
        shared.changed.notify_all();
    }

    fn carry(&mut self, mut child_ended: Option<&PipeReader>) -> io::Result<()> {
        let (mut buffer, mut holding) = (None, false);
        // Set once the child has ended: how many more bytes could be the child's own, and not a daemon's.
        let mut to_drain: Option<usize> = None;
        loop {
            let event = match to_drain {
                Some(0) => Event::Quiet,
                Some(_) => wait(&*self.stream, None, Some(Duration::ZERO))?,
                None => wait(&*self.stream, child_ended, holding.then_some(PAUSE))?,
            };
            match event {
                Event::ReaderGone => return Ok(()),
                Event::ChildEnded => (child_ended, to_drain) = (None, Some(MOST_BUFFERED)),
                Event::Quiet => {
                    let text = self.shared.lock().redactor.idle_lane(self.lane)?;
                    self.write([&text, b""])?;
                    holding = false;
                    if to_drain.take().is_some() {
                        self.shared.lock().lanes[usize::from(self.lane)].is_drained = true;
                        self.shared.changed.notify_all();
                    }
                }
                Event::Output => {
                    let buffer = &mut buffer.get_or_insert_with(Piece::boxed).0;
                    let length = match self.stream.read(buffer) {
                        Err(error)
                            if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) =>
                        {
                            continue;
                        }
                        read => read?,
                    };
                    if length == 0 {
                        let text = self.shared.lock().redactor.finish_lane(self.lane)?;
                        return self.write([&text, b""]);
                    }
                    let shown = self.shared.lock().redactor.push_lane(self.lane, &buffer[..length])?;
                    self.write([&shown.text, shown.rest])?;
                    holding = shown.holding;
                    to_drain = to_drain.map(|left| left.saturating_sub(length));
                }
            }
        }
    }

    fn write(&mut self, parts: [&[u8]; 2]) -> io::Result<()> {
        let lane = usize::from(self.lane);
        let mut state = self.shared.lock();
        if let Some(tail) = &mut state.tail {
            tail.extend(parts[0]);
            tail.extend(parts[1]);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
        state.lanes[lane].writing_since = Some(Instant::now());
        drop(state);
        let written = self.stream.write(parts);
        self.shared.lock().lanes[lane].writing_since = None;
        written
    }

    /// Whether the child has closed the stream with nothing left to read.
    pub(super) fn has_ended_empty(&self) -> bool {
        #[cfg(unix)]
        {
            use rustix::event::{PollFd, PollFlags, Timespec, poll};

            let mut watched = [PollFd::new(self.stream.source(), PollFlags::IN | PollFlags::PRI)];
            poll(&mut watched, Some(&Timespec::default())).is_ok() && watched[0].revents() == PollFlags::HUP
        }
        #[cfg(not(unix))]
        false
    }
}

/// Waits for the next event. The sink is watched too, since a child such as `tail -f` exits when its reader
/// goes away.
#[cfg(unix)]
fn wait(
    stream: &dyn Stream,
    child_ended: Option<&PipeReader>,
    patience: Option<Duration>,
) -> io::Result<Event> {
    use std::io::IsTerminal;

    use rustix::event::{PollFd, PollFlags, poll};

    let timeout = patience.and_then(|patience| patience.try_into().ok());
    let source = PollFd::new(stream.source(), PollFlags::IN);
    let ended = child_ended.map_or(source.clone(), |pipe| PollFd::new(pipe, PollFlags::IN));
    let mut watched = [source, ended, PollFd::new(stream.sink(), PollFlags::empty())];
    rustix::io::retry_on_intr(|| poll(&mut watched, timeout.as_ref()))?;
    if watched[2].revents().intersects(PollFlags::ERR | PollFlags::HUP) && !stream.source().is_terminal() {
        return Ok(Event::ReaderGone);
    }
    if !watched[2].revents().is_empty() {
        // Poll again without the sink, which may be a closed terminal, or a file that macOS cannot poll.
        rustix::io::retry_on_intr(|| poll(&mut watched[..2], timeout.as_ref()))?;
    }
    Ok(match watched.map(|one| !one.revents().is_empty()) {
        [_, true, _] if child_ended.is_some() => Event::ChildEnded,
        [true, ..] => Event::Output,
        _ => Event::Quiet,
    })
}

/// Windows cannot poll a pipe, so held-back bytes wait for more output or for the end of the stream.
#[cfg(not(unix))]
fn wait(_: &dyn Stream, _: Option<&PipeReader>, _: Option<Duration>) -> io::Result<Event> {
    Ok(Event::Output)
}
