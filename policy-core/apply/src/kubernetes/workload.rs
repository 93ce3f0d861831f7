//! Finds the pod specs in a manifest.

use policy_secrets::secret::label;
use policy_syntax::document::{Input, Node};
use policy_types::environment::Variable;
use policy_types::failure::{Failure, Problem, Result};
use policy_types::interface::ErrorCode;

use super::INVALID;
use super::object::{self, Object};
use crate::read;

pub(super) const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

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

/// One pod spec, and the object that holds it.
#[derive(Clone, Copy)]
pub struct Workload<'a> {
    /// The object that has this pod.
    pub object: Object<'a>,
    pub(super) spec: Node<'a>,
    /// What `{job}` stands for.
    pub job: Option<&'a str>,
    /// Whether it is a Job, a CronJob or a Job's pod.
    pub(super) is_batch: bool,
}

impl<'a> Workload<'a> {
    fn new(object: Object<'a>, spec: Node<'a>) -> Self {
        let mut workload = Self { object, spec, job: None, is_batch: object.is("CronJob") };
        if workload.is_pod() {
            workload.job = object.owners().find(|(kind, _)| *kind == "Job").map(|(_, name)| name);
            workload.is_batch = workload.job.is_some();
        } else if object.is("Job") || object.kind.is_empty() {
            (workload.job, workload.is_batch) = (object.metadata("name"), true);
        }
        // A `*` or `/` in the name would open other Jobs' Secrets.
        workload.job = workload.job.filter(|name| !name.is_empty() && !name.contains(['*', '/']));
        workload
    }

    pub(super) fn is_pod(self) -> bool {
        self.object.is("Pod") || (self.object.kind.is_empty() && self.spec.steps(self.object.node).len() == 1)
    }

    pub(super) fn account(self) -> &'a str {
        let [name, alias] = ["serviceAccountName", "serviceAccount"].map(|key| self.spec.word(key));
        name.or(alias).unwrap_or("default")
    }

    /// All of the pod's containers: regular, init and ephemeral.
    pub(super) fn containers(self) -> impl Iterator<Item = Node<'a>> + Clone {
        CONTAINER_LISTS.into_iter().flat_map(move |key| self.spec.list(key))
    }

    /// The name of the volume that `node` stands in.
    pub(super) fn volume_of(self, node: Node<'a>) -> Option<&'a str> {
        match node.steps(self.spec)[..] {
            [list, volume, ..] if list.key() == "volumes" => volume.word("name"),
            _ => None,
        }
    }

    /// The variables of all containers that have a literal `value`.
    pub(super) fn literals(self) -> Vec<Variable<'a>> {
        let literal = |entry: Node<'a>| {
            Some(Variable { value: entry.word("value")?.as_bytes(), name: entry.word("name")?.as_bytes() })
        };
        self.containers().flat_map(|container| container.list("env")).filter_map(literal).collect()
    }

    /// The container with that name, or else the first regular one.
    pub fn container(self, name: Option<&str>) -> Result<Node<'a>> {
        let found = match name {
            Some(name) => self.containers().find(|container| container.word("name") == Some(name)),
            None => self.spec.list("containers").next(),
        };
        found.ok_or_else(|| {
            let names: Vec<_> =
                self.containers().filter_map(|container| container.word("name")).map(label).collect();
            let problem = self.spec.problem(match name {
                Some(name) => format!("{} has no container {}", self.object.title(), label(name)),
                None => format!("{} has no container", self.object.title()),
            });
            problem
                .help(format!("its containers are [{}]", names.join(", ")))
                .fail(ErrorCode::NoSuchContainer)
        })
    }
}

/// Every pod spec in a document. `implied` is the kind of an object that does not say.
pub(super) fn all_in<'a>(document: Node<'a>, implied: &'a str) -> Vec<Workload<'a>> {
    object::all_in(document, implied).into_iter().flat_map(all_of).collect()
}

/// Every pod that `object` describes.
pub fn all_of(object: Object<'_>) -> Vec<Workload<'_>> {
    let mut specs = Vec::new();
    match built_in_spec(object) {
        Some(spec) => specs.push(spec),
        None if object.kind == "CustomResourceDefinition" => {}
        // A built-in kind may lack its pod spec, as a patch does. It is searched like a custom resource, so
        // that a spec in the wrong place is still judged.
        None => search(object.node, object.node, &mut specs),
    }
    specs.into_iter().map(|spec| Workload::new(object, spec)).collect()
}

/// The pod spec of one of Kubernetes's own kinds, where that kind keeps it.
pub(super) fn built_in_spec(object: Object<'_>) -> Option<Node<'_>> {
    if !matches!(object.group, None | Some("" | "apps" | "batch" | "extensions")) {
        return None;
    }
    let (_, path) = KINDS.iter().find(|(kinds, _)| kinds.iter().any(|kind| object.is(kind)))?;
    object.node.at(path)
}

/// In a custom resource, a pod spec is any map with a list of containers.
pub(super) fn is_pod_spec(node: Node<'_>) -> bool {
    let in_template =
        node.key() == "spec" && node.parent().is_some_and(|parent| parent.key().ends_with("emplate"));
    node.children().any(|entry| {
        CONTAINER_LISTS.iter().any(|key| key.eq_ignore_ascii_case(entry.key()))
            && (in_template || (entry.is_list() && entry.children().any(Node::is_map)))
    })
}

/// Whether `field` is the `status` or `metadata` of `object` itself.
pub(super) fn is_bookkeeping(field: Node<'_>, object: Node<'_>) -> bool {
    matches!(field.key(), "status" | "metadata") && field.steps(object).len() == 1
}

fn search<'a>(node: Node<'a>, object: Node<'a>, specs: &mut Vec<Node<'a>>) {
    if is_pod_spec(node) {
        specs.push(node);
    }
    for child in node.children().filter(|child| !is_bookkeeping(*child, object)) {
        search(child, object, specs);
    }
}

/// The error for an input without a workload.
pub fn none_found(file: Option<&str>) -> Failure {
    let problem = Problem { file: file.map(str::to_owned), ..Problem::new("the input holds no workload") };
    problem.help("expected a Pod, a Job or anything else with a pod spec").fail(ErrorCode::NoWorkload)
}

/// Runs `work` on the one workload that `input` must hold.
pub fn with_one<T>(input: &Input, work: impl FnOnce(Workload<'_>) -> Result<T>) -> Result<T> {
    let file = read::document(&input.name, &input.content, INVALID)?;
    let mut documents = Vec::new();
    file.for_each(|document| documents.push(document))?;
    let workloads: Vec<_> = documents.iter().flat_map(|document| all_in(document.root(), "")).collect();
    let result = match workloads[..] {
        [workload] => work(workload),
        [] => Err(none_found(Some(&input.name))),
        [_, second, ..] => Err(second
            .object
            .node
            .problem(format!("expected one workload, and {} is a second", second.object.title()))
            .fail(INVALID)),
    };
    file.verdict().and(result)
}
