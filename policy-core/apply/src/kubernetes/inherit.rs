//! What an agent may take over from a server's container.

use policy_rules::decision::Reason;
use policy_rules::escape_route::EscapeRoute;
use policy_rules::git_config;
use policy_rules::policy::{Policy, Section};
use policy_secrets::secret::label;
use policy_syntax::document::{Input, Node};
use policy_types::environment::Variable;
use policy_types::failure::Result;
use policy_types::interface::{FindingCode, Inheritance, PodField, Withheld, WithheldReason};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::checker::Checker;
use super::identity::Identity;
use super::key_sources::{KeySources, store_of};
use super::literal::references;
use super::violation::Breach;
use super::volume::{self, Content};
use super::workload::{Workload, with_one};

const UNLISTED: WithheldReason = WithheldReason::Finding(FindingCode::Variable(Reason::Unlisted));

/// Why an entry is not inherited.
pub(super) struct Objection {
    pub name: String,
    pub reason: WithheldReason,
    pub message: String,
    /// The remedy. It is set only if the policy allows the name, so that the user expects the agent to get
    /// it.
    pub fix: Option<String>,
}

impl Objection {
    fn new(name: &str, reason: WithheldReason, message: String) -> Self {
        Self { name: label(name), reason, message, fix: None }
    }

    fn to(name: &str, breach: &Breach<'_>) -> Self {
        Self::new(name, WithheldReason::Finding(breach.code()), breach.message())
    }

    fn unexpected(name: &str, breach: &Breach<'_>) -> Self {
        Self { fix: Some(breach.fix()), ..Self::to(name, breach) }
    }
}

/// One of the server's entries that the agent does not get.
pub(super) struct LeftOut<'a> {
    pub node: Node<'a>,
    pub field: PodField,
    pub objection: Objection,
}

/// The server's entries, sorted into those that the agent gets and the rest.
#[derive(Default)]
pub(super) struct Selection<'a> {
    pub env: Vec<Node<'a>>,
    pub env_from: Vec<Node<'a>>,
    pub volumes: Vec<Node<'a>>,
    pub mounts: Vec<Node<'a>>,
    pub left_out: Vec<LeftOut<'a>>,
}

impl Selection<'_> {
    fn breaks_git_group(&self) -> bool {
        let kept = self.env.iter().map(|entry| (*entry, true));
        let left_out = self.left_out.iter().filter(|left| left.field == PodField::Env);
        let variables = kept.chain(left_out.map(|left| (left.node, false))).map(|(entry, is_kept)| {
            // A `GIT_CONFIG_COUNT` behind `valueFrom` reads as empty, which counts as covering every member.
            let value = entry.word("value").unwrap_or("").as_bytes();
            (Variable { name: entry.required("name").as_bytes(), value }, is_kept)
        });
        git_config::is_broken(variables)
    }
}

/// Entries as JSON for the agent's container. A `resourceFieldRef` loses its `containerName`, which names
/// the server's container.
pub(super) fn carried_over(entries: &[Node<'_>]) -> Vec<Value> {
    let mut entries: Vec<_> = entries.iter().map(|entry| entry.to_json()).collect();
    for entry in &mut entries {
        if let Some(Value::Object(field)) = entry.pointer_mut("/valueFrom/resourceFieldRef") {
            field.shift_remove("containerName");
        }
    }
    entries
}

/// What an agent may have of `server`'s container, which is the first unless it is named.
pub fn inherit(policy: &Policy, server: &Input, container: Option<&str>) -> Result<Inheritance> {
    with_one(server, |server| {
        let selection = select(policy, server, server.container(container)?);
        let entries = json!({
            "env": carried_over(&selection.env),
            "envFrom": carried_over(&selection.env_from),
            "volumes": carried_over(&selection.volumes),
            "volumeMounts": carried_over(&selection.mounts),
        });
        let withheld = selection.left_out.into_iter().map(|LeftOut { field, objection, .. }| Withheld {
            field,
            name: objection.name,
            reason: objection.reason,
            message: objection.message,
        });
        Ok(Inheritance { entries: entries.to_string().into(), withheld: withheld.collect() })
    })
}

pub(super) fn select<'a>(policy: &Policy, server: Workload<'a>, container: Node<'a>) -> Selection<'a> {
    let selection = select_with(policy, server, container, false);
    // Git's `GIT_CONFIG_*` variables pass together or not at all. A gap shows only after a full pass, and
    // other entries may refer to these variables, so the selection is made again without them.
    if selection.breaks_git_group() { select_with(policy, server, container, true) } else { selection }
}

fn select_with<'a>(
    policy: &Policy,
    server: Workload<'a>,
    container: Node<'a>,
    withholds_git_group: bool,
) -> Selection<'a> {
    let literals = server.literals();
    let mut sources = KeySources::default();
    sources.add_known(policy, server.spec);
    let mut selector = Selector {
        policy,
        checker: Checker::new(policy, None, &literals, sources),
        arrives: FxHashMap::default(),
        lacks_env_from: false,
        withholds_git_group,
        identity: Identity::of(server.spec, container),
        selection: Selection::default(),
    };
    for entry in container.list("envFrom") {
        selector.env_from(entry);
    }
    for entry in container.list("env") {
        selector.variable(entry);
    }
    selector.mounts(server.spec, container);
    selector.selection
}

