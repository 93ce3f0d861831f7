use std::cell::RefCell;

use policy_core::failure::Result;
use policy_core::interface::Environment;
use policy_core::masking::{BodyEdits, MaskedNames, Masker, TargetFile};
use policy_core::policy::Policy;
use policy_core::secret::Secret;

use crate::exports::envsieve::sieve::masking::Guest;
use crate::{Component, wipe};

thread_local!(static MASKER: RefCell<Masker> = RefCell::new(Masker::new(Vec::new())));

impl Guest for Component {
    fn start(stand_ins: Vec<Vec<u8>>) {
        wipe::stop();
        MASKER.set(Masker::new(stand_ins));
    }

    fn follow(resolved: String, windows: bool) -> Result<()> {
        let policy = Policy::from_resolved(resolved.as_bytes(), windows)?;
        MASKER.with_borrow_mut(|masker| masker.follow(policy));
        Ok(())
    }

    fn learn(secrets: Vec<Secret>) -> Result<()> {
        MASKER.with_borrow_mut(|masker| masker.learn(secrets))
    }

    fn mask_request(body: Vec<u8>) -> Result<BodyEdits> {
        MASKER.with_borrow_mut(|masker| masker.mask_request(&body))
    }

    fn mask_transcript(path: String, text: Vec<u8>, given: Environment) -> Result<BodyEdits> {
        MASKER.with_borrow_mut(|masker| masker.mask_transcript(&path, &text, &given))
    }

    fn push(response: u64, chunk: Vec<u8>, is_last: bool) -> Result<Vec<String>> {
        MASKER.with_borrow_mut(|masker| masker.push(response, &chunk, is_last))
    }

    fn release(response: u64, files: Vec<TargetFile>, is_overdue: bool) -> Result<Vec<u8>> {
        MASKER.with_borrow_mut(|masker| masker.release(response, &files, is_overdue))
    }

    fn close(response: u64) {
        MASKER.with_borrow_mut(|masker| masker.close(response));
    }

    fn names() -> MaskedNames {
        MASKER.with_borrow(Masker::masked_names)
    }
}
