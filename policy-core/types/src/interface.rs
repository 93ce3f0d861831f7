//! The types that cross the component's boundary. No `Debug` shows a field of bytes.
//!
//! Written by scripts/generate-types from wit/. Change that, and run scripts/build-component.

#![expect(missing_docs, reason = "wit/ explains what a name does not")]

/// Why a variable is kept or withheld.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum Reason {
    Denied,
    Unlisted,
    NeedsExactName,
    ShellFunction,
    CarriesDeniedValue,
    Placeholder,
    IncompleteGroup,
    Brokered,
    Dummy,
    Safeguard,
    Allowed,
}

impl Reason {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Denied => "denied",
            Self::Unlisted => "unlisted",
            Self::NeedsExactName => "needs-exact-name",
            Self::ShellFunction => "shell-function",
            Self::CarriesDeniedValue => "carries-denied-value",
            Self::Placeholder => "placeholder",
            Self::IncompleteGroup => "incomplete-group",
            Self::Brokered => "brokered",
            Self::Dummy => "dummy",
            Self::Safeguard => "safeguard",
            Self::Allowed => "allowed",
        }
    }

    pub const ALL: [Self; 11] = [
        Self::Denied,
        Self::Unlisted,
        Self::NeedsExactName,
        Self::ShellFunction,
        Self::CarriesDeniedValue,
        Self::Placeholder,
        Self::IncompleteGroup,
        Self::Brokered,
        Self::Dummy,
        Self::Safeguard,
        Self::Allowed,
    ];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(Reason);

/// A line of source with anything that could be a value starred out, and the place at fault.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Span {
    pub text: String,
    /// In characters of `text`, from 1.
    pub column: u32,
    pub width: u32,
}

/// One thing that is wrong. It never holds a value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Problem {
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub span: Option<Span>,
    pub help: Option<String>,
}

/// Why a call failed. Stable across releases and hosts.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum ErrorCode {
    InvalidPolicy,
    UnsupportedVersion,
    ExtendsCycle,
    PinMismatch,
    UntrustedPolicy,
    MissingRequired,
    NeedsBroker,
    SetRefused,
    InvalidDotenv,
    InvalidEnvironment,
    InvalidEvent,
    NoSource,
    InvalidWorkload,
    NoWorkload,
    NoSuchContainer,
    VolumeClash,
    WorkloadRefused,
    AllowedButWithheld,
    KubernetesApi,
    InvalidManifest,
    InvalidRegistry,
    InvalidListing,
    InvalidSlug,
    InvalidRunId,
    UnknownProject,
    WrongRepository,
    ProjectLocked,
    RunIdInUse,
    SandcastleRefused,
    VercelFailed,
    NotifyFailed,
    TelegramRefused,
    TooLarge,
    TooComplex,
    AuditFailed,
    IsolationUnavailable,
    SecretFileReadable,
    MaskingUnavailable,
    Unreadable,
    Io,
    NotFound,
    CannotRun,
    Unsupported,
    Usage,
    Engine,
}

impl ErrorCode {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidPolicy => "invalid-policy",
            Self::UnsupportedVersion => "unsupported-version",
            Self::ExtendsCycle => "extends-cycle",
            Self::PinMismatch => "pin-mismatch",
            Self::UntrustedPolicy => "untrusted-policy",
            Self::MissingRequired => "missing-required",
            Self::NeedsBroker => "needs-broker",
            Self::SetRefused => "set-refused",
            Self::InvalidDotenv => "invalid-dotenv",
            Self::InvalidEnvironment => "invalid-environment",
            Self::InvalidEvent => "invalid-event",
            Self::NoSource => "no-source",
            Self::InvalidWorkload => "invalid-workload",
            Self::NoWorkload => "no-workload",
            Self::NoSuchContainer => "no-such-container",
            Self::VolumeClash => "volume-clash",
            Self::WorkloadRefused => "workload-refused",
            Self::AllowedButWithheld => "allowed-but-withheld",
            Self::KubernetesApi => "kubernetes-api",
            Self::InvalidManifest => "invalid-manifest",
            Self::InvalidRegistry => "invalid-registry",
            Self::InvalidListing => "invalid-listing",
            Self::InvalidSlug => "invalid-slug",
            Self::InvalidRunId => "invalid-run-id",
            Self::UnknownProject => "unknown-project",
            Self::WrongRepository => "wrong-repository",
            Self::ProjectLocked => "project-locked",
            Self::RunIdInUse => "run-id-in-use",
            Self::SandcastleRefused => "sandcastle-refused",
            Self::VercelFailed => "vercel-failed",
            Self::NotifyFailed => "notify-failed",
            Self::TelegramRefused => "telegram-refused",
            Self::TooLarge => "too-large",
            Self::TooComplex => "too-complex",
            Self::AuditFailed => "audit-failed",
            Self::IsolationUnavailable => "isolation-unavailable",
            Self::SecretFileReadable => "secret-file-readable",
            Self::MaskingUnavailable => "masking-unavailable",
            Self::Unreadable => "unreadable",
            Self::Io => "io",
            Self::NotFound => "not-found",
            Self::CannotRun => "cannot-run",
            Self::Unsupported => "unsupported",
            Self::Usage => "usage",
            Self::Engine => "engine",
        }
    }

    pub const ALL: [Self; 45] = [
        Self::InvalidPolicy,
        Self::UnsupportedVersion,
        Self::ExtendsCycle,
        Self::PinMismatch,
        Self::UntrustedPolicy,
        Self::MissingRequired,
        Self::NeedsBroker,
        Self::SetRefused,
        Self::InvalidDotenv,
        Self::InvalidEnvironment,
        Self::InvalidEvent,
        Self::NoSource,
        Self::InvalidWorkload,
        Self::NoWorkload,
        Self::NoSuchContainer,
        Self::VolumeClash,
        Self::WorkloadRefused,
        Self::AllowedButWithheld,
        Self::KubernetesApi,
        Self::InvalidManifest,
        Self::InvalidRegistry,
        Self::InvalidListing,
        Self::InvalidSlug,
        Self::InvalidRunId,
        Self::UnknownProject,
        Self::WrongRepository,
        Self::ProjectLocked,
        Self::RunIdInUse,
        Self::SandcastleRefused,
        Self::VercelFailed,
        Self::NotifyFailed,
        Self::TelegramRefused,
        Self::TooLarge,
        Self::TooComplex,
        Self::AuditFailed,
        Self::IsolationUnavailable,
        Self::SecretFileReadable,
        Self::MaskingUnavailable,
        Self::Unreadable,
        Self::Io,
        Self::NotFound,
        Self::CannotRun,
        Self::Unsupported,
        Self::Usage,
        Self::Engine,
    ];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(ErrorCode);

/// A refusal, with every problem that led to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub code: ErrorCode,
    pub problems: Vec<Problem>,
}

/// A whole environment in one buffer, which crosses the boundary four times faster than a list.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment {
    /// `name NUL value NUL` for the candidates, then the launcher's, then the bystanders.
    pub packed: Vec<u8>,
    /// Variables that the policy may pass on.
    pub candidates: u32,
    /// Variables that the launcher sets itself.
    pub launcher: u32,
    /// Variables that are never passed on, but whose secrets still taint and are still masked.
    pub bystanders: u32,
}

impl std::fmt::Debug for Environment {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Environment")
            .field("candidates", &self.candidates)
            .field("launcher", &self.launcher)
            .field("bystanders", &self.bystanders)
            .finish_non_exhaustive()
    }
}

/// A file's name, for messages, and its bytes.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Input {
    pub name: String,
    pub content: Vec<u8>,
}

impl std::fmt::Debug for Input {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Input").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A value to mask.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub value: Vec<u8>,
    /// Declared secret, so masked everywhere even if it is weak.
    pub declared: bool,
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Secret")
            .field("name", &self.name)
            .field("declared", &self.declared)
            .finish_non_exhaustive()
    }
}

/// Replaces the bytes from `start` to `end` with the text of this number.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BodyEdit {
    pub start: u32,
    pub end: u32,
    pub text: u32,
}

/// How to change a body. The edits are in order and apart. With none, the body goes as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BodyEdits {
    pub edits: Vec<BodyEdit>,
    pub texts: Vec<String>,
}

/// The secrets that the requests have held so far, sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MaskedNames {
    /// Masked each time.
    pub kept: Vec<String>,
    /// In a string that must not change, such as signed thinking.
    pub passed: Vec<String>,
}

/// A file that a tool is about to write.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct TargetFile {
    /// As it was asked for.
    pub path: String,
    /// The file's own name, once links are followed.
    pub real_name: String,
    /// Whether git tracks it.
    pub is_tracked: bool,
    /// Empty if there is no such file yet.
    pub content: Vec<u8>,
}

