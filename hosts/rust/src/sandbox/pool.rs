//! Idle instances, shared by every policy of the process, so that memory stays flat however many
//! policies are made. Nothing here ever waits for a lock: after `fork` its holder may be gone.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use wasmtime::Store;
use wasmtime::component::ResourceAny;

use super::wit::{self, policies::Origin};
use super::{DEFAULT_MEMORY, Limits, Sandbox};
use crate::Result;

struct Slot {
    /// The id of the recipe loaded here, or 0.
    holds: AtomicU64,
    loaded: Mutex<Option<Loaded>>,
}

impl Slot {
    fn clear_if(
        &self,
        place: &mut Option<Loaded>,
        condition: impl FnOnce(&mut Loaded) -> bool,
    ) -> Option<Loaded> {
        place.take_if(condition).inspect(|_| self.holds.store(0, Relaxed))
    }
}

struct Loaded {
    id: u64,
    sandbox: Sandbox,
    policy: ResourceAny,
}

static SLOTS: [Slot; 32] = [const { Slot { holds: AtomicU64::new(0), loaded: Mutex::new(None) } }; 32];

/// The instance of the last policy to be dropped. It is wiped, and warm.
static SPARE: Mutex<Option<Sandbox>> = Mutex::new(None);

/// An instance for a redactor to keep.
pub(crate) fn spare(cap: usize) -> Result<Sandbox> {
    let spare =
        SPARE.try_lock().ok().and_then(|mut spare| spare.take_if(|sandbox| sandbox.store.data().cap == cap));
    spare.map_or_else(|| Sandbox::new(cap), Ok)
}

/// How to load a policy into any instance.
pub(crate) struct Recipe {
    id: u64,
    pub origin: Origin,
    pub memory: usize,
}

impl Recipe {
    pub(crate) fn new(origin: Origin, memory: usize) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { id: NEXT.fetch_add(1, Relaxed), origin, memory }
    }

    /// Loads the policy into an instance that is already at hand, which saves making another.
    pub(crate) fn load_into(&self, sandbox: Sandbox) -> Result<()> {
        park(self.load(sandbox)?);
        Ok(())
    }

    fn load(&self, mut sandbox: Sandbox) -> Result<Loaded> {
        let load = |exports: &wit::Embedding, store: &mut _| {
            exports.envsieve_sieve_policies().policy().call_load(store, &self.origin, cfg!(windows))
        };
        Ok(Loaded { id: self.id, policy: sandbox.call(load)??, sandbox })
    }

    pub(crate) fn call<T>(
        &self,
        call: impl FnOnce(&wit::Embedding, &mut Store<Limits>, ResourceAny) -> wasmtime::Result<T>,
    ) -> Result<T> {
        for slot in SLOTS.iter().filter(|slot| slot.holds.load(Relaxed) == self.id) {
            if let Ok(mut place) = slot.loaded.try_lock()
                && let Some(Loaded { sandbox, policy, .. }) =
                    place.as_mut().filter(|loaded| loaded.id == self.id)
            {
                let result = sandbox.call(|exports, store| call(exports, store, *policy));
                slot.clear_if(&mut place, |loaded| !loaded.sandbox.is_reusable());
                return result;
            }
        }
        let mut loaded = self.load(Sandbox::new(self.memory)?)?;
        let result = loaded.sandbox.call(|exports, store| call(exports, store, loaded.policy));
        park(loaded);
        result
    }
}

/// Keeps `loaded` in a free slot, or else in place of another policy's.
fn park(loaded: Loaded) {
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let free = SLOTS.iter().find(|slot| slot.holds.load(Relaxed) == 0);
    let slot = free.unwrap_or_else(|| &SLOTS[TURN.fetch_add(1, Relaxed) % SLOTS.len()]);
    if loaded.sandbox.is_reusable()
        && let Ok(mut place) = slot.loaded.try_lock()
    {
        slot.holds.store(loaded.id, Relaxed);
        *place = Some(loaded);
    }
}

impl Drop for Recipe {
    fn drop(&mut self) {
        for slot in SLOTS.iter().filter(|slot| slot.holds.load(Relaxed) == self.id) {
            if let Ok(mut place) = slot.loaded.try_lock() {
                let freed = slot.clear_if(&mut place, |loaded| loaded.id == self.id);
                if let (Some(freed), Ok(mut spare)) = (freed, SPARE.try_lock()) {
                    *spare = Some(freed.sandbox);
                }
            }
        }
    }
}

/// Makes a call that needs no policy, in any idle instance.
pub(crate) fn call<T>(
    call: impl FnOnce(&wit::Embedding, &mut Store<Limits>) -> wasmtime::Result<T>,
) -> Result<T> {
    for slot in SLOTS.iter().filter(|slot| slot.holds.load(Relaxed) != 0) {
        if let Ok(mut place) = slot.loaded.try_lock()
            && let Some(loaded) =
                place.as_mut().filter(|loaded| loaded.sandbox.store.data().cap == DEFAULT_MEMORY)
        {
            let result = loaded.sandbox.call(call);
            slot.clear_if(&mut place, |loaded| !loaded.sandbox.is_reusable());
            return result;
        }
    }
    Sandbox::new(DEFAULT_MEMORY)?.call(call)
}
