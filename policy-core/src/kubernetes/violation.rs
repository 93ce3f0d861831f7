//! What a pod can do wrong, and how that is put into words.

use crate::decision::Reason;
use crate::document::Node;
use crate::interface::{Finding, FindingCode};
use crate::policy::Section;
use crate::text::label;

/// Something that the policy does not accept, with the names concerned.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Breach<'a> {
    Variable(&'a str, Reason),
    /// As `SECRET/KEY`.
    SecretKey(String),
    LiteralSecret(&'a str),
    /// As `secret/NAME` or `configmap/NAME`.
    EnvFrom(String),
    SecretVolume(&'a str),
    /// With the service account.
    AutomountedToken(&'a str),
    /// With the service account.
    ProjectedToken(&'a str),
    Route(&'a str),
}

/// A breach and its place. Wording costs time, so it waits until the breach is reported.
pub(super) struct Violation<'a> {
    pub breach: Breach<'a>,
    pub node: Node<'a>,
    pub container: Option<Node<'a>>,
}

impl Breach<'_> {
    pub(super) fn code(&self) -> FindingCode {
        match self {
            Self::Variable(_, reason) => FindingCode::Variable(*reason),
            Self::SecretKey(_) => FindingCode::SecretKey,
            Self::LiteralSecret(_) => FindingCode::LiteralSecret,
            Self::EnvFrom(_) => FindingCode::EnvFrom,
            Self::SecretVolume(_) => FindingCode::SecretVolume,
            Self::AutomountedToken(_) | Self::ProjectedToken(_) => FindingCode::ServiceAccountToken,
            Self::Route(_) => FindingCode::Route,
        }
    }

    /// The variable, `secret/key`, Secret, account or field concerned, fit to be shown.
    pub(super) fn name(&self) -> String {
        match self {
            Self::SecretKey(name) | Self::EnvFrom(name) => label(name),
            Self::Variable(name, _)
            | Self::LiteralSecret(name)
            | Self::SecretVolume(name)
            | Self::AutomountedToken(name)
            | Self::ProjectedToken(name)
            | Self::Route(name) => label(name),
        }
    }

    pub(super) fn message(&self) -> String {
        let name = self.name();
        match self {
            Self::Variable(_, reason) => format!("{name} {}", reason.phrase()),
            Self::SecretKey(_) => format!("the Secret key {name} is not listed"),
            Self::LiteralSecret(_) => {
                format!("{name} holds a secret as a literal, which shows in every GET of the pod")
            }
            Self::EnvFrom(_) => format!("envFrom brings in all of {name}"),
            Self::SecretVolume(_) => format!("a volume names the Secret {name}"),
            Self::AutomountedToken(_) => format!("the pod may hold the token of service account {name}"),
            Self::ProjectedToken(_) => format!("a volume holds a token of service account {name}"),
            Self::Route(_) => format!("{name} opens a way in that the policy does not accept"),
        }
    }

    pub(super) fn fix(&self) -> String {
        let name = self.name();
        let list = |section: Section| format!("remove it, or list \"{name}\" under {}", section.path());
        match self {
            Self::Variable(_, Reason::Unlisted | Reason::NeedsExactName) => list(Section::Allow),
            Self::Variable(_, Reason::IncompleteGroup) => "let the whole group through".into(),
            Self::Variable(..) => "remove it".into(),
            Self::SecretKey(_) => list(Section::SecretKeys),
            Self::LiteralSecret(_) => {
                "move it into a Secret and use secretKeyRef, or list a harmless variable under env.public"
                    .into()
            }
            Self::EnvFrom(_) => list(Section::EnvFrom),
            Self::SecretVolume(_) => list(Section::SecretVolumes),
            Self::AutomountedToken(_) => format!(
                "set automountServiceAccountToken: false, or list \"{name}\" under kubernetes.service_accounts"
            ),
            Self::ProjectedToken(_) => {
                list(Section::ServiceAccounts) + " or its audience under kubernetes.token_audiences"
            }
            Self::Route(_) => list(Section::Routes),
        }
    }
}

impl Violation<'_> {
    /// `object` is the manifest that it stands in, and `title` is what that is called.
    pub(super) fn finding(&self, object: Node<'_>, title: &str) -> Finding {
        let mut path = self.node.path(object);
        let is_left_out = matches!(self.breach, Breach::AutomountedToken(_)) && self.node.is_map();
        if is_left_out {
            path = format!("{path}.automountServiceAccountToken").trim_start_matches('.').to_owned();
        }
        Finding {
            file: self.node.file().to_owned(),
            line: self.node.line(),
            object: title.to_owned(),
            path,
            code: self.breach.code(),
            name: self.breach.name(),
            message: self.breach.message(),
            fix: self.breach.fix(),
        }
    }
}