impl std::fmt::Debug for TargetFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("TargetFile")
            .field("path", &self.path)
            .field("real_name", &self.real_name)
            .field("is_tracked", &self.is_tracked)
            .finish_non_exhaustive()
    }
}

/// One file of a policy.
#[derive(Clone, PartialEq, Eq)]
pub struct PolicyFile {
    pub name: String,
    /// Its bytes, or why the host could not read them.
    pub content: Result<Vec<u8>, String>,
    /// For each of its `extends` entries, that file's position in the list of files.
    pub extends: Vec<u32>,
}

impl std::fmt::Debug for PolicyFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("PolicyFile")
            .field("name", &self.name)
            .field("extends", &self.extends)
            .finish_non_exhaustive()
    }
}

/// What a first try adds to the built-in default.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Additions {
    pub allow: Vec<String>,
    pub presets: Vec<String>,
    pub hide: Vec<String>,
    pub expose: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// The policy's own file first, then those that it extends.
    Files(Vec<PolicyFile>),
    BuiltIn(Additions),
}

/// One of the three policies that add up.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum Whose {
    Project,
    User,
    Organisation,
}

impl Whose {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::User => "user",
            Self::Organisation => "organisation",
        }
    }

    pub const ALL: [Self; 3] = [Self::Project, Self::User, Self::Organisation];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// What is added to a project's policy. Each list of files is as in `origin`, or empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Companions {
    pub user: Vec<PolicyFile>,
    pub organisation: Vec<PolicyFile>,
    /// The known agents that the policy is for, if the presets of the others are to be left out.
    pub agents: Vec<String>,
}

/// What a host must know of the policies in force.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PolicyFacts {
    /// The digests of the project's policy, the user's and the organisation's.
    pub digest: String,
    pub user_digest: Option<String>,
    pub organisation_digest: Option<String>,
    /// The audit logs that the organisation asks for.
    pub logs: Vec<String>,
    /// The rules that have no effect beside the other policies.
    pub notices: Vec<String>,
    /// Whether it has an agent's preset, which another agent would not get.
    pub serves_agents: bool,
}

/// Ordered from the weakest to the strictest.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum Isolate {
    Off,
    Auto,
    Required,
}

impl Isolate {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Auto => "auto",
            Self::Required => "required",
        }
    }

    pub const ALL: [Self; 3] = [Self::Off, Self::Auto, Self::Required];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// Why one variable is kept or withheld.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Decision {
    pub name: String,
    pub kept: bool,
    pub reason: Reason,
    /// The pattern that decided.
    pub rule: Option<String>,
    /// Where that pattern stands, as `file:line`.
    pub source: Option<String>,
    pub secret: bool,
    /// The `reason` that the policy gives for the rule.
    pub note: Option<String>,
    /// The denied or brokered variable whose secret this one holds.
    pub carries: Option<String>,
}

/// Every decision with its rule: what `envsieve explain --json` prints.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Explanation {
    /// The policy's digest.
    pub policy: String,
    /// Sorted by name.
    pub decisions: Vec<Decision>,
    /// Required names that are not granted, or are empty.
    pub missing: Vec<String>,
}

/// Why a file is looked at.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum FileKind {
    Dotenv,
    /// A shell's start-up file, or one that it sources.
    Shell,
    /// Settings that also hold tokens.
    Settings,
    /// A tool's store of credentials.
    Store,
    /// A private key.
    Key,
    /// A file whose name suggests a secret, and which holds one.
    Suspect,
    /// A dotenv file of a project beside this one.
    Sibling,
    /// What a withheld variable such as `DB_PASSWORD_FILE` points to.
    Credential,
    Keyring,
    History,
    /// An agent's transcripts, file backups and shell snapshots.
    Transcripts,
    Socket,
    /// A socket that belongs to no known tool.
    OtherSocket,
    /// A folder of sockets, in which the child may make its own.
    SocketFolder,
    /// What decides or records runs: envsieve's state folder, the audit log or a harness.
    State,
    /// What belongs to another project, or to the harness.
    OtherProject,
    /// The work tree, and all else that stays visible in a hidden folder.
    Visible,
    /// Listed under `filter`.
    Filtered,
    /// Listed under `hide`.
    Hidden,
    /// Listed under `expose`.
    Exposed,
}

impl FileKind {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Dotenv => "dotenv",
            Self::Shell => "shell",
            Self::Settings => "settings",
            Self::Store => "store",
            Self::Key => "key",
            Self::Suspect => "suspect",
            Self::Sibling => "sibling",
            Self::Credential => "credential",
            Self::Keyring => "keyring",
            Self::History => "history",
            Self::Transcripts => "transcripts",
            Self::Socket => "socket",
            Self::OtherSocket => "other-socket",
            Self::SocketFolder => "socket-folder",
            Self::State => "state",
            Self::OtherProject => "other-project",
            Self::Visible => "visible",
            Self::Filtered => "filtered",
            Self::Hidden => "hidden",
            Self::Exposed => "exposed",
        }
    }

    pub const ALL: [Self; 20] = [
        Self::Dotenv,
        Self::Shell,
        Self::Settings,
        Self::Store,
        Self::Key,
        Self::Suspect,
        Self::Sibling,
        Self::Credential,
        Self::Keyring,
        Self::History,
        Self::Transcripts,
        Self::Socket,
        Self::OtherSocket,
        Self::SocketFolder,
        Self::State,
        Self::OtherProject,
        Self::Visible,
        Self::Filtered,
        Self::Hidden,
        Self::Exposed,
    ];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(FileKind);

/// What a child sees at a path.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum FileView {
    /// A read-only copy without the withheld secrets.
    Copy,
    /// An empty file or folder.
    Nothing,
    /// An empty folder that it may write to.
    OwnFolder,
    ReadOnly,
    Original,
}

impl FileView {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Copy => "copy",
            Self::Nothing => "nothing",
            Self::OwnFolder => "own-folder",
            Self::ReadOnly => "read-only",
            Self::Original => "original",
        }
    }

    pub const ALL: [Self; 5] = [Self::Copy, Self::Nothing, Self::OwnFolder, Self::ReadOnly, Self::Original];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(FileView);

/// Why a child sees that.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum FileReason {
    BuiltIn,
    /// The policy lists it under `filter` or `hide`.
    Listed,
    /// No copy can be made of it.
    Unparsable,
    Exposed,
    /// The policy lists a variable that selects it.
    Selected,
    /// It belongs to the agent that runs.
    RunningAgent,
    /// Git has stored every secret in it.
    Tracked,
    IsolationOff,
    /// This system cannot cover files.
    CannotCover,
}

impl FileReason {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::BuiltIn => "built-in",
            Self::Listed => "listed",
            Self::Unparsable => "unparsable",
            Self::Exposed => "exposed",
            Self::Selected => "selected",
            Self::RunningAgent => "running-agent",
            Self::Tracked => "tracked",
            Self::IsolationOff => "isolation-off",
            Self::CannotCover => "cannot-cover",
        }
    }

    pub const ALL: [Self; 9] = [
        Self::BuiltIn,
        Self::Listed,
        Self::Unparsable,
        Self::Exposed,
        Self::Selected,
        Self::RunningAgent,
        Self::Tracked,
        Self::IsolationOff,
        Self::CannotCover,
    ];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(FileReason);

/// A file that a cover would change.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct CoveredFile {
    /// As a policy would write it.
    pub path: String,
    pub kind: FileKind,
    pub sees: FileView,
    pub reason: FileReason,
    /// The pattern that decided, or the variable that selects it.
    pub rule: Option<String>,
    /// Where that pattern stands, as `file:line`.
    pub source: Option<String>,
    /// The names of what a cover keeps from the child, as far as the file has been read.
    pub withheld: Vec<String>,
}

/// All that a host needs to start a child.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Grant {
    /// As `filter` returns them.
    pub flags: Vec<u8>,
    /// Sorted names, for the audit log.
    pub kept: Vec<String>,
    pub withheld: Vec<String>,
    pub secrets: Vec<Secret>,
    /// The keys for a broker to hold. They count as withheld until one does.
    pub brokered: Vec<Secret>,
    /// The brokered names that have no value yet. A file or a command may supply one.
    pub sought: Vec<String>,
    /// The names that get a made-up value.
    pub dummies: Vec<String>,
    /// Why a host that runs no broker must refuse.
    pub without_broker: Option<Failure>,
    /// Allowed variables that were withheld for their value.
    pub notices: Vec<String>,
}

impl std::fmt::Debug for Grant {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Grant")
            .field("kept", &self.kept)
            .field("withheld", &self.withheld)
            .field("secrets", &self.secrets)
            .field("brokered", &self.brokered)
            .field("sought", &self.sought)
            .field("dummies", &self.dummies)
            .field("without_broker", &self.without_broker)
            .field("notices", &self.notices)
            .finish_non_exhaustive()
    }
}

