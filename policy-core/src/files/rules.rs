//! The rules of `[files]` that take a path in.

use super::path::is_within;
use crate::policy::{Policy, Rule, Section};

impl Policy {
    /// The rule of `section` that takes in `path`, as both are written.
    pub(crate) fn path_rule(&self, section: Section, path: &str) -> Option<&Rule> {
        self.rules(section).iter().find(|rule| is_within(&rule.pattern, path))
    }

    /// The `hide` or `filter` rule that takes in `path`, which no `expose` can lift.
    pub(crate) fn covering_rule(&self, path: &str) -> Option<&Rule> {
        self.path_rule(Section::Hide, path).or_else(|| self.path_rule(Section::Filter, path))
    }
}
