//! A project's manifest: the names that Vercel holds, and what a review has said of each.

use policy_rules::pattern::PatternSet;
use policy_rules::policy::{Rule, Section};
use policy_secrets::secret::name::Reading;
use policy_secrets::secret::{parts, shape};
use policy_syntax::document::Node;
use policy_types::failure::{Result, limit};
use policy_types::interface::ErrorCode;
use rustc_hash::FxHashMap;

use super::ids::check_slug;
use crate::read;

pub(super) const INVALID: ErrorCode = ErrorCode::InvalidManifest;
const MAX_BYTES: usize = 1 << 20;
pub(super) const TARGETS: [&str; 3] = ["production", "preview", "development"];

/// Names that are never granted, even if a manifest lists them. Releases may add to this list, never remove.
pub(crate) const ALWAYS_SKIPPED: &[&str] = &[
    "NEXT_PUBLIC_*",
    "PLAUSIBLE_*",
    "POSTHOG_*",
    "VERCEL_TOKEN",
    "VERCEL_OIDC_TOKEN",
    "VERCEL_GIT_*",
    "*_DEPLOY_HOOK_*",
    "DASHBOARD_PASSWORD",
    "TAO_PASSWORD",
    "TELEGRAM_BOT_TOKEN",
    "TELEGRAM_CHAT_ID",
    "ENVSIEVE_ALERT_WEBHOOK",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Criticality {
    Blocker,
    Degraded,
    Optional,
    Skip,
    Unknown,
}

const CRITICALITIES: [(&str, Criticality); 5] = [
    ("blocker", Criticality::Blocker),
    ("degraded", Criticality::Degraded),
    ("optional", Criticality::Optional),
    ("skip", Criticality::Skip),
    ("unknown", Criticality::Unknown),
];

#[derive(Debug)]
pub(super) struct Entry {
    pub name: String,
    pub target: &'static str,
    pub criticality: Criticality,
    pub line: u32,
}

#[derive(Debug)]
pub(crate) struct Manifest {
    pub(super) file: String,
    pub(super) slug: String,
    pub(super) team: Option<String>,
    /// The project's id or name at Vercel. An offline run needs none.
    pub(super) project: Option<String>,
    pub(super) repo: Option<String>,
    pub(super) entries: Vec<Entry>,
    skipped: Vec<(String, u32)>,
    skips: PatternSet,
}

pub(crate) fn is_manifest(content: &[u8]) -> bool {
    content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content).trim_ascii_start().starts_with(b"{")
}

/// The one of `choices` that the entry names under `key`, or `absent` if it names none.
fn choice<T: Copy>(entry: Node<'_>, key: &str, choices: &[(&str, T)], absent: T) -> T {
    let Some(node) = entry.get(key) else { return absent };
    let Some(word) = node.text() else { return absent };
    if let Some((_, choice)) = choices.iter().find(|(known, _)| known.eq_ignore_ascii_case(word.trim())) {
        return *choice;
    }
    let known: Vec<_> = choices.iter().map(|(known, _)| *known).collect();
    node.complain(&format!("must be one of {}", known.join(", ")));
    absent
}

/// Whether `text` looks like a secret, and must stay out of a manifest. With `is_id`, looking random is not
/// enough, since ids look random and give no access.
pub(super) fn looks_secret(text: &[u8], is_id: bool) -> bool {
    shape::is_known_token(text)
        || !parts::credentials_in(Reading::Identifier, text).is_empty()
        || (!is_id && !text.contains(&b'/') && shape::could_be_a_value(text))
}

/// Records a problem for each node that holds a variable's value, or text that looks like a secret.
fn reject_values(node: Node<'_>) {
    let in_variable = || node.parent().and_then(Node::parent).is_some_and(|list| list.key() == "vars");
    let is_value_field =
        ["value", "default", "secret"].iter().any(|key| key.eq_ignore_ascii_case(node.key()))
            && in_variable();
    let is_id = node.key().to_ascii_lowercase().ends_with("id") || node.key() == "vercel_team";
    if (is_value_field && !node.is_null())
        || node.as_text().is_some_and(|text| looks_secret(text.as_bytes(), is_id))
    {
        node.complain("holds a value, and a manifest holds names only: remove it, and rotate the secret");
    }
    node.children().for_each(reject_values);
}

/// Reads the id or name under `key`. Its characters are restricted, since it goes into a URL and a rule.
fn identifier(root: Node<'_>, key: &str) -> Option<String> {
    let word = root.word(key)?;
    if word.len() > 128
        || word.starts_with('.')
        || !word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    {
        root.get(key)?.complain("must be an id or a name: letters, digits, `.`, `_` and `-`");
    }
    Some(word.to_owned())
}

fn check_version(root: Node<'_>) -> Result<()> {
    let Some(version) = root.get("version") else {
        root.complain("has no `version`");
        return Ok(());
    };
    let json = version.to_json();
    if json == "1.0" || json == "1" || json.as_f64() == Some(1.0) {
        return Ok(());
    }
    Err(version
        .problem("this release reads manifests of version 1.0 only")
        .fail(ErrorCode::UnsupportedVersion))
}

