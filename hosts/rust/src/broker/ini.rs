//! Reads the `name = value` files in which clients keep their settings.

use std::path::Path;

pub(super) struct Entry {
    pub section: String,
    /// In small letters.
    pub name: String,
    pub value: String,
}

/// The text of `file`. It is empty if that cannot be read, as it would be to its client.
pub(super) fn text(file: &Path) -> String {
    // Reading a named pipe would wait for ever.
    let bytes = if file.is_file() { std::fs::read(file).unwrap_or_default() } else { Vec::new() };
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()
}

pub(super) fn entries(text: &str) -> Vec<Entry> {
    let (mut section, mut entries) = ("", Vec::new());
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            section = name.trim();
        } else if let Some((name, value)) = line.split_once(['=', ':']) {
            let name = name.trim().to_ascii_lowercase();
            entries.push(Entry { section: section.into(), name, value: unquoted(value.trim()) });
        }
    }
    entries
}

/// `value` without its quotes, or else without a comment after it.
fn unquoted(value: &str) -> String {
    if let Some(Ok(text)) = serde_json::Deserializer::from_str(value).into_iter().next() {
        return text;
    }
    let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split_once(quote));
    let (bare, _) =
        quoted.or_else(|| value.split_once(" #")).or_else(|| value.split_once(" ;")).unwrap_or((value, ""));
    bare.trim().into()
}
