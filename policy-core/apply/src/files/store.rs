//! The secrets in a credential store, such as `~/.netrc`. The child sees none of the file, so its secrets are
//! read only in order to mask them.

use memchr::memmem;

use super::{settings, spans};

const PUTTY: &[u8] = b"PuTTY-User-Key-File-";

pub(super) fn is_private_key(content: &[u8]) -> bool {
    memmem::find(content, b"PRIVATE KEY-----").is_some() || content.starts_with(PUTTY)
}

/// Each secret, under its field's name or else the file's.
pub(super) fn secrets(file_name: &str, content: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
    let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content).trim_ascii();
    let unnamed = |value: &[u8]| (file_name.into(), value.to_vec());
    if let Ok(mut json @ (serde_json::Value::Object(_) | serde_json::Value::Array(_))) =
        serde_json::from_slice(content)
    {
        let mut removed = Vec::new();
        settings::strip_json(&mut json, &mut removed);
        return removed;
    }
    if content.starts_with(b"-----BEGIN") || file_name.ends_with("token") {
        return vec![unnamed(content)];
    }
    if content.starts_with(PUTTY) {
        let lines = spans::lines(content).map(|(_, line)| line.trim_ascii());
        let private = lines.skip_while(|line| !line.starts_with(b"Private-Lines:")).skip(1);
        return private.take_while(|line| !line.contains(&b':')).map(unnamed).collect();
    }
    if file_name.ends_with("netrc") {
        let words = || content.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let passwords = words().zip(words().skip(1)).filter(|(before, _)| *before == b"password");
        return passwords.map(|(_, password)| unnamed(password)).collect();
    }
    if file_name.contains("pgpass") {
        let passwords =
            spans::lines(content).filter_map(|(_, line)| line.splitn(5, |&byte| byte == b':').nth(4));
        return passwords.map(unnamed).collect();
    }
    let found = spans::with_others(settings::fields(content), spans::credentials(content, file_name));
    // OpenSSL writes a key's attributes in front of it.
    let key =
        memmem::find(content, b"-----BEGIN").map(|at| &content[at..]).filter(|rest| is_private_key(rest));
    found.into_iter().map(|span| (span.name, span.value)).chain(key.map(unnamed)).collect()
}

#[test]
fn a_private_keys_body_is_a_secret_whatever_stands_before_it() {
    const BODY: &str = "MIIEvQIBADANBgkqZr8Kq2Lm9Xw4Tb7Yc1VdHs5Ne3Pa6UqT41mm";
    for key in [
        format!(
            "Bag Attributes\n  friendlyName: a\n-----BEGIN PRIVATE KEY-----\n{BODY}\n-----END PRIVATE KEY-----\n"
        ),
        format!(
            "PuTTY-User-Key-File-3: ssh-ed25519\r\nEncryption: none\r\nPrivate-Lines: 1\r\n{BODY}\r\nPrivate-MAC: 1\r\n"
        ),
    ] {
        let values: Vec<_> = secrets("key", key.as_bytes()).into_iter().map(|(_, value)| value).collect();
        assert!(values.iter().any(|value| memmem::find(value, BODY.as_bytes()).is_some()), "{key}");
        assert!(values.iter().all(|value| memmem::find(value, b"none").is_none()), "{key}");
    }
}
