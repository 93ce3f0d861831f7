//! Per-project grants: which of a Vercel project's variables an unattended agent may have.

mod alert;
mod category;
mod grant;
mod ids;
mod layout;
pub(crate) mod manifest;
mod open;
mod refresh;
mod registry;
mod sandcastle;
#[cfg(test)]
mod testing;
mod vercel;

pub use ids::{check_run_id, check_slug};
pub use open::OpenManifest;
pub use refresh::refresh;
pub use registry::{check_origin, project_for, registered};
pub use vercel::value_of;
