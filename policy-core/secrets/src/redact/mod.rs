//! The streaming redactor. docs/redactor.md explains the algorithm and defines the terms used here.

#![expect(clippy::indexing_slicing, reason = "a miss would be a bug, and a trap lets nothing through")]

mod alphabet;
mod assignment;
mod context;
mod cuts;
mod dump;
mod framing;
mod gap;
pub mod guess;
mod index;
mod known;
mod literals;
mod long_words;
mod look_up;
mod marks;
mod mask;
mod matcher;
mod needle;
mod places;
mod probe;
mod recent;
mod role;
mod rows;
mod sampler;
mod shortlist;
mod sign;
mod stream;
mod tokens;
mod unknown;
mod whole;
mod whole_parts;
mod window;
mod writer;

use policy_types::failure::{Result, limit};
pub use policy_types::interface::{MaskingSummary, Output, Sighting};

use crate::secret::Secret;
pub use gap::visible;
use index::Index;
use stream::{Options, Stream, Tally};
pub use whole_parts::{Hit, WholeParts};

const MAX_SECRETS: usize = 20_000;
const MAX_SECRET_BYTES: usize = 2 << 20;

/// Masks one set of secrets in up to 256 independent streams, called lanes.
#[derive(Default)]
pub struct Redactor {
    index: Index,
    /// Secrets that are not indexed yet. Indexing waits for the first text, to avoid delaying a child's
    /// start.
    pending: Vec<Secret>,
    /// A lane's stream is created when the lane is first used.
    lanes: Vec<Option<Box<Stream>>>,
    tally: Tally,
    options: Options,
    secret_bytes: usize,
}

impl Redactor {
    /// A redactor with no secrets yet. `mask_assignments` also masks credentials that were never known.
    pub fn new(mask_assignments: bool) -> Self {
        Self { options: Options { mask_assignments, is_text: false }, ..Self::default() }
    }

    /// Like `new(true)`, for the strings of a document. A string may change length, so every mask gets a full
    /// marker.
    pub fn for_strings() -> Self {
        Self { options: Options { mask_assignments: true, is_text: true }, ..Self::default() }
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

    fn with_lane<T>(&mut self, lane: u8, work: impl FnOnce(&mut Stream, &Index, &mut Tally) -> T) -> T {
        let lane = usize::from(lane);
        if lane >= self.lanes.len() {
            self.lanes.resize_with(lane + 1, || None);
        }
        let stream = self.lanes[lane].get_or_insert_with(|| Box::new(Stream::new(self.options)));
        work(stream, &self.index, &mut self.tally)
    }

    fn index_pending(&mut self) {
        if !self.pending.is_empty() {
            // When two names share a value, the marker shows the first. Sorting makes that choice independent
            // of the order in which a host lists its environment.
            self.pending.sort_by(|a, b| a.name.cmp(&b.name));
            self.index.add(&std::mem::take(&mut self.pending));
            self.tally.masked.resize(self.index.names.len(), false);
            for stream in self.lanes.iter_mut().flatten() {
                stream.reconsider(&self.index);
            }
        }
    }

    /// Takes the next bytes of a stream, and returns what can be shown so far.
    pub fn push(&mut self, lane: u8, chunk: &[u8]) -> Output {
        self.index_pending();
        self.with_lane(lane, |stream, index, tally| stream.push(index, tally, chunk))
    }

    /// Releases what is held back, and remembers it so that the rest of a secret is still masked.
    pub fn idle(&mut self, lane: u8) -> Vec<u8> {
        self.with_lane(lane, |stream, index, tally| stream.flush(index, tally, false))
    }

    /// Ends the stream; the lane can then take another.
    pub fn finish(&mut self, lane: u8) -> Vec<u8> {
        let options = self.options;
        self.with_lane(lane, |stream, index, tally| {
            let text = stream.flush(index, tally, true);
            stream.reset(options);
            text
        })
    }

    /// What has been masked so far, in all lanes.
    pub fn summary(&self) -> MaskingSummary {
        let names = self.index.names.iter().zip(&self.tally.masked);
        let mut masked: Vec<_> = names.filter(|(_, masked)| **masked).map(|(name, _)| name.clone()).collect();
        masked.sort();
        masked.dedup();
        MaskingSummary { masked, altered_binary: self.tally.altered_binary }
    }

    /// Reports secrets instead of masking them. `last` ends the stream.
    pub fn scan(&mut self, chunk: &[u8], last: bool) -> Vec<Sighting> {
        self.index_pending();
        let options = self.options;
        self.with_lane(0, |stream, index, _| {
            let sightings = stream.scan(index, chunk, last);
            if last {
                stream.reset(options);
            }
            sightings
        })
    }
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Redactor").field("secrets", &self.index.names).finish_non_exhaustive()
    }
}
