//! What is secret, which parts of it matter, and the forms in which those show up.

#![expect(clippy::indexing_slicing, reason = "a miss would be a bug, and a trap lets nothing through")]

mod evidence;
pub(crate) mod forms;
mod login;
pub(crate) mod name;
pub(crate) mod parts;
pub(crate) mod shape;
pub(crate) mod taint;

use crate::environment::Variable;
pub use crate::interface::Secret;
use crate::policy::{Policy, Section};
use crate::text::label;
use evidence::is_credential;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Secrecy {
    Declared,
    Inferred,
}

impl Policy {
    pub(crate) fn secrecy(&self, variable: Variable<'_>) -> Option<Secrecy> {
        let Variable { name, value } = variable;
        if self.lists(Section::Secret, name) {
            return Some(Secrecy::Declared);
        }
        let guarded = self.lists(Section::Deny, name) || self.lists(Section::Broker, name);
        if !guarded && self.lists(Section::Public, name) {
            return None;
        }
        ((guarded && !shape::is_harmless(value)) || looks_secret(name, value)).then_some(Secrecy::Inferred)
    }

    pub(crate) fn secret(&self, variable: Variable<'_>) -> Option<Secret> {
        let declared = self.secrecy(variable)? == Secrecy::Declared;
        Some(Secret { name: label(variable.name), value: variable.value.to_vec(), declared })
    }
}

/// Whether the name reads like a credential or the value has a credential's shape.
pub(crate) fn looks_secret(name: &[u8], value: &[u8]) -> bool {
    let reading = name::read(name);
    is_credential(reading, value.trim_ascii()) || !parts::credentials_in(reading, value).is_empty()
}
