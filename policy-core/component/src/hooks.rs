use policy_core::failure::Result;
use policy_core::guard;
use policy_core::hook::{self, HookAnswer, HookCall};
use policy_core::policy::Policy;
use policy_core::secret::Secret;

use crate::Component;
use crate::exports::envsieve::sieve::hooks::{Guest, PolicyBorrow};

impl Guest for Component {
    fn claude_code(policy: PolicyBorrow<'_>, call: HookCall) -> Result<HookAnswer> {
        guard::hook(policy.get::<Policy>(), &call)
    }

    fn text_of(event: Vec<u8>) -> Vec<u8> {
        hook::text_of(&event)
    }

    fn look_up(secrets: Vec<Secret>, text: Vec<u8>, seed: u64) -> Vec<Secret> {
        hook::look_up(&secrets, &text, seed)
    }
}
