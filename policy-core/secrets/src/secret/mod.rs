//! What is secret, which parts of it matter, and the forms in which those show up.
//!
//! All judging of text is here, and rests on one reading of names (`name`) and of values (`evidence::look`).
//! How much doubt is allowed depends on what a wrong guess costs: `evidence` judges a variable, `assigned`
//! judges output, where a mask could damage code, and `spelt` judges a pod, which would be refused.

#![expect(clippy::indexing_slicing, reason = "a miss would be a bug, and a trap lets nothing through")]

pub mod assigned;
pub mod evidence;
pub mod fields;
pub mod forms;
pub(crate) mod login;
pub mod name;
pub mod options;
pub mod parts;
pub(crate) mod public_half;
pub(crate) mod random;
pub mod shape;
pub mod spelt;
mod stock;
pub mod taint;
pub mod token;
mod variable;
mod word;

use policy_rules::policy::{Policy, Section};
use policy_rules::safeguard::Guesses;
use policy_types::environment::Variable;
pub use policy_types::interface::Secret;

use evidence::{Look, is_credential, look};
use name::Reading;

/// What may withhold a safeguard whose value fits.
pub const GUESSES: Guesses = Guesses { is_random: shape::is_random, is_path: shape::is_path };

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    Declared,
    Inferred,
}

pub fn secrecy(policy: &Policy, variable: Variable<'_>) -> Option<Secrecy> {
    let Variable { name, value } = variable;
    if policy.lists(Section::Secret, name) {
        return Some(Secrecy::Declared);
    }
    let guarded =
        [Section::Deny, Section::Broker, Section::Dummy].into_iter().any(|list| policy.lists(list, name));
    if !guarded && policy.lists(Section::Public, name) {
        return None;
    }
    ((guarded && may_be_secret(name, value)) || looks_secret(name, value)).then_some(Secrecy::Inferred)
}

pub fn as_secret(policy: &Policy, variable: Variable<'_>) -> Option<Secret> {
    let declared = secrecy(policy, variable)? == Secrecy::Declared;
    Some(Secret { name: label(variable.name), value: variable.value.to_vec(), declared })
}

/// Whether the name reads like a credential or the value has a credential's shape.
pub fn looks_secret(name: &[u8], value: &[u8]) -> bool {
    let reading = name::read(name);
    let value = value.trim_ascii();
    // Container images set `GPG_KEY` and the like to a signing key's fingerprint, which is public.
    if name.starts_with(b"GPG_")
        && reading != Reading::Password
        && matches!(value.len(), 16 | 40)
        && random::is_hex(value)
    {
        return false;
    }
    let is_whole = if is_credential(reading, value) {
        !variable::is_setting(name, reading, value)
    } else {
        variable::is_secret(name, reading, value)
    };
    is_whole || !parts::credentials_in(reading, value).is_empty()
}

/// Whether a denied or brokered variable is a secret. It is, unless its value is harmless, or the variable is
/// a label such as `SERVICE_NAME` and its value does not look random.
fn may_be_secret(name: &[u8], value: &[u8]) -> bool {
    // A label never ends in 20 letters and digits. This shortcut saves most tokens the slower checks below.
    let ends_in_long_word =
        value.last_chunk::<20>().is_some_and(|end| end.iter().all(u8::is_ascii_alphanumeric));
    !shape::is_harmless(value)
        && (ends_in_long_word
            || name::read(name) != Reading::Label
            || look(value.trim_ascii()) >= Look::Random)
}

/// Whether a value that is not classed as a secret still looks like one, under a name that gives no hint.
pub fn could_be_unnamed_secret(name: &[u8], value: &[u8]) -> bool {
    let is_chosen =
        || look(value) == Look::Chosen && !value.contains(&b' ') && evidence::is_like_a_password(value);
    name::read(name) == Reading::Plain && (look(value) >= Look::Random || is_chosen())
}

/// A name for a report. Bad input puts values where names belong, so one that looks like a
/// credential is left out.
pub fn label(name: impl AsRef<[u8]>) -> String {
    let name = name.as_ref();
    match name.iter().position(|&byte| byte == b'=').and_then(|at| name.get(..at)) {
        Some(before) => format!("{}=…", label(before)),
        None if shape::could_be_a_value(name) => "(hidden: looks like a secret)".to_owned(),
        None => String::from_utf8_lossy(name).into_owned(),
    }
}
