//! The policy applied to pods: what an agent may inherit, and every route by which a credential
//! could reach it.

use crate::interface::ErrorCode;
pub use crate::interface::{AdmissionSettings, Finding, Inheritance, JobRequest, Review};

mod admission;
mod check;
mod checker;
mod container;
mod inherit;
mod job;
mod literal;
mod pod;
#[cfg(test)]
mod testing;
mod update;
mod violation;
mod volume;
mod workload;

pub(crate) use workload::with_one;

const INVALID: ErrorCode = ErrorCode::InvalidWorkload;
