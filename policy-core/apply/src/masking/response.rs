//! Applies the rule for markers to one response. A frame with a fragment of a call is held until the call is
//! complete. Every other frame passes at once, and any frame passes byte for byte unless its call changes.

use std::collections::{BTreeMap, BTreeSet};

use policy_types::failure::{Result, limit};
use serde_json::{Value, json};

use super::apis::{self, Spelling, Step};
use super::framing::{Framer, Framing};
use super::rule::{self, CallVerdict, Rule};
use super::tools::{Call, unexpected_arguments};
use super::{MAX_BODY, marker, partial};

/// Gemini CLI does not repeat an argument in its error, but it does repeat the name of a tool that it lacks.
const MISSING_TOOL: &str = "envsieve_will_not_save_a_redaction_marker_so_edit_around_it";
/// Vertex streams one call at a time.
const PARTS: &str = "parts/";

struct Frame {
    bytes: Vec<u8>,
    /// How many calls that are still open have a fragment here.
    open_calls: usize,
}

/// A call, and where its arguments are.
struct PlacedCall {
    id: String,
    tool: String,
    spelling: Spelling,
    /// The number of each frame that has a fragment, and the pointer to that.
    places: Vec<(u64, String)>,
    /// The fragments joined, or the object as JSON.
    text: String,
    /// The first of those frames that no other may overtake.
    barrier: Option<u64>,
    /// What has come of a call that Vertex streams.
    joined: Value,
}

#[derive(Default)]
pub(super) struct Response {
    framer: Framer,
    frames: BTreeMap<u64, Frame>,
    /// The numbers of the frames that no open call holds.
    unheld: BTreeSet<u64>,
    frame_count: u64,
    held_bytes: usize,
    /// By their stream.
    open: BTreeMap<String, PlacedCall>,
    complete: Vec<PlacedCall>,
    /// Responses repeats a call up to three times, and the agent may have changed the file in between.
    verdicts: BTreeMap<(String, String), CallVerdict>,
}

impl PlacedCall {
    fn new(id: String, tool: String, spelling: Spelling) -> Self {
        Self {
            id,
            tool,
            spelling,
            places: Vec::new(),
            text: String::new(),
            barrier: None,
            joined: Value::Null,
        }
    }

    /// `None` if the call has no marker.
    fn read(&self) -> Option<Call<'_>> {
        let parsed = if self.spelling == Spelling::FreeText { None } else { marker::parse(&self.text) };
        let arguments = match parsed {
            Some(mut call) if self.spelling == Spelling::FunctionCall => call.get_mut("args")?.take(),
            Some(arguments) => arguments,
            // Arguments that were cut short are judged as free text, since an agent may repair them.
            None => json!(self.text),
        };
        arguments.to_string().contains(marker::OPENING).then_some(Call { tool: &self.tool, arguments })
    }

    /// What takes the place of the arguments.
    fn replacement(&self, call: &Call<'_>, verdict: CallVerdict) -> Option<Value> {
        let (arguments, tool) = match verdict {
            CallVerdict::Pass => return None,
            CallVerdict::Restore(arguments) => (arguments, call.tool),
            CallVerdict::Refuse(reason)
                if self.spelling == Spelling::JsonText && call.arguments.is_string() =>
            {
                (unexpected_arguments(&reason), call.tool)
            }
            CallVerdict::Refuse(reason) if call.command().is_some() => (call.failing(&reason), call.tool),
            CallVerdict::Refuse(reason) => (call.failing(&reason), MISSING_TOOL),
        };
        Some(match self.spelling {
            Spelling::Object | Spelling::FreeText => arguments,
            Spelling::JsonText => json!(arguments.to_string()),
            Spelling::FunctionCall => {
                let mut whole = marker::parse(&self.text)?;
                (whole["name"], whole["args"]) = (json!(tool), arguments);
                whole
            }
        })
    }
}

impl Response {
    /// Takes the next bytes, and returns the paths of the files that [`release`](Self::release) needs.
    pub(super) fn push(&mut self, chunk: &[u8], is_last: bool) -> Result<BTreeSet<String>> {
        self.held_bytes += chunk.len();
        limit("what is held of the model's answer", self.held_bytes, MAX_BODY, "bytes")?;
        for bytes in self.framer.push(chunk, is_last) {
            self.add_frame(bytes);
        }
        if is_last {
            self.close("");
        }
        Ok(self
            .complete
            .iter()
            .filter_map(PlacedCall::read)
            .flat_map(|call| rule::files_to_read(&call))
            .collect())
    }

    fn framing(&self) -> Framing {
        self.framer.framing.unwrap_or(Framing::Other)
    }

    fn add_frame(&mut self, bytes: Vec<u8>) {
        let json = self.framing().document(&bytes).unwrap_or_default();
        let (document, is_end) = (marker::parse(&json).unwrap_or_default(), json.trim() == "[DONE]");
        self.frame_count += 1;
        self.frames.insert(self.frame_count, Frame { bytes, open_calls: 0 });
        self.unheld.insert(self.frame_count);
        for step in apis::steps(&document).into_iter().chain(is_end.then(|| Step::Close(String::new()))) {
            self.take_step(step, &document);
        }
    }

