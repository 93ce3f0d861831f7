//! Finds the pod specs in a manifest.

use super::INVALID;
use crate::document::{DocumentFile, Input, Node};
use crate::environment::Variable;
use crate::failure::{Failure, Problem, Result};
use crate::interface::ErrorCode;
use crate::text::label;

const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// Where each built-in kind keeps its pod spec.
const KINDS: [(&[&str], &[&str]); 4] = [
    (&["Pod"], &["spec"]),
    (
        &["Job", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"],
        &["spec", "template", "spec"],
    ),
    (&["CronJob"], &["spec", "jobTemplate", "spec", "template", "spec"]),
    (&["PodTemplate"], &["template", "spec"]),
];

#[derive(Clone, Copy)]
pub(crate) struct Workload<'a> {
    pub object: Node<'a>,
    /// Empty for an object that does not say, as API clients' often do not.
    pub kind: &'a str,
    pub spec: Node<'a>,
}

impl<'a> Workload<'a> {
    fn metadata(self, key: &str) -> Option<Node<'a>> {
        self.object.peek("metadata")?.peek(key)
    }

    /// Such as `Job/agent`.
    pub(super) fn title(self) -> String {
        let name = ["name", "generateName"]
            .iter()
            .find_map(|key| self.metadata(key)?.as_text().filter(|name| !name.is_empty()));
        format!(
            "{}/{}",
            if self.kind.is_empty() { "object".into() } else { label(self.kind) },
            label(name.unwrap_or("(unnamed)"))
        )
    }

    pub(super) fn is_pod(self) -> bool {
        self.kind.eq_ignore_ascii_case("Pod")
            || (self.kind.is_empty() && self.spec.steps(self.object).len() == 1)
    }

    /// What `{job}` stands for. A `*` or `/` in it would open other Jobs' Secrets.
    pub(super) fn job(self) -> Option<&'a str> {
        let name = if self.is_pod() {
            let is_job = |owner: &Node<'_>| owner.peek("kind").and_then(Node::as_text) == Some("Job");
            self.metadata("ownerReferences")?.children().find(is_job)?.peek("name")
        } else {
            self.metadata("name").filter(|_| self.kind.eq_ignore_ascii_case("Job") || self.kind.is_empty())
        };
        name?.as_text().filter(|name| !name.is_empty() && !name.contains(['*', '/']))
    }

    pub(super) fn account(self) -> &'a str {
        let [name, alias] = ["serviceAccountName", "serviceAccount"].map(|key| self.spec.word(key));
        name.or(alias).unwrap_or("default")
    }

    /// Regular, init and ephemeral alike.
    pub(super) fn containers(self) -> impl Iterator<Item = Node<'a>> + Clone {
        CONTAINER_LISTS.into_iter().flat_map(move |key| self.spec.list(key))
    }

    /// The variables that it spells out.
    pub(super) fn literals(self) -> Vec<Variable<'a>> {
        let literal = |entry: Node<'a>| {
            Some(Variable { value: entry.word("value")?.as_bytes(), name: entry.word("name")?.as_bytes() })
        };
        self.containers().flat_map(|container| container.list("env")).filter_map(literal).collect()
    }

    /// The container with that name, or else the first regular one.
    pub(crate) fn container(self, name: Option<&str>) -> Result<Node<'a>> {
        let found = match name {
            Some(name) => self.containers().find(|container| container.word("name") == Some(name)),
            None => self.spec.list("containers").next(),
        };
        found.ok_or_else(|| {
            let names: Vec<_> =
                self.containers().filter_map(|container| container.word("name")).map(label).collect();
            let problem = self.spec.problem(match name {
                Some(name) => format!("{} has no container {}", self.title(), label(name)),
                None => format!("{} has no container", self.title()),
            });
            problem
                .help(format!("its containers are [{}]", names.join(", ")))
                .fail(ErrorCode::NoSuchContainer)
        })
    }
}

/// Every pod spec in `object`. `implied` is the kind that its list gives it.
pub(super) fn all_in<'a>(object: Node<'a>, implied: &'a str) -> Vec<Workload<'a>> {
    let mut found = Vec::new();
    find(object, implied, &mut |workload| found.push(workload));
    found
}

fn find<'a>(object: Node<'a>, implied: &'a str, each: &mut impl FnMut(Workload<'a>)) {
    if object.is_list() {
        for item in object.children().filter(|item| item.is_map()) {
            find(item, implied, each);
        }
        return;
    }
    let kind = object.word("kind").unwrap_or(implied);
    let group =
        object.word("apiVersion").and_then(|version| version.split_once('/')).map_or("", |(group, _)| group);
    let built_in = KINDS.iter().find(|(kinds, _)| kinds.iter().any(|known| known.eq_ignore_ascii_case(kind)));
    match built_in.filter(|_| matches!(group, "" | "apps" | "batch" | "extensions")) {
        Some((_, path)) => match object.at(path) {
            Some(spec) => each(Workload { object, kind, spec }),
            // A patch that leaves the pod alone has none. One in the wrong place must not pass for that.
            None => search(object, kind, object, each),
        },
        None if kind == "CustomResourceDefinition" => {}
        None => match kind.strip_suffix("List").filter(|_| object.get("items").is_some()) {
            Some(item_kind) => object.list("items").for_each(|item| find(item, item_kind, each)),
            None => search(object, kind, object, each),
        },
    }
}

/// In a custom resource, a pod spec is any map with a list of containers.
fn search<'a>(object: Node<'a>, kind: &'a str, node: Node<'a>, each: &mut impl FnMut(Workload<'a>)) {
    let in_template =
        node.key() == "spec" && node.parent().is_some_and(|parent| parent.key().ends_with("emplate"));
    let lists_containers = |entry: Node<'_>| {
        CONTAINER_LISTS.iter().any(|key| key.eq_ignore_ascii_case(entry.key()))
            && (in_template || (entry.is_list() && entry.children().any(Node::is_map)))
    };
    if node.children().any(lists_containers) {
        each(Workload { object, kind, spec: node });
    }
    let is_bookkeeping =
        |child: &Node<'_>| matches!(child.key(), "status" | "metadata") && child.steps(object).len() == 1;
    for child in node.children().filter(|child| (child.is_map() || child.is_list()) && !is_bookkeeping(child))
    {
        search(object, kind, child, each);
    }
}

pub(super) fn none_found(file: Option<&str>) -> Failure {
    let problem = Problem { file: file.map(str::to_owned), ..Problem::new("the input holds no workload") };
    problem.help("expected a Pod, a Job or anything else with a pod spec").fail(ErrorCode::NoWorkload)
}

/// Runs `work` on the one workload that `input` must hold.
pub(crate) fn with_one<T>(input: &Input, work: impl FnOnce(Workload<'_>) -> Result<T>) -> Result<T> {
    let file = DocumentFile::new(&input.name, &input.content, INVALID)?;
    let mut documents = Vec::new();
    file.for_each(|document| documents.push(document))?;
    let workloads: Vec<_> = documents.iter().flat_map(|document| all_in(document.root(), "")).collect();
    let result = match workloads[..] {
        [workload] => work(workload),
        [] => Err(none_found(Some(&input.name))),
        [_, second, ..] => Err(second
            .object
            .problem(format!("expected one workload, and {} is a second", second.title()))
            .fail(INVALID)),
    };
    file.verdict().and(result)
}
