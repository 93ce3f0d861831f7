//! Per-project grants: which of a Vercel project's variables an unattended agent may have.

mod alert;
mod grant;
mod layout;
pub(crate) mod manifest;
mod open;
mod refresh;
mod registry;
mod sandcastle;
mod vercel;

pub use open::OpenManifest;
pub use refresh::refresh;
pub use registry::{check_origin, project_for, registered};
pub use vercel::value_of;

use crate::failure::{Problem, Result};
use crate::interface::ErrorCode;

/// A slug becomes part of a file's name, so it must not be able to leave its folder.
pub fn check_slug(slug: &str) -> Result<()> {
    if is_spelt_with(slug, |c| matches!(c, 'a'..='z' | '0'..='9' | '-')) {
        return Ok(());
    }
    Err(Problem::new("a project slug is 1 to 128 lower-case letters, digits and `-`")
        .fail(ErrorCode::InvalidSlug))
}

/// So does a run's id.
pub fn check_run_id(run_id: &str) -> Result<()> {
    if is_spelt_with(run_id, |c| c.is_ascii_alphanumeric() || "-_.".contains(c)) && !run_id.contains("..") {
        return Ok(());
    }
    Err(Problem::new("a run id is 1 to 128 letters, digits, `-`, `_` and single dots")
        .fail(ErrorCode::InvalidRunId))
}

fn is_spelt_with(text: &str, is_allowed: impl Fn(char) -> bool) -> bool {
    (1..=128).contains(&text.len()) && text.chars().all(is_allowed)
}
