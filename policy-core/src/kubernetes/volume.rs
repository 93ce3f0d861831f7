//! What a volume brings into a pod.

use crate::document::Node;

#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    Secret(&'a str),
    ConfigMap(&'a str),
    Claim(&'a str),
    /// With its audience.
    Token(Option<&'a str>),
    /// A kind that reaches outside the pod, or that is not known.
    Route(&'a str),
    Harmless,
}

/// Everything that `volume` holds, each with the node that says so.
pub(super) fn contents(volume: Node<'_>) -> Vec<(Node<'_>, Content<'_>)> {
    let mut found = Vec::new();
    for source in volume.entries().filter(|entry| entry.key() != "name") {
        let secret = match source.key() {
            "projected" => {
                found.extend(
                    source.list("sources").flat_map(Node::entries).map(|source| (source, projected(source))),
                );
                continue;
            }
            "azureFile" => source.word("secretName"),
            "csi" => source.get("nodePublishSecretRef").map(|reference| reference.required("name")),
            "cephfs" | "cinder" | "flexVolume" | "iscsi" | "rbd" | "scaleIO" | "storageos" => {
                source.get("secretRef").map(|reference| reference.required("name"))
            }
            _ => None,
        };
        found.extend(secret.map(|name| (source, Content::Secret(name))));
        found.push(match source.key() {
            "secret" => (source, Content::Secret(source.required("secretName"))),
            "configMap" => (source, Content::ConfigMap(source.required("name"))),
            "persistentVolumeClaim" => (source, Content::Claim(source.required("claimName"))),
            "emptyDir" | "downwardAPI" | "image" | "ephemeral" => (source, Content::Harmless),
            other => (source, Content::Route(other)),
        });
    }
    found
}

fn projected(source: Node<'_>) -> Content<'_> {
    match source.key() {
        "secret" => Content::Secret(source.required("name")),
        "configMap" => Content::ConfigMap(source.required("name")),
        "serviceAccountToken" => Content::Token(source.word("audience")),
        "downwardAPI" | "clusterTrustBundle" => Content::Harmless,
        other => Content::Route(other),
    }
}
