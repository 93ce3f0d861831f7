//! Questions about a policy itself: what it should say, whether it says it, and what a change lets in.

mod check;
mod diff;
mod init;
pub(crate) mod sets;

pub use check::Lint;
pub use diff::{Diff, RuleChange};
pub use init::{Sample, starter};
