//! The words of a command as its program would get them, with the place at which each byte is written.

use std::ops::Range;

use policy_syntax::shell::{Kind, Lexer, Nest};

/// The words between two operators.
#[derive(Default)]
pub(super) struct Command<'a> {
    /// The operator or bracket before it.
    pub follows: &'a [u8],
    pub arguments: Vec<Argument>,
    /// If its words are items of an array, the position of the command that ends with the array's name.
    pub item_of: Option<usize>,
}

/// A word without its quotes and escapes. An expansion stays as it is written, and a comment is one word.
#[derive(Default)]
pub(super) struct Argument {
    pub text: Vec<u8>,
    pub is_comment: bool,
    pieces: Vec<Piece>,
    /// The ranges of `text` that the shell fills in.
    expansions: Vec<Range<usize>>,
}

/// A run of an argument's bytes that are written side by side.
struct Piece {
    in_text: usize,
    written_at: usize,
    is_escaped: bool,
}

/// The commands of `line`, also those in `$(…)`.
pub(super) fn commands(line: &[u8]) -> Vec<Command<'_>> {
    let (mut commands, mut command, mut word) = (Vec::new(), Command::default(), Argument::default());
    let (mut open_braces, mut open_arrays) = (0, Vec::new());
    for token in Lexer::new(line) {
        let (start, written) = (token.range.start, &line[token.range]);
        let (length, is_in_braces) = (word.text.len(), open_braces > 0);
        let (mut ends_word, mut ends_command) = (false, false);
        match (token.kind, written) {
            // The first goes on in the next line.
            (Kind::Escape | Kind::Operator, [.., b'\r' | b'\n']) | (Kind::Blank | Kind::Body { .. }, _) => {
                ends_word = true;
            }
            (Kind::Open(Nest::Single | Nest::Escaping | Nest::Double), _) | (Kind::Close, b"'" | b"\"") => {}
            (Kind::Literal | Kind::Variable, _) => word.push(written, start, false),
            (Kind::Escape, _) => word.push(&written[1..], start + 1, true),
            (Kind::Open(Nest::Braces | Nest::QuotedBraces), _) => {
                open_braces += 1;
                word.push(written, start, false);
            }
            (Kind::Close, b"}") => {
                open_braces -= 1;
                word.push(written, start, false);
            }
            (Kind::Comment, _) => {
                word.is_comment = true;
                let marks = written.iter().take_while(|byte| b"# ".contains(byte)).count();
                word.push(&written[marks..], start + marks, false);
            }
            (Kind::Open(nest), _) => {
                open_arrays.push((nest == Nest::Group).then_some(commands.len()));
                ends_command = true;
            }
            (Kind::Close, _) => {
                open_arrays.pop();
                ends_command = true;
            }
            (Kind::Operator, _) => ends_command = true,
        }
        match word.expansions.last_mut() {
            Some(last) if is_in_braces => last.end = word.text.len(),
            _ if open_braces > 0 || is_in_braces || token.kind == Kind::Variable => {
                word.expansions.push(length..word.text.len());
            }
            _ => {}
        }
        if ends_word || ends_command {
            command.add(std::mem::take(&mut word));
        }
        if ends_command {
            let item_of = open_arrays.last().copied().flatten();
            let next = Command { follows: written, arguments: Vec::new(), item_of };
            commands.push(std::mem::replace(&mut command, next));
        }
    }
    command.add(word);
    commands.push(command);
    commands
}

impl Command<'_> {
    fn add(&mut self, argument: Argument) {
        if !argument.text.is_empty() {
            self.arguments.push(argument);
        }
    }

    pub(super) fn is_alias(&self) -> bool {
        self.arguments.first().is_some_and(|first| first.text == b"alias")
    }

    /// Whether a word with blanks in it is a command, as in an alias or after `sh -c`.
    pub(super) fn runs_its_words(&self) -> bool {
        let runs =
            |word: &Argument| matches!(&word.text[..], b"alias" | b"abbr" | b"eval" | b"ssh" | b"-c" | b"-e");
        self.arguments.iter().any(runs)
    }

    pub(super) fn words(&self) -> Vec<&[u8]> {
        self.arguments.iter().map(|argument| &argument.text[..]).collect()
    }
}

impl Argument {
    fn push(&mut self, text: &[u8], written_at: usize, is_escaped: bool) {
        self.pieces.push(Piece { in_text: self.text.len(), written_at, is_escaped });
        self.text.extend(text);
    }

    /// Where the bytes at these places in `text` are written, each with its backslash.
    pub(super) fn places(&self, in_text: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let written = |at: usize| {
            let piece = &self.pieces[self.pieces.partition_point(|piece| piece.in_text <= at) - 1];
            let place = piece.written_at + (at - piece.in_text);
            place - usize::from(piece.is_escaped)..=place
        };
        in_text.into_iter().flat_map(written).collect()
    }

    /// The expansions that overlap this range of `text`.
    pub(super) fn expansions_in(&self, range: &Range<usize>) -> &[Range<usize>] {
        let rest = &self.expansions[self.expansions.partition_point(|one| one.end <= range.start)..];
        &rest[..rest.partition_point(|one| one.start < range.end)]
    }
}
