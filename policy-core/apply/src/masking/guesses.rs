//! Decides which of the values that only look like secrets are masked. Such a *guess* is then looked for everywhere,
//! since a tool's call may bring it back without the name that gave it away.

use std::collections::BTreeSet;

use memchr::memmem;
use policy_rules::policy::Policy;
use policy_secrets::redact::{WholeParts, guess};
use policy_secrets::secret::{Secret, secrecy};
use policy_types::environment::Variable;

use super::escapes;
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

    /// Judges the guesses in a request's `text`. One that holds any of `secrets` is masked already.
    pub(super) fn judge_those_in(&mut self, text: &[u8], secrets: &WholeParts) {
        for guess in in_text(text) {
            let variable = Variable { name: guess.name.as_bytes(), value: &guess.value };
            // Under another name, the same value may be a secret yet.
            let is_public = self.policy.as_ref().is_some_and(|policy| secrecy(policy, variable).is_none());
            let is_in = |stand_in: &Vec<u8>| memmem::find(stand_in, &guess.value).is_some();
            if !is_public
                && self.settled.insert(guess.value.clone())
                && !is_dummy(&guess.value)
                && !self.stand_ins.iter().any(is_in)
                && secrets.find_without_guesses(&guess.value).is_empty()
            {
                self.new.push(guess);
            }
        }
    }

    /// The secrets that have turned up since the last call.
    pub(super) fn take_new(&mut self) -> Vec<Secret> {
        std::mem::take(&mut self.new)
    }

    /// The model has what it wrote in a tool's `call`, and may need to write it again.
    pub(super) fn spare_those_in(&mut self, call: &[u8]) {
        self.settled.extend(in_text(call).into_iter().map(|guess| guess.value));
    }
}

/// The guesses in `text`, and in the JSON that it may be or hold.
pub(super) fn in_text(text: &[u8]) -> Vec<Secret> {
    let inner =
        |text: &Vec<u8>| text.iter().any(|byte| b"\"\\".contains(byte)).then(|| strings_as_lines(text));
    let layers = Vec::from_iter(std::iter::successors(Some(text.to_vec()), inner).take(3));
    // The innermost comes first, since no escape runs into its names.
    layers.iter().rev().flat_map(|text| guess::find(text)).collect()
}

/// What the strings of `json` stand for, each on lines of its own.
fn strings_as_lines(json: &[u8]) -> Vec<u8> {
    let mut lines = json.to_vec();
    memchr::memchr_iter(b'"', json)
        .filter(|&at| !escapes::is_escaped(json, at))
        .for_each(|at| lines[at] = b'\n');
    escapes::decode(&lines)
}
