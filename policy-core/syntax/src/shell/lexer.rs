//! Splits a script into tokens. It takes any bytes, in one pass and without recursion: what is not valid
//! shell comes out as literal text, or as a quote or a bracket that is never closed.

use std::collections::VecDeque;
use std::ops::Range;

use super::name_length;

/// Longer ones first, since the first that fits is taken.
const OPERATORS: [&[u8]; 16] = [
    b"<<<", b"<<-", b"&>>", b";;&", b"<<", b">>", b"<&", b">&", b"<>", b">|", b"&>", b"&&", b"||", b"|&",
    b";;", b";&",
];

/// What a place in a script is inside of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nest {
    /// `'…'`
    Single,
    /// `$'…'`, in which a backslash escapes.
    Escaping,
    /// `"…"`
    Double,
    /// The body of a here-document that expands.
    HereDocument,
    /// `${…}`
    Braces,
    /// `${…}` inside double quotes, where an apostrophe is an ordinary character.
    QuotedBraces,
    /// `$(…)`, `<(…)` or `>(…)`
    Command,
    /// A command in backticks.
    Backticks,
    /// `$((…))` or `((…))`, in which `<<` is a shift.
    Arithmetic,
    /// An array, a pattern such as `@(a|b)`, or any parentheses inside another nest.
    Group,
}

/// What a token is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Text that stands for itself.
    Literal,
    /// A backslash, and the byte that it escapes.
    Escape,
    /// `$NAME`, `$1` or `$@`.
    Variable,
    /// The start of a nest.
    Open(Nest),
    /// The end of the innermost nest.
    Close,
    /// Space between words, or a backslash that continues the line there.
    Blank,
    /// A line's end, a parenthesis, or an operator such as `&&` or `>`.
    Operator,
    /// From `#` to the line's end.
    Comment,
    /// The body of a here-document. The line that ends it belongs to no token.
    Body {
        /// Whether its delimiter has no quotes.
        expands: bool,
    },
}

/// A piece of a script.
#[derive(Debug, Clone)]
pub struct Token {
    /// What it is.
    pub kind: Kind,
    /// Where it is.
    pub range: Range<usize>,
    /// The innermost nest that was open before it.
    pub within: Option<Nest>,
}

struct Delimiter {
    text: Vec<u8>,
    expands: bool,
    strips_tabs: bool,
}

/// The tokens of a script.
pub struct Lexer<'a> {
    script: &'a [u8],
    at: usize,
    /// Each open nest, and how many `case` commands are open in it. Their patterns end in a lone `)`.
    open: Vec<(Nest, usize)>,
    starts_word: bool,
    /// The here-documents whose bodies start after this line.
    announced: VecDeque<Delimiter>,
    is_body_next: bool,
}

fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | b'\x0c' | b';' | b'&' | b'|' | b'<' | b'>' | b'(' | b')')
}

