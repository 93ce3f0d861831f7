//! Each way in which a marker could lose a secret, publish it, or hand it over.

use serde_json::json;

use super::*;

#[derive(Debug, PartialEq)]
pub(super) enum Fate {
    Unchanged,
    Restored(Value),
    Refused,
}
use Fate::*;

impl Run {
    /// The arguments that the child gets for a call.
    fn arguments(&mut self, tool: &str, input: &Value) -> Value {
        let kind = if input.is_string() { "custom_tool_call" } else { "tool_use" };
        let response =
            self.receive(&json!({ "content": [{ "type": kind, "name": tool, "input": input }] }).to_string());
        serde_json::from_str::<Value>(&response).unwrap()["content"][0]["input"].take()
    }

    fn call(&mut self, tool: &str, input: Value) -> Fate {
        match self.arguments(tool, &input) {
            same if same == input => Unchanged,
            failing if failing.to_string().contains("envsieve: this would save a redaction marker") => {
                assert!(!failing.to_string().contains(TOKEN) && !failing.to_string().contains("[redacted:"));
                Refused
            }
            restored => Restored(restored),
        }
    }

    pub(super) fn write(&mut self, path: &str, content: &str) -> Fate {
        self.call("Write", json!({ "file_path": path, "content": content }))
    }

    fn patch(&mut self, hunks: &str) -> Fate {
        self.call("apply_patch", patch(&hunks.replace('%', MARKER)))
    }
}

fn written(path: &str, content: &str) -> Fate {
    Restored(json!({ "file_path": path, "content": content }))
}

fn patch(hunks: &str) -> Value {
    json!(format!("*** Begin Patch\n{hunks}\n*** End Patch"))
}

#[test]
fn a_file_that_holds_the_secret_keeps_it_with_each_agents_tool() {
    let calls = |value: &str| {
        let edit = json!({ "old_string": value, "new_string": format!("{value} # rotated") });
        [
            ("Write", json!({ "file_path": "config.py", "content": value })),
            ("Edit", json!({ "file_path": "config.py", "old_string": value, "new_string": "" })),
            ("MultiEdit", json!({ "file_path": "config.py", "edits": [edit, edit] })),
            ("NotebookEdit", json!({ "notebook_path": "config.py", "new_source": value })),
            ("write_file", json!({ "content": value, "file_path": "config.py" })),
            ("replace", json!({ "file_path": "config.py", "new_string": value, "instruction": MARKER })),
            (
                "str_replace_based_edit_tool",
                json!({ "command": "create", "path": "config.py", "file_text": value }),
            ),
            (
                "apply_patch",
                patch(&format!("*** Update File: config.py\n@@ {value}\n {value}\n-{value}\n+{value}")),
            ),
            ("apply_patch", json!({ "input": patch(&format!("*** Add File: config.py\n+{value}")) })),
            (
                "apply_patch",
                json!({ "type": "update_file", "path": "config.py", "diff": format!("@@\n+{value}") }),
            ),
        ]
    };
    for ((tool, input), (_, restored)) in calls(MARKER).into_iter().zip(calls(TOKEN)) {
        assert_eq!(Run::after_reading().call(tool, input.clone()), Restored(restored));
        assert_eq!(Run::after_reading().with_file("config.py", "").call(tool, input), Refused, "{tool}");
    }
}

#[test]
fn a_secret_spreads_to_a_dotenv_file_and_to_no_other() {
    let mut run = Run::after_reading();
    assert_eq!(run.write("web/.env.local", MARKER), written("web/.env.local", TOKEN));
    for path in
        ["README.md", ".env.example", ".git/COMMIT_EDITMSG", ".env/notes.txt", "tracked/.env.production"]
    {
        assert_eq!(run.write(path, MARKER), Refused, "{path}");
    }
    assert_eq!(
        run.call("Write", json!({ "path": ".env", "file_path": "README.md", "content": MARKER })),
        Refused
    );
    assert_eq!(run.call("Write", json!({ "content": MARKER })), Refused);
}

#[test]
fn the_child_never_gets_a_value_that_it_did_not_send() {
    let mut run = Run::new().with_file("config.py", TOKEN).with_file(".env", TOKEN);
    run.send(&format!("{MARKER} {}", &TOKEN[1..]));
    for path in ["config.py", ".env", ".env.new"] {
        assert_eq!(run.write(path, MARKER), Refused);
    }
}

