//! The strings in an agent's file of settings, be it JSON, TOML or dotenv. A file with an error gives as many
//! as can be read, since an agent may be more lenient than a parser.

use toml::de::{DeTable, DeValue};

use crate::dotenv::DotenvFile;

/// Anything deeper is taken to be at this depth, which keeps the work linear.
const MOST_DEPTH: usize = 8;

pub struct Field {
    /// The keys that lead to it. A dotenv file's variables are under `env`.
    pub parents: Vec<String>,
    /// Its key or, in a list, the string before it, as an option stands before its value.
    pub name: String,
    pub value: String,
}

/// The end of `path` tells the format.
pub fn fields(path: &str, content: &[u8]) -> Vec<Field> {
    let text = String::from_utf8_lossy(content);
    let (text, mut found) = (text.trim_start_matches('\u{feff}'), Vec::new());
    if path.ends_with(".toml") {
        let root = DeValue::Table(DeTable::parse_recoverable(text).0.into_inner());
        in_toml(&root, &mut Vec::new(), &mut found);
    } else if path.ends_with(".env") {
        found.extend(DotenvFile::read(path, text, |_| false).assignments().map(|assignment| Field {
            parents: vec!["env".into()],
            name: assignment.name.clone(),
            value: assignment.value.clone(),
        }));
    } else {
        in_json(text, &mut found);
    }
    found
}

fn field(parents: &[String], name: &str, value: &str) -> Field {
    Field {
        parents: parents.iter().take(MOST_DEPTH).cloned().collect(),
        name: name.into(),
        value: value.into(),
    }
}

fn in_toml(container: &DeValue<'_>, parents: &mut Vec<String>, found: &mut Vec<Field>) {
    for (key, value) in container.as_table().into_iter().flatten() {
        if let Some(text) = value.get_ref().as_str() {
            found.push(field(parents, key.get_ref(), text));
        } else if parents.len() < MOST_DEPTH {
            parents.push(key.get_ref().to_string());
            in_toml(value.get_ref(), parents, found);
            parents.pop();
        }
    }
    let mut before = "";
    for item in container.as_array().into_iter().flatten() {
        match item.get_ref().as_str() {
            Some(text) => found.push(field(parents, std::mem::replace(&mut before, text), text)),
            None => in_toml(item.get_ref(), parents, found),
        }
    }
}

/// Reads strings and brackets only, so comments and trailing commas do no harm.
fn in_json(mut rest: &str, found: &mut Vec<Field>) {
    const MOST_NAME: usize = 256;
    let (mut open, mut name) = (Vec::<String>::new(), String::new());
    while let Some(next) = rest.find(['"', '/', '{', '[', '}', ']']).and_then(|start| rest.get(start..)) {
        let after = |end: &str| next.split_once(end).map_or("", |(_, after)| after);
        rest = next.get(1..).unwrap_or("");
        match next.as_bytes() {
            [b'/', b'/', ..] => rest = after("\n"),
            [b'/', b'*', ..] => rest = after("*/"),
            [b'{' | b'[', ..] => open.push(std::mem::take(&mut name)),
            [b'}' | b']', ..] => (_, name) = (open.pop(), String::new()),
            [b'"', ..] => {
                let text;
                (text, rest) = json_string(next);
                if !rest.trim_start().starts_with(':') {
                    found.push(field(open.get(1..).unwrap_or(&[]), &name, &text));
                }
                name = text.chars().take(MOST_NAME).collect();
            }
            _ => {}
        }
    }
}

/// The string that `text` starts with, and what follows it.
fn json_string(text: &str) -> (String, &str) {
    let mut is_escaped = false;
    let length = text.bytes().skip(1).position(|byte| {
        let is_end = byte == b'\n' || (byte == b'"' && !is_escaped);
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    });
    let (literal, rest) = text.split_at(length.map_or(text.len(), |length| length + 2));
    (serde_json::from_str(literal).unwrap_or_else(|_| literal.trim_matches(['"', '\n']).into()), rest)
}

#[test]
fn each_format_gives_the_same_fields() {
    let read = |path: &str, content: &str| -> Vec<String> {
        let shown = |Field { parents, name, value }| format!("{}/{name}={value}", parents.join("."));
        fields(path, content.as_bytes()).into_iter().map(shown).collect()
    };
    let expected = ["a.args/=--key", "a.args/--key=k\"", "a.env/URL=http://x"];
    let json = "\u{feff}{ // \"no\"\r\n\"a\": {\"n\": 1, \"args\": [\"--key\", \"k\\\"\",], /* { */ \"env\": {\"URL\": \"http://x\"},}}";
    assert_eq!(read("mcp.json", json), expected);
    assert_eq!(read("config.toml", "[a]\nargs = ['--key', 'k\"']\nenv.URL = 'http://x'\n[broken"), expected);
}
