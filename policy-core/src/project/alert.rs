//! Reads the end of a run for a sign that one of its secrets has been rotated.

use super::category::category;
use super::manifest::{Criticality, Manifest};
use crate::redact::visible;
use crate::secret::name;

const LINES: usize = 50;
const SIGNS: [&str; 6] = [
    "401 unauthorized",
    "403 forbidden",
    "invalid api key",
    "authentication failed",
    "authentication_error",
    "permission_denied",
];

/// What a kind of service says, when it does not say its own name.
const ACCENTS: [(&str, &[&str]); 2] = [
    ("ai-provider", &["authentication_error", "x-api-key"]),
    ("database", &["for user", "postgres", "mongo", "sqlstate"]),
];

/// The likeliest of the `granted` names, best first. Empty unless the run held a blocker and its
/// last lines show an authentication failure.
pub(super) fn suspects(manifest: &Manifest, granted: &[String], tail: &[u8]) -> Vec<String> {
    let held: Vec<_> =
        manifest.granted().filter(|entry| granted.binary_search(&entry.name).is_ok()).collect();
    let lines = tail.trim_ascii_end().rsplit(|&byte| byte == b'\n').take(LINES);
    let lines: Vec<_> = lines.map(|line| String::from_utf8_lossy(&visible(line)).to_lowercase()).collect();
    let failing: Vec<_> =
        lines.iter().filter(|line| SIGNS.iter().any(|sign| line.contains(sign))).cloned().collect();
    if failing.is_empty() || !held.iter().any(|entry| entry.criticality == Criticality::Blocker) {
        return Vec::new();
    }
    let (failing, all) = (failing.join("\n"), lines.join("\n"));
    let generic =
        ["api", "key", "url", "uri", "token", "secret", "password", "auth", "access", "user", "error", "app"];
    let mut ranked: Vec<_> = held
        .iter()
        .map(|entry| {
            let lower = entry.name.to_lowercase();
            let is_named_in = |text: &str| {
                text.contains(&lower)
                    || lower
                        .split('_')
                        .any(|word| word.len() > 2 && !generic.contains(&word) && text.contains(word))
            };
            let kind = category(&entry.name);
            let has_accent = ACCENTS
                .iter()
                .any(|(of, words)| *of == kind && words.iter().any(|word| failing.contains(word)));
            let opens_something = name::read(entry.name.as_bytes()).is_credential() || kind == "database";
            let is_blocker = entry.criticality == Criticality::Blocker;
            ([is_named_in(&failing), has_accent, is_named_in(&all), is_blocker, opens_something], &entry.name)
        })
        .collect();
    ranked.sort_by_key(|(evidence, _)| std::cmp::Reverse(*evidence));
    let best = ranked.first().map(|(evidence, _)| *evidence);
    ranked
        .iter()
        .filter(|(evidence, _)| Some(*evidence) == best)
        .take(5)
        .map(|(_, name)| (*name).clone())
        .collect()
}
