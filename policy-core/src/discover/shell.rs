//! Reads of the environment in shell scripts and Dockerfiles: each `$NAME` that the file does not set first.

use rustc_hash::FxHashMap;

use super::{Found, Language, last_word, word};
use crate::pattern;

/// The shell sets these itself.
const OWN: &[&str] = &[
    "_",
    "BASH",
    "BASH_*",
    "BASHPID",
    "COMP_*",
    "COMPREPLY",
    "EUID",
    "FUNCNAME",
    "HOSTNAME",
    "IFS",
    "LINENO",
    "OLDPWD",
    "OPTARG",
    "OPTIND",
    "OSTYPE",
    "PIPESTATUS",
    "PPID",
    "RANDOM",
    "REPLY",
    "SECONDS",
    "SHLVL",
    "UID",
    "ZSH_VERSION",
];

/// The names that a line gives a value, without reading them.
fn assigned(line: &str, language: Language) -> Vec<&str> {
    let mut names: Vec<_> = line
        .match_indices('=')
        .filter_map(|(at, _)| {
            let (before, name) = last_word(line.get(..at)?.trim_end_matches('+'));
            (before.is_empty() || before.ends_with([' ', '\t', ';', '(', '&'])).then_some(name)
        })
        .collect();
    for command in line.split([';', '|', '&']) {
        let mut words = command
            .split_whitespace()
            .skip_while(|word| matches!(*word, "while" | "do" | "then" | "if") || word.contains('='));
        let count = match words.next() {
            Some("read" | "local" | "declare" | "typeset" | "mapfile" | "getopts") => usize::MAX,
            Some("for" | "select") => 1,
            Some(keyword)
                if language == Language::Dockerfile
                    && ["ARG", "ENV"].iter().any(|known| known.eq_ignore_ascii_case(keyword)) =>
            {
                1
            }
            _ => 0,
        };
        names.extend(words.take(count).map(|name| word(name).0));
    }
    names
}

pub(super) fn reads(text: &str, language: Language) -> Vec<Found<'_>> {
    let (mut found, mut set_at) = (Vec::new(), FxHashMap::default());
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let (mut quote, mut is_escaped, mut code) = (None, false, line);
        for (at, c) in line.char_indices() {
            let (before, after) =
                (line.get(..at).unwrap_or_default(), line.get(at + 1..).unwrap_or_default());
            match c {
                _ if std::mem::take(&mut is_escaped) => {}
                '\\' => is_escaped = quote != Some('\''),
                '\'' | '"' if quote.is_none_or(|open| open == c) => quote = quote.xor(Some(c)),
                '#' if quote.is_none() && (before.is_empty() || before.ends_with(char::is_whitespace)) => {
                    code = before;
                    break;
                }
                '$' if quote == Some('\'') => {}
                '$' if after.starts_with("{!")
                    && !word(after.get(2..).unwrap_or_default()).1.starts_with('[') =>
                {
                    found.push((start + at, None, false))
                }
                '$' => {
                    let (name, rest) =
                        word(after.strip_prefix('{').map_or(after, |inner| inner.trim_start_matches('#')));
                    let has_default =
                        after.starts_with('{') && rest.trim_start_matches(':').starts_with(['-', '=', '?']);
                    found.extend(name.starts_with(|c: char| !c.is_ascii_digit()).then_some((
                        start + at,
                        Some(name),
                        has_default,
                    )));
                }
                _ => {}
            }
        }
        for name in assigned(code, language) {
            set_at.entry(name).or_insert(start..start + line.len());
        }
        start += line.len();
    }
    // A function may use a lower-case name above the line that sets it; `X=${X:-1}` reads what it sets.
    let is_inherited = |at: usize, name: &str, has_default: bool| {
        set_at.get(name).is_none_or(|line| {
            !name.contains(char::is_lowercase)
                && (at < line.start
                    || (at < line.end
                        && (has_default
                            || (at - line.start < 1000
                                && text.get(line.start..at).is_some_and(|so_far| !so_far.contains(';'))))))
        })
    };
    let reads = found.into_iter().filter(|(at, name, has_default)| {
        name.is_none_or(|name| {
            is_inherited(*at, name, *has_default) && !pattern::listed(OWN, name.as_bytes())
        })
    });
    reads.map(|(at, name, _)| (at, name)).collect()
}
