//! Writes a manifest as YAML in which every string stays a string, for any reader. YAML libraries
//! quote by version 1.2's rules, under which kubectl would read `on` or `0440` as another type.

use serde_json::Value;

pub fn render(value: &Value) -> String {
    let mut text = String::new();
    block(value, 0, false, &mut text);
    text
}

/// `follows_dash` says that the first line continues a list item's, and so is not indented.
fn block(value: &Value, indent: usize, follows_dash: bool, text: &mut String) {
    let margin = |position: usize| " ".repeat(if follows_dash && position == 0 { 0 } else { indent });
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            for (position, (key, value)) in entries.iter().enumerate() {
                let is_block = value.as_object().is_some_and(|map| !map.is_empty()) || value.get(0).is_some();
                *text +=
                    &format!("{}{}:{}", margin(position), string(key), if is_block { "\n" } else { " " });
                block(value, indent + 2, false, text);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (position, item) in items.iter().enumerate() {
                *text += &format!("{}- ", margin(position));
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
