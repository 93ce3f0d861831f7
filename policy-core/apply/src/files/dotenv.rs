//! The copy of a dotenv file, line by line.

use policy_rules::policy::{Policy, Section};
use policy_secrets::secret::evidence::{Look, look};
use policy_secrets::secret::{label, token};
use policy_syntax::dotenv::{Assignment, DotenvFile, Line};
use policy_types::environment::Variable;
use rustc_hash::FxHashSet;

use super::contents::Stored;
use super::plain::is_plain;
use super::shell;
use super::sieve::{Sieve, taints};
use super::spans::Pair;

pub(super) const WITHHELD: &str = "is withheld: see `envsieve explain`";

/// The comment that stands for an assignment to `name`.
pub(super) fn note(name: &str) -> String {
    format!("# {} {WITHHELD}", label(name))
}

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
    shell::secrets(policy, text, file_name).into_iter().map(|span| (span.name, span.value)).collect()
}

/// What the tracked examples beside a dotenv file hold. The child can read those anyway.
#[derive(Default)]
pub(super) struct Examples {
    assignments: FxHashSet<Pair>,
    comments: Stored,
}

impl Examples {
    pub(super) fn of(blobs: &[Vec<u8>]) -> Self {
        let mut examples = Self::default();
        for blob in blobs {
            let document = DotenvFile::read("", &String::from_utf8_lossy(blob), |_| false);
            examples.assignments.extend(variables(&document).map(|own| (own.name.into(), own.value.into())));
            examples.comments.extend(document.comments().map(|comment| comment.as_bytes().to_vec()));
        }
        examples
    }

    /// Whether an example has this value under this name, and the policy does not bar the name.
    pub(super) fn show(&self, policy: &Policy, Variable { name, value }: Variable<'_>) -> bool {
        !self.assignments.is_empty()
            && !taints(policy, name)
            && self.assignments.contains(&(name.into(), value.into()))
    }

    pub(super) fn have_comment(&self, comment: &[u8]) -> bool {
        self.comments.contains(comment)
    }
}

/// What bears on the lines of a file, beside their text.
pub(super) struct Origin<'a> {
    pub file_name: &'a str,
    /// Whether it is another project's. The names that this one's policy keeps are not meant for that.
    pub is_siblings: bool,
    pub examples: Examples,
}

/// The copy, and what is left out of it. A value that is left out need not be a secret.
pub(super) fn copy(
    document: &DotenvFile,
    origin: &Origin<'_>,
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
            Line::Assignment(assignment) if !is_stored(assignment) && !stays(assignment, origin, sieve) => {
                let line = in_place_of(assignment, sieve).filter(|_| !origin.is_siblings);
                replace(range, &line.unwrap_or_else(|| note(&assignment.name)));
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
        if stored.contains(text) || origin.examples.have_comment(text) {
            continue;
        }
        let secrets = secrets_in_prose(sieve.policy, text, origin.file_name);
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

fn stays(assignment: &Assignment, origin: &Origin<'_>, sieve: &Sieve<'_>) -> bool {
    // To a shell, `A=1 B=secret` sets two.
    let hides_another = || {
        let others = shell::assignments(sieve.policy, assignment.value.as_bytes());
        others.iter().any(|other| !sieve.keeps(other.variable()))
    };
    let is_granted = !origin.is_siblings && readings(assignment).all(|reading| sieve.keeps(reading));
    let is_as_in_an_example = || {
        readings(assignment)
            .all(|reading| origin.examples.show(sieve.policy, reading) && !sieve.is_barred(reading))
    };
    (is_granted || is_as_in_an_example() || readings(assignment).all(|reading| sieve.is_harmless(reading)))
        && (origin.is_siblings || !readings(assignment).any(|reading| sieve.is_pointed_away(reading)))
        && (assignment.is_quoted || !assignment.value.contains([' ', ';']) || !hides_another())
}

/// The line that replaces a withheld assignment, if the child has its own value for the name, such as the
/// broker's stand-in. It assigns that, so that loading the file changes nothing.
fn in_place_of(assignment: &Assignment, sieve: &Sieve<'_>) -> Option<String> {
    let name = &assignment.name;
    let real = Variable { name: name.as_bytes(), value: assignment.value.as_bytes() };
    let own = sieve.given(real.name).filter(|value| sieve.keeps(Variable { value, ..real }));
    let stand_in = sieve.stand_ins.for_variable(real).filter(|_| !sieve.policy.lists(Section::Deny, name));
    let written = stand_in.as_deref().or(own).and_then(written_alike_for_all);
    let export = if assignment.is_exported { "export " } else { "" };
    written.map(|value| format!("{export}{name}={value}"))
}

/// `value` written so that shells and dotenv parsers all read it back, if that can be done.
fn written_alike_for_all(value: &[u8]) -> Option<String> {
    let text = str::from_utf8(value).ok()?;
    if value.iter().all(|&byte| token::is_token_byte(byte) || b":/@+=%,.".contains(&byte)) {
        return Some(text.into());
    }
    (!text.contains(['"', '$', '`', '\\']) && !text.contains(char::is_control)).then(|| format!("\"{text}\""))
}

/// Whether a word of `comment` looks like a password. That is enough to drop it, as no program needs a
/// comment.
fn seems_to_hold_a_secret(comment: &[u8]) -> bool {
    let is_suspect = |word: &[u8]| match look(word) {
        Look::Chosen => {
            let is_mixed = word.iter().any(u8::is_ascii_digit) && word.iter().any(u8::is_ascii_lowercase);
            is_mixed && !is_plain(b"", word)
        }
        look => look > Look::Chosen,
    };
    let words = comment.split(|&byte| byte.is_ascii_whitespace() || b"=\"',`".contains(&byte));
    words.filter(|word| word.len() >= 7).any(is_suspect)
}
