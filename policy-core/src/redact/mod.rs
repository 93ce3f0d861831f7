//! The streaming redactor. docs/architecture.md explains the algorithm.
//!
//! `needle` turns secrets into byte strings, and `index` files their 8-byte grams. `matcher` is the
//! exact, byte-by-byte definition of what is masked; `skip`, with `marks` and `cuts`, only tells it where
//! it need not look. `assignment` finds credentials that were never known, and `stream` turns both into output.

mod alphabet;
mod assignment;
mod cuts;
mod gap;
mod index;
mod marks;
mod matcher;
mod needle;
mod sieve;
mod sign;
mod skip;
mod stream;

use crate::failure::{Result, limit};
pub use crate::interface::{Output, Sighting};
use crate::secret::Secret;
pub(crate) use gap::visible;
use index::Index;
use stream::Stream;

const MAX_SECRETS: usize = 20_000;
const MAX_SECRET_BYTES: usize = 2 << 20;
const MAX_LANES: usize = 16;

/// Masks one set of secrets in a few independent streams, called lanes.
#[derive(Default)]
pub struct Redactor {
    index: Index,
    /// Indexed once there is text, so that a child need not wait for that to start.
    pending: Vec<Secret>,
    lanes: Vec<Stream>,
    mask_assignments: bool,
    secret_bytes: usize,
}

impl Redactor {
    pub fn new(mask_assignments: bool) -> Self {
        Self { mask_assignments, ..Self::default() }
    }

    /// Masks `secrets` from now on, and returns the names of those too weak to mask everywhere.
    pub fn add(&mut self, secrets: &[Secret]) -> Result<Vec<String>> {
        let bytes = self.secret_bytes + secrets.iter().map(|secret| secret.value.len()).sum::<usize>();
        limit(
            "the set of secrets",
            self.index.names.len() + self.pending.len() + secrets.len(),
            MAX_SECRETS,
            "secrets",
        )?;
        limit("the set of secrets", bytes, MAX_SECRET_BYTES, "bytes")?;
        self.secret_bytes = bytes;
        self.pending.extend_from_slice(secrets);
        let mut weak: Vec<_> = secrets
            .iter()
            .filter(|secret| needle::is_partly_weak(secret))
            .map(|secret| secret.name.clone())
            .collect();
        weak.sort();
        weak.dedup();
        Ok(weak)
    }

    fn with_lane<T: Default>(&mut self, lane: u8, work: impl FnOnce(&mut Stream, &Index) -> T) -> T {
        let lane = usize::from(lane) % MAX_LANES;
        if lane >= self.lanes.len() {
            self.lanes.resize_with(lane + 1, || Stream::new(self.mask_assignments));
        }
        self.lanes.get_mut(lane).map(|stream| work(stream, &self.index)).unwrap_or_default()
    }

    fn index_pending(&mut self) {
        if !self.pending.is_empty() {
            // Of two names for one value the first is shown, and hosts list an environment in different orders.
            self.pending.sort_by(|a, b| a.name.cmp(&b.name));
            self.index.add(&std::mem::take(&mut self.pending));
            self.lanes.iter_mut().for_each(|lane| lane.reconsider(&self.index));
        }
    }

    pub fn push(&mut self, lane: u8, chunk: &[u8]) -> Output {
        self.index_pending();
        self.with_lane(lane, |stream, index| stream.push(index, chunk))
    }

    /// Releases what is held back, and remembers it so that the rest of a secret is still masked.
    pub fn idle(&mut self, lane: u8) -> Vec<u8> {
        self.with_lane(lane, Stream::idle)
    }

    /// Ends the stream; the lane can then take another.
    pub fn finish(&mut self, lane: u8) -> Vec<u8> {
        self.with_lane(lane, Stream::finish)
    }

    /// Reports secrets instead of masking them. `last` ends the stream.
    pub fn scan(&mut self, chunk: &[u8], last: bool) -> Vec<Sighting> {
        self.index_pending();
        self.with_lane(0, |stream, index| stream.scan(index, chunk, last))
    }
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Redactor").field("secrets", &self.index.names).finish_non_exhaustive()
    }
}
