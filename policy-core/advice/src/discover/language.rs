//! The languages that `discover` reads.

use super::syntax::last_line;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    JavaScript,
    Python,
    Rust,
    Go,
    Shell,
    Dockerfile,
}

impl Language {
    /// Detects the language by the file's name, or else by its `#!` line.
    pub(super) fn of(path: &str, content: &[u8]) -> Option<Self> {
        let file = path.rsplit_once(['/', '\\']).map_or(path, |(_, file)| file).to_ascii_lowercase();
        let interpreter =
            content.strip_prefix(b"#!").and_then(|rest| rest.split(|&byte| byte == b'\n').next());
        // The folders on the way say nothing: `/home/ubuntu/` holds `bun`.
        let programs = interpreter.into_iter().flat_map(|line| line.split(u8::is_ascii_whitespace));
        let names: Vec<_> = programs.filter_map(|path| path.rsplit(|&byte| byte == b'/').next()).collect();
        let runs =
            |program: &str| names.iter().any(|name| memchr::memmem::find(name, program.as_bytes()).is_some());
        Some(match file.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "vue" | "svelte" | "astro" => {
                Self::JavaScript
            }
            "py" | "pyw" => Self::Python,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "sh" | "bash" | "zsh" | "ksh" => Self::Shell,
            _ if file.split('.').any(|part| part == "dockerfile" || part == "containerfile") => {
                Self::Dockerfile
            }
            _ if runs("node") || runs("deno") || runs("bun") => Self::JavaScript,
            _ if runs("python") => Self::Python,
            _ if runs("sh") => Self::Shell,
            _ => return None,
        })
    }

    /// Whether the line that `before` ends in is a comment line, or Python's `from os import`.
    pub(super) fn is_comment(self, before: &str) -> bool {
        let line = last_line(before).trim_start();
        let openers: &[&str] = if self == Self::Python { &["#", "from os import"] } else { &["//", "* "] };
        openers.iter().any(|opener| line.starts_with(opener))
    }
}

#[test]
fn a_scripts_language_is_told_by_its_interpreters_own_name() {
    assert!(Language::of("run", b"#!/home/ubuntu/venv/bin/python\n") == Some(Language::Python));
    assert!(Language::of("run", b"#!/usr/bin/env -S node --flag\n") == Some(Language::JavaScript));
    assert!(Language::of("run", b"#!/usr/share/bin/perl\n").is_none());
}
