//! Custom resources, whose containers, volumes and references to Secrets may stand anywhere. No schema
//! is known, so each is told by its key and its shape.

use policy_rules::escape_route::{ACCOUNT, EscapeRoute, SHARED_NAMESPACES};
use policy_syntax::document::Node;

use super::checker::Checker;
use super::container::PROBES;
use super::downward::Metadata;
use super::violation::Breach;
use super::volume;
use super::workload::{CONTAINER_LISTS, is_bookkeeping, is_pod_spec};

/// What kind of map is being walked. The check of a pod spec has read some fields already, which are skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    PodSpec,
    PodContainer,
    Other,
}

impl Role {
    fn has_read(self, key: &str) -> bool {
        match self {
            Self::PodSpec => {
                SHARED_NAMESPACES.contains(&key)
                    || matches!(key, ACCOUNT | "serviceAccount" | "automountServiceAccountToken")
                    || matches!(key, "volumes" | "securityContext")
            }
            Self::PodContainer => {
                PROBES.contains(&key)
                    || matches!(key, "env" | "envFrom" | "command" | "args" | "lifecycle" | "securityContext")
            }
            Self::Other => false,
        }
    }
}

fn text<'a>(map: Node<'a>, key: &str) -> Option<&'a str> {
    map.peek_text(key).filter(|text| !text.is_empty())
}

fn is_list_of(node: Node<'_>, is_item: impl Fn(Node<'_>) -> bool) -> bool {
    node.is_list() && node.children().next().is_some() && node.children().all(is_item)
}

fn is_variable(entry: Node<'_>) -> bool {
    let fits = |field: Node<'_>| match field.key() {
        "name" | "value" => field.as_text().is_some(),
        "valueFrom" => field.is_map() && field.children().all(Node::is_map),
        _ => false,
    };
    text(entry, "name").is_some() && entry.children().all(|field| field.is_null() || fits(field))
}

fn is_env_from(entry: Node<'_>) -> bool {
    ["secretRef", "configMapRef"]
        .iter()
        .any(|key| entry.peek(key).is_some_and(|to| text(to, "name").is_some()))
}

fn is_volume(entry: Node<'_>) -> bool {
    let is_source = |field: Node<'_>| field.key() == "name" || field.is_map() || field.is_null();
    text(entry, "name").is_some() && entry.children().all(is_source)
}

fn ends_with_any(key: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| key.ends_with(ending))
}

/// The Secret and perhaps the key that `map` names, as `{ name, key }` does.
fn selector(map: Node<'_>) -> Option<(&str, Option<&str>)> {
    let name = text(map, "name").or_else(|| text(map, "secretName"))?;
    Some((name, text(map, "key").or_else(|| text(map, "secretKey"))))
}

