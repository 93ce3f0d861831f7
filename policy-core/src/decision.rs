//! The decision for one variable.

use std::cmp::Ordering;

use crate::environment::Variable;
pub use crate::interface::Reason;
use crate::pattern;
use crate::policy::{Policy, Rule, Section};
use crate::secret::taint::Taint;

/// Names that load or run code, so that only a rule that spells them out may pass them on.
/// Sorted. Later releases may add to this list, and never take from it.
const RUNS_CODE: &[&str] = &[
    "BASHOPTS",
    "BASH_ENV",
    "BASH_FUNC_*",
    "BUN_OPTIONS",
    "CDPATH",
    "CLASSPATH",
    "CLAUDE_CODE_SHELL",
    "CLAUDE_CODE_SHELL_PREFIX",
    "CLAUDE_ENV_FILE",
    "DOTNET_STARTUP_HOOKS",
    "DYLD_*",
    "ENV",
    "FPATH",
    "GCONV_PATH",
    "GIT_ASKPASS",
    "GIT_CONFIG",
    "GIT_CONFIG_*",
    "GIT_EDITOR",
    "GIT_EXEC_PATH",
    "GIT_EXTERNAL_DIFF",
    "GIT_PAGER",
    "GIT_PROXY_COMMAND",
    "GIT_SEQUENCE_EDITOR",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_TEMPLATE_DIR",
    "GLIBC_TUNABLES",
    "GLOBIGNORE",
    "IFS",
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "LD_*",
    "LESSOPEN",
    "LUA_INIT",
    "NODE_OPTIONS",
    "NODE_PATH",
    "NPM_CONFIG_NODE_OPTIONS",
    "NPM_CONFIG_SCRIPT_SHELL",
    "OPENSSL_CONF",
    "OPENSSL_ENGINES",
    "OPENSSL_MODULES",
    "PERL5DB",
    "PERL5LIB",
    "PERL5OPT",
    "PERLLIB",
    "PROMPT_COMMAND",
    "PS4",
    "PYTHONBREAKPOINT",
    "PYTHONHOME",
    "PYTHONINSPECT",
    "PYTHONPATH",
    "PYTHONSTARTUP",
    "PYTHONUSERBASE",
    "RUBYLIB",
    "RUBYOPT",
    "RUSTC_WRAPPER",
    "SHELLOPTS",
    "SSH_ASKPASS",
    "SUDO_ASKPASS",
    "ZDOTDIR",
    "_JAVA_OPTIONS",
];

pub(crate) fn runs_code(name: &[u8]) -> bool {
    let first = name.first().map(u8::to_ascii_uppercase);
    let [from, to] = [Ordering::Less, Ordering::Equal]
        .map(|most| RUNS_CODE.partition_point(|known| known.bytes().next().cmp(&first) <= most));
    from < to && pattern::listed(RUNS_CODE.get(from..to).unwrap_or(RUNS_CODE), name)
}

impl Reason {
    /// Completes "NAME …".
    pub(crate) fn phrase(self) -> &'static str {
        match self {
            Self::Denied => "is denied",
            Self::Unlisted => "is not listed under `allow` or `set`",
            Self::NeedsExactName => "loads or runs code, so `allow` must list its exact name",
            Self::ShellFunction => "holds a shell function",
            Self::CarriesDeniedValue => "carries the value of a denied secret",
            Self::Allowed => "is allowed",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Verdict<'a> {
    pub reason: Reason,
    pub rule: Option<&'a Rule>,
    /// The denied variable whose secret this one holds.
    pub carries: Option<&'a [u8]>,
}

impl<'a> Verdict<'a> {
    pub(crate) fn new(reason: Reason, rule: Option<&'a Rule>) -> Self {
        Self { reason, rule, carries: None }
    }

    pub(crate) fn kept(&self) -> bool {
        self.reason == Reason::Allowed
    }
}

impl Policy {
    /// The rows of the decision table that look at the name.
    pub(crate) fn decide_name(&self, name: &[u8]) -> Verdict<'_> {
        if let Some(deny) = self.rule(Section::Deny, name) {
            return Verdict::new(Reason::Denied, Some(deny));
        }
        match self.rule(Section::Allow, name) {
            Some(allow) if allow.is_exact() => Verdict::new(Reason::Allowed, Some(allow)),
            Some(allow) if runs_code(name) => Verdict::new(Reason::NeedsExactName, Some(allow)),
            Some(allow) if is_a_name(name) => Verdict::new(Reason::Allowed, Some(allow)),
            _ => Verdict::new(Reason::Unlisted, None),
        }
    }

    /// The rows that look at the value, for a name that has passed.
    #[inline]
    pub(crate) fn decide_value<'a>(
        &'a self,
        so_far: Verdict<'a>,
        value: &[u8],
        taint: &Taint<'a>,
    ) -> Verdict<'a> {
        if !so_far.kept() {
            return so_far;
        }
        if value.starts_with(b"()") {
            return Verdict::new(Reason::ShellFunction, so_far.rule);
        }
        if let Some(denied) = taint.carried_by(value) {
            let rule = self.rule(Section::Deny, denied);
            return Verdict { reason: Reason::CarriesDeniedValue, rule, carries: Some(denied) };
        }
        so_far
    }

    /// As `decide_name`, for a variable that the launcher sets and does not inherit.
    pub(crate) fn decide_set_name(&self, name: &[u8]) -> Verdict<'_> {
        let inherited = self.decide_name(name);
        match self.rule(Section::Set, name) {
            Some(set) if inherited.reason != Reason::Denied && is_a_name(name) => {
                Verdict::new(Reason::Allowed, Some(set))
            }
            _ => inherited,
        }
    }

    /// Finishes the verdicts on the names of `variables`, all of whose denied secrets taint.
    pub(crate) fn decide_values<'a>(&'a self, variables: &[Variable<'a>], verdicts: &mut [Verdict<'a>]) {
        let judged = || variables.iter().zip(verdicts.iter());
        let kept = judged().filter(|(_, verdict)| verdict.kept());
        let longest = kept.map(|(variable, _)| variable.value.len()).max().unwrap_or(0);
        let denied = judged().filter(|(_, verdict)| verdict.reason == Reason::Denied);
        let taint = Taint::new(self, denied.map(|(variable, _)| *variable), longest);
        for (variable, verdict) in variables.iter().zip(verdicts) {
            *verdict = self.decide_value(*verdict, variable.value, &taint);
        }
    }
}

/// `A=B` as a name would reach the child as `A`, whatever the policy says of `A`.
fn is_a_name(name: &[u8]) -> bool {
    !name.is_empty() && memchr::memchr(b'=', name).is_none()
}

#[test]
fn every_name_that_runs_code_is_found() {
    assert!(RUNS_CODE.iter().all(|pattern| runs_code(pattern.replace('*', "x").to_lowercase().as_bytes())));
}
