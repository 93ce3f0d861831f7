//! Every route by which a credential can reach a container.

use super::literal::holds_credential;
use super::volume::{self, Content};
use super::workload::{self, Workload};
use super::{Finding, INVALID};
use crate::decision::Reason;
use crate::document::{DocumentFile, Input, Node};
use crate::environment::Variable;
use crate::failure::{Failure, Result, limit, refuse};
use crate::pattern;
use crate::policy::{Policy, Section};
use crate::secret::name::Reading;
use crate::secret::taint::Taint;
use crate::text::label;

const MAX_TOTAL_BYTES: usize = 256 << 20;
const MAX_FINDINGS: usize = 500_000;

/// A finding that has not been put into words yet.
pub(super) struct Fault<'a> {
    pub node: Node<'a>,
    pub container: Option<Node<'a>>,
    pub what: What,
    pub name: std::borrow::Cow<'a, str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum What {
    Variable(Reason),
    SecretKey,
    LiteralSecret,
    EnvFrom,
    SecretVolume,
    AutomountedToken,
    ProjectedToken,
    Route,
}

impl What {
    pub(super) fn code(self) -> &'static str {
        match self {
            Self::Variable(reason) => reason.as_str(),
            Self::SecretKey => "secret-key",
            Self::LiteralSecret => "literal-secret",
            Self::EnvFrom => "env-from",
            Self::SecretVolume => "secret-volume",
            Self::AutomountedToken | Self::ProjectedToken => "service-account-token",
            Self::Route => "route",
        }
    }

    /// What is wrong, and the fix.
    pub(super) fn words(self, name: &str) -> (String, String) {
        let list = |section: Section| format!("remove it, or list \"{name}\" under {}", section.path());
        match self {
            Self::Variable(reason @ (Reason::Unlisted | Reason::NeedsExactName)) => {
                (format!("{name} {}", reason.phrase()), list(Section::Allow))
            }
            Self::Variable(reason) => (format!("{name} {}", reason.phrase()), "remove it".into()),
            Self::SecretKey => (format!("the Secret key {name} is not listed"), list(Section::SecretKeys)),
            Self::LiteralSecret => (
                format!("{name} holds a secret as a literal, which shows in every GET of the pod"),
                "move it into a Secret and use secretKeyRef, or list a harmless variable under env.public"
                    .into(),
            ),
            Self::EnvFrom => (format!("envFrom brings in all of {name}"), list(Section::EnvFrom)),
            Self::SecretVolume => (format!("a volume names the Secret {name}"), list(Section::SecretVolumes)),
            Self::AutomountedToken => (
                format!("the pod may hold the token of service account {name}"),
                format!(
                    "set automountServiceAccountToken: false, or list \"{name}\" under kubernetes.service_accounts"
                ),
            ),
            Self::ProjectedToken => (
                format!("a volume holds a token of service account {name}"),
                list(Section::ServiceAccounts) + " or its audience under kubernetes.token_audiences",
            ),
            Self::Route => {
                (format!("{name} opens a way in that the policy does not accept"), list(Section::Routes))
            }
        }
    }
}

impl Fault<'_> {
    pub(super) fn finding(&self, workload: Workload<'_>) -> Finding {
        let name = label(&*self.name);
        let (message, fix) = self.what.words(&name);
        let mut path = self.node.path(workload.object);
        if self.what == What::AutomountedToken && self.node.is_map() {
            path = format!("{path}.automountServiceAccountToken").trim_start_matches('.').to_owned();
        }
        let (file, line) = (self.node.file().to_owned(), self.node.line());
        Finding {
            file,
            line,
            object: workload.title(),
            path,
            code: self.what.code().into(),
            name,
            message,
            fix,
        }
    }
}

