//! What a volume brings into a pod.

use crate::document::Node;

#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    Secret(&'a str),
    ConfigMap(&'a str),
    Claim(&'a str),
    /// A projected service account token, with its audience if it names one.
    Token(Option<&'a str>),
    /// A kind that reaches outside the pod, or that is not known.
    EscapeRoute,
    /// The pod's own fields.
    Metadata,
    Harmless,
}

impl Content<'_> {
    /// `secret/NAME` or `configmap/NAME`, if it is one of those.
    pub(super) fn store(self) -> Option<String> {
        match self {
            Self::Secret(name) => Some(format!("secret/{name}")),
            Self::ConfigMap(name) => Some(format!("configmap/{name}")),
            _ => None,
        }
    }
}

/// Everything that `volume` holds, each with the node that says so.
pub(super) fn contents(volume: Node<'_>) -> Vec<(Node<'_>, Content<'_>)> {
    volume.entries().filter(|entry| entry.key() != "name").flat_map(contents_of_source).collect()
}

/// Like `contents`, for one source of a volume, such as `secret` or `csi`.
pub(super) fn contents_of_source(source: Node<'_>) -> Vec<(Node<'_>, Content<'_>)> {
    let drivers_secret = match source.key() {
        "projected" => {
            return source
                .list("sources")
                .flat_map(Node::entries)
                .map(|part| (part, projected(part)))
                .collect();
        }
        "azureFile" => source.word("secretName"),
        "csi" => source.get("nodePublishSecretRef").map(|reference| reference.required("name")),
        "cephfs" | "cinder" | "flexVolume" | "iscsi" | "rbd" | "scaleIO" | "storageos" => {
            source.get("secretRef").map(|reference| reference.required("name"))
        }
        _ => None,
    };
    let content = match source.key() {
        "secret" => Content::Secret(source.required("secretName")),
        "configMap" => Content::ConfigMap(source.required("name")),
        "persistentVolumeClaim" => Content::Claim(source.required("claimName")),
        "downwardAPI" => Content::Metadata,
        "emptyDir" | "image" | "ephemeral" => Content::Harmless,
        _ => Content::EscapeRoute,
    };
    drivers_secret
        .map(Content::Secret)
        .into_iter()
        .chain([content])
        .map(|content| (source, content))
        .collect()
}

fn projected(source: Node<'_>) -> Content<'_> {
    match source.key() {
        "secret" => Content::Secret(source.required("name")),
        "configMap" => Content::ConfigMap(source.required("name")),
        "serviceAccountToken" => Content::Token(source.word("audience")),
        "downwardAPI" => Content::Metadata,
        "clusterTrustBundle" => Content::Harmless,
        _ => Content::EscapeRoute,
    }
}
