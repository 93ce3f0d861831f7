//! The objects in a manifest, and what their metadata says.

use policy_secrets::secret::label;
use policy_syntax::document::Node;

/// API groups whose objects start no container, apart from the built-in workload kinds. A Secret that such an
/// object names is read by a controller, as an Ingress's certificate is.
const IDLE_GROUPS: &str = "apps batch extensions policy autoscaling admissionregistration.k8s.io \
    apiextensions.k8s.io apiregistration.k8s.io certificates.k8s.io coordination.k8s.io discovery.k8s.io \
    events.k8s.io flowcontrol.apiserver.k8s.io networking.k8s.io gateway.networking.k8s.io node.k8s.io \
    rbac.authorization.k8s.io resource.k8s.io scheduling.k8s.io storage.k8s.io snapshot.storage.k8s.io \
    secrets-store.csi.x-k8s.io cert-manager.io acme.cert-manager.io external-secrets.io bitnami.com \
    secrets.hashicorp.com networking.istio.io security.istio.io traefik.io traefik.containo.us \
    route.openshift.io cilium.io source.toolkit.fluxcd.io notification.toolkit.fluxcd.io";
/// Kinds that start no container, even if other kinds in their API group do.
const IDLE_KINDS: [&str; 8] = [
    "CustomResourceDefinition",
    "ConfigMap",
    "Secret",
    "ServiceAccount",
    "Ingress",
    "ServiceMonitor",
    "PodMonitor",
    "TriggerAuthentication",
];

/// One object of a manifest.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    /// Its top.
    pub node: Node<'a>,
    /// Empty if the object has no `kind`, which is common in objects from API clients.
    pub kind: &'a str,
    /// Absent if there is no `apiVersion`, and empty for the core group.
    pub group: Option<&'a str>,
}

/// Every object in `node`, with lists taken apart. `implied` is the kind that its list gives it.
pub(super) fn all_in<'a>(node: Node<'a>, implied: &'a str) -> Vec<Object<'a>> {
    if node.is_list() {
        return node.children().filter(|item| item.is_map()).flat_map(|item| all_in(item, implied)).collect();
    }
    let kind = node.word("kind").unwrap_or(implied);
    if let Some(item_kind) = kind.strip_suffix("List")
        && node.get("items").is_some()
    {
        return node.list("items").flat_map(|item| all_in(item, item_kind)).collect();
    }
    let group = node.word("apiVersion").map(|version| version.split_once('/').map_or("", |(group, _)| group));
    vec![Object { node, kind, group }]
}

fn title(kind: &str, name: &str) -> String {
    format!("{}/{}", if kind.is_empty() { "object".into() } else { label(kind) }, label(name))
}

impl<'a> Object<'a> {
    pub(super) fn metadata(self, key: &str) -> Option<&'a str> {
        self.node.peek("metadata")?.peek_text(key).filter(|text| !text.is_empty())
    }

    /// Such as `Job/agent`.
    pub fn title(self) -> String {
        title(
            self.kind,
            self.metadata("name").or_else(|| self.metadata("generateName")).unwrap_or("(unnamed)"),
        )
    }

    pub(super) fn is(self, kind: &str) -> bool {
        self.kind.eq_ignore_ascii_case(kind)
    }

    /// The kind and name of each owner.
    pub(super) fn owners(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let metadata = self.node.peek("metadata").into_iter();
        let references = metadata.flat_map(|metadata| metadata.peek_children("ownerReferences"));
        references.filter_map(|owner| owner.peek_text("kind").zip(owner.peek_text("name")))
    }

    /// The title of the object that owns this one.
    pub fn owner_title(self) -> Option<String> {
        self.owners().next().map(|(kind, name)| title(kind, name))
    }

    /// Whether the object's kind or group is known to give nothing to a container, other than by a pod spec.
    pub(super) fn is_idle(self) -> bool {
        IDLE_KINDS.contains(&self.kind)
            || self
                .group
                .is_some_and(|group| group.is_empty() || IDLE_GROUPS.split(' ').any(|idle| idle == group))
    }
}
