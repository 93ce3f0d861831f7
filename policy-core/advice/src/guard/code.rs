//! One-liners in other languages that print the environment, such as `node -p process.env.X`.

use policy_syntax::shell::split_name;

use super::Guard;
use super::words::{JudgedWord, Leak, has_any};
use crate::discover::last_word;

/// Each interpreter, and how its code gets at the environment.
const ACCESSORS: [(&[&str], &[&str]); 7] = [
    (&["node", "bun", "deno", "tsx", "ts-node"], &["process.env", "Bun.env", "Deno.env"]),
    (&["python"], &["os.environ", "os.getenv"]),
    (&["ruby"], &["ENV"]),
    (&["perl"], &["$ENV", "%ENV"]),
    (&["php"], &["getenv", "$_ENV"]),
    (&["awk", "gawk"], &["ENVIRON"]),
    (&["jq", "yq"], &["$ENV", "env"]),
];
const PRINTERS: &[&str] = &[
    "log", "error", "warn", "info", "dir", "table", "write", "print", "printf", "pprint", "puts", "p", "pp",
    "say", "echo", "print_r", "var_dump",
];
/// Calls whose result still reveals their argument. The empty name stands for plain parentheses.
const SHOWING: &[&str] =
    &["", "stringify", "inspect", "entries", "values", "String", "dumps", "dict", "str", "repr", "format"];
/// Methods of the environment that return all its values. Those in `LOOKUPS` return one value.
const WHOLE: &[&str] = &["items", "values", "copy", "toObject", "to_h", "inspect"];
const LOOKUPS: &[&str] = &["get", "fetch"];
/// Code that, right after a value, means that the value is only tested or measured, and not shown.
const TESTS: &[&str] = &[
    ".length",
    "?.length",
    ".size",
    ".nil?",
    ".empty?",
    ".startsWith",
    "?.startsWith",
    ".startswith",
    "==",
    "!=",
    "? ",
    "?'",
    "?\"",
    "&&",
    "is ",
    "and ",
    "else ",
];
/// How many characters before an accessor are searched for a call that prints it.
const REACH: usize = 512;

impl Guard<'_> {
    /// What an interpreter's inline code would print. The code is in `arguments` or in `fed`, a
    /// here-document.
    pub(super) fn printed_by_code(
        &self,
        program: &str,
        arguments: &[JudgedWord],
        fed: Option<&str>,
    ) -> Option<Leak> {
        let language = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let (_, accessors) = ACCESSORS.iter().find(|(programs, _)| programs.contains(&language))?;
        let is_jq = matches!(language, "jq" | "yq");
        let prints_result =
            is_jq || (accessors.contains(&"process.env") && has_any(arguments, &["-p", "--print", "-pe"]));
        for code in arguments.iter().map(|word| &*word.text).chain(fed) {
            for (at, accessor) in accessors.iter().flat_map(|accessor| code.match_indices(accessor)) {
                let (before, after) = (code.split_at(at).0, code.split_at(at + accessor.len()).1);
                let is_own_word = !before.ends_with(|c: char| c.is_alphanumeric() || "_./-$".contains(c))
                    && split_name(after).0.is_empty();
                // For jq, `env.json` is a file, and `--arg env prod` a name.
                let is_code = !is_jq || !has_any(arguments, &["--arg", "--argjson"]) || code != "env";
                if is_own_word
                    && is_code
                    && let Some((leak, rest)) = self.accessed(program, after)
                    && !is_only_tested(before, rest, is_jq)
                    && is_printed(before, prints_result)
                {
                    return Some(leak);
                }
            }
        }
        None
    }

    /// What an accessor reads, going by the code `after` it, and the code that follows the read.
    fn accessed<'c>(&self, program: &str, after: &'c str) -> Option<(Leak, &'c str)> {
        let listing = Leak::Listing(format!("`{program}`"));
        let key = match after.strip_prefix('.').map(split_name) {
            Some((method, rest)) if WHOLE.contains(&method) => return Some((listing, rest)),
            Some((method, rest)) if LOOKUPS.contains(&method) => rest,
            Some((name, rest)) => return Some((self.variable(name)?, rest)),
            None if after.starts_with(['[', '(', '{']) && !after.starts_with("()") => after,
            None => return Some((listing, after)),
        };
        let (name, rest) = split_name(key.trim_start_matches(['[', '(', '{', '"', '\'']));
        Some((self.variable(name)?, rest.split_once([']', ')', '}'])?.1))
    }
}

/// Whether the code between `before` and `after` is only counted, compared or asked for its names.
fn is_only_tested(before: &str, after: &str, is_jq: bool) -> bool {
    let (before, after) = (before.trim_end(), after.trim_start());
    let is_reduced = is_jq && ["keys", "length", "has("].iter().any(|filter| after.contains(filter));
    let is_condition = ["!", " in", " if", " not", "typeof", "=="].iter().any(|word| before.ends_with(word));
    let is_key = after.starts_with(':') && is_jq;
    is_reduced || is_condition || is_key || TESTS.iter().any(|test| after.starts_with(test))
}

/// Whether the expression that follows `before` is printed, by the calls that are open around it.
fn is_printed(before: &str, prints_result: bool) -> bool {
    let (mut closed, mut statement) = (0, before);
    for (at, c) in before.char_indices().rev().take(REACH) {
        match c {
            ')' => closed += 1,
            '(' if closed > 0 => closed -= 1,
            '(' => match last_word(before.split_at(at).0.trim_end()).1 {
                call if PRINTERS.contains(&call) => return true,
                call if SHOWING.contains(&call) => {}
                _ => return false,
            },
            ';' | '\n' if statement.len() == before.len() => statement = before.split_at(at + 1).1,
            _ => {}
        }
    }
    // Ruby, Perl and awk print without parentheses.
    let (first, rest) =
        split_name(statement.trim_start().trim_start_matches("BEGIN").trim_start_matches(['{', ' ']));
    prints_result
        || (PRINTERS.contains(&first) && rest.starts_with(' ') && !rest.trim_start().starts_with('='))
}
