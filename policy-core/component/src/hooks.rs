use policy_core::failure::Result;
use policy_core::hook::{HookAnswer, HookCall};
use policy_core::policy::Policy;

use crate::Component;
use crate::exports::envsieve::sieve::hooks::{self as wit, Guest, PolicyBorrow};

impl Guest for Component {
    fn claude_code(policy: PolicyBorrow<'_>, call: HookCall) -> Result<wit::HookAnswer> {
        Ok(match policy.get::<Policy>().hook(&call)? {
            HookAnswer::NoOpinion => wit::HookAnswer::NoOpinion,
            HookAnswer::Block(reason) => wit::HookAnswer::Block(reason),
            HookAnswer::Replace(json) => wit::HookAnswer::Replace(json),
            HookAnswer::Read(path) => wit::HookAnswer::Read(path),
        })
    }
}
