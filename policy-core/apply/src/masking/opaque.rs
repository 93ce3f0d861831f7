//! The *opaque* strings of a request, which a marker would ruin: what is signed or encrypted, images and
//! documents. A key counts only where an API puts it, since a tool's arguments and results can have any key.

use serde::Deserialize;

use super::scalars::Container;

/// The keys that lead to such a string in the APIs of Anthropic, OpenAI, Google and Bedrock.
const PARENTS: &str = "request messages contents content parts output source citations image_url input_audio \
    file reasoning_details tool_calls extra_content google inlineData inline_data functionResponse \
    function_response toolResult image document reasoningContent reasoningText";

/// The other fields of the object that holds a string.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Siblings {
    r#type: String,
    signature: String,
}

/// Judges the strings of one body.
#[derive(Default)]
pub(super) struct OpaqueStrings {
    /// The last object that was read, by its start.
    last: Option<(usize, Siblings)>,
}

impl OpaqueStrings {
    /// Whether `string`, which is in `body` inside the containers `around`, is opaque.
    pub(super) fn holds(&mut self, body: &[u8], around: &[Container<'_>], string: &[u8]) -> bool {
        let Some((object, outer)) = around.split_last() else { return false };
        let mut parents = outer.iter().map(|container| container.key).filter(|key| !key.is_empty());
        let is_known = |(depth, key): (usize, &[u8])| {
            PARENTS.split(' ').any(|parent| parent.as_bytes() == key) || (depth == 0 && key == b"input")
        };
        if outer.is_empty() || !parents.clone().enumerate().all(is_known) {
            return false;
        }
        match (parents.next_back(), object.key) {
            (_, b"signature" | b"thoughtSignature" | b"thought_signature")
            | (_, b"encrypted_content" | b"encrypted_index" | b"redactedContent" | b"file_data")
            | (Some(b"inlineData" | b"inline_data" | b"input_audio"), b"data")
            | (Some(b"source"), b"bytes") => true,
            (_, b"image_url" | b"url") => string.starts_with(b"data:"),
            (_, b"data" | b"result") => matches!(
                &*self.siblings(body, object).r#type,
                "base64" | "redacted_thinking" | "reasoning.encrypted" | "image_generation_call"
            ),
            (_, b"thinking") | (Some(b"reasoningText" | b"reasoning_details"), b"text") => {
                !self.siblings(body, object).signature.is_empty()
            }
            _ => false,
        }
    }

    fn siblings(&mut self, body: &[u8], object: &Container<'_>) -> &Siblings {
        self.last.take_if(|(start, _)| *start != object.start);
        // An object that cannot be read is not opaque, and so is masked.
        let read = || Siblings::deserialize(&mut serde_json::Deserializer::from_slice(&body[object.start..]));
        &self.last.get_or_insert_with(|| (object.start, read().unwrap_or_default())).1
    }
}
