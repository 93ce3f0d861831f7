//! Dotenv files as people save them. A value is read as npm `dotenv` reads it, except that what it would
//! silently misread is an error. Nothing is expanded or run, and no error repeats a line.

use std::ops::Range;

use policy_types::environment::Environment;
use policy_types::failure::{MAX_PROBLEMS, Problem, Result, refuse};
use policy_types::interface::ErrorCode;
use policy_types::text::{self, Lines};
use rustc_hash::FxHashSet;

use crate::shell::{self, Word};

pub const MAX_BYTES: usize = 8 << 20;
const INVALID: ErrorCode = ErrorCode::InvalidDotenv;

/// Whether a word that stands alone on a line is a stray value, and not a name.
type IsValue = fn(&[u8]) -> bool;

/// The file's assignments in order, repeated names included: the last one wins. They override `earlier`
/// variables, except for an empty value in a file from the Vercel CLI.
pub fn parse(file: &str, content: &[u8], earlier: &Environment, is_value: IsValue) -> Result<Environment> {
    let known: FxHashSet<_> = earlier.unpack()?.iter().map(|variable| variable.name).collect();
    let mut document = DotenvFile::read(file, text::decode(file, content, MAX_BYTES, INVALID)?, is_value);
    refuse(INVALID, std::mem::take(&mut document.problems))?;
    // The Vercel CLI also writes `""` for a value that it could not read.
    let is_missing = |assignment: &Assignment| {
        is_from_vercel(&document.text)
            && assignment.value.is_empty()
            && known.contains(assignment.name.as_bytes())
    };
    let present = document.assignments().filter(|assignment| !is_missing(assignment));
    Ok(Environment::of(present.map(|assignment| (&assignment.name, &assignment.value))))
}

/// A file, line by line.
pub struct DotenvFile {
    /// The file's text, with every line end changed to `\n`.
    pub text: String,
    pub has_crlf: bool,
    /// Each line that is not blank, and where it stands in `text`.
    pub lines: Vec<(Range<usize>, Line)>,
    /// One for each line that cannot be read.
    pub problems: Vec<Problem>,
}

pub enum Line {
    /// An assignment, which may span several lines.
    Assignment(Assignment),
    /// A name alone, which asks for the variable to be inherited.
    Name(String),
    /// `set -a`, or its like.
    Option,
    Comment,
}

pub struct Assignment {
    pub name: String,
    pub value: String,
    /// What a shell, Compose or python-dotenv would read instead.
    pub other_readings: Vec<String>,
    pub is_exported: bool,
    pub is_quoted: bool,
    /// Where in the document's text the value ends, in its longest reading.
    pub comment_start: usize,
}

impl DotenvFile {
    pub fn read(file: &str, content: &str, is_value: IsValue) -> Self {
        let text = content.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let (numbers, from_vercel) = (Lines::new(text.as_bytes()), is_from_vercel(&text));
        let (mut lines, mut problems) = (Vec::new(), Vec::new());
        let mut rest = text.trim_start();
        while !rest.is_empty() && problems.len() <= MAX_PROBLEMS {
            let start = text.len() - rest.len();
            let mut length = first_line(rest).len();
            match line(rest, start, from_vercel, is_value) {
                Ok((line, whole_length)) => {
                    length = whole_length;
                    lines.push((start..start + length, line));
                }
                Err(problem) => problems.push(problem.at(file, numbers.number(start))),
            }
            rest = rest[length..].trim_start();
        }
        Self { has_crlf: content.contains("\r\n"), text, lines, problems }
    }

    pub fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        self.lines.iter().filter_map(|(_, line)| match line {
            Line::Assignment(assignment) => Some(assignment),
            _ => None,
        })
    }

    /// The text that assigns nothing: what follows each value, and every line that is not an assignment.
    pub fn comments(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|(range, line)| match line {
            Line::Assignment(assignment) => &self.text[assignment.comment_start..range.end],
            _ => &self.text[range.clone()],
        })
    }
}

fn is_from_vercel(text: &str) -> bool {
    text.trim_start().starts_with("# Created by Vercel CLI")
}

fn first_line(text: &str) -> &str {
    text.split_once('\n').map_or(text, |(line, _)| line)
}

fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() && c != '\n')
}

/// What follows `command` and its flags, if `text` starts with that.
fn after_command<'a>(text: &'a str, command: &str) -> Option<&'a str> {
    let mut rest = skip_blanks(text.strip_prefix(command).filter(|rest| rest.starts_with([' ', '\t']))?);
    while rest.starts_with(['-', '+']) {
        rest = skip_blanks(rest.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "-+".contains(c)));
    }
    Some(rest)
}

