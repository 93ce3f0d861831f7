//! Sweeps source code for the variables that it reads, and holds them against a policy.

mod code;
mod shell;

use rustc_hash::FxHashSet;

use crate::document::Input;
use crate::failure::{Result, limit};
pub use crate::interface::{Discovery, Read, UnusedRule, WithheldRead};
use crate::pattern::{self, PatternSet};
use crate::policy::{Policy, Section};
use crate::text::{Lines, label};

const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    JavaScript,
    Python,
    Rust,
    Go,
    Shell,
    Dockerfile,
}

/// An offset, and the name that is read there if it is known.
type Found<'a> = (usize, Option<&'a str>);

fn language(path: &str, content: &[u8]) -> Option<Language> {
    let file = path.rsplit(['/', '\\']).next().unwrap_or(path).to_ascii_lowercase();
    let interpreter = content
        .strip_prefix(b"#!")
        .and_then(|line| line.split(|&byte| byte == b'\n').next())
        .unwrap_or_default();
    let runs = |program: &str| memchr::memmem::find(interpreter, program.as_bytes()).is_some();
    Some(match file.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "vue" | "svelte" | "astro" => {
            Language::JavaScript
        }
        "py" | "pyw" => Language::Python,
        "rs" => Language::Rust,
        "go" => Language::Go,
        "sh" | "bash" | "zsh" | "ksh" => Language::Shell,
        _ if file.split('.').any(|part| part == "dockerfile" || part == "containerfile") => {
            Language::Dockerfile
        }
        _ if runs("node") || runs("deno") || runs("bun") => Language::JavaScript,
        _ if runs("python") => Language::Python,
        _ if runs("sh") => Language::Shell,
        _ => return None,
    })
}

/// Whether a file that starts with `head` is in a language that `reads` knows.
pub fn is_source(path: &str, head: &[u8]) -> bool {
    language(path, head).is_some()
}

pub fn reads(input: &Input) -> Result<Vec<Read>> {
    limit(&input.name, input.content.len(), MAX_BYTES, "bytes")?;
    let text = String::from_utf8_lossy(&input.content);
    let found = match language(&input.name, &input.content) {
        Some(language @ (Language::Shell | Language::Dockerfile)) => shell::reads(&text, language),
        Some(language) => code::reads(&text, language),
        None => Vec::new(),
    };
    let lines = Lines::new(if found.is_empty() { b"" } else { text.as_bytes() });
    let mut found: Vec<_> = found.into_iter().map(|(at, name)| (lines.number(at), name)).collect();
    found.sort_unstable();
    found.dedup();
    Ok(found
        .into_iter()
        .map(|(line, name)| Read { name: name.map(label), file: input.name.clone(), line })
        .collect())
}

impl Policy {
    pub fn discover(&self, mut reads: Vec<Read>) -> Discovery {
        reads.sort_unstable_by(|a, b| (&a.name, &a.file, a.line).cmp(&(&b.name, &b.file, b.line)));
        let names: FxHashSet<&str> = reads.iter().filter_map(|read| read.name.as_deref()).collect();
        let own: Vec<_> = self.rules(Section::Allow).iter().filter(|rule| !rule.is_preset()).collect();
        let wildcards =
            PatternSet::new(own.iter().filter(|rule| !rule.is_exact()).map(|rule| &*rule.pattern), false);
        let wild_names: Vec<_> =
            names.iter().filter(|name| wildcards.find(name.as_bytes()).is_some()).collect();
        let is_read = |rule: &str| {
            names.contains(rule)
                || (rule.contains('*')
                    && wild_names.iter().any(|name| pattern::matches(rule.as_bytes(), name.as_bytes())))
        };
        let unused = own
            .iter()
            .filter(|rule| !is_read(&rule.pattern))
            .map(|rule| UnusedRule { rule: rule.pattern.clone(), source: rule.source() });
        let mut discovery = Discovery { withheld: Vec::new(), dynamic: Vec::new(), unused: unused.collect() };
        for read in reads {
            let Some(name) = read.name.clone() else {
                discovery.dynamic.push(read);
                continue;
            };
            let verdict = self.or_safeguard(self.decide_set_name(name.as_bytes()), name.as_bytes());
            if !verdict.kept() {
                discovery.withheld.push(WithheldRead {
                    name,
                    reason: verdict.reason,
                    file: read.file,
                    line: read.line,
                });
            }
        }
        discovery
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The identifier that `text` starts with, and the rest.
fn word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()))
}

/// What comes before the identifier that `text` ends with, and that identifier.
fn last_word(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(is_word).len())
}
