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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_read_however_it_is_quoted() {
        for line in ["cert=/a b", "CERT : /a b # why", r#"cert = "/a\u0020b" ; why"#, "cert = '/a b'"] {
            let text = format!("# cert = other\r\n[ global ]\r\n{line}\r\n");
            let found: Vec<_> =
                entries(&text).into_iter().map(|one| [one.section, one.name, one.value]).collect();
            assert_eq!(found, [["global", "cert", "/a b"]], "{line}");
        }
    }

    #[test]
    fn a_byte_order_mark_is_dropped_and_what_is_no_file_is_empty() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("file"), "\u{feff}a=b").unwrap();
        assert_eq!(["file", "missing", "."].map(|name| text(&folder.path().join(name))), ["a=b", "", ""]);
    }
}
