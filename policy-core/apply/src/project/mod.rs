//! Per-project grants: which of a Vercel project's variables an unattended agent may have.

mod auth_failure;
mod category;
mod edit;
mod grant;
mod ids;
mod layout;
pub(crate) mod manifest;
mod open;
mod refresh;
mod registry;
mod sandcastle;
mod suspects;
mod test_report;
#[cfg(test)]
mod testing;
mod uncovered;
mod unlock;
mod vercel;
mod words;

pub use ids::{check_run_id, check_slug};
pub use open::OpenManifest;
pub use refresh::refresh;
pub use registry::{check_origin, project_for, registered};
pub use sandcastle::adopt_config;
pub use unlock::unlock_order_in;
pub use vercel::value_of;
