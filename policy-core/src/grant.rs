//! A policy applied to a whole environment.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use crate::decision::{Reason, Verdict};
use crate::environment::{Environment, Variable};
use crate::failure::{Problem, Result, refuse};
use crate::interface::ErrorCode;
pub use crate::interface::{Decision, Explanation, Grant};
use crate::policy::{Policy, Rule, Section};
use crate::secret::Secret;
use crate::text::label;

/// Every variable of an environment beside its verdict.
pub(crate) struct Judged<'a> {
    policy: &'a Policy,
    pub variables: Vec<Variable<'a>>,
    pub verdicts: Vec<Verdict<'a>>,
    candidates: usize,
    /// Candidates and the launcher's variables; the bystanders follow.
    offered: usize,
}

impl Policy {
    /// For each candidate, then each of the launcher's variables: 1 if the child gets it.
    pub fn filter(&self, environment: &Environment) -> Result<Vec<u8>> {
        self.judge(environment)?.flags()
    }

    pub fn grant(&self, environment: &Environment) -> Result<Grant> {
        self.judge(environment)?.grant()
    }

    /// With `only`, decides just those names, as if any that is not set were there and empty.
    pub fn explain(&self, environment: &Environment, only: &[String]) -> Result<Explanation> {
        let judged = self.judge(environment)?;
        let mut decisions: Vec<_> =
            judged.offered().map(|(variable, verdict)| self.describe(variable, verdict)).collect();
        if !only.is_empty() {
            let mut wanted: FxHashSet<&str> = only.iter().map(String::as_str).collect();
            decisions.retain(|decision| wanted.remove(&*decision.name));
            decisions.extend(
                wanted
                    .into_iter()
                    .map(str::as_bytes)
                    .map(|name| self.describe(&Variable { name, value: b"" }, &self.decide_name(name))),
            );
        }
        decisions.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Explanation {
            policy: self.digest(),
            decisions,
            missing: judged.missing().iter().map(|rule| rule.pattern.clone()).collect(),
        })
    }

    /// Every secret of the environment, kept and withheld alike.
    pub fn secrets(&self, environment: &Environment) -> Result<Vec<Secret>> {
        Ok(environment.unpack()?.into_iter().filter_map(|variable| self.secret(variable)).collect())
    }

    fn judge<'a>(&'a self, environment: &'a Environment) -> Result<Judged<'a>> {
        let candidates = environment.candidates as usize;
        self.judge_by(environment, |position, name| match position.checked_sub(candidates) {
            Some(own) if own < environment.launcher as usize => self.decide_set_name(name),
            _ => self.decide_name(name),
        })
    }

    /// `by_name` gives the verdict on the name at each position.
    pub(crate) fn judge_by<'a>(
        &'a self,
        environment: &'a Environment,
        by_name: impl Fn(usize, &[u8]) -> Verdict<'a>,
    ) -> Result<Judged<'a>> {
        let variables = environment.unpack()?;
        let mut verdicts: Vec<_> = variables
            .iter()
            .enumerate()
            .map(|(position, variable)| by_name(position, variable.name))
            .collect();
        self.decide_values(&variables, &mut verdicts);
        let candidates = environment.candidates as usize;
        Ok(Judged {
            policy: self,
            variables,
            verdicts,
            candidates,
            offered: candidates + environment.launcher as usize,
        })
    }

    fn describe(&self, variable: &Variable<'_>, verdict: &Verdict<'_>) -> Decision {
        Decision {
            name: label(variable.name),
            kept: verdict.kept(),
            reason: verdict.reason,
            rule: verdict.rule.map(|rule| rule.pattern.clone()),
            source: verdict.rule.map(Rule::source),
            secret: self.secrecy(*variable).is_some(),
            note: verdict.rule.and_then(|rule| rule.reason.clone()),
            carries: verdict.carries.map(label),
        }
    }

    /// `name` as this platform compares it.
    pub(crate) fn fold<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        if self.windows { name.to_ascii_uppercase().into() } else { name.into() }
    }

    /// The `require` rules that none of the `granted` names meets.
    pub(crate) fn unmet<'a>(&self, granted: impl Iterator<Item = &'a [u8]>) -> Vec<&Rule> {
        let mut required: Vec<_> = self.rules(Section::Require).iter().collect();
        if !required.is_empty() {
            let granted: FxHashSet<_> = granted.map(|name| self.fold(name)).collect();
            required.retain(|rule| !granted.contains(&self.fold(rule.pattern.as_bytes())));
            required.dedup_by_key(|rule| &rule.pattern);
        }
        required
    }
}

impl<'a> Judged<'a> {
    /// From now on, a launcher's variable that fails is withheld, and is no error.
    pub(crate) fn excuse_launcher(&mut self) {
        self.candidates = self.offered;
    }

    pub(crate) fn offered(&self) -> impl Iterator<Item = (&Variable<'a>, &Verdict<'a>)> {
        self.variables.iter().zip(&self.verdicts).take(self.offered)
    }

    pub(crate) fn missing(&self) -> Vec<&'a Rule> {
        let emptied = self.offered().skip(self.candidates).filter(|(variable, _)| variable.value.is_empty());
        let emptied: FxHashSet<_> = emptied.map(|(variable, _)| variable.name).collect();
        let granted =
            self.offered().filter(|(variable, verdict)| verdict.kept() && !variable.value.is_empty());
        self.policy.unmet(granted.map(|(variable, _)| variable.name).filter(|name| !emptied.contains(name)))
    }

    fn flags(&self) -> Result<Vec<u8>> {
        let refused = self.offered().skip(self.candidates).filter(|(_, verdict)| !verdict.kept());
        let mut problems: Vec<_> = refused
            .map(|(variable, verdict)| {
                Problem::new(format!("cannot set {}: it {}", label(variable.name), verdict.reason.phrase()))
            })
            .collect();
        let code = if problems.is_empty() { ErrorCode::MissingRequired } else { ErrorCode::SetRefused };
        problems.extend(
            self.missing().into_iter().take(crate::failure::MAX_PROBLEMS + 1).map(|rule| self.lack(rule)),
        );
        refuse(code, problems)?;
        Ok(self.offered().map(|(_, verdict)| u8::from(verdict.kept())).collect())
    }

    fn lack(&self, rule: &Rule) -> Problem {
        let why = match self.offered().find(|(variable, _)| variable.name == rule.pattern.as_bytes()) {
            None => "is not set",
            Some((_, verdict)) if verdict.kept() => "is empty",
            Some((_, verdict)) if verdict.reason == Reason::Unlisted => "is not listed under `allow`",
            Some((_, verdict)) => verdict.reason.phrase(),
        };
        Problem::new(format!("{} is required, but it {why}", rule.pattern)).at(&rule.file, rule.line)
    }

    pub(crate) fn grant(&self) -> Result<Grant> {
        let flags = self.flags()?;
        let names = |kept: bool| {
            let chosen = self.offered().filter(|(_, verdict)| verdict.kept() == kept);
            let mut names: Vec<_> = chosen.map(|(variable, _)| label(variable.name)).collect();
            names.sort();
            names.dedup();
            names
        };
        let notices = self.offered().filter_map(|(variable, verdict)| {
            let denied = label(verdict.carries?);
            Some(format!(
                "withheld {}: it carries the value of {denied}, which is denied",
                label(variable.name)
            ))
        });
        let secrets = self.variables.iter().filter_map(|variable| self.policy.secret(*variable)).collect();
        Ok(Grant { flags, kept: names(true), withheld: names(false), secrets, notices: notices.collect() })
    }
}