#[test]
fn a_marker_brings_back_its_own_bytes_and_no_more() {
    let url = "postgres://app:hunter22@db.test/shop";
    let mut run = Run::knowing(&[("DB_URL", url)]);
    assert_eq!(run.send("68756e7465723232"), "[redacted:DB_URL]");
    assert_eq!(run.write(".env", "[redacted:DB_URL]"), written(".env", "68756e7465723232"));
    assert_eq!(run.write(".env", "[redacted:DB_URL#2]"), Refused);
}

#[test]
fn one_value_of_a_name_does_not_replace_another_by_mistake() {
    let mut run =
        Run::knowing(&[("API_TOKEN", TOKEN), ("API_TOKEN", OTHER_TOKEN)]).with_file(".env.prod", OTHER_TOKEN);
    run.send(TOKEN);
    assert_eq!(run.write(".env.prod", MARKER), Refused);
    assert_eq!(run.send(OTHER_TOKEN), "[redacted:API_TOKEN#2]");
    assert_eq!(run.write(".env.prod", MARKER), Refused);
    assert_eq!(run.write(".env.prod", "[redacted:API_TOKEN#2]"), written(".env.prod", OTHER_TOKEN));
    run = run.with_file(".env", TOKEN);
    assert_eq!(run.write(".env", "[redacted:API_TOKEN#2]"), Refused);
    let both = format!("{TOKEN} {OTHER_TOKEN}");
    assert_eq!(
        run.write(".env.prod", "[redacted:API_TOKEN] [redacted:API_TOKEN#2]"),
        written(".env.prod", &both)
    );
}

#[test]
fn a_value_is_restored_as_its_file_spells_it() {
    let in_json = json!(PASSWORD).to_string();
    let mut run = Run::new().with_file("db.py", PASSWORD).with_file("a.ipynb", &in_json);
    assert_eq!(run.send_json(&json!([PASSWORD, in_json]))[1], "\"[redacted:DB_PASSWORD#2]\"");
    assert_eq!(run.write("db.py", "[redacted:DB_PASSWORD#2]"), written("db.py", PASSWORD));
    let cell = |source| json!({ "notebook_path": "a.ipynb", "new_source": source });
    assert_eq!(run.call("NotebookEdit", cell("[redacted:DB_PASSWORD]")), Restored(cell(PASSWORD)));
}

#[test]
fn a_marker_that_is_only_text_stays() {
    let mut run =
        Run::after_reading().with_file("docs.md", MARKER).with_file("both.md", &format!("{MARKER} {TOKEN}"));
    assert_eq!(run.write("docs.md", &format!("It shows {MARKER}.")), Unchanged);
    assert_eq!(run.write("new.md", "[redacted:NAME] and [redacted:"), Unchanged);
    assert_eq!(run.write("both.md", MARKER), Refused);
}

#[test]
fn each_line_of_a_patch_is_judged_by_its_own_file() {
    for hunks in [
        "*** Update File: config.py\n-%\n*** Add File: README.md\n+%",
        "*** Update File: config.py\n*** Move to: README.md\n+%",
        "*** Update File: README.md\n *** Update File: config.py\n+%",
        "*** Add File: config.py\n+a\n  *** Add File: README.md\n+%",
        "*** Update File: README.md\n+*** Update File: config.py\n+%",
    ] {
        assert_eq!(Run::after_reading().patch(hunks), Refused, "{hunks}");
    }
    let moved = "*** Update File: config.py\n*** Move to: settings.py\n %\n+DEBUG = 1";
    assert_eq!(Run::after_reading().patch(moved), Restored(patch(&moved.replace('%', TOKEN))));
}

#[test]
fn a_relative_path_starts_where_codex_says_that_it_works() {
    let mut run = Run::after_reading().with_file("/shop/api/settings.py", TOKEN);
    run.send_json(&json!(["<environment_context>\n  <cwd>/shop/api</cwd>\n</environment_context>", TOKEN]));
    assert_eq!(run.patch("*** Add File: config.py\n+%"), Refused);
    assert_eq!(run.write("settings.py", MARKER), written("settings.py", TOKEN));
    assert_eq!(run.write("/shop/api/settings.py", MARKER), written("/shop/api/settings.py", TOKEN));
}

