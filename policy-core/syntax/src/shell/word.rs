//! One word: where it ends, what it says, and what it expands.

use super::lexer::{Kind, Lexer, Nest};
use super::split_name;

/// What the shell would make of a word.
#[derive(Default)]
pub struct Word {
    /// How many bytes it takes up in the script.
    pub length: usize,
    /// Without its quotes and escapes. An expansion stays as it is written.
    pub text: Vec<u8>,
    /// Whether it holds a variable or a command's output.
    pub expands: bool,
}

impl Word {
    /// The word that `script` starts with, unless a quote or a bracket in it is never closed. It ends before
    /// the parenthesis of an array or a pattern.
    pub fn read(script: &[u8]) -> Option<Self> {
        let (mut word, mut lexer, mut is_quoted) = (Self::default(), Lexer::inside(None, script), false);
        while let Some(token) = lexer.next() {
            let (written, mut end) = (&script[token.range.clone()], token.range.end);
            match token.kind {
                Kind::Open(Nest::Single | Nest::Escaping | Nest::Double) => is_quoted = true,
                Kind::Close => is_quoted = false,
                Kind::Literal => word.text.extend(written),
                Kind::Escape => word.text.extend(Some(written[1]).filter(|&byte| byte != b'\n')),
                Kind::Variable | Kind::Open(_) if written != b"(" => {
                    if token.kind != Kind::Variable {
                        end = lexer.close()?.range.end;
                    }
                    word.text.extend(&script[token.range.start..end]);
                    word.expands = true;
                }
                _ => break,
            }
            word.length = end;
        }
        (!is_quoted).then_some(word)
    }
}

/// A whole word of a command without its quotes and escapes. Expansions and arrays stay as they are written.
pub fn unquoted(written: &str) -> String {
    let Word { length, text, .. } = Word::read(written.as_bytes()).unwrap_or_default();
    String::from_utf8_lossy(&[&text, &written.as_bytes()[length..]].concat()).into()
}

/// `$NAME` or `${NAME…}`, taken apart.
#[derive(Debug)]
pub struct Parameter<'a> {
    /// The variable that is read.
    pub name: &'a str,
    /// Whether only its length is asked for, as in `${#NAME}`.
    pub is_length: bool,
    /// Whether it holds the name of another variable, which is read: `${!NAME}`.
    pub is_indirect: bool,
    /// The sign in `${NAME:-default}` and its kin, which say what happens if it is unset: one of `-=?+`.
    pub if_unset: Option<char>,
}

impl<'a> Parameter<'a> {
    /// The parameter that `text` starts with, if it has a name.
    pub fn read(text: &'a str) -> Option<Self> {
        let braced = text.strip_prefix("${");
        let inner = braced.or(text.strip_prefix('$'))?;
        let (name, rest) = split_name(braced.map_or(inner, |inner| inner.trim_start_matches(['#', '!'])));
        let sign = rest.strip_prefix(':').unwrap_or(rest).chars().next();
        name.starts_with(|first: char| !first.is_ascii_digit()).then(|| Self {
            name,
            is_length: inner.starts_with('#'),
            // `${!array[@]}` lists an array's keys.
            is_indirect: inner.starts_with('!') && !rest.starts_with('['),
            if_unset: sign.filter(|sign| braced.is_some() && "-=?+".contains(*sign)),
        })
    }
}

/// Something that the shell fills in.
#[derive(Debug)]
pub enum Expansion<'a> {
    /// A variable.
    Parameter(Parameter<'a>),
    /// The output of this script.
    Output(&'a str),
}

/// What is filled into `text`, which is a word or the inside of a `nest`. Arithmetic is left out.
pub fn expansions(nest: Option<Nest>, text: &str) -> Vec<Expansion<'_>> {
    let (mut found, mut lexer) = (Vec::new(), Lexer::inside(nest, text.as_bytes()));
    while let Some(token) = lexer.next() {
        found.extend(match token.kind {
            Kind::Variable | Kind::Open(Nest::Braces | Nest::QuotedBraces) => {
                Parameter::read(&text[token.range.start..]).map(Expansion::Parameter)
            }
            Kind::Open(Nest::Command | Nest::Backticks) => {
                lexer.close().map(|close| Expansion::Output(&text[token.range.end..close.range.start]))
            }
            Kind::Open(Nest::Arithmetic) => lexer.close().and(None),
            _ => None,
        });
    }
    found
}
