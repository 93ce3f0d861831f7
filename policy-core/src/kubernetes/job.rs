//! Builds an agent's Job from a template and a server's pod.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::check::literals;
use super::inherit::{Inheritance, carried_over};
use super::literal::references;
use super::workload::{Workload, with_one};
use crate::document::{Input, Node};
use crate::failure::{Problem, Result, refuse};
use crate::interface::ErrorCode;
pub use crate::interface::JobRequest;
use crate::policy::{Policy, Section};
use crate::text::label;

fn names<'a>(entries: impl Iterator<Item = Node<'a>>, key: &str) -> FxHashSet<&'a str> {
    entries.filter_map(|entry| entry.word(key)).collect()
}

/// Puts `inherited` before the template's own entries under `key`.
fn prepend(owner: Option<&mut Value>, key: &str, inherited: &[Node<'_>]) {
    if let Some(Value::Object(owner)) = owner.filter(|_| !inherited.is_empty()) {
        let list = owner.entry(key).or_insert(Value::Null);
        let own = list.as_array_mut().map(std::mem::take).unwrap_or_default();
        *list = inherited.iter().copied().map(carried_over).chain(own).collect();
    }
}

impl Policy {
    /// The template with the inheritance merged in, as JSON, once it has passed the check.
    pub fn job(&self, request: &JobRequest) -> Result<String> {
        with_one(&request.server, |server| {
            let inheritance =
                self.inheritance(server, server.container(request.server_container.as_deref())?);
            with_one(&request.template, |template| {
                let container = template.container(request.container.as_deref())?;
                let built = self.merge(&inheritance, template, container)?.to_string();
                // The backstop reads the very text that is returned.
                with_one(
                    &Input { name: request.template.name.clone(), content: built.clone().into() },
                    |built| {
                        let findings = self
                            .faults(built, &literals(server))
                            .into_iter()
                            .map(|fault| fault.finding(built));
                        let problems = findings.map(|found| {
                            let message = format!(
                                "{} {}: {} [{}]",
                                found.object, found.path, found.message, found.code
                            );
                            Problem::new(message).help(found.fix)
                        });
                        refuse(
                            ErrorCode::WorkloadRefused,
                            problems.take(crate::failure::MAX_PROBLEMS + 1).collect(),
                        )?;
                        self.is_whole(&inheritance, container, built.container(request.container.as_deref())?)
                    },
                )?;
                Ok(built)
            })
        })
    }

    fn merge(
        &self,
        inheritance: &Inheritance<'_>,
        template: Workload<'_>,
        container: Node<'_>,
    ) -> Result<Value> {
        let own_names = names(container.list("env"), "name");
        // An entry that the template replaces must still come first if an inherited one refers to it.
        let values = inheritance.env.iter().filter_map(|entry| entry.word("value"));
        let referred: FxHashSet<_> = values.flat_map(|value| references(value).0).collect();
        let stays = |entry: &Node<'_>| {
            !own_names.contains(entry.required("name")) || referred.contains(entry.required("name"))
        };
        let env: Vec<_> = inheritance.env.iter().copied().filter(stays).collect();

        let own_paths = names(container.list("volumeMounts"), "mountPath");
        let mounts: Vec<_> = inheritance
            .mounts
            .iter()
            .copied()
            .filter(|mount| !own_paths.contains(mount.required("mountPath")))
            .collect();
        let mounted = names(mounts.iter().copied(), "name");
        let volumes: Vec<_> = inheritance
            .volumes
            .iter()
            .copied()
            .filter(|volume| mounted.contains(volume.required("name")))
            .collect();
        let inherited = names(inheritance.volumes.iter().copied(), "name");
        let clashes =
            template.spec.list("volumes").filter(|volume| inherited.contains(volume.required("name"))).map(
                |volume| {
                    let message = format!(
                        "the template and the server both have a volume named {}",
                        label(volume.required("name"))
                    );
                    volume.problem(message).help("rename the template's")
                },
            );
        refuse(ErrorCode::VolumeClash, clashes.collect())?;

        let top = template.object;
        let mut built = top.to_json();
        prepend(container.within(top, &mut built), "env", &env);
        prepend(container.within(top, &mut built), "envFrom", &inheritance.env_from);
        prepend(container.within(top, &mut built), "volumeMounts", &mounts);
        prepend(template.spec.within(top, &mut built), "volumes", &volumes);
        if !self.lists(Section::ServiceAccounts, template.account())
            && let Some(Value::Object(spec)) = template.spec.within(top, &mut built)
        {
            spec.insert("automountServiceAccountToken".into(), false.into());
        }
        Ok(built)
    }

    /// Filtering too much breaks a whole fleet, so it is as loud as filtering too little.
    fn is_whole(&self, inheritance: &Inheritance<'_>, own: Node<'_>, built: Node<'_>) -> Result<()> {
        let own_names = names(own.list("env"), "name");
        let expected =
            inheritance.withheld.iter().filter(|left| left.was_allowed && !own_names.contains(&*left.name));
        let mut problems: Vec<_> = expected
            .map(|left| {
                let (why, fix) = &left.words;
                let problem = left
                    .node
                    .problem(format!("{} is allowed, but was withheld: {why} [{}]", left.name, left.reason));
                problem.help(format!("{fix}; or set it in the template, or deny it"))
            })
            .collect();

        let is_given = |entry: Node<'_>| entry.word("value").is_some() || entry.get("valueFrom").is_some();
        let given: FxHashMap<_, _> =
            built.list("env").map(|entry| (entry.required("name"), is_given(entry))).collect();
        let lost: FxHashSet<_> =
            inheritance.withheld.iter().filter(|left| left.field == "env").map(|left| &*left.name).collect();
        let values = own.list("env").filter_map(|entry| entry.get("value"));
        for text in values.chain(own.list("command")).chain(own.list("args")) {
            let broken = references(text.as_text().unwrap_or_default())
                .0
                .into_iter()
                .filter(|name| lost.contains(name) && !given.contains_key(name));
            problems.extend(broken.map(|name| {
                text.problem(format!(
                    "the template refers to {name}, which is withheld [references-withheld]"
                ))
            }));
        }

        let code =
            if problems.is_empty() { ErrorCode::MissingRequired } else { ErrorCode::AllowedButWithheld };
        let unmet = self.unmet(given.iter().filter(|(_, given)| **given).map(|(name, _)| name.as_bytes()));
        problems.extend(unmet.iter().map(|rule| {
            Problem::new(format!("{} is required, but the container has no `env` entry for it", rule.pattern))
                .at(&rule.file, rule.line)
        }));
        refuse(code, problems)
    }
}