fn read_slug(root: Node<'_>) -> String {
    let slug = root.required("project_slug");
    if let Some(node) = root.get("project_slug")
        && !slug.is_empty()
        && check_slug(slug).is_err()
    {
        node.complain("must be lower-case letters, digits and `-`");
    }
    slug.to_owned()
}

/// Notes a problem unless `text` could stand in that section of a policy.
fn rule_text(node: Node<'_>, text: &str, section: Section) -> String {
    if !text.is_empty()
        && let Some(fault) = section.fault(text)
    {
        node.complain(&format!("is wrong: {fault}"));
    }
    text.to_owned()
}

fn read_entries(root: Node<'_>) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut seen = FxHashMap::<_, Vec<(&str, Criticality)>>::default();
    for node in root.list("vars") {
        let name = node.required("name");
        let target = choice(node, "target", &TARGETS.map(|target| (target, target)), "production");
        let criticality = choice(node, "criticality", &CRITICALITIES, Criticality::Unknown);
        let earlier = seen.entry(name).or_default();
        let clashes = |(other_target, other): &(&str, Criticality)| {
            *other_target == target || (other.is_reviewed() && criticality.is_reviewed())
        };
        if earlier.iter().any(clashes) {
            node.complain("repeats a name, so it is not clear which entry holds");
        } else {
            earlier.push((target, criticality));
        }
        entries.push(Entry {
            name: rule_text(node, name, Section::Require),
            target,
            criticality,
            line: node.line(),
        });
    }
    entries
}

impl Manifest {
    pub(crate) fn read(name: &str, content: &[u8]) -> Result<Self> {
        limit(name, content.len(), MAX_BYTES, "bytes")?;
        let file = read::document(name, content, INVALID)?;
        let document = file.json()?;
        let root = document.root();
        check_version(root)?;
        reject_values(root);
        let project =
            identifier(root, "vercel_project_id").or_else(|| identifier(root, "vercel_project_name"));
        let skipped: Vec<_> = root
            .list("skipped")
            .filter_map(|node| Some((rule_text(node, node.text()?, Section::Deny), node.line())))
            .collect();
        let patterns = skipped.iter().map(|(pattern, _)| &**pattern).chain(ALWAYS_SKIPPED.iter().copied());
        let manifest = Self {
            file: name.to_owned(),
            slug: read_slug(root),
            team: identifier(root, "vercel_team"),
            project,
            repo: root.word("repo").map(str::to_owned),
            entries: read_entries(root),
            skips: PatternSet::new(patterns, true),
            skipped,
        };
        file.verdict()?;
        Ok(manifest)
    }

    pub(super) fn skips(&self, name: impl AsRef<[u8]>) -> bool {
        self.skips.find(name.as_ref()).is_some()
    }

    pub(super) fn granted(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.criticality.is_reviewed() && !self.skips(&entry.name))
    }

    pub(super) fn unreviewed(&self) -> Vec<String> {
        let unknown = self
            .entries
            .iter()
            .filter(|entry| entry.criticality == Criticality::Unknown && !self.skips(&entry.name));
        unknown.map(|entry| entry.name.clone()).collect()
    }

    /// Every name that the manifest lists or skips. None of them is inherited from the orchestrator.
    pub(super) fn names(&self) -> PatternSet {
        let listed = self
            .entries
            .iter()
            .map(|entry| &*entry.name)
            .chain(self.skipped.iter().map(|(pattern, _)| &**pattern));
        PatternSet::new(listed.chain(ALWAYS_SKIPPED.iter().copied()), true)
    }

    /// The manifest as a policy. Where each value comes from is a rule too, or a trusted manifest
    /// could be pointed at another project without changing its digest.
    pub(crate) fn rules(&self) -> Vec<Rule> {
        let file: std::rc::Rc<str> = self.file.as_str().into();
        let rule = |section, pattern: &str, line| Rule {
            section,
            pattern: pattern.to_owned(),
            file: file.clone(),
            line,
            reason: None,
        };
        let mut rules: Vec<_> =
            self.skipped.iter().map(|(pattern, line)| rule(Section::Deny, pattern, *line)).collect();
        // The digest spells an absent field as an empty one.
        let [team, project] = [&self.team, &self.project].map(|field| field.as_deref().unwrap_or(""));
        for Entry { name, target, criticality, line } in self.granted() {
            rules.push(rule(Section::Allow, name, *line));
            rules.push(rule(Section::Sources, &format!("{team}/{project}/{target}/{name}"), *line));
            if *criticality == Criticality::Blocker {
                rules.push(rule(Section::Require, name, *line));
            }
        }
        rules
    }
}

impl Criticality {
    fn is_reviewed(self) -> bool {
        matches!(self, Self::Blocker | Self::Degraded | Self::Optional)
    }
}
