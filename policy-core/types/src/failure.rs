//! The one error type. It names things and never holds a value.

use crate::interface::{ErrorCode, Refusal};
pub use crate::interface::{Failure, Problem, Span};

/// What every call that can refuse returns.
pub type Result<T> = std::result::Result<T, Failure>;

/// The most problems that one error lists. More would not help the reader, and would make bad input costly.
pub const MAX_PROBLEMS: usize = 100;

impl Problem {
    /// A problem with no place. `message` must hold no value.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Adds what to do about it.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Names the file that it is in.
    pub fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    /// Names the file and the line.
    pub fn at(self, file: &str, line: u32) -> Self {
        Self { line: Some(line), ..self.in_file(file) }
    }

    /// An error of this one problem.
    pub fn fail(self, code: ErrorCode) -> Failure {
        Failure { code, problems: vec![self] }
    }
}

/// Fails with `code` unless there is no problem.
pub fn refuse(code: ErrorCode, mut problems: Vec<Problem>) -> Result<()> {
    if problems.is_empty() {
        return Ok(());
    }
    if problems.len() > MAX_PROBLEMS {
        problems.truncate(MAX_PROBLEMS);
        problems.push(Problem::new("more problems follow"));
    }
    Err(Failure { code, problems })
}

/// Fails with `too-large` when `what` is past its stated limit.
pub fn limit(what: &str, size: usize, most: usize, unit: &str) -> Result<()> {
    if size <= most {
        return Ok(());
    }
    let most = if unit == "bytes" && most >= 1 << 20 {
        format!("{} MiB", most >> 20)
    } else {
        format!("{most} {unit}")
    };
    Err(Problem::new(format!("{what} is over the limit of {most}")).fail(ErrorCode::TooLarge))
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self { failure, missing_blockers: Vec::new() }
    }
}
