use std::cell::RefCell;

use policy_core::failure::Result;
use policy_core::redact::{MaskingSummary, Output, Redactor, Sighting};
use policy_core::secret::Secret;

use crate::exports::envsieve::sieve::redaction::Guest;
use crate::{Component, wipe};

thread_local!(static REDACTOR: RefCell<Redactor> = RefCell::default());

impl Guest for Component {
    fn start(mask_assignments: bool) {
        wipe::stop();
        REDACTOR.set(Redactor::new(mask_assignments));
    }

    fn add(secrets: Vec<Secret>) -> Result<Vec<String>> {
        REDACTOR.with_borrow_mut(|redactor| redactor.add(&secrets))
    }

    fn push(lane: u8, chunk: Vec<u8>) -> Output {
        REDACTOR.with_borrow_mut(|redactor| redactor.push(lane, &chunk))
    }

    fn idle(lane: u8) -> Vec<u8> {
        REDACTOR.with_borrow_mut(|redactor| redactor.idle(lane))
    }

    fn finish(lane: u8) -> Vec<u8> {
        REDACTOR.with_borrow_mut(|redactor| redactor.finish(lane))
    }

    fn summary() -> MaskingSummary {
        REDACTOR.with_borrow(Redactor::summary)
    }

    fn scan(chunk: Vec<u8>, last: bool) -> Vec<Sighting> {
        REDACTOR.with_borrow_mut(|redactor| redactor.scan(&chunk, last))
    }
}