impl<'a> Checker<'_, 'a> {
    /// Judges all of `object` that its pod specs do not cover. Says whether there was anything to judge.
    pub(super) fn custom_resource(&mut self, object: Node<'a>) -> bool {
        // A controller may hand the resource's own annotations on to its pods, as Tekton does.
        let metadata = object.peek("metadata").filter(|_| !object.peek("spec").is_some_and(is_pod_spec));
        self.metadata = Metadata::new(metadata);
        self.pod_metadata();
        self.fields(object, Role::Other, object)
    }

    fn fields(&mut self, node: Node<'a>, role: Role, object: Node<'a>) -> bool {
        let role = if is_pod_spec(node) { Role::PodSpec } else { role };
        let holds_pod_spec = node.peek("spec").is_some_and(is_pod_spec);
        let outer = self.container;
        let is_container = text(node, "image").is_some();
        let mut held_outside = Vec::new();
        if is_container {
            self.container = Some(node);
            held_outside = std::mem::take(&mut self.held);
        }
        let mut has_judged = is_container;
        for field in node.children() {
            let is_pods_metadata = holds_pod_spec && field.key() == "metadata";
            if role.has_read(field.key()) || is_pods_metadata || is_bookkeeping(field, object) {
                continue;
            }
            if role == Role::PodSpec && CONTAINER_LISTS.contains(&field.key()) {
                for container in field.children() {
                    has_judged |= self.fields(container, Role::PodContainer, object);
                }
            } else if self.field(field, node, is_container) {
                has_judged = true;
            } else if !field.key().to_ascii_lowercase().contains("pullsecret") {
                has_judged |= self.fields(field, Role::Other, object);
            }
        }
        if is_container {
            self.held_keys(node);
            self.held = held_outside;
        }
        self.container = outer;
        has_judged
    }

    /// Judges `field` of `map` if its key and shape are known, and says whether they are.
    fn field(&mut self, field: Node<'a>, map: Node<'a>, is_container: bool) -> bool {
        let key = field.key().to_ascii_lowercase().replace(['_', '-'], "");
        self.environment(field, &key)
            || self.volumes(field, &key)
            || self.secret_reference(field, &key, map)
            || self.privilege(field)
            || (key.ends_with("annotations") && self.injectors(field))
            || self.program(field, is_container)
    }

    fn environment(&mut self, field: Node<'a>, key: &str) -> bool {
        if key.ends_with("envfrom") && is_list_of(field, is_env_from) {
            field.children().for_each(|entry| self.env_from(entry));
            return true;
        }
        if !ends_with_any(key, &["env", "envs", "envvars", "environment", "environmentvariables"]) {
            return false;
        }
        // If some entry has an unknown shape, this returns false, and `fields` then searches it for Secrets.
        let mut is_all_read = field.children().next().is_some();
        let is_plain_list = is_list_of(field, is_variable);
        for entry in field.children() {
            let is_spelt_like_one = |name: &str| !name.is_empty() && !name.contains(char::is_lowercase);
            if is_plain_list {
                self.variable(entry);
            } else if let Some(name) = text(entry, "name").filter(|_| field.is_list()) {
                self.named_value(entry, name, text(entry, "value"));
                is_all_read = false;
            } else if is_spelt_like_one(entry.key()) {
                self.named_value(entry, entry.key(), entry.as_text());
                is_all_read &= !entry.is_map();
            } else if let Some((name, value)) = entry.as_text().and_then(|pair| pair.split_once('=')) {
                self.named_value(entry, name, Some(value));
            } else {
                is_all_read = false;
            }
        }
        is_all_read
    }

    fn volumes(&mut self, field: Node<'a>, key: &str) -> bool {
        if key.ends_with("volumes") && is_list_of(field, is_volume) {
            field.children().for_each(|volume| self.contents(volume::contents(volume)));
            return true;
        }
        // A volume source outside any list of volumes, as in a Tekton workspace.
        let is_source = match field.key() {
            "hostPath" => text(field, "path").is_some(),
            "csi" => text(field, "driver").is_some(),
            "projected" => field.peek("sources").is_some_and(Node::is_list),
            _ => false,
        };
        if is_source {
            self.contents(volume::contents_of_source(field));
        }
        is_source
    }

    fn secret_reference(&mut self, field: Node<'a>, key: &str, map: Node<'a>) -> bool {
        const NAMES: [&str; 5] = ["secretname", "secretnames", "secretref", "secretrefs", "existingsecret"];
        const SELECTORS: [&str; 5] =
            ["secret", "secrets", "secretkeyref", "secretkeyrefs", "secretkeyselector"];
        // An image pull secret is read only by the kubelet, and never reaches a container.
        if key.contains("pullsecret") {
            return false;
        }
        let takes_names = ends_with_any(key, &NAMES);
        let mut found = Vec::new();
        if ["kind", "type"].iter().any(|tag| text(field, tag) == Some("Secret")) {
            found.extend(selector(field).map(|selector| (field, selector)));
        } else if !takes_names && !ends_with_any(key, &SELECTORS) {
            return false;
        } else if let Some(name) = field.as_text().filter(|name| !name.is_empty()) {
            // `clientSecret: x` may hold the value itself. Beside a `clientSecretKey`, it names a Secret.
            let secret_key = text(map, &format!("{}Key", field.key().trim_end_matches("Name")));
            if takes_names || secret_key.is_some() {
                found.push((field, (name, secret_key)));
            }
        } else if let Some(selector) = selector(field) {
            found.push((field, selector));
        } else {
            for item in field.children() {
                let name =
                    item.as_text().filter(|_| field.is_list() && (takes_names || key.ends_with("secrets")));
                found.extend(
                    name.map(|name| (name, None)).or_else(|| selector(item)).map(|found| (item, found)),
                );
            }
        }
        for &(node, (secret, secret_key)) in &found {
            let store = format!("secret/{secret}");
            match secret_key {
                Some(secret_key) => {
                    self.secret_key(node, secret, secret_key);
                    self.copy_of_key(node, field.key(), &store, secret_key);
                }
                None => {
                    self.whole_secret(node, Breach::SecretReference(secret), secret);
                    if let Some(breach) = self.key_in_files(node, store) {
                        self.report(node, breach);
                    }
                }
            }
        }
        !found.is_empty()
    }

    fn privilege(&mut self, field: Node<'a>) -> bool {
        let key = field.key();
        let is_switch = SHARED_NAMESPACES.contains(&key) || matches!(key, "privileged" | "hostProcess");
        match (key, field.as_text()) {
            _ if is_switch && field.as_flag() == Some(true) => self.route(field, EscapeRoute::of(field)),
            ("capabilities", _) if field.peek("add").is_some_and(Node::is_list) => self.capabilities(field),
            (ACCOUNT | "serviceAccount", Some(account)) if !account.is_empty() => {
                self.account(field, account)
            }
            ("automountServiceAccountToken", _) if field.as_flag() == Some(true) => {
                let account = field.parent().and_then(|map| text(map, ACCOUNT));
                self.automounted_token(field, account.unwrap_or("default"));
            }
            _ => return false,
        }
        true
    }

    fn program(&mut self, field: Node<'a>, is_container: bool) -> bool {
        let is_program =
            matches!(field.key(), "command" | "args" | "script") || (is_container && field.key() == "source");
        if is_program && field.as_text().is_some() {
            self.command_line(std::iter::once(field));
        } else if is_program && field.is_list() && !field.children().any(Node::is_map) {
            self.command_line(field.children().filter(|word| word.as_text().is_some()));
        } else if is_container && PROBES.contains(&field.key()) && field.is_map() {
            self.handler(field);
        } else {
            return false;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{findings, pod};

    /// The findings in a custom resource with this spec, beside a clean pod.
    fn in_spec(spec: &str) -> Vec<String> {
        let resource = format!("{{ apiVersion: a.test/v1, kind: Agent, spec: {{ {spec} }} }}");
        findings("env.set = ['OK']", &format!("{}\n---\n{resource}", pod("")))
    }

    #[test]
    fn a_secret_is_found_however_it_is_referred_to() {
        for (spec, expected) in [
            ("auth: { secretKeyRef: { name: db, key: url } }", "secret-key db/url"),
            ("s3: { accessKeySecret: { name: db, key: url } }", "secret-key db/url"),
            ("apiKeySecret: db, apiKeySecretKey: url", "secret-key db/url"),
            ("headers: [{ valueFrom: { type: Secret, name: db, key: url } }]", "secret-key db/url"),
            ("envSecretKeyRefs: { OK: { name: db, key: url } }", "secret-key db/url"),
            ("env: [{ name: OK, secretRef: { name: db } }]", "secret-volume db"),
            ("workspaces: [{ name: w, secret: { secretName: db } }]", "secret-volume db"),
            ("secrets: [db]", "secret-volume db"),
            ("extraEnvFrom: [{ secretRef: { name: db } }]", "env-from secret/db"),
        ] {
            assert_eq!(in_spec(spec), [expected], "{spec}");
        }
    }

    #[test]
    fn variables_and_privileges_are_found_outside_a_pod_spec() {
        let spec =
            "serviceAccountName: admin, env: { A: b }, steps: [{ securityContext: { privileged: true } }]";
        assert_eq!(in_spec(spec), ["service-account admin", "unlisted A", "route privileged"]);
    }

    #[test]
    fn a_pod_spec_is_judged_once_and_what_stands_beside_it_too() {
        let spec = "redis: { valueFrom: { secretKeyRef: { name: db, key: url } } }, template: { spec: {
            automountServiceAccountToken: false, hostPID: true, containers: [{ image: i, env: [{ name: A }] }] } }";
        assert_eq!(in_spec(spec), ["unlisted A", "route hostPID", "secret-key db/url"]);
    }

    #[test]
    fn fields_that_only_share_a_name_are_left_alone() {
        let spec =
            "imagePullSecrets: [{ name: registry }], env: production, volumes: [{ name: a, size: 10 }],
            capabilities: [chat], clientSecret: ''";
        assert!(in_spec(spec).is_empty());
    }
}