/// What `probe` saw from inside an agent.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Observation {
    pub received: Environment,
    /// Each other process that could be read: how to name it, and its environment.
    pub processes: Vec<(String, Environment)>,
    /// Each mounted service-account token: its path, and its content.
    pub tokens: Vec<(String, Vec<u8>)>,
    /// The files around it that a cover would change.
    pub files: Vec<CoveredFile>,
    /// The paths of those that are a run's copies already.
    pub copies: Vec<String>,
}

impl std::fmt::Debug for Observation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Observation")
            .field("received", &self.received)
            .field("processes", &self.processes)
            .field("files", &self.files)
            .field("copies", &self.copies)
            .finish_non_exhaustive()
    }
}

/// A variable that reached the agent.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Received {
    pub name: String,
    pub length: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum ExposureCode {
    Variable(Reason),
    MissingRequired,
    ReadableProcess,
    ReadableFile,
    ServiceAccountToken,
}

impl ExposureCode {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Variable(inner) => inner.as_str(),
            Self::MissingRequired => "missing-required",
            Self::ReadableProcess => "readable-process",
            Self::ReadableFile => "readable-file",
            Self::ServiceAccountToken => "service-account-token",
        }
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(ExposureCode);

/// Something that should not have reached the agent, or should have.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Exposure {
    pub code: ExposureCode,
    pub name: String,
    pub message: String,
}

/// The state of a running agent.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ProbeReport {
    pub received: Vec<Received>,
    pub findings: Vec<Exposure>,
    /// The process that was judged, if that is not the probe's own.
    pub process: Option<String>,
}

/// What a user asks for.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum EditVerb {
    Allow,
    Deny,
    Expose,
    Hide,
    Broker,
    AcceptUncovered,
}

impl EditVerb {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
            Self::Expose => "expose",
            Self::Hide => "hide",
            Self::Broker => "broker",
            Self::AcceptUncovered => "accept-uncovered",
        }
    }

    pub const ALL: [Self; 6] =
        [Self::Allow, Self::Deny, Self::Expose, Self::Hide, Self::Broker, Self::AcceptUncovered];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// One name or path of such a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EditRequest {
    pub verb: EditVerb,
    pub subject: String,
    /// For `broker`. A well-known key needs none.
    pub routes: Vec<String>,
    /// The policy to change.
    pub whose: Whose,
    /// The names of the two files that can be edited. What they extend cannot be.
    pub project_file: String,
    pub user_file: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum EditAction {
    Add,
    Remove,
    Append,
}

impl EditAction {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Remove => "remove",
            Self::Append => "append",
        }
    }

    pub const ALL: [Self; 3] = [Self::Add, Self::Remove, Self::Append];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// One change to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PolicyEdit {
    pub whose: Whose,
    pub action: EditAction,
    /// Such as `env.allow`.
    pub section: String,
    /// The entry to add or to remove, or the lines to append.
    pub text: String,
}

/// A rule that stands in a request's way, and the edit that removes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lift {
    pub message: String,
    pub edit: PolicyEdit,
}

/// What a request takes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Proposal {
    pub edits: Vec<PolicyEdit>,
    /// These need the user's consent.
    pub lifts: Vec<Lift>,
    /// Where the name could be brokered to, in place of being allowed.
    pub routes: Vec<String>,
}

/// What is in one folder.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FolderListing {
    pub folder: String,
    /// Each is followed by `/`.
    pub names: String,
}

/// What a host knows of the place where a child is to run.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Site {
    pub user_id: u32,
    /// The host's own, and the child's. Some of them say where a store or a socket is.
    pub variables: Environment,
    /// The child's program and its arguments, each ended by NUL. It is empty if there is no child.
    pub command: Vec<u8>,
    /// Of those of `folders-to-list` that can be listed, or are not there. With none, every place is searched.
    pub listings: Vec<FolderListing>,
}

impl std::fmt::Debug for Site {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Site")
            .field("user_id", &self.user_id)
            .field("variables", &self.variables)
            .field("listings", &self.listings)
            .finish_non_exhaustive()
    }
}

/// A shell's start-up file.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Script {
    /// From the root, with links followed and not.
    pub paths: Vec<String>,
    pub content: Vec<u8>,
}

impl std::fmt::Debug for Script {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Script").field("paths", &self.paths).finish_non_exhaustive()
    }
}

/// Where to look. The path may hold `*` and `**`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub path: String,
    pub kind: FileKind,
    /// The variable whose listing in the policy leaves it open.
    pub selected_by: Option<String>,
}

/// The names that make a file in the work tree of one kind, in any letter case. Each list has spaces between
/// its words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileName {
    pub kind: FileKind,
    pub patterns: String,
    /// What must follow the last dot, if the list is not empty.
    pub endings: String,
    /// The file must lie in one of these or in a folder in that, if the list is not empty.
    pub folders: String,
    /// Patterns for the names that are passed over all the same.
    pub except: String,
    /// Whether so many files have such a name that only small, untracked ones near the top are read.
    pub is_common: bool,
}

/// All that a host is to look for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Search {
    pub places: Vec<Place>,
    /// The folders in which a new name may make `places` longer.
    pub listed: Vec<String>,
    /// Whether the child may sign through the user's gpg-agent, which must then run before the search.
    pub needs_gpg_agent: bool,
    /// For the work tree and the folders above it. The first that fits counts, and dotenv files come first.
    pub names: Vec<FileName>,
    /// The names of folders that are not searched.
    pub skipped: Vec<String>,
    /// The names of folders that count as ignored by git, so that only their upper levels are searched.
    pub bulky: Vec<String>,
    pub isolate: Isolate,
    /// Whether files are also to be judged when they are opened.
    pub intercepts: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum FileShape {
    File,
    Folder,
    Socket,
    Other,
}

impl FileShape {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Folder => "folder",
            Self::Socket => "socket",
            Self::Other => "other",
        }
    }

    pub const ALL: [Self; 4] = [Self::File, Self::Folder, Self::Socket, Self::Other];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// What a host found at a place.
#[derive(Clone, PartialEq, Eq)]
pub struct FoundFile {
    pub kind: FileKind,
    pub selected_by: Option<String>,
    /// Each way to write its path, with links followed and not. The first is for reports.
    pub spellings: Vec<String>,
    /// From the root, with no link in it. No two files have the same.
    pub real: String,
    pub shape: FileShape,
    pub is_empty: bool,
    /// Whether it lies in the child's work tree, or in another of the same repository.
    pub is_in_work_tree: bool,
    /// Whether this user owns it, so that the child could make it readable.
    pub is_ours: bool,
    /// For a file that git's index lists: the blob of each stage that can be read.
    pub stored: Option<Vec<Vec<u8>>>,
    /// For a dotenv file: what git has stored of the examples beside it.
    pub examples: Vec<Vec<u8>>,
    /// Absent for a kind that is not read, and for what cannot be.
    pub content: Option<Vec<u8>>,
}

impl std::fmt::Debug for FoundFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("FoundFile")
            .field("kind", &self.kind)
            .field("selected_by", &self.selected_by)
            .field("spellings", &self.spellings)
            .field("real", &self.real)
            .field("shape", &self.shape)
            .field("is_empty", &self.is_empty)
            .field("is_in_work_tree", &self.is_in_work_tree)
            .field("is_ours", &self.is_ours)
            .finish_non_exhaustive()
    }
}

/// One thing to lay over the file system.
#[derive(Clone, PartialEq, Eq)]
pub struct Cover {
    /// The position of its `found-file`.
    pub found: u32,
    /// `original` shows a path again that an earlier cover has hidden.
    pub view: FileView,
    /// That of a copy.
    pub content: Vec<u8>,
    /// Whether the child may write in an emptied folder. Only keys and logins there outlast the run.
    pub is_writable: bool,
    /// Whether it stands in for something of the user's, so that git must never store it.
    pub is_kept_from_git: bool,
    /// For `copy-again`, if the file is to be read again when it is saved.
    pub recipe: Option<String>,
}

impl std::fmt::Debug for Cover {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Cover")
            .field("found", &self.found)
            .field("view", &self.view)
            .field("is_writable", &self.is_writable)
            .field("is_kept_from_git", &self.is_kept_from_git)
            .field("recipe", &self.recipe)
            .finish_non_exhaustive()
    }
}

