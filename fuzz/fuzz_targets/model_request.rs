//! A request's body. JSON must stay valid, and no string of it may still hold the secret.
#![no_main]

use policy_core::masking::Masker;
use policy_core::secret::Secret;
use serde_json::Value;

const SECRETS: [&str; 2] = ["nZr8Kq2Lm9Xw4Tb7Yc1VdHs5", "x7\"Kq/é"];

/// Whether a string that is a key or an item of an array holds a secret. The value of a key may be opaque.
fn leaks(value: &Value) -> bool {
    let holds = |text: &str| SECRETS.iter().any(|secret| text.contains(secret));
    match value {
        Value::String(text) => holds(text),
        Value::Array(items) => items.iter().any(leaks),
        Value::Object(fields) => {
            fields.iter().any(|(key, field)| holds(key) || (!field.is_string() && leaks(field)))
        }
        _ => false,
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut masker = Masker::new(Vec::new());
    masker
        .learn(SECRETS.map(|value| Secret { name: "A".into(), value: value.into(), declared: false }).into())
        .unwrap();
    // `@` and `^` stand for the secrets, which the fuzzer would seldom spell by itself.
    let body = text.replace('@', SECRETS[0]).replace('^', "x7\\\"Kq/é");
    // `~` stands for one that was never known, and `|` lets it stand in a URL.
    let body = body.replace('~', "Hs5Ne3Pa6UqT41mm").replace('|', "@");
    let (changes, mut masked) = (masker.mask_request(body.as_bytes()).unwrap(), body.clone().into_bytes());
    assert!(changes.edits.is_sorted_by(|one, next| one.end <= next.start));
    for edit in changes.edits.iter().rev() {
        masked.splice(edit.start as usize..edit.end as usize, changes.texts[edit.text as usize].bytes());
    }
    if serde_json::from_str::<Value>(&body).is_ok_and(|json| json.is_object() || json.is_array()) {
        assert!(!leaks(&serde_json::from_slice(&masked).unwrap()));
    }
});
