//! The policy applied to pods: what an agent may inherit, and every route by which a credential
//! could reach it.

use crate::interface::ErrorCode;
pub use crate::interface::{AdmissionSettings, CheckReport, Finding, Inheritance, JobRequest, Review};

mod admission;
mod brokered;
mod check;
mod checker;
mod container;
mod custom;
mod downward;
mod draft;
mod exemption;
mod exposure;
mod grouping;
mod identity;
mod inherit;
mod job;
mod key_sources;
mod literal;
mod metadata;
mod object;
mod pod;
mod route;
mod shim_command;
mod spelt;
#[cfg(test)]
mod testing;
mod text;
mod update;
mod violation;
mod volume;
mod workload;

pub use admission::review;
pub use check::check_workloads;
pub(crate) use draft::draft;
pub use inherit::inherit;
pub use job::job;
pub(crate) use route::why_unmatchable;
pub(crate) use workload::with_one;

const INVALID: ErrorCode = ErrorCode::InvalidWorkload;
