//! What envsieve adds around a run: its own variables for the child, and the notices afterwards.

use std::collections::BTreeSet;

use crate::environment::Variable;
use crate::interface::{Aftermath, Environment, MaskingSummary, Secret, Surroundings};
use crate::secret::taint::Taint;

/// The variables that envsieve itself sets in a child, in place of any that it would inherit.
pub fn own_variables(surroundings: &Surroundings) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    // `claude --bg` hands its session to a per-user supervisor, which runs outside any isolation with the
    // environment of whoever started it. This variable makes Claude Code refuse to do that.
    if surroundings.has_claude_code || memchr::memmem::find(&surroundings.command, b"claude").is_some() {
        variables.push(("CLAUDE_CODE_DISABLE_AGENT_VIEW".into(), "1".into()));
    }
    if let Some((descriptor, serialisation)) = &surroundings.node_channel {
        variables.push(("NODE_CHANNEL_FD".into(), descriptor.to_string()));
        variables.push(("NODE_CHANNEL_SERIALIZATION_MODE".into(), serialisation.clone()));
    }
    variables
}

/// Reports each withheld secret that appeared in the child's output, since masking would otherwise hide the
/// leak from the user. A secret that the child was `given`, under any name, is not a leak.
pub fn after_run(summary: &MaskingSummary, secrets: &[Secret], given: &Environment) -> Aftermath {
    #[expect(clippy::expect_used, reason = "these variables have been judged already")]
    let given = given.unpack().expect("a child's environment");
    let shown = secrets.iter().filter(|secret| summary.masked.binary_search(&secret.name).is_ok());
    let shown: Vec<_> =
        shown.map(|secret| Variable { name: secret.name.as_bytes(), value: &secret.value }).collect();
    let taint = Taint::of_all(shown.iter().copied());
    let mut innocent: BTreeSet<_> =
        given.iter().flat_map(|variable| taint.all_carried_by(variable.value)).collect();
    let values: BTreeSet<_> = given.iter().map(|variable| variable.value.trim_ascii()).collect();
    innocent.extend(
        shown.iter().filter(|secret| values.contains(secret.value.trim_ascii())).map(|secret| secret.name),
    );
    let leaked: BTreeSet<_> =
        shown.iter().map(|secret| secret.name).filter(|name| !innocent.contains(name)).collect();
    let leaked: Vec<_> = leaked.into_iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect();

    let mut notices = Vec::new();
    if !leaked.is_empty() {
        let (is, it) = if leaked.len() == 1 { ("is", "it") } else { ("are", "them") };
        notices.push(format!(
            "the output showed {}, which {is} withheld: the child got {it} another way, so rotate {it}",
            leaked.join(", ")
        ));
    }
    if summary.altered_binary {
        notices.push(
            "binary output was altered to mask a secret: it has its length, but a checksum in it may fail"
                .into(),
        );
    }
    Aftermath { leaked, notices }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_secret_that_the_child_was_not_given_has_leaked() {
        let secrets = [
            ("DATABASE_URL", "postgres://app:Wq83nfLz02xk@db.test/app"),
            ("GITHUB_TOKEN", "Zr8Kq2Lm9Xw4Tb7Y"),
            ("SIGNING_KEY", "Hs5Ne3Pa6UqT41mm"),
            ("UNSEEN_KEY", "Tb7Yc1VdZr8Kq2Lm"),
        ];
        let secrets =
            secrets.map(|(name, value)| Secret { name: name.into(), value: value.into(), declared: false });
        let masked = ["DATABASE_URL", "GITHUB_TOKEN", "SIGNING_KEY"].map(String::from).into();
        let given = Environment::of([("PGPASSWORD", "Wq83nfLz02xk"), ("GH_TOKEN", "Zr8Kq2Lm9Xw4Tb7Y")]);
        assert_eq!(
            after_run(&MaskingSummary { masked, altered_binary: false }, &secrets, &given).leaked,
            ["SIGNING_KEY"]
        );
    }
}