/// The variables that a workload spells out.
pub(super) fn literals(workload: Workload<'_>) -> Vec<Variable<'_>> {
    let entries = workload.containers().flat_map(|container| container.list("env"));
    entries
        .filter_map(|entry| {
            Some(Variable { value: entry.word("value")?.as_bytes(), name: entry.word("name")?.as_bytes() })
        })
        .collect()
}

pub(super) struct Checker<'p, 'a> {
    policy: &'p Policy,
    job: Option<&'a str>,
    pub taint: Taint<'p>,
    container: Option<Node<'a>>,
    pub faults: Vec<Fault<'a>>,
}

impl Policy {
    /// The findings in every workload of `inputs`. Input that cannot be judged is never "clean".
    pub fn check_workloads(&self, inputs: &[Input]) -> Result<Vec<Finding>> {
        limit("the input", inputs.iter().map(|input| input.content.len()).sum(), MAX_TOTAL_BYTES, "bytes")?;
        let (mut findings, mut workloads, mut failures) = (Vec::new(), 0, Vec::<Failure>::new());
        for input in inputs {
            let checked = DocumentFile::new(&input.name, &input.content, INVALID).and_then(|source| {
                source.for_each(|document| {
                    workload::find(document.root(), "", &mut |workload| {
                        workloads += 1;
                        let room = (MAX_FINDINGS + 1).saturating_sub(findings.len());
                        findings.extend(
                            self.faults(workload, &[]).iter().take(room).map(|fault| fault.finding(workload)),
                        );
                    });
                })?;
                source.verdict()
            });
            failures.extend(checked.err());
        }
        if let Some(first) = failures.first() {
            refuse(first.code, failures.into_iter().flat_map(|failure| failure.problems).collect())?;
        }
        limit("the report", findings.len(), MAX_FINDINGS, "findings")?;
        if workloads == 0 { Err(workload::none_found(None)) } else { Ok(findings) }
    }

    /// `elsewhere` are variables of another pod, whose denied secrets must not turn up in this one.
    pub(super) fn faults<'a>(&self, workload: Workload<'a>, elsewhere: &[Variable<'_>]) -> Vec<Fault<'a>> {
        let literals = literals(workload);
        let mut checker = Checker::new(self, workload.job(), literals.iter().chain(elsewhere).copied());
        checker.pod(workload);
        checker.faults
    }
}

impl<'p, 'a> Checker<'p, 'a> {
    pub(super) fn new(
        policy: &'p Policy,
        job: Option<&'a str>,
        literals: impl Iterator<Item = Variable<'p>>,
    ) -> Self {
        let denied = literals.filter(|variable| policy.lists(Section::Deny, variable.name));
        Self {
            policy,
            job,
            taint: Taint::new(policy, denied, usize::MAX),
            container: None,
            faults: Vec::new(),
        }
    }

    fn fault(&mut self, node: Node<'a>, what: What, name: impl Into<std::borrow::Cow<'a, str>>) {
        self.faults.push(Fault { node, container: self.container, what, name: name.into() });
    }

    /// Whether `section` lists `name`, with `{job}` standing for this workload's Job.
    pub(super) fn lists(&self, section: Section, name: &str) -> bool {
        let per_job = self.policy.rules(section).iter().filter(|rule| rule.pattern.contains('{'));
        let for_job = |job| {
            per_job
                .into_iter()
                .any(|rule| pattern::matches(rule.pattern.replace("{job}", job).as_bytes(), name.as_bytes()))
        };
        !name.contains('{') && (self.policy.lists(section, name) || self.job.is_some_and(for_job))
    }

    fn route(&mut self, node: Node<'a>) {
        if !self.policy.lists(Section::Routes, node.key()) {
            self.fault(node, What::Route, node.key());
        }
    }

    fn switches(&mut self, owner: Node<'a>, paths: &[&[&str]]) {
        paths
            .iter()
            .filter_map(|path| owner.at(path))
            .filter(|switch| switch.flag() == Some(true))
            .for_each(|switch| self.route(switch));
    }

    fn pod(&mut self, workload: Workload<'a>) {
        const HOST_PROCESS: &[&str] = &["securityContext", "windowsOptions", "hostProcess"];
        let spec = workload.spec;
        for container in workload.containers() {
            self.container = Some(container);
            self.variables(container);
            self.command_lines(container);
            self.switches(container, &[&["securityContext", "privileged"], HOST_PROCESS]);
            container
                .get("targetContainerName")
                .filter(|target| target.text() != Some(""))
                .inspect(|target| self.route(*target));
        }
        self.container = None;
        let account = workload.account();
        let may_hold_token = self.policy.lists(Section::ServiceAccounts, account);
        for (node, content) in spec.list("volumes").flat_map(volume::contents) {
            match content {
                Content::Secret(name) if !self.lists(Section::SecretVolumes, name) => {
                    self.fault(node, What::SecretVolume, name)
                }
                Content::Token(Some(audience)) if self.policy.lists(Section::TokenAudiences, audience) => {}
                Content::Token(_) if !may_hold_token => self.fault(node, What::ProjectedToken, account),
                Content::Route(_) => self.route(node),
                _ => {}
            }
        }
        let automount = spec.get("automountServiceAccountToken");
        if automount.and_then(Node::flag) != Some(false) && !may_hold_token {
            self.fault(automount.unwrap_or(spec), What::AutomountedToken, account);
        }
        self.switches(
            spec,
            &[&["hostPID"], &["hostIPC"], &["hostNetwork"], &["shareProcessNamespace"], HOST_PROCESS],
        );
    }

    fn variables(&mut self, container: Node<'a>) {
        let [name, image] =
            ["name", "image"].map(|key| container.word(key).filter(|word| !word.contains('=')));
        let is_sidecar = !self.policy.rules(Section::Sidecars).is_empty()
            && name
                .zip(image)
                .is_some_and(|(name, image)| self.policy.lists(Section::Sidecars, format!("{name}={image}")));
        for entry in container.list("env") {
            let name = entry.required("name");
            let mut verdict = self.policy.decide_set_name(name.as_bytes());
            if is_sidecar && verdict.reason != Reason::Denied {
                verdict.reason = Reason::Allowed;
            }
            let value = entry.word("value").unwrap_or_default();
            let verdict = self.policy.decide_value(verdict, value.as_bytes(), &self.taint);
            if !verdict.kept() {
                self.fault(entry, What::Variable(verdict.reason), name);
            }
            self.source_of(entry, name);
        }
        container.list("envFrom").for_each(|entry| self.env_from(entry));
    }

    /// Judges where a variable's value comes from, whatever the variable is called.
    pub(super) fn source_of(&mut self, entry: Node<'a>, name: &'a str) {
        if entry.word("value").is_some_and(|value| self.policy.is_literal_secret(name, value)) {
            self.fault(entry, What::LiteralSecret, name);
        }
        for source in entry.get("valueFrom").into_iter().flat_map(Node::entries) {
            match source.key() {
                "secretKeyRef" => {
                    let (secret, key) = (source.required("name"), source.required("key"));
                    let target = format!("{secret}/{key}");
                    if secret.contains('/') || !self.lists(Section::SecretKeys, &target) {
                        self.fault(entry, What::SecretKey, target);
                    }
                }
                "fieldRef" | "resourceFieldRef" | "configMapKeyRef" => {}
                _ => self.route(source),
            }
        }
    }

    pub(super) fn env_from(&mut self, entry: Node<'a>) {
        for source in entry.entries().filter(|source| source.key() != "prefix") {
            let target = match source.key() {
                "secretRef" => format!("secret/{}", source.required("name")),
                "configMapRef" => format!("configmap/{}", source.required("name")),
                unknown => unknown.to_owned(),
            };
            if !self.policy.lists(Section::EnvFrom, &target) {
                self.fault(entry, What::EnvFrom, target);
            }
        }
    }

    fn command_lines(&mut self, container: Node<'a>) {
        self.words(container.list("command").chain(container.list("args")));
        let probes = ["livenessProbe", "readinessProbe", "startupProbe"]
            .into_iter()
            .filter_map(|key| container.get(key));
        let hooks =
            container.get("lifecycle").into_iter().flat_map(Node::entries).filter(|hook| hook.is_map());
        for handler in probes.chain(hooks) {
            self.words(handler.get("exec").into_iter().flat_map(|exec| exec.list("command")));
            let Some(request) = handler.get("httpGet") else { continue };
            self.words(request.get("path").into_iter());
            for header in request.list("httpHeaders") {
                let name = header.required("name");
                if header.word("value").is_some_and(|value| self.policy.is_literal_secret(name, value)) {
                    self.fault(header, What::LiteralSecret, name);
                }
            }
        }
    }

    fn words(&mut self, words: impl Iterator<Item = Node<'a>>) {
        let mut flag = None;
        for word in words {
            let text = word.text().unwrap_or_default();
            let after_flag = flag.filter(|_| !text.starts_with('-')).map(|flag| format!("{flag}={text}"));
            if holds_credential(Reading::Plain, after_flag.as_deref().unwrap_or(text))
                || self.taint.carried_by(text.as_bytes()).is_some()
            {
                let field = word.parent().filter(|parent| parent.is_list()).unwrap_or(word);
                self.fault(word, What::LiteralSecret, field.key());
            }
            flag = Some(text).filter(|text| text.starts_with("--") && !text.contains(['=', ' ']));
        }
    }
}