/// All that follows from the files that were found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileVerdict {
    /// A folder comes before what is in it.
    pub covers: Vec<Cover>,
    /// Sorted by path.
    pub files: Vec<CoveredFile>,
    /// The secrets in the files that were not known already.
    pub secrets: Vec<Secret>,
    /// Those of them that the child is meant to be able to read, and which are no leak.
    pub readable: Environment,
    /// What the files assign, for another policy to judge.
    pub variables: Environment,
    /// The child's variables that carry a denied secret of a file, and must be withheld.
    pub tainted: Vec<String>,
    pub notices: Vec<String>,
    /// Why no child may start, covered or not.
    pub refusal: Option<Failure>,
    /// What a host that cannot cover must do: refuse, or go on with this notice.
    pub uncovered: Result<Option<String>, Failure>,
}

/// What a first policy is drawn from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sample {
    /// The candidates are the user's variables, and the launcher's those of the application's dotenv files.
    Environment(Environment),
    /// The same, and the agents that are installed, by the names of their programs, and Codex's `config.toml`.
    Machine((Environment, Vec<String>, Input)),
    /// Manifests, all of which should pass.
    Workloads(Input),
    /// A server's workload and the name of its container, of which agents should get little.
    Server((Input, Option<String>)),
}

/// What a host has found where an agent is to work.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Workspace {
    pub files: Vec<FoundFile>,
    /// The names in the project's folder.
    pub names: Vec<String>,
    /// The URL of the remote `origin`.
    pub origin: Option<String>,
    /// The host's own variables, which may hold a login for the remote or a registry.
    pub parent: Environment,
    /// The keys that the user has agreed to broker.
    pub accepted: Vec<String>,
}

/// A first policy.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Draft {
    pub text: String,
    /// Each key whose entry is only offered, and what it would "let the agent" do.
    pub offers: Vec<(String, String)>,
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum LintCode {
    ExpectFailed,
    UnmeetableRequire,
    ShadowedAllow,
    ShadowedExpose,
    RedundantAllow,
    AdmitsAdminCredential,
    EnvFrom,
    ShadowedBroker,
    ShadowedDummy,
    RedundantRoute,
    SupersededPreset,
    UnmatchableRoute,
    ShadowedModelHost,
    TopOnlyPattern,
}

impl LintCode {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ExpectFailed => "expect-failed",
            Self::UnmeetableRequire => "unmeetable-require",
            Self::ShadowedAllow => "shadowed-allow",
            Self::ShadowedExpose => "shadowed-expose",
            Self::RedundantAllow => "redundant-allow",
            Self::AdmitsAdminCredential => "admits-admin-credential",
            Self::EnvFrom => "env-from",
            Self::ShadowedBroker => "shadowed-broker",
            Self::ShadowedDummy => "shadowed-dummy",
            Self::RedundantRoute => "redundant-route",
            Self::SupersededPreset => "superseded-preset",
            Self::UnmatchableRoute => "unmatchable-route",
            Self::ShadowedModelHost => "shadowed-model-host",
            Self::TopOnlyPattern => "top-only-pattern",
        }
    }

    pub const ALL: [Self; 14] = [
        Self::ExpectFailed,
        Self::UnmeetableRequire,
        Self::ShadowedAllow,
        Self::ShadowedExpose,
        Self::RedundantAllow,
        Self::AdmitsAdminCredential,
        Self::EnvFrom,
        Self::ShadowedBroker,
        Self::ShadowedDummy,
        Self::RedundantRoute,
        Self::SupersededPreset,
        Self::UnmatchableRoute,
        Self::ShadowedModelHost,
        Self::TopOnlyPattern,
    ];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(LintCode);

/// A failed expectation, or a slip in a rule.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Lint {
    pub code: LintCode,
    /// A note is worth knowing, and does not fail the check.
    pub is_note: bool,
    pub rule: String,
    pub source: String,
    pub message: String,
}

/// One rule that makes a difference.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct RuleChange {
    pub section: String,
    pub rule: String,
    /// A name that the two policies treat differently.
    pub example: String,
}

/// What a new policy lets in that an old one did not, and the other way round.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Diff {
    pub widened: Vec<RuleChange>,
    pub narrowed: Vec<RuleChange>,
}

/// One place where code reads the environment.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Read {
    /// Absent where it is only known at run time.
    pub name: Option<String>,
    pub file: String,
    pub line: u32,
}

/// What one file shows. Some of it only has a meaning beside the clues of other files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Clue {
    Read(Read),
    /// A function, object or schema that stands for the environment.
    Offer(String),
    /// A read, provided that some file makes this offer.
    ReadThrough((String, Read)),
    /// A script, and one of its own variables.
    Assignment((String, String)),
    /// A script, and the name of one that it sources.
    Inclusion((String, String)),
}

/// A read of a name that the policy withholds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct WithheldRead {
    pub name: String,
    pub reason: Reason,
    pub file: String,
    pub line: u32,
}

/// One of the policy's own `allow` rules that no read matches.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct UnusedRule {
    pub rule: String,
    pub source: String,
}

/// An agent's code held against a policy.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Discovery {
    pub withheld: Vec<WithheldRead>,
    pub dynamic: Vec<Read>,
    pub unused: Vec<UnusedRule>,
}

/// One hook event, and what is known where it happened.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct HookCall {
    pub event: Vec<u8>,
    pub environment: Environment,
    pub secrets: Vec<Secret>,
    /// The file that the tool is about to write, once it has been asked for. Empty if there is none yet.
    pub target: Option<Vec<u8>>,
}

impl std::fmt::Debug for HookCall {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("HookCall")
            .field("environment", &self.environment)
            .field("secrets", &self.secrets)
            .finish_non_exhaustive()
    }
}

/// There is no way to say "allow", which would skip the user's own permission prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HookAnswer {
    NoOpinion,
    /// With the reason to show the model.
    Block(String),
    /// With the JSON to print.
    Replace(String),
    /// Ask again with this file as `target`.
    Read(String),
}

/// The kind of way in that a finding names.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum FindingCode {
    Variable(Reason),
    SecretKey,
    LiteralSecret,
    EnvFrom,
    SecretVolume,
    ServiceAccountToken,
    ServiceAccount,
    Route,
}

impl FindingCode {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Variable(inner) => inner.as_str(),
            Self::SecretKey => "secret-key",
            Self::LiteralSecret => "literal-secret",
            Self::EnvFrom => "env-from",
            Self::SecretVolume => "secret-volume",
            Self::ServiceAccountToken => "service-account-token",
            Self::ServiceAccount => "service-account",
            Self::Route => "route",
        }
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(FindingCode);

/// One way in that the policy does not accept.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Finding {
    pub file: String,
    pub line: u32,
    /// Such as `Job/agent`.
    pub object: String,
    pub path: String,
    pub code: FindingCode,
    /// The variable, `secret/key`, Secret, account or field concerned.
    pub name: String,
    pub message: String,
    pub fix: String,
    /// What the object belongs to, such as a pod's Job.
    pub owner: Option<String>,
    /// How many more objects of that owner have the same finding.
    pub repeats: u32,
}

/// Objects of one kind, in which nothing is known to reach a container.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct PassedOver {
    /// Empty for documents that have none.
    pub kind: String,
    pub count: u32,
}

/// What a check of manifests found, and how much of them it read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct CheckReport {
    pub findings: Vec<Finding>,
    /// How many objects were judged.
    pub judged: u32,
    /// How many were not, for their service account.
    pub exempt: u32,
    pub passed_over: Vec<PassedOver>,
}

/// A list in a container or its pod.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum PodField {
    Env,
    EnvFrom,
    Volumes,
    VolumeMounts,
}

impl PodField {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Env => "env",
            Self::EnvFrom => "envFrom",
            Self::Volumes => "volumes",
            Self::VolumeMounts => "volumeMounts",
        }
    }

    pub const ALL: [Self; 4] = [Self::Env, Self::EnvFrom, Self::Volumes, Self::VolumeMounts];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(PodField);

/// Why an entry of the server's is not inherited.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum WithheldReason {
    Finding(FindingCode),
    ReferencesWithheld,
    InjectedIdentity,
}

impl WithheldReason {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Finding(inner) => inner.as_str(),
            Self::ReferencesWithheld => "references-withheld",
            Self::InjectedIdentity => "injected-identity",
        }
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(WithheldReason);

/// Something that the server has and the agent does not get.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Withheld {
    pub field: PodField,
    pub name: String,
    pub reason: WithheldReason,
    pub message: String,
}

/// What an agent may take over from a server's container.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Inheritance {
    /// `env`, `envFrom`, `volumes` and `volumeMounts`, as one JSON object.
    pub entries: Vec<u8>,
    pub withheld: Vec<Withheld>,
}

impl std::fmt::Debug for Inheritance {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Inheritance").field("withheld", &self.withheld).finish_non_exhaustive()
    }
}

