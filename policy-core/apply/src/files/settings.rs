//! Settings files that also hold tokens, such as `.npmrc`. The tokens are removed so that the copy still
//! parses.

use policy_secrets::secret::name::{self, Reading};
use policy_secrets::secret::{fields, parts, shape};
use serde_json::Value;

use super::spans::{self, ValueRange};

/// The credentials among the `key = value` and `key: value` lines of INI, TOML or YAML, in order.
pub(super) fn fields(text: &[u8]) -> Vec<ValueRange> {
    let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let (mut lines, mut found) = (spans::lines(text).peekable(), Vec::new());
    while let Some((start, line)) = lines.next() {
        let is_sign = |at: &usize| line[*at] == b'=' || line.get(at + 1).is_none_or(u8::is_ascii_whitespace);
        let Some(sign) = memchr::memchr2_iter(b'=', b':', line).find(is_sign) else { continue };
        let field = fields::split_name(line[..sign].trim_ascii_end()).1;
        if !name::read(field).is_credential() && field != b"npmAuthIdent" {
            continue;
        }
        // A commented-out setting may still hold a secret, but a comment that reads as a sentence is skipped.
        let is_sentence = || line.split(u8::is_ascii_whitespace).filter(|word| word.len() > 1).count() > 2;
        if matches!(line.trim_ascii_start(), [b'#' | b';', ..]) && is_sentence() {
            continue;
        }
        let (mut value, mut end) = (line[sign + 1..].trim_ascii(), start + line.len());
        if matches!(value, [] | [b'|' | b'>'] | [b'|' | b'>', b'-']) {
            // The value is on the indented lines below, unless those lines are a nested mapping.
            let goes_on = |(_, next): &(usize, &[u8])| {
                indent(next) > indent(line)
                    && !next.ends_with(b":")
                    && memchr::memmem::find(next, b": ").is_none()
            };
            while let Some((next_start, next)) = lines.next_if(goes_on) {
                end = next_start + next.len();
            }
            value = text[start + line.len()..end].trim_ascii();
        }
        let value = unquoted(value);
        if shape::is_switch(value)
            || shape::is_option(value)
            || shape::is_path(value)
            || shape::is_placeholder(value)
        {
            continue;
        }
        let note = b"# withheld: see `envsieve explain`";
        let (from, replacement) = match line[sign] {
            // Keep the YAML key with an empty value, so that its parent mapping does not become empty.
            b':' => (start + sign + 1, [b" \"\" ", &note[..]].concat()),
            _ => (start + indent(line), [b"# ", field, b" is", &note[1..]].concat()),
        };
        found.push(ValueRange {
            range: from..end,
            name: field.into(),
            value: value.into(),
            is_variable: false,
            replacement,
        });
    }
    found
}

fn unquoted(value: &[u8]) -> &[u8] {
    match value {
        [quote @ (b'"' | b'\''), rest @ ..] => &rest[..memchr::memrchr(*quote, rest).unwrap_or(rest.len())],
        _ => memchr::memmem::find(value, b" #").map_or(value, |comment| value[..comment].trim_ascii()),
    }
}

/// Takes the credentials out of a document such as Docker's `config.json`, and lists them by field.
pub(super) fn strip_json(json: &mut Value, removed: &mut Vec<(Vec<u8>, Vec<u8>)>) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| strip_json(item, removed)),
        Value::Object(fields) => fields.retain(|key, value| {
            let Value::String(text) = value else {
                strip_json(value, removed);
                return true;
            };
            // A key with a dot is a registry's address, even if it contains a word like `auth`.
            let is_credential = !key.contains('.')
                && name::read(key.as_bytes()).is_credential()
                && !shape::is_switch(text.as_bytes());
            let inner = if is_credential { format!("Basic {text}") } else { text.clone() };
            let parts = parts::credentials_in(Reading::Identifier, inner.as_bytes());
            removed.extend(parts.iter().map(|part| (key.clone().into_bytes(), part.bytes.to_vec())));
            if is_credential {
                removed.push((key.clone().into_bytes(), text.clone().into_bytes()));
            }
            !is_credential && parts.is_empty()
        }),
        _ => {}
    }
}
