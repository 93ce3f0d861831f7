//! The copy of a dotenv file, line by line.

use policy_rules::policy::Policy;
use policy_secrets::secret::evidence::{Look, look};
use policy_secrets::secret::{label, token};
use policy_syntax::dotenv::{Assignment, DotenvFile, Line};
use policy_types::environment::Variable;

use super::contents::Stored;
use super::sieve::Sieve;
use super::spans::Pair;
use super::{shell, spans};

const WITHHELD: &str = "is withheld: see `envsieve explain`";

/// Every assignment, once for each value that different dotenv parsers would read from it.
pub(super) fn variables(document: &DotenvFile) -> impl Iterator<Item = Variable<'_>> {
    document.assignments().flat_map(readings)
}

fn readings(assignment: &Assignment) -> impl Iterator<Item = Variable<'_>> {
    let values = [&assignment.value].into_iter().chain(&assignment.other_readings);
    values.map(|value| Variable { name: assignment.name.as_bytes(), value: value.as_bytes() })
}

/// The secrets in text that assigns nothing, such as an old key in a comment.
pub(super) fn secrets_in_prose(policy: &Policy, text: &[u8], file_name: &str) -> Vec<Pair> {
    let found = spans::with_others(shell::assignments(policy, text), spans::credentials(text, file_name));
    found.into_iter().map(|span| (span.name, span.value)).collect()
}

/// The copy, and what is left out of it. A value that is left out need not be a secret.
pub(super) fn copy(
    document: &DotenvFile,
    file_name: &str,
    sieve: &Sieve<'_>,
    stored: &Stored,
) -> (Vec<u8>, Vec<Pair>) {
    let (mut copy, mut copied, mut withheld) = (String::new(), 0, Vec::new());
    let mut replace = |range: &std::ops::Range<usize>, text: &str| {
        copy.extend([&document.text[copied..range.start], text]);
        copied = range.end;
    };
    let is_stored = |assignment| readings(assignment).all(|reading| stored.contains(reading.value));
    for (range, line) in &document.lines {
        let comment = match line {
            Line::Assignment(assignment) if !is_stored(assignment) && !stays(assignment, sieve) => {
                replace(range, &in_place_of(assignment, sieve));
                withheld
                    .extend(readings(assignment).map(|reading| (reading.name.into(), reading.value.into())));
                continue;
            }
            Line::Assignment(assignment) => assignment.comment_start..range.end,
            _ if stored.contains(document.text[range.clone()].as_bytes()) => continue,
            // A word alone may be a password that was pasted there.
            Line::Name(name) if name.contains(|c: char| c.is_ascii_lowercase()) => {
                replace(range, &format!("# a line {WITHHELD}"));
                withheld.push((b"a line".into(), name.clone().into()));
                continue;
            }
            Line::Name(_) | Line::Comment | Line::Option => range.clone(),
        };
        let text = &document.text.as_bytes()[comment.clone()];
        if stored.contains(text) {
            continue;
        }
        let secrets = secrets_in_prose(sieve.policy, text, file_name);
        if !secrets.is_empty() || sieve.holds_withheld(text) || seems_to_hold_a_secret(text) {
            let space = if comment.start == range.start { "" } else { " " };
            replace(&comment, &format!("{space}# a comment {WITHHELD}"));
            withheld.extend(if secrets.is_empty() {
                vec![(b"a comment".into(), text.into())]
            } else {
                secrets
            });
        }
    }
    copy += &document.text[copied..];
    (if document.has_crlf { copy.replace('\n', "\r\n") } else { copy }.into_bytes(), withheld)
}

fn stays(assignment: &Assignment, sieve: &Sieve<'_>) -> bool {
    // To a shell, `A=1 B=secret` sets two.
    let hides_another = || {
        let others = shell::assignments(sieve.policy, assignment.value.as_bytes());
        others.iter().any(|other| !sieve.keeps(other.variable()))
    };
    let is_granted = readings(assignment).all(|reading| sieve.keeps(reading));
    (is_granted || readings(assignment).all(|reading| sieve.is_harmless(reading)))
        && (assignment.is_quoted || !assignment.value.contains([' ', ';']) || !hides_another())
}

/// The line that replaces a withheld assignment. If the child has its own value for the name, such as the
/// broker's stand-in, the line assigns that, so that loading the file changes nothing. Otherwise it is a
/// comment.
fn in_place_of(assignment: &Assignment, sieve: &Sieve<'_>) -> String {
    let name = &assignment.name;
    let is_plain = |value: &&[u8]| value.iter().copied().all(token::is_token_byte);
    match sieve
        .given(name.as_bytes())
        .filter(is_plain)
        .filter(|value| sieve.keeps(Variable { name: name.as_bytes(), value }))
    {
        Some(value) => {
            let export = if assignment.is_exported { "export " } else { "" };
            format!("{export}{name}={}", String::from_utf8_lossy(value))
        }
        None => format!("# {} {WITHHELD}", label(name)),
    }
}

/// Whether a word of `comment` looks like a password. That is enough to drop it, as no program needs a
/// comment.
fn seems_to_hold_a_secret(comment: &[u8]) -> bool {
    let is_suspect = |word: &[u8]| match look(word) {
        Look::Chosen => word.iter().any(u8::is_ascii_digit) && word.iter().any(u8::is_ascii_lowercase),
        look => look > Look::Chosen,
    };
    let words = comment.split(|&byte| byte.is_ascii_whitespace() || b"=\"',`".contains(&byte));
    words.filter(|word| word.len() >= 7).any(is_suspect)
}