/// Goes through the server's entries in the kubelet's order, since one may refer to an earlier one.
struct Selector<'p, 'a> {
    policy: &'p Policy,
    checker: Checker<'p, 'a>,
    /// For each name so far, whether the agent gets the value that the server has.
    arrives: FxHashMap<&'a str, bool>,
    lacks_env_from: bool,
    withholds_git_group: bool,
    identity: Identity<'a>,
    selection: Selection<'a>,
}

impl<'a> Selector<'_, 'a> {
    fn leave_out(&mut self, node: Node<'a>, field: PodField, objection: Objection) {
        self.selection.left_out.push(LeftOut { node, field, objection });
    }

    fn env_from(&mut self, entry: Node<'a>) {
        self.checker.env_from(entry);
        match self.checker.take_first() {
            None => self.selection.env_from.push(entry),
            Some(breach) => {
                self.lacks_env_from = true;
                let store = entry.children().find_map(store_of).unwrap_or_else(|| breach.name());
                self.leave_out(entry, PodField::EnvFrom, Objection::to(&store, &breach));
            }
        }
    }

    /// Objects if `text` has a `$(NAME)` that the agent's pod could not expand, because `NAME` is withheld. A
    /// name that no `env` entry defines counts as withheld if any `envFrom` is.
    fn broken_reference(&self, owner: &str, text: Option<&str>) -> Option<Objection> {
        let is_lost = |name: &&str| self.arrives.get(name).map_or(self.lacks_env_from, |arrives| !arrives);
        let lost = label(references(text?).names.into_iter().find(is_lost)?);
        let message = format!("{} refers to {lost}, which is withheld", label(owner));
        Some(Objection {
            fix: Some(format!("let {lost} through too")),
            ..Objection::new(owner, WithheldReason::ReferencesWithheld, message)
        })
    }

    fn variable(&mut self, entry: Node<'a>) {
        let name = entry.required("name");
        let objection = self.objection_to_variable(entry, name);
        self.arrives.insert(name, objection.is_none());
        match objection {
            Some(objection) => self.leave_out(entry, PodField::Env, objection),
            None => self.selection.env.push(entry),
        }
    }

    fn objection_to_variable(&mut self, entry: Node<'a>, name: &'a str) -> Option<Objection> {
        // Read first, so that a malformed entry is an error even if its name is withheld.
        let value = entry.word("value");
        self.checker.literal(entry, name, value);
        self.checker.value_from(entry, name);
        let by_origin = self.checker.take_first();

        let seen_value = value.filter(|_| entry.get("valueFrom").is_none());
        let by_name = self.checker.or_safeguard(self.policy.decide_name(name.as_bytes()), name, seen_value);
        if by_name.reason == Reason::Unlisted {
            let message = format!("{} is not listed under `allow`", label(name));
            return Some(Objection::new(name, UNLISTED, message));
        }
        if !by_name.kept() {
            return Some(Objection::to(name, &Breach::Variable(name, by_name.reason)));
        }
        if self.identity.includes(name, value) {
            let message = format!("{} is part of the identity that the server's pod was given", label(name));
            return Some(Objection::new(name, WithheldReason::InjectedIdentity, message));
        }
        if let Some(value) = value {
            let by_value = self
                .policy
                .decide_value(by_name, value.as_bytes(), |value| self.checker.taint.carried_by(value));
            if !by_value.kept() {
                return Some(Objection::unexpected(name, &Breach::Variable(name, by_value.reason)));
            }
        }
        if let Some(breach) = by_origin {
            return Some(Objection::unexpected(name, &breach));
        }
        if self.withholds_git_group && git_config::is_member(name.as_bytes()) {
            return Some(Objection::unexpected(name, &Breach::Variable(name, Reason::IncompleteGroup)));
        }
        self.broken_reference(name, value).or_else(|| {
            self.checker.copy_in_value(entry, name, value?);
            Some(Objection::unexpected(name, &self.checker.take_first()?))
        })
    }

    fn mounts(&mut self, spec: Node<'a>, container: Node<'a>) {
        let mounted: FxHashSet<_> =
            container.list("volumeMounts").map(|mount| mount.required("name")).collect();
        // Of two volumes with one name, both must pass.
        let mut passed = FxHashMap::default();
        for volume in spec.list("volumes").filter(|volume| mounted.contains(volume.required("name"))) {
            let name = volume.required("name");
            let objection = self.objection_to_volume(volume, name);
            *passed.entry(name).or_insert(true) &= objection.is_none();
            if let Some(objection) = objection {
                self.leave_out(volume, PodField::Volumes, objection);
            }
        }
        let mut used = FxHashSet::default();
        for mount in container.list("volumeMounts") {
            let name = mount.required("name");
            if passed.get(name) != Some(&true) {
                continue;
            }
            if let Some(objection) = self.broken_reference(name, mount.word("subPathExpr")) {
                self.leave_out(mount, PodField::VolumeMounts, objection);
                continue;
            }
            used.insert(name);
            self.selection.mounts.push(mount);
        }
        let volumes = spec.list("volumes").filter(|volume| used.contains(volume.required("name")));
        self.selection.volumes.extend(volumes);
    }

    /// A volume is inherited whole or not at all, and only if it holds a listed Secret, ConfigMap or claim.
    fn objection_to_volume(&self, volume: Node<'a>, name: &'a str) -> Option<Objection> {
        let is_listed =
            |kind: &str, name: &str| self.policy.lists(Section::InheritVolumes, format!("{kind}/{name}"));
        let unlisted = || {
            let message = format!("the volume {} is not under `inherit_volumes`", label(name));
            Some(Objection::new(name, UNLISTED, message))
        };
        let mut holds_something_listed = false;
        for (source, content) in volume::contents(volume) {
            if let Some(breach) = content.store().and_then(|store| self.checker.key_in_files(source, store)) {
                return Some(Objection::to(name, &breach));
            }
            match content {
                Content::Secret(secret) if !self.checker.lists(Section::SecretVolumes, secret) => {
                    return Some(Objection::to(secret, &Breach::SecretVolume(secret)));
                }
                Content::ConfigMap(map) if !is_listed("configmap", map) => return unlisted(),
                Content::Claim(claim) if !is_listed("pvc", claim) => return unlisted(),
                Content::Secret(_) | Content::ConfigMap(_) | Content::Claim(_) => {
                    holds_something_listed = true;
                }
                Content::Token(_) => {
                    let reason = WithheldReason::Finding(FindingCode::ServiceAccountToken);
                    let message = "the server's own token is never inherited".into();
                    return Some(Objection::new(name, reason, message));
                }
                Content::EscapeRoute if !self.policy.accepts(&EscapeRoute::of(source)) => {
                    return Some(Objection::to(name, &Breach::EscapeRoute(EscapeRoute::of(source))));
                }
                Content::EscapeRoute | Content::Metadata | Content::Harmless => {}
            }
        }
        if holds_something_listed { None } else { unlisted() }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{input, pod, policy};
    use super::inherit;

    /// Each withheld entry as `NAME REASON`.
    fn withheld(rules: &str, fields: &str) -> Vec<String> {
        let inheritance = inherit(&policy(rules), &input(&pod(fields)), None).unwrap();
        inheritance.withheld.iter().map(|left| format!("{} {}", left.name, left.reason.as_str())).collect()
    }

    #[test]
    fn a_reference_may_be_to_a_withheld_env_from() {
        let fields =
            "containers: [{ envFrom: [{ secretRef: { name: s } }], env: [{ name: A, value: $(B) }] }]";
        assert_eq!(withheld("env.allow = ['A']", fields), ["secret/s env-from", "A references-withheld"]);
    }

    #[test]
    fn one_unlisted_part_withholds_a_whole_projected_volume() {
        let fields = "containers: [{ volumeMounts: [{ name: v }] }],
            volumes: [{ name: v, projected: { sources: [{ secret: { name: ok } }, { secret: { name: db } }] } }]";
        assert_eq!(withheld("kubernetes.secret_volumes = ['ok']", fields), ["db secret-volume"]);
    }
}
