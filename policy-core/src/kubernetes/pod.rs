//! The routes by which a credential can reach all of a pod's containers.

use super::checker::Checker;
use super::container::HOST_PROCESS;
use super::violation::{Breach, Violation};
use super::volume::{self, Content};
use super::workload::Workload;
use crate::document::Node;
use crate::environment::Variable;
use crate::policy::{Policy, Section};

const SHARED_NAMESPACES: [&str; 4] = ["hostPID", "hostIPC", "hostNetwork", "shareProcessNamespace"];

impl Policy {
    /// `elsewhere` are variables of another pod, whose denied secrets must not turn up in this one.
    pub(super) fn violations<'a>(
        &self,
        workload: Workload<'a>,
        elsewhere: &[Variable<'_>],
    ) -> Vec<Violation<'a>> {
        let literals = workload.literals();
        let mut checker = Checker::new(self, workload.job(), literals.iter().chain(elsewhere).copied());
        checker.pod(workload);
        checker.violations
    }
}

impl<'a> Checker<'_, 'a> {
    fn pod(&mut self, workload: Workload<'a>) {
        let (spec, account) = (workload.spec, workload.account());
        for container in workload.containers() {
            self.container(container);
        }
        for volume in spec.list("volumes") {
            self.volume(volume, account);
        }
        let automount = spec.get("automountServiceAccountToken");
        if automount.and_then(Node::flag) != Some(false)
            && !self.policy.lists(Section::ServiceAccounts, account)
        {
            self.report(automount.unwrap_or(spec), Breach::AutomountedToken(account));
        }
        for key in SHARED_NAMESPACES {
            self.switch(spec, &[key]);
        }
        self.switch(spec, HOST_PROCESS);
    }

    fn volume(&mut self, volume: Node<'a>, account: &'a str) {
        for (node, content) in volume::contents(volume) {
            match content {
                Content::Secret(name) if !self.lists(Section::SecretVolumes, name) => {
                    self.report(node, Breach::SecretVolume(name));
                }
                Content::Token(Some(audience)) if self.policy.lists(Section::TokenAudiences, audience) => {}
                Content::Token(_) if !self.policy.lists(Section::ServiceAccounts, account) => {
                    self.report(node, Breach::ProjectedToken(account));
                }
                Content::Route(_) => self.route(node),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{findings, pod};

    #[test]
    fn a_token_is_assumed_unless_it_is_turned_off() {
        assert_eq!(findings("", "{ kind: Pod, spec: {} }"), ["service-account-token default"]);
        assert!(findings("", &pod("")).is_empty());
    }

    #[test]
    fn a_storage_driver_is_a_route_and_its_secret_is_judged_too() {
        let manifest = pod("volumes: [{ name: v, rbd: { secretRef: { name: ceph } } }]");
        assert_eq!(findings("", &manifest), ["secret-volume ceph", "route rbd"]);
        assert_eq!(findings("kubernetes.routes = ['rbd']", &manifest), ["secret-volume ceph"]);
    }

    #[test]
    fn a_listed_audience_admits_its_own_token_only() {
        let sources = "[{ serviceAccountToken: { audience: sts } }, { serviceAccountToken: {} }]";
        let manifest = pod(&format!("volumes: [{{ projected: {{ sources: {sources} }} }}]"));
        let found = findings("kubernetes.token_audiences = ['sts']", &manifest);
        assert_eq!(found, ["service-account-token default"]);
    }
}
