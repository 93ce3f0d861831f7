//! Decides which of the values that only look like secrets are masked. Such a *guess* is then looked for everywhere,
//! since a tool's call may bring it back without the name that gave it away.

use std::collections::BTreeSet;

use memchr::memmem;
use policy_rules::policy::Policy;
use policy_secrets::redact::guess::{self, Guess};
use policy_secrets::secret::{Secret, looks_secret, secrecy};
use policy_types::environment::Variable;

use crate::broker::dummy::is_dummy;

#[derive(Default)]
pub(super) struct Guesses {
    /// It may list a name as public.
    pub policy: Option<Policy>,
    stand_ins: Vec<Vec<u8>>,
    /// The values that have been judged, and those that the model wrote itself.
    settled: BTreeSet<Vec<u8>>,
    new: Vec<Secret>,
}

impl Guesses {
    pub(super) fn new(stand_ins: Vec<Vec<u8>>) -> Self {
        Self { stand_ins, ..Self::default() }
    }

    /// Judges a value that a request has under `name`.
    pub(super) fn judge(&mut self, name: String, value: &[u8]) {
        let variable = Variable { name: name.as_bytes(), value };
        let is_secret = || match &self.policy {
            Some(policy) => secrecy(policy, variable).is_some(),
            None => looks_secret(variable.name, value),
        };
        let is_made_up = || {
            is_dummy(value) || self.stand_ins.iter().any(|stand_in| memmem::find(stand_in, value).is_some())
        };
        if !self.settled.contains(value) && is_secret() && !is_made_up() {
            self.settled.insert(value.into());
            self.new.push(Secret { name, value: value.into(), declared: false });
        }
    }

    /// The secrets that have turned up since the last call.
    pub(super) fn take_new(&mut self) -> Vec<Secret> {
        std::mem::take(&mut self.new)
    }

    /// The model has what it wrote in a tool's `call`, and may need to write it again.
    pub(super) fn spare_those_in(&mut self, call: &[u8]) {
        self.settled.extend(guess::find(call).into_iter().map(|Guess { place, .. }| call[place].to_vec()));
    }
}
