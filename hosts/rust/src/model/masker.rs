//! The component's masker, in an instance of its own so that a trap harms no other.

use std::cell::Cell;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use wasmtime::Store;

use super::target_file;
use crate::process::Later;
use crate::sandbox::wit::masking::{BodyEdit, BodyEdits, Guest, MaskedNames};
use crate::sandbox::{Limits, Sandbox};
use crate::{Policy, Result, Secrets};

/// An agent gives up on a response that is silent for a minute or two, and a long call can take more.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

/// Masks one child's requests to its model, and applies the rule for markers to the responses.
pub struct Masker {
    sandbox: Sandbox,
    /// Where a relative path in a tool's call starts.
    folder: PathBuf,
    responses: u64,
    later: Option<Later>,
}

/// One response on its way to the child.
#[derive(Debug)]
pub struct ModelResponse {
    number: u64,
    last_output: Cell<Instant>,
}

impl Masker {
    /// The most that the component takes in one request.
    pub const MAX_BODY: usize = 128 << 20;

    /// A masker that never masks `stand_ins`. `folder` is the child's working folder.
    pub fn new(secrets: &Secrets, stand_ins: &[Vec<u8>], folder: &Path) -> Result<Self> {
        let mut masker = Self {
            sandbox: Sandbox::new(secrets.memory)?,
            folder: folder.into(),
            responses: 0,
            later: secrets.later.clone(),
        };
        masker.call(|guest, store| guest.call_start(store, stand_ins))?;
        masker.learn(secrets)?;
        Ok(masker)
    }

    fn call<T>(&mut self, call: impl FnOnce(&Guest, &mut Store<Limits>) -> wasmtime::Result<T>) -> Result<T> {
        self.sandbox.call(|exports, store| call(exports.envsieve_sieve_masking(), store))
    }

    /// Takes no value for a secret that `policy` says is public.
    pub(crate) fn follow(&mut self, policy: &Policy) -> Result<()> {
        let rules = policy.call(|guest, store, this| guest.call_resolved_sum(store, this))?;
        Ok(self.call(|guest, store| guest.call_follow(store, &rules, cfg!(windows)))??)
    }

    /// Masks `secrets` too from now on. Those that it knows already cost little.
    pub fn learn(&mut self, secrets: &Secrets) -> Result<()> {
        Ok(self.call(|guest, store| guest.call_learn(store, &secrets.all))??)
    }

    /// Masks an uncompressed body in place, and says whether that changed it.
    pub fn mask_request(&mut self, body: &mut Vec<u8>) -> Result<bool> {
        if let Some(found) =
            self.later.as_mut().map(Later::secrets).transpose()?.filter(|found| !found.is_empty())
        {
            self.call(|guest, store| guest.call_learn(store, &found))??;
        }
        let edits = self.call(|guest, store| guest.call_mask_request(store, body))??;
        apply(&edits, body);
        Ok(!edits.edits.is_empty())
    }

    /// Masks `lines` of an agent's history at `path` in place, and says whether that changed them.
    #[cfg(target_os = "linux")]
    pub(crate) fn mask_transcript(
        &mut self,
        path: &str,
        lines: &mut [u8],
        given: &crate::Env,
    ) -> Result<bool> {
        let given = crate::Environment::from(given).pack();
        let BodyEdits { edits, texts } =
            self.call(|guest, store| guest.call_mask_transcript(store, path, lines, &given))??;
        for BodyEdit { start, end, text } in &edits {
            lines[*start as usize..*end as usize].copy_from_slice(texts[*text as usize].as_bytes());
        }
        Ok(!edits.is_empty())
    }

    /// Starts a response, whose API and framing are told from its bytes.
    pub fn open_response(&mut self) -> ModelResponse {
        self.responses += 1;
        ModelResponse { number: self.responses, last_output: Instant::now().into() }
    }

    /// Takes the next uncompressed bytes of a response, and returns those that the child may have now.
    pub fn push(&mut self, response: &ModelResponse, chunk: &[u8]) -> Result<Vec<u8>> {
        self.pass(response, chunk, false)
    }

    /// Ends a response, also one that is abandoned, and returns its last bytes.
    pub fn finish(&mut self, response: ModelResponse) -> Result<Vec<u8>> {
        let output = self.pass(&response, &[], true);
        self.call(|guest, store| guest.call_close(store, response.number))?;
        output
    }

    fn pass(&mut self, response: &ModelResponse, chunk: &[u8], is_last: bool) -> Result<Vec<u8>> {
        let paths = self.call(|guest, store| guest.call_push(store, response.number, chunk, is_last))??;
        let files: Vec<_> =
            paths.into_iter().filter_map(|path| target_file::read(&self.folder, path)).collect();
        let is_overdue = response.last_output.get().elapsed() > LONGEST_SILENCE;
        let output =
            self.call(|guest, store| guest.call_release(store, response.number, &files, is_overdue))??;
        if !output.is_empty() {
            response.last_output.set(Instant::now());
        }
        Ok(output)
    }

    /// What has been kept from the model so far, and what has not.
    pub(crate) fn masked_names(&mut self) -> Result<MaskedNames> {
        self.call(|guest, store| guest.call_names(store))
    }
}

impl fmt::Debug for Masker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Masker").finish_non_exhaustive()
    }
}

/// Edits `body` where it is, since a second copy of a large one would cost too much memory.
fn apply(BodyEdits { edits, texts }: &BodyEdits, body: &mut Vec<u8>) {
    let Some(first) = edits.first().map(|edit| edit.start as usize) else { return };
    let text = |edit: &BodyEdit| texts[edit.text as usize].as_bytes();
    // The rest first moves up by all that it can grow, so that writing never overtakes reading.
    let room: usize =
        edits.iter().map(|edit| text(edit).len().saturating_sub((edit.end - edit.start) as usize)).sum();
    let length = body.len();
    body.reserve_exact(room);
    body.resize(length + room, 0);
    if room > 0 {
        body.copy_within(first..length, first + room);
    }
    let mut written = first;
    for (edit, next) in edits.iter().zip(edits[1..].iter().map(|next| next.start as usize).chain([length])) {
        body[written..][..text(edit).len()].copy_from_slice(text(edit));
        written += text(edit).len();
        body.copy_within(edit.end as usize + room..next + room, written);
        written += next - edit.end as usize;
    }
    body.truncate(written);
}

#[test]
fn edits_may_grow_and_shrink_a_body() {
    let edits = [(1, 2, 0), (3, 12, 1), (12, 13, 0)].map(|(start, end, text)| BodyEdit { start, end, text });
    let mut body = b"0123456789abcdef".to_vec();
    apply(&BodyEdits { edits: edits.into(), texts: vec!["[long]".into(), "[]".into()] }, &mut body);
    assert_eq!(body, b"0[long]2[][long]def");
}
