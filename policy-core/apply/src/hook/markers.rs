//! Stops an agent from saving a redaction marker in place of the value that it stands for.

use std::collections::BTreeSet;

use policy_secrets::redact::Redactor;
use policy_types::failure::Result;
use policy_types::interface::{HookAnswer, HookCall};
use serde_json::Value;

use super::result::redact;
use crate::masking::READING_TOOLS;
use crate::masking::marker::{self, Field};

fn is_known(name: &str, call: &HookCall) -> bool {
    call.secrets.iter().any(|secret| secret.name == name)
}

fn refusal(name: &str) -> HookAnswer {
    HookAnswer::Block(marker::refusal(name))
}

pub(super) fn before_command(command: &str, call: &HookCall) -> HookAnswer {
    marker::saved_by(command, |name| is_known(name, call)).map_or(HookAnswer::NoOpinion, refusal)
}

/// Adds to `texts` the strings in a tool's `input` that the tool may write to a file.
fn written<'a>(input: &'a Value, texts: &mut Vec<&'a str>) {
    match input {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter().for_each(|item| written(item, texts)),
        Value::Object(fields) => {
            for (key, field) in fields {
                if Field::of(key) == Field::Written {
                    written(field, texts);
                }
            }
        }
        _ => {}
    }
}

pub(super) fn before_tool(tool: &str, input: &Value, call: &HookCall) -> Result<HookAnswer> {
    let mut texts = Vec::new();
    if !READING_TOOLS.contains(&tool) {
        written(input, &mut texts);
    }
    let names: BTreeSet<_> = texts.into_iter().flat_map(marker::names).collect();
    let names: Vec<_> = names
        .into_iter()
        .filter(|name| marker::stands_for_a_value(name, |name| is_known(name, call)))
        .take(256)
        .collect();
    let path = input
        .as_object()
        .into_iter()
        .flatten()
        .find_map(|(key, field)| field.as_str().filter(|_| Field::of(key) == Field::Path));
    let target: &[u8] = match (&call.target, path) {
        _ if names.is_empty() => return Ok(HookAnswer::NoOpinion),
        (Some(target), _) => target,
        (None, Some(path)) => return Ok(HookAnswer::Read(path.to_owned())),
        (None, None) => b"",
    };
    // A marker that the file already holds literally, as documentation may, is harmless, unless redacting the
    // file yields more markers of that name.
    let mut redactor = Redactor::for_strings();
    redactor.add(&call.secrets)?;
    let (on_disk, as_shown) = (String::from_utf8_lossy(target), redact(&mut redactor, target));
    let count = |text: &str, name: &str| marker::names(text).filter(|marker| *marker == name).count();
    let is_new = |name: &&str| match count(&on_disk, name) {
        0 => true,
        literal => count(&as_shown, name) > literal,
    };
    Ok(names.into_iter().find(is_new).map_or(HookAnswer::NoOpinion, refusal))
}
