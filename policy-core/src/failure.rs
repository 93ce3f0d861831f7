//! The one error type. It names things and never holds a value.

/// A refusal, with every problem that led to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// Stable across releases and hosts.
    pub code: String,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub span: Option<Span>,
    pub help: Option<String>,
}

/// A line of source with anything that could be a value starred out, and the place at fault.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    pub text: String,
    /// In characters of `text`, from 1.
    pub column: u32,
    pub width: u32,
}

pub type Result<T> = std::result::Result<T, Failure>;

/// More than this in one error helps nobody, and lets bad input cost more than good input.
pub(crate) const MAX_PROBLEMS: usize = 100;

impl Problem {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(crate) fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    pub(crate) fn at(self, file: &str, line: u32) -> Self {
        Self { line: Some(line), ..self.in_file(file) }
    }

    pub(crate) fn fail(self, code: &str) -> Failure {
        Failure { code: code.to_owned(), problems: vec![self] }
    }
}

/// Fails with `code` unless there is no problem.
pub(crate) fn refuse(code: &str, mut problems: Vec<Problem>) -> Result<()> {
    if problems.is_empty() {
        return Ok(());
    }
    if problems.len() > MAX_PROBLEMS {
        problems.truncate(MAX_PROBLEMS);
        problems.push(Problem::new("more problems follow"));
    }
    Err(Failure { code: code.to_owned(), problems })
}

/// Fails with `too-large` when `what` is past its stated limit.
pub(crate) fn limit(what: &str, size: usize, most: usize, unit: &str) -> Result<()> {
    if size <= most {
        return Ok(());
    }
    let most = if unit == "bytes" && most >= 1 << 20 {
        format!("{} MiB", most >> 20)
    } else {
        format!("{most} {unit}")
    };
    Err(Problem::new(format!("{what} is over the limit of {most}")).fail("too-large"))
}
