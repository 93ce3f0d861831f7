//! Writes a manifest as YAML in which every string stays a string, for any reader.

use serde_json::Value;

pub fn render(value: &Value) -> String {
    let mut text = String::new();
    block(value, 0, false, &mut text);
    text
}

/// With `inline`, the first line follows a dash and is not indented.
fn block(value: &Value, indent: usize, mut inline: bool, text: &mut String) {
    let mut start_line =
        |text: &mut String| text.push_str(&" ".repeat(if std::mem::take(&mut inline) { 0 } else { indent }));
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            for (key, value) in entries {
                start_line(text);
                let is_block = value.as_object().is_some_and(|map| !map.is_empty()) || value.get(0).is_some();
                *text += &format!("{}:{}", string(key), if is_block { "\n" } else { " " });
                block(value, indent + 2, false, text);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                start_line(text);
                text.push_str("- ");
                block(item, indent + 2, true, text);
            }
        }
        Value::String(word) => *text += &format!("{}\n", string(word)),
        other => *text += &format!("{other}\n"),
    }
}

fn string(text: &str) -> String {
    let is_keyword = ["true", "false", "yes", "no", "y", "n", "on", "off", "null"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word));
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    if is_word && !is_keyword {
        return text.to_owned();
    }
    let escape = |c: char| match c {
        '"' | '\\' | '\n' => c.escape_default().to_string(),
        _ if c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') =>
        {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
