//! The routes by which a credential can reach one container.

use super::checker::Checker;
use super::literal::holds_credential;
use super::violation::Breach;
use crate::decision::Reason;
use crate::document::Node;
use crate::policy::Section;
use crate::secret::name::Reading;

pub(super) const HOST_PROCESS: &[&str] = &["securityContext", "windowsOptions", "hostProcess"];
const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

impl<'a> Checker<'_, 'a> {
    pub(super) fn container(&mut self, container: Node<'a>) {
        self.container = Some(container);
        let is_sidecar = self.is_sidecar(container);
        for entry in container.list("env") {
            self.variable(entry, is_sidecar);
        }
        for entry in container.list("envFrom") {
            self.env_from(entry);
        }
        self.command_line(container.list("command").chain(container.list("args")));
        let probes = PROBES.into_iter().filter_map(|key| container.get(key));
        let hooks = container.get("lifecycle").into_iter().flat_map(Node::entries);
        for handler in probes.chain(hooks.filter(|hook| hook.is_map())) {
            self.handler(handler);
        }
        self.switch(container, &["securityContext", "privileged"]);
        self.switch(container, HOST_PROCESS);
        if let Some(target) = container.get("targetContainerName")
            && target.text() != Some("")
        {
            self.route(target);
        }
        self.container = None;
    }

    fn is_sidecar(&self, container: Node<'a>) -> bool {
        let (Some(name), Some(image)) = (container.word("name"), container.word("image")) else {
            return false;
        };
        !self.policy.rules(Section::Sidecars).is_empty()
            && !name.contains('=')
            && !image.contains('=')
            && self.policy.lists(Section::Sidecars, format!("{name}={image}"))
    }

    fn variable(&mut self, entry: Node<'a>, is_sidecar: bool) {
        let name = entry.required("name");
        let mut verdict = self.or_safeguard(self.policy.decide_set_name(name.as_bytes()), entry);
        if is_sidecar && verdict.reason != Reason::Denied {
            verdict.reason = Reason::Allowed;
        }
        if let Some(value) = entry.word("value") {
            verdict = self.policy.decide_value(verdict, value.as_bytes(), &self.taint);
        }
        if !verdict.kept() {
            self.report(entry, Breach::Variable(name, verdict.reason));
        }
        self.origin_of_value(entry, name);
    }

    /// Judges where a variable's value comes from, whatever the variable is called.
    pub(super) fn origin_of_value(&mut self, entry: Node<'a>, name: &'a str) {
        if entry.word("value").is_some_and(|value| self.policy.is_literal_secret(name, value)) {
            self.report(entry, Breach::LiteralSecret(name));
        }
        for origin in entry.get("valueFrom").into_iter().flat_map(Node::entries) {
            match origin.key() {
                "secretKeyRef" => self.secret_key(entry, origin.required("name"), origin.required("key")),
                "fieldRef" | "resourceFieldRef" | "configMapKeyRef" => {}
                _ => self.route(origin),
            }
        }
    }

    fn secret_key(&mut self, node: Node<'a>, secret: &str, key: &str) {
        let target = format!("{secret}/{key}");
        if secret.contains('/') || !self.lists(Section::SecretKeys, &target) {
            self.report(node, Breach::SecretKey(target));
        }
    }

    pub(super) fn env_from(&mut self, entry: Node<'a>) {
        for origin in entry.entries().filter(|origin| origin.key() != "prefix") {
            let target = match origin.key() {
                "secretRef" => format!("secret/{}", origin.required("name")),
                "configMapRef" => format!("configmap/{}", origin.required("name")),
                unknown => unknown.to_owned(),
            };
            if !self.policy.lists(Section::EnvFrom, &target) {
                self.report(entry, Breach::EnvFrom(target));
            }
        }
    }

    /// A probe, or a lifecycle hook.
    fn handler(&mut self, handler: Node<'a>) {
        if let Some(exec) = handler.get("exec") {
            self.command_line(exec.list("command"));
        }
        let Some(request) = handler.get("httpGet") else { return };
        self.command_line(request.get("path").into_iter());
        for header in request.list("httpHeaders") {
            let name = header.required("name");
            if header.word("value").is_some_and(|value| self.policy.is_literal_secret(name, value)) {
                self.report(header, Breach::LiteralSecret(name));
            }
        }
    }

    fn command_line(&mut self, words: impl Iterator<Item = Node<'a>>) {
        let mut flag = None;
        for word in words {
            let Some(text) = word.text() else { continue };
            let is_spelt_out = match flag {
                Some(flag) if !text.starts_with('-') => {
                    holds_credential(Reading::Plain, &format!("{flag}={text}"))
                }
                _ => holds_credential(Reading::Plain, text),
            };
            if is_spelt_out || self.taint.carried_by(text.as_bytes()).is_some() {
                let field = word.parent().filter(|parent| parent.is_list()).unwrap_or(word);
                self.report(word, Breach::LiteralSecret(field.key()));
            }
            flag = (text.starts_with("--") && !text.contains(['=', ' '])).then_some(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{findings, pod};

    #[test]
    fn an_allowed_name_does_not_admit_the_secret_that_it_reads() {
        let manifest =
            pod("containers: [{ env: [{ name: A, valueFrom: { secretKeyRef: { name: db, key: url } } }] }]");
        assert_eq!(findings("env.allow = ['A']", &manifest), ["secret-key db/url"]);
    }

    #[test]
    fn a_slash_in_a_secrets_name_cannot_borrow_another_rule() {
        let manifest =
            pod("containers: [{ env: [{ name: A, valueFrom: { secretKeyRef: { name: ok/x, key: k } } }] }]");
        let found = findings("env.allow = ['A']\nkubernetes.secret_keys = ['ok/*']", &manifest);
        assert_eq!(found, ["secret-key ok/x/k"]);
    }

    #[test]
    fn a_flags_value_is_read_with_its_flag() {
        let manifest =
            pod("containers: [{ args: [--password, violet-anchor-19, --user, violet-anchor-19] }]");
        assert_eq!(findings("", &manifest), ["literal-secret args"]);
    }
}
