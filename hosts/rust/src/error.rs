//! The one error type. It names things and never holds a value.

use crate::ErrorCode;
use std::borrow::Cow;
use std::path::Path;
use std::{fmt, io};

use crate::Problem;
use crate::sandbox::wit::Failure;

/// A refusal, with every problem that led to it. Nothing was granted and nothing was started.
#[derive(Clone, serde::Serialize)]
pub struct Error {
    code: ErrorCode,
    problems: Vec<Problem>,
    #[serde(skip)]
    errno: Option<i32>,
}

/// What every call that can refuse returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error of one problem. `message` must hold no value.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let problem = Problem { message: message.into(), file: None, line: None, span: None, help: None };
        Self { code, problems: vec![problem], errno: None }
    }

    /// "cannot `verb` `path`: …".
    pub fn io(code: ErrorCode, verb: &str, path: &Path, error: &io::Error) -> Self {
        Self::new(code, format!("cannot {verb} {}: {}", path.display(), describe(error)))
    }

    /// Adds advice to the last problem.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        if let Some(problem) = self.problems.last_mut() {
            problem.help = Some(help.into());
        }
        self
    }

    /// Adds the problems of `other`, and keeps this code.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.problems.extend(other.problems);
        self
    }

    /// Such as `invalid-policy`: the same in every host and every release.
    pub fn code(&self) -> &'static str {
        self.code.as_str()
    }

    /// The [`code`](Self::code), to match on.
    pub fn kind(&self) -> ErrorCode {
        self.code
    }

    pub(crate) fn with_errno(self, errno: Option<i32>) -> Self {
        Self { errno, ..self }
    }

    /// The system's own reason why a program could not be started.
    pub fn errno(&self) -> Option<i32> {
        self.errno
    }

    /// Each thing that is wrong.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}

/// An I/O error without its "(os error 2)".
pub(crate) fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

/// `text` with each character that a terminal would act on replaced by an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars()
        .map(|c| if acts(c) { c.escape_default().to_string() } else { c.into() })
        .collect::<String>()
        .into()
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(out, "{}:{line}: ", printable(file))?,
            (Some(file), None) => write!(out, "{}: ", printable(file))?,
            (None, _) => {}
        }
        out.write_str(&printable(&self.message))?;
        if let Some(span) = &self.span {
            let (indent, marks) = (" ".repeat(span.column as usize - 1), "^".repeat(span.width as usize));
            write!(out, "\n  | {}\n  | {indent}{marks}", printable(&span.text))?;
        }
        if let Some(help) = &self.help {
            write!(out, "\n  help: {}", printable(help))?;
        }
        Ok(())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.problems.iter().map(Problem::to_string).collect();
        out.write_str(&lines.join("\n"))
    }
}

/// Reads like `Display`, because `main` prints the `Debug` form of an error that it returns.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "[{}] {self}", self.code)
    }
}

impl std::error::Error for Error {}

impl From<Failure> for Error {
    fn from(Failure { code, problems }: Failure) -> Self {
        Self { code, problems, errno: None }
    }
}

impl From<envsieve_search::Unreadable> for Error {
    fn from(unreadable: envsieve_search::Unreadable) -> Self {
        Self::io(ErrorCode::Unreadable, "read", &unreadable.path, &unreadable.error)
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::new(ErrorCode::Io, describe(&error)))
    }
}
