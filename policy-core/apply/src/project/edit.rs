//! Edits a manifest's text in place, so that a refresh changes only the lines that it must.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde_json::Value;
use serde_json::value::RawValue;

/// A new entry's keys and values, in order.
pub(super) type NewEntry<'a> = [(&'static str, &'a str); 4];

/// Edits `text`, which must be a valid manifest. Keeps each entry of `vars` whose flag in `stays` is true,
/// appends the `added` entries, and sets `generated_at` to `now` if the manifest has that field.
pub(super) fn apply(
    text: &str,
    stays: &[bool],
    added: &[NewEntry<'_>],
    now: &str,
) -> serde_json::Result<String> {
    let object = text.trim_start_matches('\u{feff}').trim();
    let fields: FxHashMap<String, &RawValue> = serde_json::from_str(object)?;
    let indent = last_line(inner_edges(object).0);
    let mut edits = Vec::new();
    if let Some(time) = fields.get("generated_at") {
        edits.push((range_in(text, time.get()), Value::from(now).to_string()));
    }
    match fields.get("vars").map(|vars| vars.get()) {
        Some(vars) => {
            let entries: Vec<&RawValue> =
                if vars == "null" { Vec::new() } else { serde_json::from_str(vars)? };
            let list = if entries.is_empty() {
                new_list(added, indent)
            } else {
                edit_list(vars, &entries, stays, added)
            };
            edits.push((range_in(text, vars), list));
        }
        None => {
            let end = range_in(text, object).end - "}".len() - inner_edges(object).1.len();
            edits.push((end..end, format!(",{indent}\"vars\": {}", new_list(added, indent))));
        }
    }
    // From the last to the first, so that no edit moves another.
    edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut text = text.to_owned();
    for (range, new) in edits {
        text.replace_range(range, &new);
    }
    Ok(text)
}

/// The byte range of `part` in `whole`, of which it must be a slice.
fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The white space just inside the opening and the closing bracket of an object or a list.
fn inner_edges(bracketed: &str) -> (&str, &str) {
    let inside = &bracketed[1..bracketed.len() - 1];
    (&inside[..inside.len() - inside.trim_start().len()], &inside[inside.trim_end().len()..])
}

/// White space from its last line break on, and so without blank lines.
fn last_line(space: &str) -> &str {
    match space.rfind('\n') {
        Some(at) if space[..at].ends_with('\r') => &space[at - 1..],
        Some(at) => &space[at..],
        None => space,
    }
}

/// `indent` is the white space before each of the manifest's own fields.
fn new_list(added: &[NewEntry<'_>], indent: &str) -> String {
    let deeper = format!("{indent}{}", indent.trim_start_matches(['\r', '\n']));
    let entries: Vec<_> =
        added.iter().map(|entry| format!("{deeper}{}", entry_like(r#"{ "": "" }"#, entry))).collect();
    format!("[{}{indent}]", entries.join(","))
}

/// `entries` are slices of `list`, and there is at least one.
fn edit_list(list: &str, entries: &[&RawValue], stays: &[bool], added: &[NewEntry<'_>]) -> String {
    let (opening, closing) = inner_edges(list);
    let mut body = String::new();
    let mut append = |separator: &str, entry: &str| {
        let before = if body.is_empty() { opening } else { separator };
        body.push_str(before);
        body.push_str(entry);
    };
    let (mut end_of_previous, mut last) = (1, "");
    for (entry, stays) in entries.iter().zip(stays) {
        let range = range_in(list, entry.get());
        if *stays {
            append(&list[end_of_previous..range.start], entry.get());
        }
        (end_of_previous, last) = (range.end, entry.get());
    }
    for entry in added {
        append(&comma(opening, last), &entry_like(last, entry));
    }
    if body.is_empty() { "[]".into() } else { format!("[{body}{closing}]") }
}

fn has_spaces(model: &str) -> bool {
    model.contains("\": ")
}

/// The comma and white space to put between the members of a list or an object. `opening` is the white space
/// before its first member, and `model` is an object whose spacing is copied.
fn comma(opening: &str, model: &str) -> String {
    if opening.contains('\n') {
        format!(",{}", last_line(opening))
    } else if has_spaces(model) {
        ", ".into()
    } else {
        ",".into()
    }
}

/// `entry`, laid out as the object `model` is.
fn entry_like(model: &str, entry: &NewEntry<'_>) -> String {
    let (opening, closing) = inner_edges(model);
    let colon = if has_spaces(model) { ": " } else { ":" };
    let fields = entry.map(|(key, value)| format!("\"{key}\"{colon}{}", Value::from(value)));
    format!("{{{opening}{}{closing}}}", fields.join(&comma(opening, model)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEW: NewEntry<'_> = [("name", "N\""), ("b", "2"), ("c", "3"), ("d", "4")];

    #[test]
    fn a_new_entry_is_laid_out_like_the_last_and_nothing_else_moves() {
        for (before, entry, after) in [
            (r#"{"vars":[{"name":"A"}"#, r#",{"name":"N\"","b":"2","c":"3","d":"4"}"#, r#"],"n":1.50}"#),
            (
                "\u{feff}{\r\n\t\"vars\": [\r\n\r\n\t\t{ \"name\": \"\\u0041\",   \"x\": [] }",
                ",\r\n\t\t{ \"name\": \"N\\\"\", \"b\": \"2\", \"c\": \"3\", \"d\": \"4\" }",
                "\r\n\t]\r\n}\r\n\r\n",
            ),
            (
                "{\n \"vars\": [\n  {\n   \"name\": \"A\"\n  }",
                ",\n  {\n   \"name\": \"N\\\"\",\n   \"b\": \"2\",\n   \"c\": \"3\",\n   \"d\": \"4\"\n  }",
                "\n ]\n}",
            ),
        ] {
            assert_eq!(
                apply(&format!("{before}{after}"), &[true], &[NEW], "now").unwrap(),
                format!("{before}{entry}{after}")
            );
        }
    }

    #[test]
    fn any_entries_can_be_removed() {
        let without = |stays: [bool; 3]| {
            apply(r#"{"vars": [ {"a": 1}, {"b": 2},  {"c": 3} ]}"#, &stays, &[], "").unwrap()
        };
        assert_eq!(without([false, true, true]), r#"{"vars": [ {"b": 2},  {"c": 3} ]}"#);
        assert_eq!(without([true, false, false]), r#"{"vars": [ {"a": 1} ]}"#);
        assert_eq!(without([false; 3]), r#"{"vars": []}"#);
    }

    #[test]
    fn a_manifest_without_entries_gets_its_first() {
        for vars in ["", ",\n  \"vars\": []", ",\n  \"vars\": null"] {
            let text =
                apply(&format!("{{\n  \"generated_at\": \"\"{vars}\n}}\n"), &[], &[NEW], "now").unwrap();
            let entry = r#"{ "name": "N\"", "b": "2", "c": "3", "d": "4" }"#;
            assert_eq!(
                text,
                format!("{{\n  \"generated_at\": \"now\",\n  \"vars\": [\n    {entry}\n  ]\n}}\n")
            );
        }
    }
}
