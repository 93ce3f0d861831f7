//! Masking on the way to the model: secrets in a request become markers, and a marker in a response's tool call
//! either becomes its secret again or makes the call fail. docs/redactor.md explains both.

#![expect(clippy::indexing_slicing, reason = "a miss would be a bug, and a trap lets nothing through")]

mod apis;
mod aws_events;
mod escapes;
mod framing;
mod guesses;
mod issued;
pub(crate) mod marker;
mod opaque;
mod partial;
mod patch;
mod request;
mod response;
mod rule;
mod scalars;
mod tools;
mod transcript;

use std::collections::{BTreeMap, BTreeSet};

use memchr::memmem;
use policy_rules::policy::Policy;
use policy_secrets::redact::WholeParts;
use policy_secrets::secret::Secret;
use policy_types::environment::Environment;
use policy_types::failure::{Result, limit};
pub use policy_types::interface::{BodyEdit, BodyEdits, MaskedNames, TargetFile};

use guesses::Guesses;
use issued::IssuedMarkers;
use request::{Replacement, RequestMasker};
use response::Response;
use rule::Rule;
pub(crate) use tools::READING_TOOLS;

const MAX_BODY: usize = 128 << 20;

/// Masks the requests of one child, and judges the responses to them.
pub struct Masker {
    secrets: WholeParts,
    guesses: Guesses,
    markers: IssuedMarkers,
    /// The names of the secrets that the model got all the same, as in its own signed thinking.
    passed: BTreeSet<String>,
    responses: BTreeMap<u64, Response>,
    /// Where the agent's relative paths start, if it has told the model.
    folder: Option<String>,
}

/// The working folder that Codex last named in a request. With `-C`, it is not where the process started.
fn folder_in(body: &[u8]) -> Option<String> {
    // Only the forward search uses vectors.
    let context = &body[memmem::find_iter(body, b"<environment_context>").last()?..];
    let context = &context[..memmem::find(context, b"</environment_context>")?];
    let (folder, _) = std::str::from_utf8(context).ok()?.split_once("<cwd>")?.1.split_once("</cwd>")?;
    String::from_utf8(escapes::decode(folder.as_bytes())).ok()
}

impl Masker {
    /// A masker with no secrets yet. It never masks `stand_ins`.
    pub fn new(stand_ins: Vec<Vec<u8>>) -> Self {
        Self {
            secrets: WholeParts::new(stand_ins.clone()),
            guesses: Guesses::new(stand_ins),
            markers: IssuedMarkers::default(),
            passed: BTreeSet::new(),
            responses: BTreeMap::new(),
            folder: None,
        }
    }

    /// Takes no value for a secret that `policy` says is public.
    pub fn follow(&mut self, policy: Policy) {
        self.guesses.policy = Some(policy);
    }

    /// Masks `secrets` from now on.
    pub fn learn(&mut self, secrets: Vec<Secret>) -> Result<()> {
        self.secrets.add(secrets)
    }

    /// How to change `body`, so that it holds no secret.
    pub fn mask_request(&mut self, body: &[u8]) -> Result<BodyEdits> {
        limit("the request", body.len(), MAX_BODY, "bytes")?;
        self.secrets.prepare()?;
        let mut found = self.replacements(body);
        let guessed = self.guesses.take_new();
        if !guessed.is_empty() {
            self.secrets.add_guesses(guessed)?;
            found = self.replacements(body);
        }
        if !found.is_empty() {
            self.folder = folder_in(body).or(self.folder.take());
        }
        let (mut texts, mut numbers) = (Vec::new(), BTreeMap::new());
        let edit = |Replacement { place, marker, quote }| {
            let text = *numbers.entry((marker, quote)).or_insert_with(|| {
                let (quote, label) = (quote.text(), &self.markers.all[marker as usize].label);
                texts.push(format!("{quote}{}{label}]{quote}", marker::OPENING));
                texts.len() as u32 - 1
            });
            BodyEdit { start: place.start as u32, end: place.end as u32, text }
        };
        Ok(BodyEdits { edits: found.into_iter().map(edit).collect(), texts })
    }

    fn replacements(&mut self, body: &[u8]) -> Vec<Replacement> {
        let Self { secrets, guesses, markers, passed, .. } = self;
        RequestMasker { secrets, guesses, markers, passed }.in_body(body, false)
    }

    /// How to change `text`, some lines of an agent's history at `path`, for a child with the variables `given`.
    pub fn mask_transcript(&mut self, path: &str, text: &[u8], given: &Environment) -> Result<BodyEdits> {
        limit("a line of the transcript", text.len(), MAX_BODY, "bytes")?;
        self.secrets.prepare()?;
        Ok(transcript::edits(&self.secrets, path, text, &given.unpack()?))
    }

    /// Takes the next bytes of a response, and returns the paths of the files to give to `release`.
    pub fn push(&mut self, response: u64, chunk: &[u8], is_last: bool) -> Result<Vec<String>> {
        let paths = self.responses.entry(response).or_default().push(chunk, is_last)?;
        Ok(paths.iter().map(|path| rule::placed(path, self.folder.as_deref())).collect())
    }

    /// The bytes of a response that may go to the child now. With `is_overdue`, the child has waited so long for
    /// a call that is being held that it should be shown that more is coming.
    pub fn release(&mut self, response: u64, files: &[TargetFile], is_overdue: bool) -> Result<Vec<u8>> {
        self.secrets.prepare()?;
        let response = self.responses.entry(response).or_default();
        response.complete_calls().for_each(|call| self.guesses.spare_those_in(call.as_bytes()));
        let folder = self.folder.as_deref();
        let output =
            response.release(&Rule { secrets: &self.secrets, markers: &self.markers, files, folder });
        Ok(if output.is_empty() && is_overdue { response.sign_of_life() } else { output })
    }

    /// Forgets a response.
    pub fn close(&mut self, response: u64) {
        self.responses.remove(&response);
    }

    /// What has been kept from the model so far, and what has not.
    pub fn masked_names(&self) -> MaskedNames {
        let kept = self.markers.names().into_iter().filter(|name| !self.passed.contains(*name));
        MaskedNames { kept: kept.cloned().collect(), passed: self.passed.iter().cloned().collect() }
    }
}
