//! What an agent may take over from a server's container.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::check::{Checker, What, literals};
use super::literal::references;
use super::volume::{self, Content};
use super::workload::{Workload, with_one};
use crate::decision::Reason;
use crate::document::{Input, Node};
use crate::failure::Result;
use crate::policy::{Policy, Section};
use crate::text::label;

const REFERENCES_WITHHELD: &str = "references-withheld";

pub(super) struct Withheld<'a> {
    pub node: Node<'a>,
    /// The key that it would have stood under.
    pub field: &'static str,
    pub name: String,
    pub reason: &'static str,
    /// Why, and the remedy.
    pub words: (String, String),
    /// The policy allows the name, so its owner expects it to arrive.
    pub was_allowed: bool,
}

#[derive(Default)]
pub(super) struct Inheritance<'a> {
    pub env: Vec<Node<'a>>,
    pub env_from: Vec<Node<'a>>,
    pub volumes: Vec<Node<'a>>,
    pub mounts: Vec<Node<'a>>,
    pub withheld: Vec<Withheld<'a>>,
}

/// An `env` entry for another container. A resource field must not go on naming the server's.
pub(super) fn carried_over(entry: Node<'_>) -> Value {
    let mut entry = entry.to_json();
    entry
        .pointer_mut("/valueFrom/resourceFieldRef")
        .and_then(Value::as_object_mut)
        .map(|field| field.shift_remove("containerName"));
    entry
}

