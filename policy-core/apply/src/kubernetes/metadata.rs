//! What a pod's annotations and labels can bring in: a secret that an injector fetches, or one that is
//! written there and read through the downward API.

use policy_rules::escape_route::{ANNOTATION, EscapeRoute};
use policy_rules::pattern;
use policy_secrets::secret::name::{self, Reading};
use policy_secrets::secret::shape;
use policy_secrets::secret::spelt::holds_credential;
use policy_syntax::document::Node;

use super::checker::Checker;
use super::literal::is_literal_secret;
use super::text::is_public;
use super::violation::Breach;

/// Keys that ask an injector for secrets, or for a cloud role.
const INJECTOR_KEYS: [&str; 21] = [
    "*/agent-inject",
    "*/agent-inject-secret*",
    "*/agent-inject-template*",
    "*/agent-inject-token",
    "*/agent-extra-secret",
    "vault.hashicorp.com/tls-secret",
    "vault.security.banzaicloud.io/vault-role",
    "vault.security.banzaicloud.io/vault-env-from-path",
    "secrets-webhook.security.bank-vaults.io/provider",
    "operator.1password.io/inject",
    "org.infisical.com/inject",
    "akeyless/enabled",
    "conjur.org/inject",
    "conjur.org/conjur-secrets*",
    "secrets.k8s.aws/*",
    "sidecar.istio.io/userVolume",
    "iam.amazonaws.com/role",
    "accounts.google.com/service-account",
    "aadpodidbinding",
    "*inject*secret*",
    "*secret*inject*",
];
/// A longer value is taken to be a document. It is judged by its content, not by the name of its variable.
const LONGEST_VALUE: usize = 4096;

fn asks_an_injector(entry: Node<'_>) -> bool {
    let is_off = entry.as_text().is_some_and(|value| matches!(value, "" | "false" | "disabled"));
    !is_off
        && !entry.key().ends_with("status")
        && INJECTOR_KEYS.iter().any(|key| pattern::matches(key.as_bytes(), entry.key().as_bytes()))
}

/// Whether an annotation or label holds a secret. A digest such as Helm's `checksum/secret` does not.
fn is_secret(key: &str, value: &str) -> bool {
    let last_part = key.rsplit_once('/').map_or(key, |(_, last)| last);
    let is_digest = ["checksum", "hash", "sha256"].iter().any(|word| key.contains(word));
    holds_credential(Reading::Plain, value)
        || (name::read(last_part.as_bytes()).is_credential()
            && !is_digest
            && shape::is_random(value.as_bytes()))
}

/// Splits a `fieldPath` such as `metadata.annotations['key']` into its map and key. The key is `None` if the
/// whole map is read.
fn field_path(reference: Node<'_>) -> Option<(&str, Option<&str>)> {
    let path = reference.word("fieldPath")?.strip_prefix("metadata.")?;
    Some(match path.strip_suffix("']").and_then(|rest| rest.split_once("['")) {
        Some((map, key)) => (map, Some(key)),
        None => (path, None),
    })
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn pod_metadata(&mut self) {
        for map in self.metadata.maps() {
            self.injectors(map);
        }
    }

    /// Judges a map of annotations or labels, and says whether any of them asks an injector.
    pub(super) fn injectors(&mut self, map: Node<'a>) -> bool {
        let requests: Vec<_> = map.children().filter(|entry| asks_an_injector(*entry)).collect();
        for entry in &requests {
            self.route(*entry, EscapeRoute::scoped(ANNOTATION, entry.key()));
        }
        !requests.is_empty()
    }

    /// The value of an annotation or label, and whether that is a secret by its key or content.
    fn read_entry(&mut self, map: &'a str, key: &'a str) -> Option<(&'a str, bool)> {
        let entry = self.metadata.entry(map, key)?;
        let value = entry.value;
        let judge = || is_secret(key, value) || self.taint.carried_by(value.as_bytes()).is_some();
        Some((value, *entry.is_secret.get_or_insert_with(judge)))
    }

    /// Judges a variable's `fieldRef` as the literal that it reads.
    pub(super) fn field_in_variable(&mut self, entry: Node<'a>, name: &'a str, reference: Node<'a>) {
        let Some((map, Some(key))) = field_path(reference) else { return };
        let Some((value, is_secret)) = self.read_entry(map, key) else { return };
        let is_secret_by_name = value.len() <= LONGEST_VALUE && is_literal_secret(self.policy, name, value);
        if is_secret_by_name || (is_secret && !is_public(self.policy, name)) {
            self.report(entry, Breach::SecretInMetadata { reader: name, key });
        }
    }

    /// Judges what the files of a `downwardAPI` volume hold.
    pub(super) fn fields_in_volume(&mut self, source: Node<'a>) {
        for item in source.list("items") {
            let Some((map, key)) = item.get("fieldRef").and_then(field_path) else { continue };
            let keys = match key {
                Some(key) => vec![key],
                None if self.metadata.read_whole.contains(&map) => continue,
                None => {
                    let Some(whole) = self.metadata.maps().find(|each| each.key() == map) else { continue };
                    self.metadata.read_whole.push(map);
                    whole.children().map(Node::key).collect()
                }
            };
            for key in keys {
                if let Some((_, true)) = self.read_entry(map, key) {
                    self.report(item, Breach::SecretInMetadata { reader: "downwardAPI", key });
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::findings;

    fn annotated(annotations: &str, fields: &str) -> Vec<String> {
        let spec = format!("{{ automountServiceAccountToken: false, {fields} }}");
        let manifest =
            format!("{{ kind: Pod, metadata: {{ annotations: {{ {annotations} }} }}, spec: {spec} }}");
        findings("env.set = ['*']", &manifest)
    }

    #[test]
    fn an_injector_that_is_turned_off_is_no_route() {
        assert_eq!(annotated("vault.hashicorp.com/agent-inject: 'true'", ""), ["route annotation"]);
        assert!(
            annotated("vault.hashicorp.com/agent-inject: 'false', sidecar.istio.io/inject: 'true'", "")
                .is_empty()
        );
    }

    #[test]
    fn a_volume_of_all_annotations_is_refused_for_a_token_and_not_for_a_checksum() {
        let volume =
            "volumes: [{ downwardAPI: { items: [{ fieldRef: { fieldPath: metadata.annotations } }] } }]";
        assert_eq!(
            annotated("a.test/api-token: Zr8Kq2Lm9Xw4Tb7Yc1Vd", volume),
            ["literal-secret downwardAPI"]
        );
        assert!(annotated("checksum/secret: 9f2c4e71ab03d85619fe7a40c2b8d3e5", volume).is_empty());
    }
}
