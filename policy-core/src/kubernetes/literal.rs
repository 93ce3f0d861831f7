//! Text that stands in the pod itself, and so shows in every `GET` of it.

use crate::environment::Variable;
use crate::policy::{Policy, Section};
use crate::secret::name::{self, Reading};
use crate::secret::{parts, shape};

/// A text taken apart as the kubelet reads it.
pub(super) struct References<'a> {
    /// The name in each `$(NAME)`.
    pub names: Vec<&'a str>,
    /// The text around those, with each `$$` as `$`.
    pub literal: String,
}

pub(super) fn references(mut text: &str) -> References<'_> {
    let (mut names, mut literal) = (Vec::new(), String::new());
    // Remembered, or many unclosed references would each search to the end.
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

/// Whether a credential is spelt out somewhere in `text`.
pub(super) fn holds_credential(reading: Reading, text: &str) -> bool {
    let is_spelt_out = |part: &parts::Part<'_>| memchr::memmem::find(&part.bytes, b"$(").is_none();
    shape::is_known_token(text.as_bytes())
        || parts::credentials_in(reading, text.as_bytes()).iter().any(is_spelt_out)
}

impl Policy {
    pub(super) fn is_literal_secret(&self, name: &str, value: &str) -> bool {
        let variable = Variable { name: name.as_bytes(), value: value.as_bytes() };
        if value.is_empty() || self.secrecy(variable).is_none() {
            return false;
        }
        let References { names, literal } = references(value);
        let reading = name::read(variable.name);
        let should_be_hidden = reading.is_credential() || self.lists(Section::Secret, name);
        names.is_empty()
            || holds_credential(reading, value)
            || (should_be_hidden && literal.split_whitespace().any(|word| shape::is_random(word.as_bytes())))
    }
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
