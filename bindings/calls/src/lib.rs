//! Every call that the Node and Python packages make, written once. A binding turns its language's
//! object into a [`Call`], makes it on a [`Handle`], and turns the [`Answer`] back.

#![forbid(unsafe_code)]
#![expect(missing_debug_implementations, reason = "calls and answers hold secrets")]

mod grant;
mod package;
mod policy;
mod projects;
mod run;
mod values;

use std::sync::{Arc, Mutex};

use envsieve::{Audit, Env, Error, ErrorCode, Policy, Redactor, Result};
use envsieve_workflow::{AlertCallback, Grant, Projects};

/// Something that the program holds, and makes calls on.
#[derive(Clone)]
pub enum Handle {
    /// The package itself. Calls on it load a policy or open a harness folder.
    Package,
    /// A loaded policy.
    Policy(Policy),
    /// A harness folder, which holds the projects' manifests.
    Projects(Projects),
    /// One run's secrets.
    Grant(Arc<Grant>),
    /// A child that the `envsieve` binary runs.
    Run(Arc<Mutex<run::Run>>),
}

/// A call, deserialised from one object: `on` names the kind of handle, `call` is a variant's name in snake
/// case, and the other fields are its arguments.
#[derive(serde::Deserialize)]
#[serde(transparent)]
pub struct Call(AnyCall);

#[derive(serde::Deserialize)]
#[serde(tag = "on", rename_all = "snake_case")]
enum AnyCall {
    Package(package::PackageCall),
    Policy(policy::PolicyCall),
    Projects(projects::ProjectsCall),
    Grant(grant::GrantCall),
    Run(run::RunCall),
}

/// The arguments that cannot be deserialised: handles and callbacks.
#[derive(Default)]
pub struct Extras {
    /// A second handle, such as the newer policy of a diff.
    pub other: Option<Handle>,
    /// The program's function for audit records.
    pub audit: Option<Audit>,
    /// The program's function for alerts.
    pub on_alert: Option<AlertCallback>,
}

/// What a call returns.
pub enum Answer {
    /// A report, in the same JSON form that the command line prints.
    Data(serde_json::Value),
    /// A `Buffer`, or `bytes`.
    Bytes(Vec<u8>),
    /// Paths or arguments, which need not be UTF-8.
    Words(Vec<std::ffi::OsString>),
    /// Name and value pairs.
    Variables(Env),
    /// Something to make more calls on.
    Handle(Handle),
    /// A redactor. Each binding wraps it in its own class, because a [`Call`] per chunk would be too slow.
    Redactor(Box<Redactor>),
}

impl Answer {
    fn data(report: impl serde::Serialize) -> Result<Self> {
        Ok(Self::Data(serde_json::to_value(report).map_err(std::io::Error::from)?))
    }
}

impl Handle {
    /// Makes `call` on this handle. This may block on files or the network.
    pub fn call(&self, call: Call, extras: Extras) -> Result<Answer> {
        match (self, call.0) {
            (Self::Package, AnyCall::Package(call)) => call.make(extras),
            (Self::Policy(policy), AnyCall::Policy(call)) => call.make(policy, extras),
            (Self::Projects(projects), AnyCall::Projects(call)) => call.make(projects),
            (Self::Grant(grant), AnyCall::Grant(call)) => call.make(grant),
            (Self::Run(run), AnyCall::Run(call)) => call.make(run),
            _ => Err(wrong_arguments()),
        }
    }

    /// The value that `on` must have in a call on this handle.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Package => "package",
            Self::Policy(_) => "policy",
            Self::Projects(_) => "projects",
            Self::Grant(_) => "grant",
            Self::Run(_) => "run",
        }
    }

    /// The policy behind this handle. For speed, each binding calls `filter` on it directly.
    pub fn policy(&self) -> Result<&Policy> {
        match self {
            Self::Policy(policy) => Ok(policy),
            _ => Err(wrong_arguments()),
        }
    }
}

/// The error for a call that cannot be deserialised. serde's own message could quote a secret.
pub fn wrong_arguments() -> Error {
    Error::new(ErrorCode::Usage, "an option is unknown, or of the wrong type")
}