/// A container that is not named is the first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct JobRequest {
    pub server: Input,
    pub server_container: Option<String>,
    pub template: Input,
    pub container: Option<String>,
    /// Variables to set to exactly this text, such as a prompt.
    pub text: Vec<Input>,
    /// The image of a sidecar that is to hold the brokered keys.
    pub broker_image: Option<String>,
}

/// How a webhook treats what it finds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AdmissionSettings {
    /// Admit everything, with warnings.
    pub warn_only: bool,
    /// Admit a Job with warnings, and refuse only its pods.
    pub warn_on_jobs: bool,
    /// Service accounts whose pods are not judged, as `NAMESPACE/NAME`. With `/jobs` after that,
    /// neither are their Jobs.
    pub exempt: Vec<String>,
}

/// What became of a request.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum ReviewOutcome {
    Allowed,
    Denied,
    Warned,
    Exempt,
}

impl ReviewOutcome {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Denied => "denied",
            Self::Warned => "warned",
            Self::Exempt => "exempt",
        }
    }

    pub const ALL: [Self; 4] = [Self::Allowed, Self::Denied, Self::Warned, Self::Exempt];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(ReviewOutcome);

/// The Secrets that a workload reads. Each list is sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Holdings {
    pub object: String,
    pub secrets: Vec<String>,
    /// `SECRET/KEY`, for each variable that is read from one.
    pub secret_keys: Vec<String>,
    /// Those variables.
    pub names: Vec<String>,
}

/// The answer to an AdmissionReview, and what to record about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Review {
    /// The AdmissionReview to send back, with HTTP 200.
    pub response: String,
    pub outcome: ReviewOutcome,
    pub uid: String,
    pub operation: String,
    pub namespace: String,
    pub object: String,
    pub user: String,
    pub findings: Vec<Finding>,
    pub holdings: Holdings,
}

/// What a host knows of a child that may be an agent.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct AgentSite {
    /// The program and its arguments, each ended by NUL.
    pub command: Vec<u8>,
    /// What the policy gives the child.
    pub given: Environment,
    /// Its working folder and the user's home, from the root and with `/`.
    pub folder: String,
    pub home: String,
}

impl std::fmt::Debug for AgentSite {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("AgentSite")
            .field("given", &self.given)
            .field("folder", &self.folder)
            .field("home", &self.home)
            .finish_non_exhaustive()
    }
}

/// A file in which an agent keeps its settings or its login.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct AgentFile {
    /// The agent's program. Empty for a file that matters only for the secrets in it.
    pub agent: String,
    /// It may hold `*` until a host has found the file and filled in its content.
    pub path: String,
    pub content: Vec<u8>,
}

impl std::fmt::Debug for AgentFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("AgentFile")
            .field("agent", &self.agent)
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}

/// A server whose requests are masked.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ModelEndpoint {
    /// `HOST[:PORT]`. The host may hold `*`, and no port means any.
    pub address: String,
    /// `built-in`, the variable or the file that names it, or its place in the policy.
    pub source: String,
    /// Whether it may be reached without TLS.
    pub is_plain: bool,
    /// The base-URL variable that is pointed at the broker, in place of a proxy.
    pub variable: Option<String>,
}

/// Why some requests cannot be masked.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ModelObstacle {
    pub message: String,
    pub remedy: String,
}

/// Whether one child's requests to its model are masked.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ModelReport {
    /// The policy's `mask`.
    pub mask: String,
    /// The agents that the policy's presets and the command show.
    pub agents: Vec<String>,
    /// There are none if nothing is masked.
    pub endpoints: Vec<ModelEndpoint>,
    pub obstacles: Vec<ModelObstacle>,
}

/// What a broker needs in order to mask.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ModelPlan {
    pub report: ModelReport,
    /// The variables that the agents' settings give them.
    pub variables: Environment,
    /// Why the child must not start.
    pub refusal: Option<Failure>,
    pub notices: Vec<String>,
}

/// What became of a run's requests to its model.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ModelSummary {
    pub report: ModelReport,
    /// Whether the broker saw any.
    pub has_requests: bool,
    /// The names of the secrets that were masked in them, sorted.
    pub kept: Vec<String>,
}

/// Certificate authorities that a client's own settings name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ConfiguredAuthority {
    /// The variable that overrides the setting.
    pub variable: String,
    /// The path of a file or a folder, or PEM text.
    pub source: String,
    /// Whether it applies only to some servers or folders, so that the client needs its others too.
    pub is_partial: bool,
    /// Whether the setting is a project's, which an agent may have written.
    pub is_from_project: bool,
}

/// A set of certificate authorities.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trust {
    pub has_system_roots: bool,
    /// Each is the path of a file or a folder, or PEM text.
    pub sources: Vec<String>,
}

/// The content of the user's files for AWS. One that is missing is empty.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct AwsFiles {
    pub config: Vec<u8>,
    pub credentials: Vec<u8>,
}

impl std::fmt::Debug for AwsFiles {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("AwsFiles").finish_non_exhaustive()
    }
}

/// What a host has made ready for one run's broker.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct BrokerSetup {
    /// Where it listens on 127.0.0.1.
    pub port: u16,
    /// The folder that will hold the child's certificate authorities.
    pub folder: String,
    /// A client's later settings override its earlier ones.
    pub configured: Vec<ConfiguredAuthority>,
    /// Random bytes, from which the run's token and stand-ins are drawn.
    pub seed: Vec<u8>,
    /// The host's own.
    pub parent: Environment,
    /// The servers whose requests are masked.
    pub models: Vec<ModelEndpoint>,
    /// The variables that an agent's own settings give it.
    pub agent_variables: Environment,
    pub aws_files: AwsFiles,
}

impl std::fmt::Debug for BrokerSetup {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("BrokerSetup")
            .field("port", &self.port)
            .field("folder", &self.folder)
            .field("configured", &self.configured)
            .field("parent", &self.parent)
            .field("models", &self.models)
            .field("agent_variables", &self.agent_variables)
            .field("aws_files", &self.aws_files)
            .finish_non_exhaustive()
    }
}

/// One run's broker, before it starts.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Arrangement {
    /// To set in the child: the stand-ins, and what sends its requests to the broker.
    pub variables: Vec<(String, String)>,
    /// For `session.open`, perhaps in another process. It holds the keys.
    pub config: Vec<u8>,
    /// For `gate.open`, if the run has databases. It holds their passwords.
    pub databases: Option<Vec<u8>>,
    /// The hosts that the run's authority may vouch for. One may start with `*.`.
    pub hosts: Vec<String>,
    /// Files to write, by path. Each gets the run's authority too.
    pub bundles: Vec<(String, Trust)>,
    /// More files to write, by path. They hold no key.
    pub files: Vec<(String, String)>,
    /// What the broker checks a listed host's certificate against.
    pub upstream: Trust,
    /// The variables that choose the broker's own proxy. If there are none, the host's own do.
    pub proxies: Vec<(String, String)>,
    pub stand_ins: Vec<String>,
    /// To add to `given` wherever a file is judged, so that its copy shows the stand-ins.
    pub in_copies: Vec<(String, String)>,
    pub notices: Vec<String>,
}

impl std::fmt::Debug for Arrangement {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Arrangement")
            .field("variables", &self.variables)
            .field("hosts", &self.hosts)
            .field("bundles", &self.bundles)
            .field("files", &self.files)
            .field("upstream", &self.upstream)
            .field("proxies", &self.proxies)
            .field("stand_ins", &self.stand_ins)
            .field("in_copies", &self.in_copies)
            .field("notices", &self.notices)
            .finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Destination {
    /// An IPv6 address has its brackets.
    pub host: String,
    pub port: u16,
    pub is_tls: bool,
}

/// The head of one request from the child.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Request {
    /// Where the opened tunnel that it came through leads.
    pub tunnel: Option<Destination>,
    pub method: String,
    pub target: String,
    /// `name NUL value NUL` for each, with names in small letters.
    pub headers: Vec<u8>,
}

impl std::fmt::Debug for Request {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Request")
            .field("tunnel", &self.tunnel)
            .field("method", &self.method)
            .field("target", &self.target)
            .finish_non_exhaustive()
    }
}

/// A request as the audit log has it: no query, and no value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RequestLabel {
    /// The keys whose stand-ins it carries.
    pub names: Vec<String>,
    pub method: String,
    pub host: String,
    pub path: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RequestRefusal {
    pub status: u16,
    pub message: String,
    pub label: RequestLabel,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct SwappedHeader {
    /// Among the request's headers.
    pub position: u32,
    pub value: Vec<u8>,
}

impl std::fmt::Debug for SwappedHeader {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("SwappedHeader").field("position", &self.position).finish_non_exhaustive()
    }
}

/// What becomes of the body of a request to a model.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum BodyRule {
    Mask,
    /// A signature or a checksum covers it, so it is refused if it would need a mask.
    Signed,
}