/// The literal text that `rest` starts with: its first byte, and all up to the next that may be special.
fn literal(rest: &[u8], is_special: impl Fn(u8) -> bool) -> (Kind, usize) {
    let ends = |&byte: &u8| matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`') || is_special(byte);
    (Kind::Literal, rest[1..].iter().position(ends).map_or(rest.len(), |length| length + 1))
}

impl<'a> Lexer<'a> {
    /// Reads `script` from the start of a command.
    pub fn new(script: &'a [u8]) -> Self {
        let announced = VecDeque::new();
        Self { script, at: 0, open: Vec::new(), starts_word: true, announced, is_body_next: false }
    }

    /// Reads `text` as the rest of a word, in which a `#` starts no comment. It may be inside a `nest`.
    pub fn inside(nest: Option<Nest>, text: &'a [u8]) -> Self {
        Self { open: Vec::from_iter(nest.map(|nest| (nest, 0))), starts_word: false, ..Self::new(text) }
    }

    /// Passes over the rest of the innermost nest, and returns the token that closes it, if one does.
    pub fn close(&mut self) -> Option<Token> {
        let depth = self.open.len();
        loop {
            let token = self.next()?;
            if self.open.len() < depth {
                return Some(token);
            }
        }
    }

    fn scan(&mut self, rest: &[u8], within: Option<Nest>) -> (Kind, usize) {
        use Kind::*;
        use Nest::*;
        let is_quoted = matches!(within, Some(Double | HereDocument | QuotedBraces));
        match (within, rest) {
            (Some(Single | Escaping), [b'\'', ..])
            | (Some(Double), [b'"', ..])
            | (Some(Backticks), [b'`', ..])
            | (Some(Braces | QuotedBraces), [b'}', ..]) => (Close, 1),
            (Some(Single), _) => (Literal, memchr::memchr(b'\'', rest).unwrap_or(rest.len())),
            (Some(Escaping), [b'\\', b'\\' | b'\'', ..]) => (Escape, 2),
            (Some(Escaping), _) => literal(rest, |_| false),
            (None, [b'\\', b'\n', ..]) if self.starts_word => (Blank, 2),
            (Some(Double | HereDocument), [b'\\', next, ..]) if !b"\"\\$`\n".contains(next) => (Literal, 1),
            (_, [b'\\', _, ..]) => (Escape, 2),
            (_, [b'`', ..]) => (Open(Backticks), 1),
            (_, [b'$', b'(', b'(', ..]) => (Open(Arithmetic), 2),
            (_, [b'$', b'(', ..]) => (Open(Command), 2),
            (_, [b'$', b'{', ..]) => (Open(if is_quoted { QuotedBraces } else { Braces }), 2),
            // The shell's process id. It gives nothing away, and what follows it is no name.
            (_, [b'$', b'$', ..]) => (Literal, 2),
            (_, [b'$', b'@' | b'0'..=b'9', ..]) => (Variable, 2),
            (_, [b'$', name @ ..]) if name_length(name) > 0 => (Variable, 1 + name_length(name)),
            (_, [b'"', ..]) if within != Some(HereDocument) => (Open(Double), 1),
            _ if is_quoted => literal(rest, |byte| byte == b'}'),
            (_, [b'$', b'\'', ..]) => (Open(Escaping), 2),
            (_, [b'\'', ..]) => (Open(Single), 1),
            (Some(Braces), _) => literal(rest, |byte| byte == b'}'),
            _ => self.scan_code(rest, within),
        }
    }

    fn scan_code(&mut self, rest: &[u8], within: Option<Nest>) -> (Kind, usize) {
        use Kind::*;
        use Nest::*;
        let before = &self.script[..self.at];
        let is_in_case = self.open.last().is_some_and(|&(_, cases)| cases > 0);
        match rest {
            [b' ' | b'\t' | b'\r' | b'\x0c', ..] => {
                (Blank, 1 + rest[1..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count())
            }
            [b'(', ..] if within == Some(Arithmetic) => (Open(Arithmetic), 1),
            [b'(', b'(', ..] if self.starts_word || before.ends_with(b"for") => (Open(Arithmetic), 1),
            [b'<' | b'>', b'(', ..] => (Open(Command), 2),
            [b'(', ..] if within.is_some() => (Open(Group), 1),
            [b'(', ..] if !self.starts_word && before.last().is_some_and(|last| b"=@!+*?".contains(last)) => {
                (Open(Group), 1)
            }
            [b')', ..] if matches!(within, Some(Command | Arithmetic | Group)) && !is_in_case => (Close, 1),
            // In zsh, `(#i)` is part of a pattern.
            [b'#', ..] if self.starts_word && !before.ends_with(b"(") && within != Some(Arithmetic) => {
                let closer = if within == Some(Backticks) { b'`' } else { b'\n' };
                (Comment, memchr::memchr2(b'\n', closer, rest).unwrap_or(rest.len()))
            }
            [b'\n', ..] => {
                self.is_body_next = true;
                (Operator, 1)
            }
            [first, ..] if ends_word(*first) => {
                let operator =
                    OPERATORS.into_iter().find(|known| rest.starts_with(known)).unwrap_or(&rest[..1]);
                if matches!(operator, b"<<" | b"<<-") && within != Some(Arithmetic) {
                    self.announce(&rest[operator.len()..], operator == b"<<-");
                }
                (Operator, operator.len())
            }
            _ => {
                let (kind, length) = literal(rest, ends_word);
                if let Some((_, cases)) = self.open.last_mut() {
                    match &rest[..length] {
                        b"case" if starts_command(before) => *cases += 1,
                        b"esac" if starts_command(before) => *cases = cases.saturating_sub(1),
                        _ => {}
                    }
                }
                (kind, length)
            }
        }
    }

    /// Takes note of the here-document whose delimiter comes next in `text`.
    fn announce(&mut self, text: &[u8], strips_tabs: bool) {
        let text = text.trim_ascii_start();
        let length = match text {
            [quote @ (b'\'' | b'"'), inner @ ..] => memchr::memchr(*quote, inner).map_or(0, |end| end + 2),
            _ => text.iter().take_while(|&&byte| !ends_word(byte)).count(),
        };
        let text: Vec<_> = text[..length].iter().copied().filter(|byte| !b"'\"\\".contains(byte)).collect();
        self.announced.push_back(Delimiter { expands: text.len() == length, text, strips_tabs });
    }

    fn body(&mut self, Delimiter { text, expands, strips_tabs }: Delimiter) -> Token {
        let mut range = self.at..self.at;
        for line in self.script[self.at..].split_inclusive(|&byte| byte == b'\n') {
            self.at += line.len();
            let tabs = line.iter().take_while(|&&byte| strips_tabs && byte == b'\t').count();
            if matches!(line[tabs..].strip_prefix(&*text), Some(b"" | b"\n" | b"\r\n")) {
                break;
            }
            range.end = self.at;
        }
        Token { kind: Kind::Body { expands }, range, within: self.open.last().map(|&(nest, _)| nest) }
    }
}

/// Whether a command's name would come next, after the text `before`.
fn starts_command(before: &[u8]) -> bool {
    let blanks = before.iter().rev().take_while(|byte| b" \t".contains(byte)).count();
    let leads = ["(", ";", "&", "|", "\n", " do", " then", " else"];
    leads.iter().any(|lead| before[..before.len() - blanks].ends_with(lead.as_bytes()))
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    #[inline]
    fn next(&mut self) -> Option<Token> {
        if self.is_body_next
            && let Some(delimiter) = self.announced.pop_front()
        {
            return Some(self.body(delimiter));
        }
        self.is_body_next = false;
        let rest = Some(&self.script[self.at..]).filter(|rest| !rest.is_empty())?;
        let within = self.open.last().map(|&(nest, _)| nest);
        let (kind, length) = self.scan(rest, within);
        match kind {
            Kind::Open(nest) => self.open.push((nest, 0)),
            Kind::Close => drop(self.open.pop()),
            _ => {}
        }
        self.starts_word = matches!(kind, Kind::Blank | Kind::Operator | Kind::Open(Nest::Backticks));
        self.at += length;
        Some(Token { kind, range: self.at - length..self.at, within })
    }
}
