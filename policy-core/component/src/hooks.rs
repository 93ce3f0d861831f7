use policy_core::failure::Result;
use policy_core::guard;
use policy_core::hook::{HookAnswer, HookCall};
use policy_core::policy::Policy;

use crate::Component;
use crate::exports::envsieve::sieve::hooks::{Guest, PolicyBorrow};

impl Guest for Component {
    fn claude_code(policy: PolicyBorrow<'_>, call: HookCall) -> Result<HookAnswer> {
        guard::hook(policy.get::<Policy>(), &call)
    }
}
