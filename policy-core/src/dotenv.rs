//! Dotenv files as npm `dotenv` reads them, except that what it would silently misread is an error.
//! Nothing is expanded or run, and no error repeats a line.

use rustc_hash::FxHashSet;

use crate::environment::Environment;
use crate::failure::{MAX_PROBLEMS, Problem, Result, refuse};
use crate::interface::ErrorCode;
use crate::text::{self, Lines};

const MAX_BYTES: usize = 8 << 20;
const INVALID: ErrorCode = ErrorCode::InvalidDotenv;

/// The file's assignments in order, repeated names included: the last one wins.
pub fn parse(file: &str, content: &[u8]) -> Result<Environment> {
    parse_over(file, content, &Environment::default())
}

/// As [`parse`], for a file that is laid over `earlier` variables: a value that is missing replaces none.
pub fn parse_over(file: &str, content: &[u8], earlier: &Environment) -> Result<Environment> {
    let known: FxHashSet<_> = earlier.unpack()?.iter().map(|variable| variable.name).collect();
    let text = text::decode(file, content, MAX_BYTES, INVALID)?.replace("\r\n", "\n").replace('\r', "\n");
    let from_vercel = text.trim_start().starts_with("# Created by Vercel CLI");
    let lines = Lines::new(text.as_bytes());
    let (mut variables, mut problems) = (Vec::new(), Vec::new());
    let mut rest = text.trim_start();
    while !rest.is_empty() && problems.len() <= MAX_PROBLEMS {
        let mut next = split_line(rest).1;
        if !rest.starts_with('#') {
            match assignment(rest, from_vercel) {
                Ok((name, value, after)) => {
                    // The Vercel CLI also writes `""` for a value that it could not read.
                    if !(from_vercel && value.is_empty() && known.contains(name.as_bytes())) {
                        variables.push((name, value));
                    }
                    next = after;
                }
                Err(problem) => problems.push(problem.at(file, lines.number(text.len() - rest.len()))),
            }
        }
        rest = next.trim_start();
    }
    refuse(INVALID, problems)?;
    Ok(Environment::of(variables))
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() && c != '\n')
}

/// The name, the value and the text after them.
fn assignment(text: &str, from_vercel: bool) -> std::result::Result<(&str, String, &str), Problem> {
    let exported = text.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).map(skip_blanks);
    let (name, rest) = exported.and_then(split_name).or_else(|| split_name(text)).ok_or_else(|| {
        Problem::new("this line is no assignment").help("write NAME=value, or start a comment with #")
    })?;
    let rest = skip_blanks(rest);
    let (line, after_line) = split_line(rest);
    let (value, after) = match rest.chars().next() {
        // The Vercel CLI escapes nothing but line ends: the value runs to the line's last quote.
        Some('"') if from_vercel && line.trim_end().len() > 1 && line.trim_end().ends_with('"') => {
            (line.trim_end(), after_line)
        }
        Some(quote @ ('"' | '\'' | '`')) => quoted(rest, quote)?,
        _ => (uncommented(line), after_line),
    };
    if value.contains('\0') {
        return Err(Problem::new("the value holds a NUL byte").help("save the file as UTF-8"));
    }
    let inner = ['"', '\'', '`'].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
    let inner = inner.unwrap_or(value);
    let value =
        if value.starts_with('"') { inner.replace("\\n", "\n").replace("\\r", "\r") } else { inner.into() };
    Ok((name, value, after))
}

fn uncommented(line: &str) -> &str {
    line.split('#').next().unwrap_or(line).trim_end()
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c))?);
    let after_colon = || rest.strip_prefix(':').filter(|rest| rest.starts_with(char::is_whitespace));
    Some((name, skip_blanks(rest).strip_prefix('=').or_else(after_colon)?)).filter(|_| !name.is_empty())
}

/// The value with its quotes, and the text after its last line.
fn quoted(text: &str, quote: char) -> std::result::Result<(&str, &str), Problem> {
    // The first quote without a backslash closes the value if it can; else an earlier one does.
    let mut closed = None;
    for (at, _) in text.match_indices(quote).skip(1) {
        let (value, rest) = text.split_at(at + 1);
        let rest = skip_blanks(rest);
        if rest.is_empty() || rest.starts_with(['\n', '#']) {
            closed = Some((value, rest));
        }
        if !value.strip_suffix(quote).is_some_and(|inner| inner.ends_with('\\')) {
            break;
        }
    }
    let (line, after_line) = split_line(text);
    match closed {
        Some((value, rest)) => Ok((value, split_line(rest).1)),
        // `"a" and "b"`, or JSON inside double quotes: read like a value without quotes.
        None if uncommented(line).matches(quote).count() > 1 => Ok((uncommented(line), after_line)),
        None => Err(Problem::new("a quote is never closed").help(format!("end the value with {quote}"))),
    }
}