impl BodyRule {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mask => "mask",
            Self::Signed => "signed",
        }
    }

    pub const ALL: [Self; 2] = [Self::Mask, Self::Signed];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// How a service of AWS's words an error.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum AwsErrorForm {
    S3,
    Ec2,
    Query,
    Json,
    Cbor,
}

impl AwsErrorForm {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::S3 => "s3",
            Self::Ec2 => "ec2",
            Self::Query => "query",
            Self::Json => "json",
            Self::Cbor => "cbor",
        }
    }

    pub const ALL: [Self; 5] = [Self::S3, Self::Ec2, Self::Query, Self::Json, Self::Cbor];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// A request that stand-ins have signed goes nowhere until `session.sign` has signed it again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AwsSigning {
    /// Whether that needs the whole body.
    pub needs_body: bool,
    pub error_form: AwsErrorForm,
    /// Whether a successful response may be a stored object, whose `Content-Encoding` is part of it.
    pub has_objects: bool,
}

/// What a host is about to send.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct AwsOutgoing {
    /// Packed as a request's are.
    pub headers: Vec<u8>,
    /// As the child sent it, if it was read whole.
    pub body: Option<Vec<u8>>,
    /// What takes its place, if masking has changed it.
    pub masked: Option<Vec<u8>>,
}

impl std::fmt::Debug for AwsOutgoing {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("AwsOutgoing").finish_non_exhaustive()
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct AwsChunks {
    /// It takes the place of as many bytes of the input.
    pub output: Vec<u8>,
    /// For the next call.
    pub upload: Vec<u8>,
    /// How long the next input must be, at least.
    pub wanted: u32,
    /// Whether the upload may end here.
    pub is_complete: bool,
}

impl std::fmt::Debug for AwsChunks {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("AwsChunks")
            .field("wanted", &self.wanted)
            .field("is_complete", &self.is_complete)
            .finish_non_exhaustive()
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Forwarding {
    pub destination: Destination,
    /// The path and the query to send.
    pub target: String,
    pub swapped: Vec<SwappedHeader>,
    /// Whether the response is to be scrubbed.
    pub is_listed: bool,
    /// Set if the server is a model.
    pub body: Option<BodyRule>,
    pub signing: Option<AwsSigning>,
    /// For `session.receive`.
    pub ticket: Vec<u8>,
    pub label: RequestLabel,
}

impl std::fmt::Debug for Forwarding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Forwarding")
            .field("destination", &self.destination)
            .field("target", &self.target)
            .field("swapped", &self.swapped)
            .field("is_listed", &self.is_listed)
            .field("body", &self.body)
            .field("signing", &self.signing)
            .field("label", &self.label)
            .finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ruling {
    Refuse(RequestRefusal),
    /// Carry this tunnel's bytes unread.
    Tunnel(Destination),
    /// Stand in for this tunnel's server, and ask about each request in it.
    Open(Destination),
    Forward(Forwarding),
}

/// A form of a key, and what takes its place in a response. They are equally long.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Replacement {
    pub found: Vec<u8>,
    pub shown: Vec<u8>,
    /// Whether its first few bytes are too weak a sign for a stream to wait for the rest.
    pub is_faint: bool,
}

impl std::fmt::Debug for Replacement {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Replacement").field("is_faint", &self.is_faint).finish_non_exhaustive()
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct AwsSigned {
    /// The path and the query to send.
    pub target: String,
    /// Each takes the place of all of its name.
    pub headers: Vec<(String, Vec<u8>)>,
    /// For `session.sign-chunks`, if each chunk of the body is signed too.
    pub upload: Option<Vec<u8>>,
    /// To apply to the response, unless that is a stored object.
    pub replacements: Vec<Replacement>,
}

impl std::fmt::Debug for AwsSigned {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("AwsSigned")
            .field("target", &self.target)
            .field("replacements", &self.replacements)
            .finish_non_exhaustive()
    }
}

/// How a form may be written in a response. Case does not matter.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Notation {
    /// The escapes of each ASCII character. For letters and digits, one position has one style.
    pub escapes: Vec<Vec<String>>,
    /// What may stand between two characters.
    pub gaps: Vec<String>,
}

/// What to do with a listed host's response.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Reception {
    /// To take the place of its `Set-Cookie` values, in order.
    pub cookies: Vec<Vec<u8>>,
    /// To apply to this response, besides the session's own.
    pub replacements: Vec<Replacement>,
    /// Whether the service has refused the request's keys.
    pub is_rejection: bool,
}

impl std::fmt::Debug for Reception {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Reception")
            .field("replacements", &self.replacements)
            .field("is_rejection", &self.is_rejection)
            .finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum DatabaseProtocol {
    Postgres,
    Redis,
}

impl DatabaseProtocol {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::Redis => "redis",
        }
    }

    pub const ALL: [Self; 2] = [Self::Postgres, Self::Redis];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// What a host must know before the first client comes.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct DatabaseTerms {
    /// The passwords that a client may prove to hold.
    pub stand_ins: Vec<Vec<u8>>,
    /// Whether a client of PostgreSQL is asked for SCRAM even without TLS.
    pub always_scram: bool,
    /// The commands of Redis for `rule-command`, in capitals.
    pub watched_commands: Vec<String>,
    /// The files that a `database-server` may name. They are read before the child can change them.
    pub files: Vec<String>,
}

impl std::fmt::Debug for DatabaseTerms {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("DatabaseTerms")
            .field("always_scram", &self.always_scram)
            .field("watched_commands", &self.watched_commands)
            .field("files", &self.files)
            .finish_non_exhaustive()
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct LoginRequest {
    pub protocol: DatabaseProtocol,
    /// What the client has shown or proved. Empty if its proof fits no stand-in.
    pub password: Vec<u8>,
    /// Those of PostgreSQL's start-up message. For Redis, only `user`.
    pub parameters: Vec<(Vec<u8>, Vec<u8>)>,
    pub is_tls: bool,
}

impl std::fmt::Debug for LoginRequest {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("LoginRequest")
            .field("protocol", &self.protocol)
            .field("is_tls", &self.is_tls)
            .finish_non_exhaustive()
    }
}

/// How a connection to a server is secured.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum ServerSecurity {
    Plain,
    TlsIfOffered,
    /// With any certificate.
    Tls,
    TrustedAuthority,
    TrustedName,
}

impl ServerSecurity {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::TlsIfOffered => "tls-if-offered",
            Self::Tls => "tls",
            Self::TrustedAuthority => "trusted-authority",
            Self::TrustedName => "trusted-name",
        }
    }

    pub const ALL: [Self; 5] =
        [Self::Plain, Self::TlsIfOffered, Self::Tls, Self::TrustedAuthority, Self::TrustedName];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DatabaseServer {
    /// An IPv6 address has its brackets.
    pub host: String,
    pub port: u16,
    pub security: ServerSecurity,
    /// Whether TLS starts at once with PostgreSQL, without a request for it.
    pub is_tls_direct: bool,
    /// The file of the only authorities to trust, in place of the broker's own.
    pub authorities: Option<String>,
    /// The files of a client's certificate and of its key.
    pub identity: Option<(String, String)>,
    /// What to tell the user if the server is not secured as it must be.
    pub help: String,
}

/// A way in which PostgreSQL may let a client in.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum LoginMethod {
    Trust,
    Cleartext,
    Md5,
    Scram,
    BoundScram,
}

impl LoginMethod {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Trust => "trust",
            Self::Cleartext => "cleartext",
            Self::Md5 => "md5",
            Self::Scram => "scram",
            Self::BoundScram => "bound-scram",
        }
    }

    pub const ALL: [Self; 5] = [Self::Trust, Self::Cleartext, Self::Md5, Self::Scram, Self::BoundScram];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// How to log in for a client.
#[derive(Clone, PartialEq, Eq)]
pub struct DatabaseLogin {
    /// For `rule-command`.
    pub account: u32,
    pub server: DatabaseServer,
    /// Empty for the default user of Redis.
    pub user: Vec<u8>,
    pub password: Option<Vec<u8>>,
    /// All of the start-up message for PostgreSQL.
    pub parameters: Vec<(Vec<u8>, Vec<u8>)>,
    pub methods: Vec<LoginMethod>,
    /// The database of Redis to select first.
    pub first_database: Option<u32>,
    /// What to take out of the server's replies.
    pub scrubbed: Option<Replacement>,
    pub label: RequestLabel,
}

impl std::fmt::Debug for DatabaseLogin {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("DatabaseLogin")
            .field("account", &self.account)
            .field("server", &self.server)
            .field("methods", &self.methods)
            .field("first_database", &self.first_database)
            .field("scrubbed", &self.scrubbed)
            .field("label", &self.label)
            .finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LoginRefusal {
    pub is_wrong_password: bool,
    pub message: String,
    pub label: RequestLabel,
}

/// Where a file lies, which decides what can be done about it.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum FilePlace {
    /// In the work tree, and tracked by git.
    Tracked,
    /// In the work tree, and not tracked.
    Untracked,
    /// In another project, or elsewhere in the home folder.
    Elsewhere,
}