/// The line that `text` starts with, and its length. `start` is its place in the document.
fn line(
    text: &str,
    start: usize,
    from_vercel: bool,
    is_value: IsValue,
) -> std::result::Result<(Line, usize), Problem> {
    let whole = first_line(text);
    if text.starts_with(['#', ';']) {
        return Ok((Line::Comment, whole.len()));
    }
    if after_command(uncommented(whole), "set")
        .is_some_and(|rest| matches!(rest, "" | "allexport" | "pipefail"))
    {
        return Ok((Line::Option, whole.len()));
    }
    let declared = after_command(text, "declare").or_else(|| after_command(text, "typeset"));
    let exported = declared.or_else(|| after_command(text, "export"));
    let Some((name, rest)) = exported.and_then(split_name).or_else(|| split_name(text)) else {
        let name = uncommented(first_line(exported.unwrap_or(text)));
        let is_name = name.bytes().all(shell::is_name_byte);
        if is_name && !name.is_empty() && !is_value(name.as_bytes()) {
            return Ok((Line::Name(name.into()), whole.len()));
        }
        return Err(
            Problem::new("this line is no assignment").help("write NAME=value, or start a comment with #")
        );
    };
    let value_start = text.len() - skip_blanks(rest).len();
    let written = &text[value_start..];
    let value = written_value(written, from_vercel)?;
    if value.contains('\0') {
        return Err(Problem::new("the value holds a NUL byte").help("save the file as UTF-8"));
    }
    let length = value.len() + first_line(&written[value.len()..]).len();
    let is_quoted = unquoted(value).len() < value.len();
    let is_comment_only = value.is_empty() && rest.starts_with([' ', '\t']);
    // Except in npm `dotenv`, a `#` starts a comment only after a space, so other parsers may read more.
    let longest =
        if is_quoted || is_comment_only { value } else { before_spaced_comment(&written[..length]) };

    let mut readings = vec![as_npm_reads(value)];
    readings.extend([unquoted(longest).to_owned()].into_iter().chain(as_a_shell_reads(longest)));
    if declared.is_some() {
        readings.reverse();
    }
    readings.dedup();
    let assignment = Assignment {
        name: name.into(),
        value: readings.remove(0),
        other_readings: readings,
        is_exported: exported.is_some(),
        is_quoted,
        comment_start: start + value_start + longest.len(),
    };
    Ok((Line::Assignment(assignment), value_start + length))
}

/// The value that `text` starts with, in its quotes if it has any.
fn written_value(text: &str, from_vercel: bool) -> std::result::Result<&str, Problem> {
    let line = first_line(text).trim_end();
    match text.chars().next() {
        // The Vercel CLI escapes nothing but line ends: the value runs to the line's last quote.
        Some('"') if from_vercel && line.len() > 1 && line.ends_with('"') => Ok(line),
        Some(quote @ ('"' | '\'' | '`')) => quoted(text, quote),
        _ => Ok(uncommented(line)),
    }
}

fn unquoted(value: &str) -> &str {
    let inner = ['"', '\'', '`'].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
    inner.unwrap_or(value)
}

fn as_npm_reads(value: &str) -> String {
    let inner = unquoted(value);
    if value.starts_with('"') { inner.replace("\\n", "\n").replace("\\r", "\r") } else { inner.into() }
}

/// The value as a shell would read it, or `None` if a shell would not read all of it as one word.
fn as_a_shell_reads(value: &str) -> Option<String> {
    let word = Word::read(value.as_bytes())?;
    let rest = value.get(word.length..)?.trim();
    String::from_utf8(word.text).ok().filter(|_| rest.is_empty() || rest == ";")
}

fn uncommented(line: &str) -> &str {
    line.split('#').next().unwrap_or(line).trim_end()
}

fn before_spaced_comment(line: &str) -> &str {
    let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with([' ', '\t']));
    comment.map_or(line, |(at, _)| &line[..at]).trim_end()
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c))?);
    let after_colon = || rest.strip_prefix(':').filter(|rest| rest.starts_with(char::is_whitespace));
    Some((name, skip_blanks(rest).strip_prefix('=').or_else(after_colon)?)).filter(|_| !name.is_empty())
}

fn quoted(text: &str, quote: char) -> std::result::Result<&str, Problem> {
    // The value ends at the first unescaped quote, if only a comment or the line's end follows that quote.
    // Otherwise it ends at the last escaped quote before it that is followed by one of those.
    let mut closed = None;
    for (at, _) in text.match_indices(quote).skip(1) {
        let (value, rest) = text.split_at(at + 1);
        let rest = skip_blanks(rest);
        if rest.is_empty() || rest.starts_with(['\n', '#']) {
            closed = Some(value);
        }
        if !value.strip_suffix(quote).is_some_and(|inner| inner.ends_with('\\')) {
            break;
        }
    }
    let line = uncommented(first_line(text));
    match closed {
        Some(value) => Ok(value),
        // `"a" and "b"`, or JSON inside double quotes: read like a value without quotes.
        None if line.matches(quote).count() > 1 => Ok(line),
        None => Err(Problem::new("a quote is never closed").help(format!("end the value with {quote}"))),
    }
}
