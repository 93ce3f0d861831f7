//! Collects the violations of one workload. `pod.rs` and `container.rs` say where to look.

use super::violation::{Breach, Violation};
use crate::decision::Verdict;
use crate::document::Node;
use crate::environment::Variable;
use crate::pattern;
use crate::policy::{Policy, Section};
use crate::secret::taint::Taint;

pub(super) struct Checker<'p, 'a> {
    pub policy: &'p Policy,
    /// What `{job}` stands for.
    job: Option<&'a str>,
    pub taint: Taint<'p>,
    /// The container that is being read.
    pub container: Option<Node<'a>>,
    pub violations: Vec<Violation<'a>>,
}

impl<'p, 'a> Checker<'p, 'a> {
    /// The denied ones among `literals` taint every value that holds them.
    pub(super) fn new(
        policy: &'p Policy,
        job: Option<&'a str>,
        literals: impl Iterator<Item = Variable<'p>>,
    ) -> Self {
        let denied = literals.filter(|variable| policy.lists(Section::Deny, variable.name));
        let taint = Taint::new(policy, denied, usize::MAX);
        Self { policy, job, taint, container: None, violations: Vec::new() }
    }

    pub(super) fn report(&mut self, node: Node<'a>, breach: Breach<'a>) {
        self.violations.push(Violation { breach, node, container: self.container });
    }

    /// The first breach since the last call. The others are dropped.
    pub(super) fn take_first(&mut self) -> Option<Breach<'a>> {
        self.violations.drain(..).next().map(|violation| violation.breach)
    }

    /// Whether `section` lists `name`, with `{job}` standing for this workload's Job.
    pub(super) fn lists(&self, section: Section, name: &str) -> bool {
        if name.contains('{') {
            return false;
        }
        if self.policy.lists(section, name) {
            return true;
        }
        let Some(job) = self.job else { return false };
        let mut per_job = self.policy.rules(section).iter().filter(|rule| rule.pattern.contains('{'));
        per_job.any(|rule| pattern::matches(rule.pattern.replace("{job}", job).as_bytes(), name.as_bytes()))
    }

    /// `by_rules`, unless `entry` is a safeguard with a fit value. One behind `valueFrom` cannot be seen.
    pub(super) fn or_safeguard(&self, by_rules: Verdict<'p>, entry: Node<'a>) -> Verdict<'p> {
        let (Some(value), None) = (entry.word("value"), entry.get("valueFrom")) else { return by_rules };
        let variable = Variable { name: entry.required("name").as_bytes(), value: value.as_bytes() };
        self.policy.decide_safeguard(self.policy.or_safeguard(by_rules, variable.name), variable)
    }

    /// Judges a field whose name is that of a route.
    pub(super) fn route(&mut self, field: Node<'a>) {
        if !self.policy.lists(Section::Routes, field.key()) {
            self.report(field, Breach::Route(field.key()));
        }
    }

    /// Judges the field at `path`, which opens a route when it is true.
    pub(super) fn switch(&mut self, owner: Node<'a>, path: &[&str]) {
        if let Some(switch) = owner.at(path)
            && switch.flag() == Some(true)
        {
            self.route(switch);
        }
    }
}