    fn take_step(&mut self, step: Step, document: &Value) {
        let number = self.frame_count;
        match step {
            Step::Whole { tool, spelling, pointer } => {
                let (text, spelling) = match document.pointer(&pointer) {
                    Some(Value::String(text)) => (text.clone(), spelling),
                    Some(call) if spelling == Spelling::FunctionCall => (call.to_string(), spelling),
                    Some(object) => (object.to_string(), Spelling::Object),
                    None => return,
                };
                let places = vec![(number, pointer)];
                self.complete.push(PlacedCall {
                    places,
                    text,
                    ..PlacedCall::new(String::new(), tool, spelling)
                });
            }
            Step::Open { stream, id, tool, spelling } => {
                // Some gateways name the tool again with each fragment.
                if self
                    .open
                    .get(&stream)
                    .is_none_or(|call| call.tool != tool || (call.id != id && !id.is_empty()))
                {
                    self.close(&stream);
                    self.open.insert(stream, PlacedCall::new(id, tool, spelling));
                }
            }
            Step::Fragment { stream, pointer } => {
                let fragment =
                    document.pointer(&pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
                // Text must stay in order, and so must objects and what separates them.
                let keeps_order = apis::has_text(document) || self.framing() == Framing::Objects;
                if let (Some(call), Some(fragment)) = (self.open.get_mut(&stream), fragment) {
                    call.text += fragment;
                    call.places.push((number, pointer));
                    self.frames.entry(number).and_modify(|frame| frame.open_calls += 1);
                    self.unheld.remove(&number);
                    call.barrier = call.barrier.or(keeps_order.then_some(number));
                }
            }
            Step::Part { pointer } => self.add_part(pointer, document),
            Step::Repeat { stream, pointer } => {
                if let Some(PlacedCall { tool, spelling, .. }) = self.open.get(&stream) {
                    self.take_step(
                        Step::Whole { tool: tool.clone(), spelling: *spelling, pointer },
                        document,
                    );
                }
                self.close(&stream);
            }
            Step::Close(streams) => self.close(&streams),
        }
    }

    fn add_part(&mut self, pointer: String, document: &Value) {
        let (number, inner) = (self.frame_count, format!("{pointer}/functionCall"));
        let Some(part) = document.pointer(&inner) else { return };
        let new = || PlacedCall::new(String::new(), String::new(), Spelling::FunctionCall);
        let call = self.open.entry(PARTS.into()).or_insert_with(new);
        partial::join(&mut call.joined, part);
        // If the call changes, all of it goes into the first part, beside its signature.
        call.places.push((number, if call.places.is_empty() { inner } else { pointer }));
        call.barrier.get_or_insert(number);
        self.frames.entry(number).and_modify(|frame| frame.open_calls += 1);
        self.unheld.remove(&number);
        if !partial::will_continue(part) {
            self.close(PARTS);
        }
    }

    fn close(&mut self, streams: &str) {
        for (_, mut call) in self.open.extract_if(.., |stream, _| stream.starts_with(streams)) {
            if !call.joined.is_null() {
                call.tool = call.joined["name"].as_str().unwrap_or_default().into();
                call.text = call.joined.take().to_string();
            }
            for (number, _) in &call.places {
                self.frames.entry(*number).and_modify(|frame| frame.open_calls -= 1);
                self.unheld.extend((self.frames[number].open_calls == 0).then_some(number));
            }
            self.complete.push(call);
        }
    }

    /// The arguments of the calls that [`release`](Self::release) is about to judge, as the model wrote them.
    pub(super) fn complete_calls(&self) -> impl Iterator<Item = &str> {
        self.complete.iter().map(|call| &*call.text)
    }

    /// Judges the calls that are complete, and returns the bytes that may go to the child now.
    pub(super) fn release(&mut self, rule: &Rule<'_>) -> Vec<u8> {
        for placed in std::mem::take(&mut self.complete) {
            let Some(call) = placed.read() else { continue };
            let verdict = self.verdicts.entry((placed.tool.clone(), placed.text.clone()));
            let verdict = verdict.or_insert_with(|| rule.judge(&call)).clone();
            let Some(mut arguments) = placed.replacement(&call, verdict) else { continue };
            // The first fragment gets all of the arguments, and the others are emptied.
            let empty =
                if placed.spelling == Spelling::FunctionCall { json!({ "text": "" }) } else { json!("") };
            for (number, pointer) in &placed.places {
                let bytes = self.edited(*number, pointer, std::mem::replace(&mut arguments, empty.clone()));
                self.frames.entry(*number).and_modify(|frame| frame.bytes = bytes);
            }
        }
        let end = self.open.values().filter_map(|call| call.barrier).min().unwrap_or(u64::MAX);
        let ready = self.unheld.extract_if(..end, |_| true).filter_map(|number| self.frames.remove(&number));
        let output = Vec::from_iter(ready.map(|frame| frame.bytes)).concat();
        self.held_bytes = self.held_bytes.saturating_sub(output.len());
        output
    }

    /// A frame with an empty fragment of a call that is being held, or nothing.
    pub(super) fn sign_of_life(&self) -> Vec<u8> {
        // A call's first frame may also name its tool, which a client would append to the name.
        let last = self
            .open
            .values()
            .filter(|call| call.barrier.is_none())
            .filter_map(|call| call.places.get(1..)?.last())
            .max();
        let is_plain = |(number, _): &&(u64, String)| self.frames[number].open_calls == 1;
        last.filter(is_plain).map_or(Vec::new(), |(number, pointer)| self.edited(*number, pointer, json!("")))
    }

    /// The frame of this number, with `value` at `pointer`.
    #[expect(clippy::expect_used, reason = "the pointer was found in this frame")]
    fn edited(&self, number: u64, pointer: &str, value: Value) -> Vec<u8> {
        let frame = &self.frames[&number].bytes;
        let mut document =
            self.framing().document(frame).and_then(|json| marker::parse(&json)).expect("a document");
        *document.pointer_mut(pointer).expect("a fragment") = value;
        self.framing().with_document(frame, &document)
    }
}
