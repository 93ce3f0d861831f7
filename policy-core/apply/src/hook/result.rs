//! Masks a tool's result. It works on the JSON text and builds no tree, so nesting has no limit. Everything
//! but the secrets stays as written, because Claude Code shows the original if the result's shape changes.

use policy_secrets::redact::Redactor;
use serde::Deserializer as _;
use serde_json::json;
use serde_json::value::RawValue;

/// A longer string, or one with white space, is taken as prose: its key does not make it a secret.
const LONGEST_VALUE: usize = 4096;

/// Masks one whole text.
pub(super) fn redact(redactor: &mut Redactor, text: &[u8]) -> String {
    let mut output = redactor.push(0, text);
    #[expect(clippy::indexing_slicing, reason = "the redactor names a part of the chunk that it was given")]
    output.text.extend(&text[output.start as usize..output.end as usize]);
    output.text.extend(redactor.finish(0));
    String::from_utf8_lossy(&output.text).into_owned()
}

/// `json`, which is valid, with every secret in a string, a key or a number masked.
pub(super) fn masked(redactor: &mut Redactor, json: &str) -> String {
    let (mut output, mut key, mut rest) = (String::with_capacity(json.len()), String::new(), json);
    while let Some(start) = rest.find(|c: char| c == '"' || c.is_ascii_digit()) {
        let (between, from_token) = rest.split_at(start);
        let (token, after) = from_token.split_at(token_length(from_token));
        if between.contains('}') {
            key.clear();
        }
        output += between;
        rest = after;
        if !token.starts_with('"') {
            // A secret number becomes 0, since a marker in its place would not be a JSON number.
            output += if redact(redactor, token.as_bytes()) == token { token } else { "0" };
            continue;
        }
        let text = unquoted(token);
        let is_key = after.trim_start().starts_with(':');
        let shown = masked_string(redactor, if is_key { "" } else { &key }, &text);
        if shown == text {
            output += token;
        } else {
            output += &json!(shown).to_string();
        }
        if is_key {
            key = shown;
        }
    }
    output + rest
}

/// The strings and numbers of `json`, decoded, each on a line. It is empty if `json` is not valid.
pub fn text_of(json: &[u8]) -> Vec<u8> {
    let json = String::from_utf8_lossy(json);
    let valid = serde_json::from_str::<&RawValue>(json.trim_start_matches('\u{feff}'));
    let (mut text, mut rest) = (String::new(), valid.map_or("", RawValue::get));
    while let Some(start) = rest.find(|c: char| c == '"' || c.is_ascii_digit()) {
        let from_token = rest.split_at(start).1;
        let (token, after) = from_token.split_at(token_length(from_token));
        text += &if token.starts_with('"') { unquoted(token) } else { token.into() };
        text.push('\n');
        rest = after;
    }
    text.into()
}

/// The length of the string or number that `json` starts with.
fn token_length(json: &str) -> usize {
    if !json.starts_with('"') {
        return json.find(|c: char| !c.is_ascii_digit() && !".eE+-".contains(c)).unwrap_or(json.len());
    }
    let mut escaped = 0;
    for at in memchr::memchr2_iter(b'"', b'\\', json.as_bytes()).filter(|&at| at > 0) {
        match json.as_bytes().get(at) {
            _ if at == escaped => {}
            Some(b'\\') => escaped = at + 1,
            _ => return at + 1,
        }
    }
    json.len()
}

/// Decodes a JSON string. JavaScript leaves half a surrogate pair where it cuts a string, and serde accepts
/// that only when asked for bytes.
fn unquoted(token: &str) -> String {
    struct Lossy;

    impl serde::de::Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            out.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }

    #[expect(clippy::expect_used, reason = "the token is a string of valid JSON")]
    serde_json::Deserializer::from_str(token).deserialize_bytes(Lossy).expect("a JSON string")
}

/// Masks `text` alone, and then as `key: "text`, so that `{"token": "…"}` is masked like any other
/// assignment.
fn masked_string(redactor: &mut Redactor, key: &str, text: &str) -> String {
    let masked = redact(redactor, text.as_bytes());
    if key.is_empty() || text.len() >= LONGEST_VALUE || text.contains(char::is_whitespace) {
        return masked;
    }
    let opening = format!("{key}: \"");
    let assigned = redact(redactor, format!("{opening}{masked}").as_bytes());
    assigned.strip_prefix(&opening).map_or(masked, str::to_owned)
}

#[cfg(test)]
mod tests {
    use policy_types::interface::Secret;

    use super::*;

    fn mask(json: &str) -> String {
        let secret =
            |name: &str, value: &str| Secret { name: name.into(), value: value.into(), declared: true };
        let mut redactor = Redactor::new(true);
        redactor.add(&[secret("A", "Zr8Kq2Lm9Xw4Tb7Y"), secret("PIN", "804219375561")]).unwrap();
        masked(&mut redactor, json)
    }

    #[test]
    fn what_holds_no_secret_stays_as_it_was_written() {
        let json =
            r#"{"a\\": "\u00e9 \" \ud83d", "b": [1.50e+3, -12345678901234567890123, true, null], "": ""}"#;
        assert_eq!(mask(json), json);
    }

    #[test]
    fn a_secret_is_masked_as_a_key_as_a_number_and_behind_an_escape() {
        let json = r#"{"Zr8Kq2Lm9Xw4Tb7Y": 804219375561, "b": "\u005ar8Kq2Lm9Xw4Tb7Y"}"#;
        assert_eq!(mask(json), r#"{"[redacted:A]": 0, "b": "[redacted:A]"}"#);
    }
}
