//! Frees the instances of redactors that were dropped without `finish`.
//!
//! Node runs finalisers between turns of the event loop only, so one busy turn could pile up
//! thousands. A weak reference shows at once that its object was collected.

use std::cell::RefCell;
use std::ptr::null_mut;
use std::rc::{Rc, Weak};

use napi::{Env, Result, check_status, sys};

pub(crate) type SharedRedactor = Rc<RefCell<Option<envsieve::Redactor>>>;

/// The size reported to V8 for each redactor, so that it collects garbage before many have piled up.
const WEIGHT: i64 = 2 << 20;

struct Watched {
    env: sys::napi_env,
    owner: sys::napi_ref,
    redactor: Weak<RefCell<Option<envsieve::Redactor>>>,
}

thread_local! {
    /// The watched redactors, and the length at which the list is next swept.
    static WATCHED: RefCell<(Vec<Watched>, usize)> = RefCell::default();
}

impl Watched {
    /// Whether the redactor is unfinished and its owner is alive. If not, this also frees the redactor.
    fn keep_or_free(&self) -> bool {
        let redactor = self.redactor.upgrade().filter(|redactor| redactor.borrow().is_some());
        let (mut owner, mut total) = (null_mut(), 0);
        // SAFETY: the reference is deleted once, here, and an environment lives as long as its thread.
        unsafe {
            sys::napi_get_reference_value(self.env, self.owner, &mut owner);
            if redactor.is_some() && !owner.is_null() {
                return true;
            }
            sys::napi_delete_reference(self.env, self.owner);
            sys::napi_adjust_external_memory(self.env, -WEIGHT, &mut total);
        }
        if let Some(redactor) = redactor {
            redactor.take();
        }
        false
    }
}

pub(crate) fn watch(env: &Env, owner: sys::napi_value, redactor: &SharedRedactor) -> Result<()> {
    let mut weak = null_mut();
    // SAFETY: `owner` is an argument of the call that is under way. A count of 0 makes the reference weak.
    check_status!(unsafe { sys::napi_create_reference(env.raw(), owner, 0, &mut weak) })?;
    env.adjust_external_memory(WEIGHT)?;
    WATCHED.with_borrow_mut(|(watched, next_sweep)| {
        watched.push(Watched { env: env.raw(), owner: weak, redactor: Rc::downgrade(redactor) });
        if watched.len() >= *next_sweep {
            watched.retain(Watched::keep_or_free);
            *next_sweep = watched.len() + watched.len() / 8 + 4;
        }
    });
    Ok(())
}
