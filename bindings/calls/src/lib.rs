//! Every call that the Node and Python packages make, written once. A binding turns its language's
//! object into a [`Call`], makes it on a [`Handle`], and turns the [`Answer`] back.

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
    /// The package itself, which makes the others.
    Package,
    /// A loaded policy.
    Policy(Policy),
    /// A harness folder.
    Projects(Projects),
    /// One run's secrets.
    Grant(Arc<Grant>),
    /// A child that the `envsieve` binary runs.
    Run(Arc<Mutex<run::Run>>),
}

/// One object: `on` names the kind of handle, `call` is a variant's name in snake case, and the other
/// fields are its arguments.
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

/// The arguments that are no plain data.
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
    /// The very object that the command line prints.
    Data(serde_json::Value),
    /// A `Buffer`, or `bytes`.
    Bytes(Vec<u8>),
    /// Paths or arguments, which need not be UTF-8.
    Words(Vec<std::ffi::OsString>),
    /// Name and value pairs.
    Variables(Env),
    /// Something to make more calls on.
    Handle(Handle),
    /// Each binding has a class of its own for this, since speed matters.
    Redactor(Box<Redactor>),
}

impl Answer {
    fn data(report: impl serde::Serialize) -> Result<Self> {
        Ok(Self::Data(serde_json::to_value(report).map_err(std::io::Error::from)?))
    }
}

impl Handle {
    /// May wait for files or the network.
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

    /// What a call's `on` must be.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Package => "package",
            Self::Policy(_) => "policy",
            Self::Projects(_) => "projects",
            Self::Grant(_) => "grant",
            Self::Run(_) => "run",
        }
    }

    /// For `filter`, which each binding does in its own fast way.
    pub fn policy(&self) -> Result<&Policy> {
        match self {
            Self::Policy(policy) => Ok(policy),
            _ => Err(wrong_arguments()),
        }
    }
}

/// serde's own message would quote what it could not read.
pub fn wrong_arguments() -> Error {
    Error::new(ErrorCode::Usage, "an option is unknown, or of the wrong type")
}