impl FilePlace {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tracked => "tracked",
            Self::Untracked => "untracked",
            Self::Elsewhere => "elsewhere",
        }
    }

    pub const ALL: [Self; 3] = [Self::Tracked, Self::Untracked, Self::Elsewhere];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// A dotenv file or a repository's config, as the agent reads it.
#[derive(Clone, PartialEq, Eq)]
pub struct SeenFile {
    /// As a policy would write it.
    pub path: String,
    pub place: FilePlace,
    pub content: Vec<u8>,
}

impl std::fmt::Debug for SeenFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("SeenFile")
            .field("path", &self.path)
            .field("place", &self.place)
            .finish_non_exhaustive()
    }
}

/// A file that the agent can read, and in which `scan` finds something.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScannedFile {
    /// As a policy would write it.
    pub path: String,
    pub place: FilePlace,
    /// By any repository.
    pub is_tracked: bool,
    /// The names of the known secrets in it.
    pub known: Vec<String>,
    /// The names of what only looks like a secret.
    pub guessed: Vec<String>,
}

/// What a process that was started under the policy could see.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Examination {
    /// As the audit record names it.
    pub isolation: String,
    /// What keeps a child from files, as the audit record names it.
    pub boundary: String,
    /// Whether `run` would use the policy.
    pub is_trusted: bool,
    /// Whether this system can cover files.
    pub can_cover: bool,
    /// Where it cannot: each reason why `run` refuses to start, with its help.
    pub refusals: Vec<(String, Option<String>)>,
    pub model: ModelReport,
    pub probe: ProbeReport,
    pub received: Environment,
    /// The environment of the user's shell, started in each way that reads other files. None if it did not answer.
    pub shells: Vec<Option<Environment>>,
    /// The start-up files of shells.
    pub scripts: Vec<SeenFile>,
    /// Each file of an agent's settings, with what `set-by-agent` says of it.
    pub agent_settings: Vec<(String, Vec<String>)>,
    pub files: Vec<SeenFile>,
    pub scanned: Vec<ScannedFile>,
    /// The files that a cover would still change.
    pub uncovered: Vec<CoveredFile>,
    /// The paths of those that are the run's copies already.
    pub copies: Vec<String>,
    /// The sockets that it has permission to connect to.
    pub sockets: Vec<String>,
    /// Each file of settings with a hook that cannot do its work, and why.
    pub hook_faults: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum DiagnosisCode {
    Isolation,
    UntrustedPolicy,
    /// What `probe` reports, other than a file.
    Probe,
    LoginShell,
    AgentSettings,
    TrackedSecret,
    GitConfig,
    SecretFile,
    OtherProject,
    OpenSocket,
    GrantedKey,
    CouldBeBrokered,
    BrokenHook,
    ModelMasking,
}

impl DiagnosisCode {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Isolation => "isolation",
            Self::UntrustedPolicy => "untrusted-policy",
            Self::Probe => "probe",
            Self::LoginShell => "login-shell",
            Self::AgentSettings => "agent-settings",
            Self::TrackedSecret => "tracked-secret",
            Self::GitConfig => "git-config",
            Self::SecretFile => "secret-file",
            Self::OtherProject => "other-project",
            Self::OpenSocket => "open-socket",
            Self::GrantedKey => "granted-key",
            Self::CouldBeBrokered => "could-be-brokered",
            Self::BrokenHook => "broken-hook",
            Self::ModelMasking => "model-masking",
        }
    }

    pub const ALL: [Self; 14] = [
        Self::Isolation,
        Self::UntrustedPolicy,
        Self::Probe,
        Self::LoginShell,
        Self::AgentSettings,
        Self::TrackedSecret,
        Self::GitConfig,
        Self::SecretFile,
        Self::OtherProject,
        Self::OpenSocket,
        Self::GrantedKey,
        Self::CouldBeBrokered,
        Self::BrokenHook,
        Self::ModelMasking,
    ];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

#[cfg(feature = "serde")]
crate::choices::serialize_as_str!(DiagnosisCode);

/// One thing that the agent can get. Names only.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Diagnosis {
    pub code: DiagnosisCode,
    /// The variable, file, socket or process.
    pub name: String,
    pub message: String,
    pub remedy: String,
}

/// What `envsieve doctor --json` prints.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct DoctorReport {
    /// The policy's digest.
    pub policy: String,
    pub isolation: String,
    pub findings: Vec<Diagnosis>,
    /// What is as the policy means it to be, and worth knowing all the same.
    pub notes: Vec<Diagnosis>,
}

/// One file that the child is about to use.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OpenedFile {
    /// From the root, with no link in it.
    pub real: String,
    /// The file, once for each kind that it is of, and each folder around it that a place names. A file that
    /// is about to be made is empty.
    pub found: Vec<FoundFile>,
    /// Whether the child has written all that it holds, or is about to make it.
    pub is_own: bool,
    /// Whether it has had a cover earlier in the run.
    pub was_covered: bool,
    /// What the child last wrote there itself, if it is a dotenv file.
    pub written: Option<Vec<u8>>,
    /// Why its last edit was not saved, if it was not.
    pub unsaved: Option<String>,
}

impl std::fmt::Debug for OpenedFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("OpenedFile")
            .field("real", &self.real)
            .field("found", &self.found)
            .field("is_own", &self.is_own)
            .field("was_covered", &self.was_covered)
            .field("unsaved", &self.unsaved)
            .finish_non_exhaustive()
    }
}

/// What becomes of the child's writes to a file.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum Writing {
    /// They go to the file itself.
    Free,
    /// They go to a copy, for `merge`.
    Merged,
    /// They go to a file in memory, which is saved elsewhere if `is-worth-saving`.
    Apart,
    Refused,
}

impl Writing {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Free => "free",
            Self::Merged => "merged",
            Self::Apart => "apart",
            Self::Refused => "refused",
        }
    }

    pub const ALL: [Self; 4] = [Self::Free, Self::Merged, Self::Apart, Self::Refused];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// Why a child cannot have a file as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Obstruction {
    pub why: String,
    /// What the user can do about it.
    pub remedy: Option<String>,
}

/// What a child gets of a file.
#[derive(Clone, PartialEq, Eq)]
pub struct Sight {
    pub view: FileView,
    /// What it reads in place of the file. A dotenv file, or one that was covered, has this even if nothing is
    /// withheld, since a secret may be saved into it while it is open.
    pub content: Option<Vec<u8>>,
    /// Whether `view` is that of a folder around the file.
    pub is_in_folder: bool,
    /// Whether what the child reads stands in for something of the user's, so that git must never store it.
    pub is_kept_from_git: bool,
    pub writing: Writing,
    /// Present unless the view is `original`.
    pub obstruction: Option<Obstruction>,
    /// The secrets in the file that were not known already, but for those that the child wrote.
    pub secrets: Vec<Secret>,
}

impl std::fmt::Debug for Sight {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Sight")
            .field("view", &self.view)
            .field("is_in_folder", &self.is_in_folder)
            .field("is_kept_from_git", &self.is_kept_from_git)
            .field("writing", &self.writing)
            .field("obstruction", &self.obstruction)
            .field("secrets", &self.secrets)
            .finish_non_exhaustive()
    }
}

/// What to write: `text`, and then the chunk from `start` to `end`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Output {
    pub text: Vec<u8>,
    pub start: u32,
    pub end: u32,
    /// Whether bytes are held back, so that `idle` has something to do.
    pub holding: bool,
}

impl std::fmt::Debug for Output {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Output")
            .field("start", &self.start)
            .field("end", &self.end)
            .field("holding", &self.holding)
            .finish_non_exhaustive()
    }
}

/// A secret that a scan came across.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sighting {
    pub line: u64,
    pub name: String,
    /// False for a credential-shaped assignment whose value was not known.
    pub known: bool,
}

/// What a redactor has masked so far, in all lanes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MaskingSummary {
    /// The names of the known secrets, sorted, each once.
    pub masked: Vec<String>,
    /// Whether any mask was in binary output, which keeps its length but may no longer be valid.
    pub altered_binary: bool,
}

