//! The policy applied to pods: what an agent may inherit, and every route by which a credential
//! could reach it.

use crate::interface::ErrorCode;
pub use crate::interface::Finding;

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

const INVALID: ErrorCode = ErrorCode::InvalidWorkload;
