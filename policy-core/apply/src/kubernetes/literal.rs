//! Literal values in a pod's spec, which anyone who can `GET` the pod can read.

use policy_rules::policy::{Policy, Section};
use policy_secrets::secret::spelt::{has_random_piece, holds_credential, is_expansion, is_location};
use policy_secrets::secret::{name, parts, secrecy};
use policy_types::environment::Variable;

/// A text taken apart as the kubelet reads it.
pub(super) struct References<'a> {
    /// The name in each `$(NAME)`.
    pub names: Vec<&'a str>,
    /// The text around those, with each `$$` as `$`.
    pub literal: String,
}

pub(super) fn references(mut text: &str) -> References<'_> {
    let (mut names, mut literal) = (Vec::new(), String::new());
    // Becomes false once no `)` is left. Without it, each unclosed `$(` would search to the end of the text.
    let mut can_close = true;
    while let Some((before, after)) = text.split_once('$') {
        literal.push_str(before);
        if can_close && let Some(inner) = after.strip_prefix('(') {
            if let Some((name, rest)) = inner.split_once(')') {
                names.push(name);
                text = rest;
                continue;
            }
            can_close = false;
        }
        literal.push('$');
        text = after.strip_prefix('$').unwrap_or(after);
    }
    literal.push_str(text);
    References { names, literal }
}

pub(super) fn is_literal_secret(policy: &Policy, name: &str, value: &str) -> bool {
    let variable = Variable { name: name.as_bytes(), value: value.as_bytes() };
    if value.is_empty() || secrecy(policy, variable).is_none() {
        return false;
    }
    let reading = name::read(variable.name);
    if holds_credential(reading, value) {
        return true;
    }
    let is_declared = policy.lists(Section::Secret, name);
    let References { names, literal } = references(value);
    // A value that refers to other variables is a secret only if its literal part looks random. A program
    // may expand `${NAME}` itself, but an escaped `$$(NAME)` is no reference.
    if !names.is_empty() || (!value.contains("$$") && value.split_whitespace().any(is_expansion)) {
        return (reading.is_credential() || is_declared) && has_random_piece(&literal);
    }
    let is_only_a_mention =
        !parts::credentials_in(reading, variable.value).is_empty() && !reading.is_credential();
    is_declared || !(is_only_a_mention || is_location(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_read_as_the_kubelet_reads_them() {
        let References { names, literal } = references("$(A) $$(B) $$$(C) $D $(E");
        assert_eq!((names, literal.as_str()), (vec!["A", "C"], " $(B) $ $D $(E"));
    }
}
