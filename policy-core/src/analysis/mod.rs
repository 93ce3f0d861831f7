//! Questions about a policy itself: drafting a first one (`init`), testing and linting it (`check`), and
//! finding what a change lets in (`diff`).

mod check;
mod diff;
mod init;
pub(crate) mod sets;

pub use check::Lint;
pub use check::check;
pub use diff::{Diff, RuleChange};
pub use init::{Sample, starter};
