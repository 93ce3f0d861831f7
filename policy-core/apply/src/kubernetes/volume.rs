//! What a volume brings into a pod.

use policy_syntax::document::Node;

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
            let parts = source.list("sources").flat_map(Node::entries);
            return parts.map(|part| (part, projected(part))).collect();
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
    match drivers_secret {
        Some(secret) => vec![(source, Content::Secret(secret)), (source, content)],
        None => vec![(source, content)],
    }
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

#[cfg(test)]
mod tests {
    use super::super::testing::{findings, pod};

    fn admits(rule: &str, path: &str) -> bool {
        let manifest = pod(&format!("volumes: [{{ hostPath: {{ path: '{path}' }} }}]"));
        findings(&format!("kubernetes.routes = ['{rule}']"), &manifest).is_empty()
    }

    #[test]
    fn a_scope_admits_its_own_path_however_that_is_spelt() {
        assert!(["/cache", "/cache/", "//cache/."].iter().all(|path| admits("hostPath:/cache", path)));
        assert!(!["/cache2", "/cache/npm", "/", "cache"].iter().any(|path| admits("hostPath:/cache", path)));
    }

    #[test]
    fn a_path_cannot_climb_out_of_a_wildcard() {
        assert!(admits("hostPath:/cache/*", "/cache/npm"));
        assert!(!admits("hostPath:/cache/*", "/cache/../etc") && admits("hostPath", "/cache/../etc"));
    }

    #[test]
    fn an_unscoped_wildcard_does_not_see_scopes() {
        assert!(!admits("*cache", "/cache") && admits("host*", "/cache"));
    }
}
