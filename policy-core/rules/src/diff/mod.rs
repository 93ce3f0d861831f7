//! Decides exactly, over the patterns, whether one policy lets in anything that another does not.

mod broker;
mod model;
pub mod sets;

use policy_types::failure::Result;
pub use policy_types::interface::{Diff, RuleChange};

use crate::diff::sets::{Budget, FRESH, most_general, search_both};
use crate::pattern::matches;
use crate::policy::{Policy, Rule, Section};

/// Replaces `{job}` in patterns: a single character, which only another `{job}` or a `*` can match.
const JOB: &str = "\u{2}";

impl Policy {
    /// How `new` differs from this policy.
    pub fn diff(&self, new: &Self) -> Result<Diff> {
        let (old, new, budget) = (self.with_job_as_a_unit(), new.with_job_as_a_unit(), Budget::default());
        Ok(Diff { widened: widenings(&old, &new, &budget)?, narrowed: widenings(&new, &old, &budget)? })
    }

    fn with_job_as_a_unit(&self) -> Self {
        let rules = Section::deciding().flat_map(|section| self.rules(section));
        let rules = rules.map(|rule| Rule { pattern: rule.pattern.replace("{job}", JOB), ..rule.clone() });
        Self::new(rules.collect(), self.isolate, self.windows)
    }

    /// Whether the section's rules let `name` in, or leave it unprotected.
    fn lets_in(&self, section: Section, name: &str) -> bool {
        match section {
            Section::Allow => self.decide_name(name.as_bytes()).kept(),
            Section::Set => self.decide_set_name(name.as_bytes()).kept(),
            Section::Deny | Section::Secret => !self.lists(section, name),
            Section::Routes => self.accepts_route_entry(name),
            Section::Sidecars => self.accepts_sidecar_entry(name),
            Section::Hide => self.path_rule(Section::Hide, name).is_none(),
            Section::Filter => self.covering_rule(name).is_none(),
            Section::Expose => self.path_rule(section, name).is_some() && self.covering_rule(name).is_none(),
            _ => self.lists(section, name),
        }
    }
}

/// Patterns for the forms that a section's names can take, such as `SECRET/KEY`.
fn shapes(section: Section) -> &'static [&'static str] {
    match section {
        Section::SecretKeys => &["*/*"],
        Section::EnvFrom => &["secret/*", "configmap/*"],
        Section::InheritVolumes => &["pvc/*", "configmap/*"],
        _ => &["*"],
    }
}

fn widenings(old: &Policy, new: &Policy, budget: &Budget) -> Result<Vec<RuleChange>> {
    let is_lifted = |deny: &&str| !new.lists(Section::Deny, most_general(deny));
    let lifted: Vec<_> = old.patterns(Section::Deny).into_iter().filter(is_lifted).collect();
    // The cost of one look-up. At worst it tries every pattern that has several stars, since those may have
    // no literal prefix or suffix to be indexed by.
    let rules = Section::deciding().flat_map(|section| old.rules(section).iter().chain(new.rules(section)));
    let look_up = 8 + rules.filter(|rule| rule.pattern.matches('*').count() > 1).count();
    let mut changes = Vec::new();
    // Adding or removing a `require` rule lets nothing in.
    for section in Section::lists().filter(|section| *section != Section::Require) {
        let mut example_of = |pattern: &str| {
            budget.spend(look_up)?;
            let is_new = |name: &String| new.lets_in(section, name) && !old.lets_in(section, name);
            let is_any_new = is_new(&most_general(pattern));
            let mut readable = ["EXAMPLE", "example", "X", "0", "?", FRESH]
                .into_iter()
                .map(|filling| pattern.replace('*', filling));
            Ok(if is_any_new { readable.find(is_new) } else { None })
        };
        let protects = matches!(section, Section::Deny | Section::Secret | Section::Filter | Section::Hide);
        for pattern in if protects { old } else { new }.patterns(section) {
            let mut example = None;
            let is_shaped = shapes(section)
                .iter()
                .any(|shape| matches(shape.as_bytes(), most_general(pattern).as_bytes()));
            if is_shaped {
                example = example_of(pattern)?;
            }
            // An unchanged rule admits more names once a `deny` rule that overlapped it is removed.
            let within = if matches!(section, Section::Allow | Section::Set) { &lifted[..] } else { &[] };
            for other in within.iter().chain(shapes(section).iter().filter(|_| !is_shaped)) {
                if example.is_none() {
                    example = search_both(pattern, other, budget, &mut example_of)?;
                }
            }
            let shown = |text: &str| text.replace(JOB, "{job}");
            changes.extend(example.map(|example| RuleChange {
                section: section.path().into(),
                rule: shown(pattern),
                example: shown(&example),
            }));
        }
    }
    changes.extend(new.broker_widenings(old, budget)?);
    changes.extend(model::widenings(old, new, budget)?);
    if new.isolate < old.isolate {
        changes.push(RuleChange {
            section: "process.isolate".into(),
            rule: new.isolate.as_str().into(),
            example: "/proc/PID/environ".into(),
        });
    }
    Ok(changes)
}