#[test]
fn a_value_of_several_lines_stays_within_its_patch() {
    let value = format!("{TOKEN}\n{OTHER_TOKEN}");
    let mut run = Run::knowing(&[("API_TOKEN", &value)]);
    assert_eq!(run.send(&value), MARKER);
    let expected = patch(&format!("*** Add File: .env\n+A='{TOKEN}\n+{OTHER_TOKEN}'"));
    assert_eq!(run.patch("*** Add File: .env\n+A='%'"), Restored(expected));
}

#[test]
fn a_command_with_a_marker_fails_unless_it_only_reads() {
    let calls = |command: String| {
        [
            ("Bash", json!({ "command": command })),
            ("exec_command", json!({ "cmd": command, "path": "config.py" })),
            ("shell", json!({ "command": ["bash", "-lc", command] })),
            ("shell", json!({ "commands": ["cd src", command] })),
            ("write_stdin", json!({ "session_id": 1, "chars": command })),
            ("exec", json!(command)),
        ]
    };
    for (command, fate) in [
        ("git commit -m 'Rotate %'", Refused),
        ("echo '%' > config.py", Refused),
        ("apply_patch <<EOF\n*** Add File: .env\n+%\nEOF", Refused),
        ("grep -rnF '%' .", Unchanged),
    ] {
        for (tool, input) in calls(command.replace('%', MARKER)) {
            assert_eq!(Run::after_reading().call(tool, input), fate, "{tool} {command}");
        }
    }
}

#[test]
fn nothing_is_restored_for_a_tool_that_may_send_it_elsewhere() {
    let mut run = Run::after_reading();
    assert_eq!(run.call("WebFetch", json!({ "url": format!("https://shop.test/{MARKER}") })), Unchanged);
    assert_eq!(run.call("grep_search", json!({ "path": "config.py", "pattern": MARKER })), Unchanged);
    assert_eq!(run.call("mcp__chat__post", json!({ "content": MARKER })), Unchanged);
    assert_eq!(
        run.call("mcp__forge__write_file", json!({ "path": "config.py", "content": MARKER })),
        Refused
    );
    for input in [
        json!({ "files": [{ "path": "config.py", "content": MARKER }] }),
        json!({ "relative_path": "config.py", "content": MARKER }),
        json!({ "pathInProject": "config.py", "text": MARKER }),
    ] {
        assert_eq!(run.call("mcp__editor__save", input), Refused);
    }
    let arguments = json!({ "path": "config.py", "content": MARKER }).to_string();
    let call = json!({ "type": "function_call", "namespace": "mcp__forge", "name": "write_file", "arguments": arguments });
    assert!(run.receive(&json!({ "output": [call] }).to_string()).contains("envsieve: "));
}

#[test]
fn a_file_that_cannot_be_read_is_not_written() {
    let mut masker = Run::after_reading().masker;
    let call =
        json!({ "type": "tool_use", "name": "Write", "input": { "file_path": ".env", "content": MARKER } });
    assert_eq!(masker.push(0, json!({ "content": [call] }).to_string().as_bytes(), true).unwrap(), [".env"]);
    assert!(String::from_utf8(masker.release(0, &[], false).unwrap()).unwrap().contains("envsieve: "));
}

#[test]
fn a_secret_is_not_put_under_a_name_that_goes_into_web_pages() {
    let with = |content: &str| Run::after_reading().with_file(".env", &content.replace('%', TOKEN));
    for line in ["NEXT_PUBLIC_X=%", "export VITE_KEY = \"%\"", "A=1\nREACT_APP_URL=https://a.test/?key=%"] {
        assert_eq!(with("API_TOKEN=%").write(".env", &line.replace('%', MARKER)), Refused, "{line}");
        assert_eq!(
            with(line).write(".env", &line.replace('%', MARKER)),
            written(".env", &line.replace('%', TOKEN))
        );
    }
    assert_eq!(Run::after_reading().patch("*** Add File: .env\n+PUBLIC_KEY=%"), Refused);
}