/// What a host knows of the child that it is about to start.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Surroundings {
    /// The program and its arguments, each ended by NUL.
    pub command: Vec<u8>,
    /// Whether `claude` is on the child's `PATH`, or has a folder of settings here.
    pub has_claude_code: bool,
    /// The same for `codex`.
    pub has_codex: bool,
    /// What the policy gives the child.
    pub given: Environment,
    /// Random text that leads a hook to this run.
    pub ticket: String,
    /// The descriptor and the serialisation of Node's IPC channel, if the caller asked for one.
    pub node_channel: Option<(u32, String)>,
    /// Present if the grant has or seeks keys for a broker, or requests to a model are masked.
    pub broker: Option<BrokerSetup>,
    pub files: Vec<FoundFile>,
    /// What each of `commands-for` has printed, under the name of its key.
    pub printed: Vec<Secret>,
    /// The same for each run of this project, if the grant has dummies.
    pub dummy_seed: Vec<u8>,
}

impl std::fmt::Debug for Surroundings {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Surroundings")
            .field("has_claude_code", &self.has_claude_code)
            .field("has_codex", &self.has_codex)
            .field("given", &self.given)
            .field("ticket", &self.ticket)
            .field("node_channel", &self.node_channel)
            .field("broker", &self.broker)
            .field("files", &self.files)
            .field("printed", &self.printed)
            .finish_non_exhaustive()
    }
}

/// A command that prints a brokered key.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct KeyCommand {
    pub name: String,
    pub words: Vec<String>,
}

/// All that is decided about a child before it starts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LaunchPlan {
    /// As it stands in the end. Its flags are for `given`, and it has every notice.
    pub grant: Grant,
    /// The variables that envsieve itself sets, in place of any that the child would inherit.
    pub added: Vec<(String, String)>,
    pub broker: Option<Arrangement>,
    pub files: FileVerdict,
    /// The policy's resolved text, if a file may have to be judged during the run.
    pub rules: String,
}

/// A broker that starts no child.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LoneBroker {
    pub grant: Grant,
    pub arrangement: Arrangement,
    /// The servers whose requests are masked.
    pub models: Vec<ModelEndpoint>,
    /// The real keys, if the arrangement has placeholders. Give them to `session.rotate`.
    pub swapped_in: Vec<Secret>,
    /// The clients' variables, for a shell to source.
    pub script: String,
}

/// What to say once a child has ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Aftermath {
    /// The withheld secrets that its output showed, sorted.
    pub leaked: Vec<String>,
    pub notices: Vec<String>,
}

/// How a host came by a policy or a manifest.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Provenance {
    /// Its real folder, and its own name: a link to a file that is trusted elsewhere is not trusted here.
    pub path: String,
    /// If it is in a git repository: that repository's own folder, and the file's path in the work tree.
    pub repository: Option<String>,
    /// The user named this very policy, as a pin does.
    pub is_chosen: bool,
    /// The user's trust records, one line of JSON each.
    pub records: Vec<u8>,
}

impl std::fmt::Debug for Provenance {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Provenance")
            .field("path", &self.path)
            .field("repository", &self.repository)
            .field("is_chosen", &self.is_chosen)
            .finish_non_exhaustive()
    }
}

/// What a manifest says of its project.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Project {
    pub slug: String,
    /// That of the manifest, taken as a policy.
    pub digest: String,
    pub team: Option<String>,
    /// Its id or its name at Vercel, unless it has no values there.
    pub vercel_project: Option<String>,
    pub repo: Option<String>,
    /// The granted names that must come from Vercel.
    pub wanted: Vec<String>,
    /// Withheld until someone sets their criticality.
    pub unreviewed: Vec<String>,
}

/// What a listing was asked to hold. Its pages may still show that they are incomplete.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum Coverage {
    /// Every target, and the shared variables too.
    Everything,
    /// All names of the target that is being refreshed, by the user's word.
    OneTarget,
    /// The shared variables could not be listed, or were not asked for.
    WithoutShared,
    /// The Vercel CLI's listing says neither which target it lists nor what it leaves out.
    Unknown,
}

impl Coverage {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Everything => "everything",
            Self::OneTarget => "one-target",
            Self::WithoutShared => "without-shared",
            Self::Unknown => "unknown",
        }
    }

    pub const ALL: [Self; 4] = [Self::Everything, Self::OneTarget, Self::WithoutShared, Self::Unknown];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// What is known of a project's names at Vercel.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    /// The replies that list its own variables, in order.
    pub pages: Vec<Input>,
    /// Those that list the team's shared variables that are linked to it.
    pub shared_pages: Vec<Input>,
    pub coverage: Coverage,
}

/// A value that must be asked for by itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ValueAddress {
    pub name: String,
    pub id: String,
    /// Whether it is the team's, and not the project's own.
    pub is_shared: bool,
}

/// Where the wanted values are.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Located {
    pub fetch: Vec<ValueAddress>,
    /// Those that the listing itself spells out.
    pub plain: Environment,
    /// Whether the listing has a record of every wanted name.
    pub lists_all: bool,
}

/// What one run of one project gets.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ProjectGrant {
    pub grant: Grant,
    /// The manifest's names that the run gets, sorted.
    pub granted: Vec<String>,
    /// Its `degraded` names that the run must do without.
    pub degraded: Vec<String>,
}

/// Why a run gets nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub failure: Failure,
    /// The blockers that it lacks, if that is why.
    pub missing_blockers: Vec<String>,
}

/// How a manifest is to be brought up to date.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RefreshRequest {
    /// With `is-new`, only the fields that say which project it is.
    pub manifest: Input,
    pub is_new: bool,
    pub listing: Listing,
    /// The target whose new names are added.
    pub target: String,
    /// Whether a blocker that is gone is removed like any other name.
    pub drop_blockers: bool,
    pub now: String,
}

/// A manifest brought up to date.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Refreshed {
    /// The file's new text, unless nothing has changed.
    pub text: Option<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub notices: Vec<String>,
}

/// An entry of `projects.json`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Registered {
    pub slug: String,
    pub repo: Option<String>,
    /// Absolute, and perhaps with `*`.
    pub workdir: Option<String>,
    pub team: Option<String>,
    pub vercel_project: Option<String>,
}

/// Where a run would work, and how its harness is reached. Every path is real: it has no link and no `..`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Layout {
    /// Absent while the caller has named none, and the registry has none.
    pub tree: Option<String>,
    /// Whether the caller named the tree, and not the registry.
    pub is_named: bool,
    /// The folder that holds the harness.
    pub harness_parent: String,
    /// Each folder in which a name is looked up on the way to the file that is being judged.
    pub route: Vec<String>,
    /// Each folder with a `.git`, among those and at or above the tree.
    pub repositories: Vec<String>,
}

/// A run whose agent no cover keeps from the launcher's files.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct UncoveredRun {
    /// Whether `projects.json` chose the project, and not the caller.
    pub is_chosen_by_registry: bool,
    /// Each of the launcher's folders, with the variables of its dotenv files.
    pub launcher_dotenv: Vec<(String, Environment)>,
}

/// The names that a launcher hands to Sandcastle.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SandcastleVariables {
    pub granted: Vec<String>,
    /// The work tree's `.sandcastle/.env`.
    pub dotenv: Option<Input>,
    /// The names in `agent.env` and `sandbox.env`, apart from the grant.
    pub agent_names: Vec<String>,
    pub sandbox_names: Vec<String>,
}

/// Which runs lock their project when they show an authentication failure. All of them alert.
#[derive(Debug, Clone, PartialEq, Eq, Copy, Hash, PartialOrd, Ord)]
pub enum LockOn {
    Always,
    Failure,
    Never,
}

impl LockOn {
    /// As reports spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Always => "always",
            Self::Failure => "failure",
            Self::Never => "never",
        }
    }

    pub const ALL: [Self; 3] = [Self::Always, Self::Failure, Self::Never];

    #[doc(hidden)]
    #[expect(clippy::indexing_slicing, reason = "the runtime passes only the number of a case")]
    pub fn _lift(case: u8) -> Self {
        Self::ALL[usize::from(case)]
    }
}

/// What is known of a run that has ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EndedRun {
    /// The names of the child's variables.
    pub held: Vec<String>,
    /// The ends of its output, and of its logs.
    pub outputs: Vec<Input>,
    /// The brokered keys that a service answered 401 to.
    pub rejected: Vec<String>,
    pub exited_0: bool,
    pub lock_on: LockOn,
}

/// A sign that a service has refused one of a run's secrets.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AuthAlarm {
    /// The names that the evidence points to, which may be none.
    pub suspects: Vec<String>,
    /// A sentence for the alert.
    pub evidence: String,
    pub locks_project: bool,
}

/// Who may clear a lock from Telegram.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Unlockers {
    /// Its id, or `@name`.
    pub chat: String,
    /// Absent if everyone in the chat may.
    pub users: Option<Vec<i64>>,
}

/// What to do about a command from Telegram.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct UnlockOrder {
    /// The position of the lock to clear, among those given.
    pub lock: Option<u32>,
    pub answer: String,
}
