//! Slugs and run ids, which become parts of files' names.

use policy_types::failure::{Problem, Result};
use policy_types::interface::ErrorCode;

/// Fails unless `slug` is safe in a file's name.
pub fn check_slug(slug: &str) -> Result<()> {
    if is_spelt_with(slug, |c| matches!(c, 'a'..='z' | '0'..='9' | '-')) {
        return Ok(());
    }
    Err(Problem::new("a project slug is 1 to 128 lower-case letters, digits and `-`")
        .fail(ErrorCode::InvalidSlug))
}

/// Fails unless `run_id` is safe in a file's name.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_could_leave_its_folder_is_a_slug_or_a_run_id() {
        assert!(check_slug("shop-2").is_ok() && check_run_id("Run_1.a").is_ok());
        for bad in ["", "..", "a/b", "a\\b", "a b", &"a".repeat(129)] {
            assert!(check_slug(bad).is_err() && check_run_id(bad).is_err(), "{bad}");
        }
    }
}
