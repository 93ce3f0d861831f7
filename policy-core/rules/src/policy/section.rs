//! The lists that a policy file can hold.

pub(super) const ROOT_KEYS: [&str; 3] = ["version", "presets", "extends"];
pub(super) const TABLES: [&str; 8] =
    ["env", "files", "broker", "model", "process", "kubernetes", "project", "expect"];

/// One list. [`path`](Self::path) says where it stands in the file.
#[expect(missing_docs, reason = "docs/policy.md explains each list")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Allow,
    Deny,
    Require,
    Set,
    Secret,
    Public,
    Filter,
    Hide,
    Expose,
    SecretKeys,
    SecretVolumes,
    EnvFrom,
    ServiceAccounts,
    TokenAudiences,
    InheritVolumes,
    /// Each pattern is `NAME=IMAGE`, or `NAME=IMAGE=ROUTE` for one of that sidecar's routes.
    Sidecars,
    Routes,
    /// From a manifest: `TEAM/PROJECT/TARGET/NAME` for each granted name.
    Sources,
    /// The name of each `[[broker]]` entry. In the next three, each pattern is `NAME=ITEM`.
    Broker,
    BrokerTo,
    BrokerBaseUrl,
    BrokerHeaders,
    /// `off` or `required`. The default has no rule.
    ModelMask,
    ModelHosts,
    ExpectKept,
    ExpectBrokered,
    ExpectWithheld,
}

use Section::*;

impl Section {
    /// Every section, in the order of declaration, so that `section as usize` is an index into this array.
    pub const ALL: [Self; 27] = [
        Allow,
        Deny,
        Require,
        Set,
        Secret,
        Public,
        Filter,
        Hide,
        Expose,
        SecretKeys,
        SecretVolumes,
        EnvFrom,
        ServiceAccounts,
        TokenAudiences,
        InheritVolumes,
        Sidecars,
        Routes,
        Sources,
        Broker,
        BrokerTo,
        BrokerBaseUrl,
        BrokerHeaders,
        ModelMask,
        ModelHosts,
        ExpectKept,
        ExpectBrokered,
        ExpectWithheld,
    ];

    /// Such as `env.allow`.
    pub fn path(self) -> &'static str {
        match self {
            Allow => "env.allow",
            Deny => "env.deny",
            Require => "env.require",
            Set => "env.set",
            Secret => "env.secret",
            Public => "env.public",
            Filter => "files.filter",
            Hide => "files.hide",
            Expose => "files.expose",
            SecretKeys => "kubernetes.secret_keys",
            SecretVolumes => "kubernetes.secret_volumes",
            EnvFrom => "kubernetes.env_from",
            ServiceAccounts => "kubernetes.service_accounts",
            TokenAudiences => "kubernetes.token_audiences",
            InheritVolumes => "kubernetes.inherit_volumes",
            Sidecars => "kubernetes.sidecars",
            Routes => "kubernetes.routes",
            Sources => "project.sources",
            Broker => "broker.name",
            BrokerTo => "broker.to",
            BrokerBaseUrl => "broker.base_url",
            BrokerHeaders => "broker.headers",
            ModelMask => "model.mask",
            ModelHosts => "model.hosts",
            ExpectKept => "expect.kept",
            ExpectBrokered => "expect.brokered",
            ExpectWithheld => "expect.withheld",
        }
    }

    /// Such as `env`.
    pub fn table(self) -> &'static str {
        self.path().split_once('.').map_or("", |(table, _)| table)
    }

    /// Such as `allow`.
    pub fn key(self) -> &'static str {
        self.path().split_once('.').map_or("", |(_, key)| key)
    }

    /// The sections that decide something, which leaves out the policy's own tests.
    pub(crate) fn deciding() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|section| section.table() != "expect")
    }

    /// The deciding sections that a file holds as plain lists, which leaves out `[[broker]]` and `[model]`.
    pub fn lists() -> impl Iterator<Item = Self> {
        Self::deciding().filter(|section| !matches!(section.table(), "broker" | "model"))
    }

    /// Whether the section's rules ignore letter case. `deny` and `secret` always do. The other `[env]` lists
    /// and brokered names do so only on Windows.
    pub(crate) fn any_case(self, windows: bool) -> bool {
        matches!(self, Deny | Secret) || (windows && (self.table() == "env" || self == Broker))
    }

    /// Why `pattern` could never do what its author meant.
    pub fn fault(self, pattern: &str) -> Option<&'static str> {
        let kind_is = |kinds: [&str; 2]| {
            pattern.starts_with('*') || pattern.split_once('/').is_some_and(|(kind, _)| kinds.contains(&kind))
        };
        let invisible = |c: char| c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}');
        Some(match self {
            _ if pattern.is_empty() => "an entry is empty",
            _ if pattern.len() > 512 => "an entry is over the limit of 512 bytes",
            Filter | Hide | Expose if pattern.contains(invisible) => "an entry holds an invisible character",
            Filter | Hide | Expose => return crate::path::fault(pattern),
            _ if pattern.contains(char::is_whitespace) || pattern.contains(invisible) => {
                "an entry holds a space or an invisible character"
            }
            TokenAudiences => return None,
            _ if pattern.contains('=') => "an entry holds `=`, but a policy lists names and never values",
            _ if pattern.contains(['?', '[', '^', '$', '|', ',']) => {
                "`*` is the only wildcard, and each entry is one name"
            }
            Require | ExpectKept | ExpectBrokered | ExpectWithheld if pattern.contains('*') => {
                "this list takes exact names"
            }
            SecretKeys if !pattern.contains(['/', '*']) => "an entry must read SECRET/KEY",
            EnvFrom if !kind_is(["secret", "configmap"]) => {
                "an entry must read secret/NAME or configmap/NAME"
            }
            InheritVolumes if !kind_is(["pvc", "configmap"]) => {
                "an entry must read pvc/NAME or configmap/NAME"
            }
            SecretKeys | SecretVolumes if !pattern.replace("{job}", "").contains('{') => return None,
            _ if pattern.contains('{') => {
                "`{job}`, in secret_keys and secret_volumes, is the only placeholder"
            }
            _ => return None,
        })
    }
}
