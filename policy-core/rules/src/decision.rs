//! The decision for one variable. `decide_name` is all that a rule can grant by inheritance, `decide_set_name`
//! adds what a launcher may set, and `or_safeguard` what needs no rule. The value can then only withhold.

use policy_types::environment::Variable;
pub use policy_types::interface::Reason;

use crate::exact::needs_exact_name;
use crate::policy::{Policy, Rule, Section};
use crate::safeguard::{self, Guesses};

/// The Vercel CLI writes this in place of a value that it could not read.
pub const PLACEHOLDER: &[u8] = b"[SENSITIVE]";

/// What a policy says of one variable.
#[derive(Debug, Clone, Copy)]
pub struct Verdict<'a> {
    /// The row of the decision table that applied.
    pub reason: Reason,
    /// The rule behind it, if there is one.
    pub rule: Option<&'a Rule>,
    /// The denied or brokered variable whose secret this one holds.
    pub carries: Option<&'a [u8]>,
}

impl<'a> Verdict<'a> {
    /// A verdict on a variable that carries no other's secret.
    pub fn new(reason: Reason, rule: Option<&'a Rule>) -> Self {
        Self { reason, rule, carries: None }
    }

    /// Whether a child gets the real value.
    pub fn kept(&self) -> bool {
        matches!(self.reason, Reason::Allowed | Reason::Safeguard)
    }

    /// Whether a child gets a stand-in.
    pub fn is_brokered(&self) -> bool {
        self.reason == Reason::Brokered
    }

    /// Whether a child can use the variable, itself or through the broker.
    pub fn is_granted(&self) -> bool {
        self.kept() || self.is_brokered()
    }
}

impl Policy {
    /// The rows of the decision table that look at the name.
    pub fn decide_name(&self, name: &[u8]) -> Verdict<'_> {
        if let Some(deny) = self.rule(Section::Deny, name) {
            return Verdict::new(Reason::Denied, Some(deny));
        }
        if let Some(entry) = self.rule(Section::Broker, name) {
            return Verdict::new(Reason::Brokered, Some(entry));
        }
        match self.rule(Section::Allow, name) {
            Some(allow) if allow.is_exact() => Verdict::new(Reason::Allowed, Some(allow)),
            Some(allow) if needs_exact_name(name) => Verdict::new(Reason::NeedsExactName, Some(allow)),
            Some(allow) if is_a_name(name) => Verdict::new(Reason::Allowed, Some(allow)),
            _ => Verdict::new(Reason::Unlisted, None),
        }
    }

    /// As `decide_name`, for a variable that the launcher sets and does not inherit.
    pub fn decide_set_name(&self, name: &[u8]) -> Verdict<'_> {
        let inherited = self.decide_name(name);
        match self.rule(Section::Set, name) {
            Some(set)
                if !matches!(inherited.reason, Reason::Denied | Reason::Brokered) && is_a_name(name) =>
            {
                Verdict::new(Reason::Allowed, Some(set))
            }
            _ => inherited,
        }
    }

    /// Turns an `Unlisted` verdict of the policy's own rules into `Safeguard` if `name` is a safeguard. That
    /// verdict is provisional until `decide_safeguard` has checked the value.
    pub fn or_safeguard<'a>(&self, by_rules: Verdict<'a>, name: &[u8]) -> Verdict<'a> {
        let is_safeguard =
            by_rules.reason == Reason::Unlisted && safeguard::find(name, self.windows).is_some();
        if is_safeguard && is_a_name(name) { Verdict::new(Reason::Safeguard, None) } else { by_rules }
    }

    /// As `decide_name`, with the safeguards.
    pub fn decide_inherited_name(&self, name: &[u8]) -> Verdict<'_> {
        self.or_safeguard(self.decide_name(name), name)
    }

    /// Turns a `Safeguard` verdict back into `Unlisted` if the value does not fit, or is listed under
    /// `secret`.
    pub fn decide_safeguard<'a>(
        &self,
        so_far: Verdict<'a>,
        variable: Variable<'_>,
        guesses: Guesses,
    ) -> Verdict<'a> {
        let fits = || {
            safeguard::find(variable.name, self.windows)
                .is_some_and(|fit| fit.admits(variable.value, guesses))
                && !self.lists(Section::Secret, variable.name)
        };
        if so_far.reason == Reason::Safeguard && !fits() {
            Verdict::new(Reason::Unlisted, None)
        } else {
            so_far
        }
    }

    /// The rows of the decision table that look at the value. They apply only if the name was granted.
    /// `carried_by` names the denied variable whose secret a value holds. That is a guess, and can only withhold.
    pub fn decide_value<'a>(
        &'a self,
        so_far: Verdict<'a>,
        value: &[u8],
        carried_by: impl FnOnce(&[u8]) -> Option<&'a [u8]>,
    ) -> Verdict<'a> {
        if !so_far.is_granted() {
            return so_far;
        }
        if value == PLACEHOLDER {
            return Verdict::new(Reason::Placeholder, so_far.rule);
        }
        if value.starts_with(b"()") {
            return Verdict::new(Reason::ShellFunction, so_far.rule);
        }
        if let Some(denied) = carried_by(value) {
            let rule = self.rule(Section::Deny, denied).or_else(|| self.rule(Section::Broker, denied));
            return Verdict { reason: Reason::CarriesDeniedValue, rule, carries: Some(denied) };
        }
        so_far
    }

    /// Whether a rule with this exact name lets it be set.
    pub fn lists_exactly(&self, name: &str) -> bool {
        let verdict = self.decide_set_name(name.as_bytes());
        verdict.kept() && verdict.rule.is_some_and(|rule| rule.is_exact())
    }
}

/// `A=B` as a name would reach the child as `A`, whatever the policy says of `A`.
fn is_a_name(name: &[u8]) -> bool {
    !name.is_empty() && memchr::memchr(b'=', name).is_none()
}