impl Policy {
    /// `env`, `envFrom`, `volumes`, `volumeMounts` and `withheld`, as one JSON object.
    pub fn inherit(&self, server: &Input, container: Option<&str>) -> Result<String> {
        with_one(server, |server| {
            let inheritance = self.inheritance(server, server.container(container)?);
            let list = |nodes: &[Node<'_>]| nodes.iter().copied().map(carried_over).collect::<Value>();
            let withheld = inheritance.withheld.iter().map(|left| {
                json!({ "field": left.field, "name": left.name, "reason": left.reason, "message": left.words.0 })
            });
            let Inheritance { env, env_from, volumes, mounts, .. } = &inheritance;
            let all = json!({
                "env": list(env), "envFrom": list(env_from), "volumes": list(volumes), "volumeMounts": list(mounts),
                "withheld": withheld.collect::<Value>(),
            });
            Ok(all.to_string())
        })
    }

    pub(super) fn inheritance<'a>(&self, server: Workload<'a>, container: Node<'a>) -> Inheritance<'a> {
        let literals = literals(server);
        let mut heir = Heir {
            policy: self,
            checker: Checker::new(self, None, literals.iter().copied()),
            arrives: FxHashMap::default(),
            lacks_env_from: false,
            inheritance: Inheritance::default(),
        };
        container.list("envFrom").for_each(|entry| heir.env_from(entry));
        container.list("env").for_each(|entry| heir.variable(entry));
        heir.mounts(server.spec, container);
        heir.inheritance
    }
}

struct Heir<'p, 'a> {
    policy: &'p Policy,
    checker: Checker<'p, 'a>,
    /// For each name so far, whether the agent gets the value that the server has.
    arrives: FxHashMap<&'a str, bool>,
    lacks_env_from: bool,
    inheritance: Inheritance<'a>,
}

impl<'a> Heir<'_, 'a> {
    fn withhold(
        &mut self,
        node: Node<'a>,
        field: &'static str,
        name: &str,
        (reason, words): (&'static str, (String, String)),
        was_allowed: bool,
    ) {
        self.inheritance.withheld.push(Withheld {
            node,
            field,
            name: label(name),
            reason,
            words,
            was_allowed,
        });
    }

    fn env_from(&mut self, entry: Node<'a>) {
        self.checker.env_from(entry);
        match std::mem::take(&mut self.checker.faults).first() {
            None => self.inheritance.env_from.push(entry),
            Some(fault) => {
                self.lacks_env_from = true;
                self.withhold(entry, "envFrom", &fault.name, because(fault.what, &fault.name), false);
            }
        }
    }

    /// A reference that would stay as written. A name that no entry defines may come from `envFrom`.
    fn broken_reference(&self, owner: &str, text: Option<&str>) -> Option<(&'static str, (String, String))> {
        let (names, _) = references(text?);
        let name = label(
            names
                .into_iter()
                .find(|name| !self.arrives.get(name).copied().unwrap_or(!self.lacks_env_from))?,
        );
        Some((
            REFERENCES_WITHHELD,
            (
                format!("{} refers to {name}, which is withheld", label(owner)),
                format!("let {name} through too"),
            ),
        ))
    }

    fn variable(&mut self, entry: Node<'a>) {
        let (name, value) = (entry.required("name"), entry.word("value"));
        let by_name = self.policy.decide_name(name.as_bytes());
        let reason = self
            .policy
            .decide_value(by_name, value.unwrap_or_default().as_bytes(), &self.checker.taint)
            .reason;
        self.checker.source_of(entry, name);
        let by_source = std::mem::take(&mut self.checker.faults);
        let objection = match reason {
            Reason::Allowed => by_source.first().map(|fault| because(fault.what, &fault.name)),
            Reason::Unlisted => Some((
                reason.as_str(),
                (format!("{} is not listed under `allow`", label(name)), String::new()),
            )),
            _ => Some(because(What::Variable(reason), name)),
        };
        let objection = objection.or_else(|| self.broken_reference(name, value));
        self.arrives.insert(name, objection.is_none());
        match objection {
            Some(objection) => self.withhold(entry, "env", name, objection, by_name.kept()),
            None => self.inheritance.env.push(entry),
        }
    }

    fn mounts(&mut self, spec: Node<'a>, container: Node<'a>) {
        let mounted: FxHashSet<_> =
            container.list("volumeMounts").map(|mount| mount.required("name")).collect();
        let mut passed = FxHashMap::default();
        for volume in spec.list("volumes").filter(|volume| mounted.contains(volume.required("name"))) {
            let name = volume.required("name");
            let is_fine = self.volume(volume, name);
            *passed.entry(name).or_insert(true) &= is_fine;
        }
        let mut used = FxHashSet::default();
        for mount in
            container.list("volumeMounts").filter(|mount| passed.get(mount.required("name")) == Some(&true))
        {
            let name = mount.required("name");
            match self.broken_reference(name, mount.word("subPathExpr")) {
                Some(objection) => self.withhold(mount, "volumeMounts", name, objection, true),
                None => {
                    used.insert(name);
                    self.inheritance.mounts.push(mount);
                }
            }
        }
        self.inheritance
            .volumes
            .extend(spec.list("volumes").filter(|volume| used.contains(volume.required("name"))));
    }

    /// A volume is inherited whole or not at all, and only for a Secret or a disk that is listed.
    fn volume(&mut self, volume: Node<'a>, name: &'a str) -> bool {
        let listed =
            |kind: &str, name: &str| self.policy.lists(Section::InheritVolumes, format!("{kind}/{name}"));
        let unlisted = (
            Reason::Unlisted.as_str(),
            (format!("the volume {} is not under `inherit_volumes`", label(name)), String::new()),
        );
        let contents = volume::contents(volume);
        let objection = contents.iter().find_map(|(_, content)| match *content {
            Content::Secret(secret) if self.checker.lists(Section::SecretVolumes, secret) => None,
            Content::Secret(secret) => Some((secret, because(What::SecretVolume, secret))),
            Content::ConfigMap(map) if listed("configmap", map) => None,
            Content::Claim(claim) if listed("pvc", claim) => None,
            Content::Token(_) => Some((
                name,
                (
                    What::ProjectedToken.code(),
                    ("the server's own token is never inherited".into(), String::new()),
                ),
            )),
            Content::Route(kind) if !self.policy.lists(Section::Routes, kind) => {
                Some((name, because(What::Route, kind)))
            }
            Content::Route(_) | Content::Harmless => None,
            Content::ConfigMap(_) | Content::Claim(_) => Some((name, unlisted.clone())),
        });
        let is_wanted = contents.iter().any(|(_, content)| {
            matches!(content, Content::Secret(_) | Content::ConfigMap(_) | Content::Claim(_))
        });
        match objection.or((!is_wanted).then_some((name, unlisted))) {
            Some((name, objection)) => self.withhold(volume, "volumes", name, objection, false),
            None => return true,
        }
        false
    }
}

fn because(what: What, name: &str) -> (&'static str, (String, String)) {
    (what.code(), what.words(&label(name)))
}
