//! Tells a line that describes a failure, as a test's title or source code does, from one that reports it.

use super::words::Words;

/// What test runners put before a title, and no program before an error.
const TITLE_MARKS: [char; 5] = ['✓', '✔', '√', '✅', '✕'];
/// Crosses also come before errors, so they mark a test's title only if the line ends in a duration.
const CROSSES: [char; 4] = ['×', '✖', '✗', '✘'];
const VERDICTS: [&str; 4] = ["PASS", "PASSED", "SKIPPED", "XFAIL"];
const OPENINGS: [&str; 5] = ["pass", "passed", "not ok", "subtest", "skip"];
const PREFIXES: [&str; 6] = ["FAIL ", "○ ", "▶ ", "describe(", "it(", "test("];
/// Words that describe intended behaviour, as a test's title does. A real error says what happened.
const DESCRIBING: [&str; 28] = [
    "should",
    "must",
    "return",
    "returns",
    "respond with",
    "responds",
    "rejects",
    "refuses",
    "denies",
    "throws",
    "raises",
    "handles",
    "retries on",
    "gives",
    "gets",
    "yields",
    "sends",
    "shows",
    "maps",
    "treats",
    "reports",
    "fails with",
    "expect",
    "expects",
    "expected",
    "assert",
    "added",
    "implemented",
];
const ERROR_LABELS: [&str; 3] = ["error", "fatal", "exception"];

pub(super) fn has_title_mark(line: &str) -> bool {
    line.contains(TITLE_MARKS)
}

/// pytest's summary is `FAILED path::title - reason`, of which only the reason can be a failure.
pub(super) fn without_pytest_title(line: &str) -> &str {
    if !(line.starts_with("FAILED ") || line.starts_with("ERROR ")) || !line.contains(".py::") {
        return line;
    }
    match line.split_once(" - ") {
        Some((_, reason)) => reason,
        None => "",
    }
}

/// Whether `line` only describes a failure. `sign` is the offset in `words` of the phrase that suggested one.
pub(super) fn describes(line: &str, words: &Words, sign: usize) -> bool {
    if is_a_verdict(line, words) || is_a_request_that_was_served(line) {
        return true;
    }
    let Some(verb) = words.find_any(&DESCRIBING).filter(|verb| *verb < sign) else { return false };
    let is_an_assertion = words.has_any(&["expected", "assert"]);
    is_an_assertion || words.find_any(&ERROR_LABELS).is_none_or(|label| label > verb)
}

fn is_a_verdict(line: &str, words: &Words) -> bool {
    let line = line.trim();
    let mut first_words = words.iter();
    let is_tap = first_words.next() == Some("ok")
        && first_words.next().is_some_and(|word| word.parse::<u32>().is_ok());
    let ends_in_a_duration = line.trim_end_matches([')', ']']).ends_with("ms");
    has_title_mark(line)
        || (line.starts_with(CROSSES) && ends_in_a_duration)
        || line.split([' ', ':', '[', ']']).any(|word| VERDICTS.contains(&word))
        || PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        || line.contains(" › ")
        || (line.starts_with("test ") && line.contains(" ... "))
        || line.ends_with("... ok")
        || words.starts_with_any(&OPENINGS)
        || is_tap
}

/// A server's access log, where the status follows the quoted request.
fn is_a_request_that_was_served(line: &str) -> bool {
    line.contains("HTTP/1.1\" 40")
}
