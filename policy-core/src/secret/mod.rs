//! What is secret, which parts of it matter, and the forms in which those show up.

pub(crate) mod forms;
pub(crate) mod name;
pub(crate) mod parts;
pub(crate) mod shape;
pub(crate) mod taint;

use crate::environment::Variable;
pub use crate::interface::Secret;
use crate::policy::{Policy, Section};
use crate::text::label;
use name::Reading;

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
        let denied = self.lists(Section::Deny, name);
        if !denied && self.lists(Section::Public, name) {
            return None;
        }
        ((denied && !shape::is_harmless(value)) || looks_secret(name, value)).then_some(Secrecy::Inferred)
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

/// Whether the value as a whole is a credential, given what its name says.
fn is_credential(reading: Reading, value: &[u8]) -> bool {
    match reading {
        _ if shape::is_switch(value) => false,
        Reading::Password => true,
        Reading::Credential => !shape::is_path(value) && !shape::is_option(value),
        Reading::NearCredential if shape::is_known_token(value) => true,
        Reading::NearCredential => shape::is_random(value) && !shape::is_path(value) && !shape::is_url(value),
        Reading::Identifier => shape::is_known_token(value),
        Reading::Public => false,
        Reading::Plain => shape::is_known_token(value) || shape::is_long_key(value),
    }
}

/// Too short or too much like a word to be told from ordinary text.
pub(crate) fn is_weak(value: &[u8]) -> bool {
    value.len() < 6
        || (value.len() < 12
            && (value.iter().all(u8::is_ascii_lowercase) || value.iter().all(u8::is_ascii_uppercase)))
}
