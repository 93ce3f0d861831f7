//! The secrets in a credential store, such as `~/.netrc`. The child sees none of the file, so its secrets are
//! read only in order to mask them.

use memchr::memmem;

use super::{settings, spans};

pub(super) fn is_private_key(content: &[u8]) -> bool {
    memmem::find(content, b"PRIVATE KEY-----").is_some() || content.starts_with(b"PuTTY-User-Key-File-")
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
    found.into_iter().map(|span| (span.name, span.value)).collect()
}
