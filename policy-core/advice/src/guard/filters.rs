//! Programs that print what they read. Any other program is assumed not to print its input, which is true of
//! `wc` and `vercel env add`, for example.

use super::Guard;
use super::words::{JudgedWord, Leak, after_options, has_any, has_letter, option_value};

const FILTERS: &[&str] = &[
    "awk", "base32", "base64", "bat", "cat", "column", "comm", "cut", "dd", "diff", "egrep", "expand",
    "fgrep", "fmt", "fold", "gawk", "grep", "head", "hexdump", "iconv", "jq", "less", "more", "nl", "od",
    "paste", "perl", "rev", "rg", "sed", "shuf", "sort", "strings", "tac", "tail", "tee", "tr", "uniq",
    "xargs", "xxd", "yq",
];

/// A `grep` pattern with one of these words is assumed to select a secret, since the shell may have
/// credentials that the hook does not know of.
const CREDENTIAL_WORDS: [&str; 6] = ["key", "token", "secret", "pass", "auth", "credential"];

impl Guard<'_> {
    /// What `program` passes on of its `input` and its files.
    pub(super) fn filtered(
        &mut self,
        program: &str,
        arguments: &[JudgedWord],
        input: Option<&Leak>,
    ) -> Option<Leak> {
        if !FILTERS.contains(&program) {
            return None;
        }
        let is_grep = program.ends_with("grep") || program == "rg";
        let operands =
            after_options(arguments, if is_grep { &["-m", "-A", "-B", "-C"] } else { &["-F", "-v"] });
        if program == "tee" {
            let leak = input?;
            self.stored.extend(operands.iter().map(|file| (file.text.clone(), leak.clone())));
            return Some(leak.clone());
        }
        let mut files = operands.iter().skip(usize::from(is_grep));
        let leak = files.find_map(|file| self.content_of(file)).or(input.cloned())?;
        let is_listing = matches!(leak, Leak::Listing(_));
        let script = operands.first().map_or("", |word| &word.text);
        let is_harmless = match program {
            _ if is_grep
                && (has_letter(arguments, "qcl")
                    || has_any(arguments, &["--quiet", "--silent", "--count"])) =>
            {
                true
            }
            _ if is_grep => is_listing && self.selects_no_secret(script, arguments),
            "cut" => {
                let fields =
                    (option_value(arguments, "-d", "--delimiter"), option_value(arguments, "-f", "--fields"));
                is_listing && fields == (Some("="), Some("1"))
            }
            "awk" | "gawk" => {
                let has_names = is_listing && option_value(arguments, "-F", "--field-separator") == Some("=");
                prints_no_value(script, has_names)
            }
            "sed" => is_listing && replaces_values(script),
            "jq" => script.split('|').any(drops_values),
            "diff" => has_letter(arguments, "q"),
            "dd" => arguments.iter().any(|word| word.text.starts_with("of=")),
            _ => false,
        };
        (!is_harmless).then_some(leak)
    }

    /// Whether `grep` prints no secret from a listing of the environment. Only plain words and `|` are
    /// understood.
    fn selects_no_secret(&self, pattern: &str, arguments: &[JudgedWord]) -> bool {
        if has_letter(arguments, "vABC") || arguments.iter().filter(|word| word.text == "-e").count() > 1 {
            return false;
        }
        if has_letter(arguments, "o") && matches_names_only(pattern) {
            return true;
        }
        let pattern = pattern.to_lowercase().replace(['\\', '(', ')'], "");
        pattern.split('|').all(|choice| {
            let word = choice.trim_matches(['^', '$']).trim_end_matches(".*");
            let is_plain =
                !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_=-".contains(c));
            let selects = |line: &String| {
                if choice.starts_with('^') { line.starts_with(word) } else { line.contains(word) }
            };
            is_plain
                && !CREDENTIAL_WORDS.iter().any(|known| word.contains(known))
                && !self.secret_lines.iter().any(selects)
        })
    }
}

/// Whether one step of a jq program passes on only names or a count.
fn drops_values(step: &str) -> bool {
    let step = step.trim_start_matches([' ', '[', '(']);
    (step.starts_with("keys") || step.starts_with("length")) && !step.contains(',')
}

/// Whether a pattern starts with its line and cannot reach past the first `=`, as `^[^=]*` and `^\w+=` do.
fn matches_names_only(pattern: &str) -> bool {
    let Some(rest) = pattern.strip_prefix('^') else { return false };
    let rest = ["[^=]", "\\w", "\\+"].iter().fold(rest.to_owned(), |rest, known| rest.replace(known, ""));
    rest.trim_end_matches('=').chars().all(|c| c.is_ascii_alphanumeric() || "_[]-*+".contains(c))
}

/// Whether an awk program prints no more than lengths, counts and, if it `has_names`, first fields.
fn prints_no_value(script: &str, has_names: bool) -> bool {
    let Some((_, printed)) = script.split_once("print") else { return false };
    let mut printed = printed.replace("length($0)", "").replace("length($2)", "");
    if has_names {
        printed = printed.replace("$1", "name");
    }
    !printed.contains('$') && !printed.trim_start().starts_with(['}', ';'])
}

/// Whether a sed script is like `s/=.*/=hidden/`.
fn replaces_values(script: &str) -> bool {
    let pattern = script.strip_prefix('s').and_then(|rest| rest.get(1..));
    pattern.is_some_and(|pattern| pattern.starts_with("=.*") || pattern.starts_with("=.+"))
        && !script.contains('&')
}
