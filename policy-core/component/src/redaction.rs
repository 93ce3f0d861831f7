use std::cell::RefCell;

use policy_core::failure::Result;
use policy_core::redact::{Output, Redactor, Sighting};
use policy_core::secret::Secret;

use crate::exports::envsieve::sieve::redaction::{Guest, GuestRedactor};
use crate::{Component, wipe};

impl Guest for Component {
    type Redactor = RefCell<Redactor>;
}

impl GuestRedactor for RefCell<Redactor> {
    fn new(mask_assignments: bool) -> Self {
        wipe::stop();
        RefCell::new(Redactor::new(mask_assignments))
    }

    fn add(&self, secrets: Vec<Secret>) -> Result<Vec<String>> {
        self.borrow_mut().add(&secrets)
    }

    fn push(&self, lane: u8, chunk: Vec<u8>) -> Output {
        self.borrow_mut().push(lane, &chunk)
    }

    fn idle(&self, lane: u8) -> Vec<u8> {
        self.borrow_mut().idle(lane)
    }

    fn finish(&self, lane: u8) -> Vec<u8> {
        self.borrow_mut().finish(lane)
    }

    fn scan(&self, chunk: Vec<u8>, last: bool) -> Vec<Sighting> {
        self.borrow_mut().scan(&chunk, last)
    }
}
