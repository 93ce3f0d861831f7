//! The policy applied to pods: what an agent may inherit, and every route by which a credential
//! could reach it.

mod admission;
mod check;
mod inherit;
mod job;
mod literal;
mod volume;
mod workload;

pub use admission::{AdmissionSettings, Review};
pub use job::JobRequest;
pub(crate) use workload::with_one;

const INVALID: &str = "invalid-workload";

/// One way in that the policy does not accept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub file: String,
    pub line: u32,
    /// Such as `Job/agent`.
    pub object: String,
    pub path: String,
    pub code: String,
    /// The variable, `secret/key`, Secret, account or field concerned.
    pub name: String,
    pub message: String,
    pub fix: String,
}
