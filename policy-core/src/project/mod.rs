//! Per-project grants: which of a Vercel project's variables an unattended agent may have.

mod alert;
mod grant;
pub(crate) mod manifest;
mod refresh;
mod registry;
mod sandcastle;
mod vercel;

pub use alert::suspects;
pub use grant::{Project, ProjectGrant};
pub use refresh::{RefreshRequest, Refreshed, refresh};
pub use registry::{Registered, check_origin, project_for, registered};
pub use sandcastle::SandcastleLaunch;
pub use vercel::{Located, locate, value_of};

use crate::failure::{Problem, Result};

/// Both become part of a file's name, so neither may be able to leave its folder.
pub fn check_slug(slug: &str) -> Result<()> {
    check(
        "project slug",
        slug,
        "lower-case letters, digits and `-`",
        |c| matches!(c, 'a'..='z' | '0'..='9' | '-'),
    )
}

pub fn check_run_id(run_id: &str) -> Result<()> {
    let is_allowed = |c: char| (c.is_ascii_alphanumeric() || "-_.".contains(c)) && !run_id.contains("..");
    check("run id", run_id, "letters, digits, `-`, `_` and single dots", is_allowed)
}

fn check(what: &str, text: &str, alphabet: &str, is_allowed: impl Fn(char) -> bool) -> Result<()> {
    if (1..=128).contains(&text.len()) && text.chars().all(is_allowed) {
        return Ok(());
    }
    Err(Problem::new(format!("a {what} is 1 to 128 {alphabet}"))
        .fail(&format!("invalid-{}", what.replace("project ", "").replace(' ', "-"))))
}
