//! Text that stands in the pod itself, and so shows in every `GET` of it.

use crate::environment::Variable;
use crate::policy::{Policy, Section};
use crate::secret::name::{self, Reading};
use crate::secret::{parts, shape};

/// The names in `$(NAME)`, as the kubelet reads them, and the text around those.
pub(super) fn references(mut text: &str) -> (Vec<&str>, String) {
    let (mut names, mut literal) = (Vec::new(), String::new());
    let mut can_close = true;
    while let Some((before, after)) = text.split_once('$') {
        literal.push_str(before);
        let reference = after.strip_prefix('(').filter(|_| can_close).map(|inner| inner.split_once(')'));
        can_close &= reference != Some(None);
        if let Some((name, rest)) = reference.flatten() {
            names.push(name);
            text = rest;
        } else {
            literal.push('$');
            text = after.strip_prefix('$').unwrap_or(after);
        }
    }
    literal.push_str(text);
    (names, literal)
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
        let (names, literal) = references(value);
        let reading = name::read(variable.name);
        let should_be_hidden = reading.is_credential() || self.lists(Section::Secret, name);
        names.is_empty()
            || holds_credential(reading, value)
            || (should_be_hidden && literal.split_whitespace().any(|word| shape::is_random(word.as_bytes())))
    }
}
