//! Credentials in the commands of a script. Each is cut at its place, within one word. The quotes in and around
//! it stay, so that the copy parses as the script does.

use std::ops::Range;

use policy_secrets::secret::name::{self, Reading};
use policy_secrets::secret::options::{self, Options};
use policy_secrets::secret::{parts, shape};
use policy_syntax::shell::{Lexer, Nest, is_name_byte};
use policy_syntax::url::Login;

use super::arguments::{self, Argument, Command};
use super::spans::{self, ValueRange};
use super::telltales;

/// How deeply a command is followed into quotes and comments: `# alias db="ssh db 'mysql -pheron'"` is 3.
const MAX_DEPTH: usize = 4;
/// How far an array is followed past its first line. The limit keeps the work linear if none is ever closed.
const MAX_LIST: usize = 16 << 10;
/// Stands for a credential that is a word of its own. Without it, an option would take the next word.
const FILLER: &[u8] = b"withheld";

struct Credential {
    field: Option<Vec<u8>>,
    value: Vec<u8>,
    /// The places of the bytes that spell it, in order.
    places: Vec<usize>,
    is_whole_word: bool,
}

impl Credential {
    fn at(argument: &Argument, range: Range<usize>, field: Option<Vec<u8>>) -> Self {
        let is_whole_word = range.len() == argument.text.len();
        Self {
            field,
            value: argument.text[range.clone()].into(),
            places: argument.places(range),
            is_whole_word,
        }
    }

    fn span(self, line: &[u8], file_name: &str) -> ValueRange {
        let Self { field, value, places, is_whole_word } = self;
        let range = places[0]..places[places.len() - 1] + 1;
        let quotes = range.clone().filter(|at| places.binary_search(at).is_err()).map(|at| line[at]);
        let filler = if is_whole_word { FILLER } else { b"" };
        let replacement = filler.iter().copied().chain(quotes).collect();
        ValueRange {
            range,
            name: field.unwrap_or_else(|| file_name.into()),
            value,
            is_variable: false,
            replacement,
        }
    }
}

/// The credentials of `script`, also in aliases and comments. Each is named after its field or, if it has none,
/// after the file.
pub(super) fn credentials(script: &[u8], file_name: &str) -> Vec<ValueRange> {
    let (mut found, mut continued, mut list_end) = (Vec::new(), None, 0);
    let mut lines = spans::lines(script).peekable();
    while let Some((start, line)) = lines.next() {
        let first = *continued.get_or_insert(start);
        let end = start + line.len();
        if list_end <= start && opens_a_list(line) {
            let rest = &script[end..script.len().min(end + MAX_LIST)];
            let close = Lexer::inside(Some(Nest::Group), rest).close();
            list_end = end + close.map_or(rest.len(), |close| close.range.end);
        }
        if (!line.ends_with(b"\\") && end >= list_end) || lines.peek().is_none() {
            continued = None;
            for span in in_line(&script[first..end], file_name) {
                found.push(ValueRange { range: first + span.range.start..first + span.range.end, ..span });
            }
        }
    }
    found
}

/// Whether `line` ends inside an array.
fn opens_a_list(line: &[u8]) -> bool {
    memchr::memmem::find(line, b"=(").is_some()
        && arguments::commands(line).last().is_some_and(|last| last.item_of.is_some())
}

fn in_line(line: &[u8], file_name: &str) -> Vec<ValueRange> {
    // Most lines show no credential as plain text. Quotes, brackets and escapes may hide one from that reading.
    let by_looks = line.contains(&b'\\')
        || has_a_dash_after(line, b"'\"(")
        || !parts::credentials_in(Reading::Identifier, line).is_empty();
    if !by_looks && !has_a_dash_after(line, b" \t") && !line.contains(&b'@') && !telltales::may_be_in(line) {
        return Vec::new();
    }
    let as_in_bash = file_name.ends_with(".fish").then(|| as_in_bash(line));
    let in_words =
        in_commands(as_in_bash.as_deref().unwrap_or(line), Context { by_looks, depth: 0, is_code: true });
    let mut found = Vec::from_iter(in_words.into_iter().map(|credential| credential.span(line, file_name)));

    // Not every line is a command: in a here-document, `;` may be part of a password. So it is read as plain text
    // too, but what runs on past the end of a word yields to what was found in that word.
    let runs_on = |span: &ValueRange| {
        span.value.iter().any(u8::is_ascii_whitespace)
            || span.value.last().is_some_and(|last| b";&|".contains(last))
    };
    let mut in_text = if by_looks { spans::credentials(line, file_name) } else { Vec::new() };
    // In `alias pw='pwgen 32'`, the name is no field's, and the value is a command.
    let is_alias = |span: &ValueRange| {
        line.trim_ascii_start().strip_prefix(b"alias ").is_some_and(|rest| rest.starts_with(&span.name))
    };
    in_text.retain(|span| !(is_alias(span) && span.value.contains(&b' ')));
    let (running_on, others): (Vec<_>, Vec<_>) = in_text.into_iter().partition(runs_on);
    found.extend(others);
    spans::with_others(spans::with_others(Vec::new(), found), running_on)
}

fn has_a_dash_after(line: &[u8], signs: &[u8]) -> bool {
    memchr::memchr_iter(b'-', line).any(|at| line[..at].last().is_none_or(|byte| signs.contains(byte)))
}

/// In fish, `\'` does not end single quotes. Neither does `""`, which is as long.
pub(super) fn as_in_bash(fish: &[u8]) -> Vec<u8> {
    let mut line = fish.to_vec();
    // The last of an even number of backslashes is escaped itself.
    let escapes = |at: &usize| fish[..*at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0;
    memchr::memmem::find_iter(fish, b"\\'").filter(escapes).for_each(|at| line[at..at + 2].fill(b'"'));
    line
}

/// Where the text that is read as commands stands.
#[derive(Clone, Copy)]
struct Context {
    /// Whether its line may have fields, headers and the like.
    by_looks: bool,
    depth: usize,
    /// Whether a shell will run it. Otherwise it may be prose.
    is_code: bool,
}

fn in_commands(line: &[u8], context: Context) -> Vec<Credential> {
    let Context { by_looks, depth, is_code } = context;
    let (commands, mut found) = (arguments::commands(line), Vec::new());
    for (position, command) in commands.iter().enumerate() {
        let mut options = Options::default();
        for argument in &command.arguments {
            if let Some(password) = by_its_place(&mut options, argument) {
                found.push(password);
            } else if (has_words(argument) || argument.is_comment) && depth < MAX_DEPTH {
                // The word may be a command itself, in an alias after `name=`.
                let sign = argument.text.iter().position(|&byte| byte == b'=' || byte.is_ascii_whitespace());
                let sign = sign.filter(|&at| command.is_alias() && argument.text[at] == b'=');
                let start = sign.map_or(0, |at| at + 1);
                let is_code = is_code && !argument.is_comment && command.runs_its_words();
                for inner in
                    in_commands(&argument.text[start..], Context { by_looks, depth: depth + 1, is_code })
                {
                    let places = argument.places(inner.places.into_iter().map(|at| start + at));
                    found.push(Credential { places, ..inner });
                }
            }
        }
        found.extend(given_as_input(&commands, position));
        let told = telltales::in_last(&commands[..=position], is_code).into_iter();
        found.extend(told.filter_map(|(argument, password)| spelt_out(argument, password)));
        if by_looks {
            found.extend(by_their_looks(command));
        }
    }
    found
}

fn has_words(argument: &Argument) -> bool {
    argument.text.iter().any(u8::is_ascii_whitespace)
}

/// The password in the next `argument`, if its place in an option or a URL gives it away.
fn by_its_place<'a>(options: &mut Options<'a>, argument: &'a Argument) -> Option<Credential> {
    let text = &argument.text;
    let in_url = || Login::in_text(text)?.password.filter(|_| !has_words(argument));
    spelt_out(argument, options.password_in(text).or_else(|| options::in_long_option(text)).or_else(in_url)?)
}

/// The fields, headers and the like whose values look like credentials.
fn by_their_looks(command: &Command<'_>) -> Vec<Credential> {
    let (mut joined, mut starts) = (Vec::new(), Vec::new());
    // An alias and a comment are commands themselves, and are read word by word.
    for argument in command.arguments.iter().filter(|argument| !argument.is_comment && !command.is_alias()) {
        starts.push((joined.len(), argument));
        joined.extend(argument.text.iter().chain(b" "));
    }
    let in_its_word = |part: parts::Part<'_>| {
        let at = joined.element_offset(part.bytes.first()?)?;
        let (start, argument) = starts[starts.partition_point(|(start, _)| *start <= at) - 1];
        let range = at - start..argument.text.len().min(at - start + part.bytes.len());
        // What a word gives as its own password is one, as in `db.password=heron`.
        let is_named = part.field.as_deref().is_some_and(|field| name::read(field) == Reading::Password)
            && range.start > 0
            && argument.text.get(range.start).is_some_and(u8::is_ascii_alphanumeric)
            && !argument.text[range.clone()].ends_with(b"=");
        let counts = (is_named || spans::is_no_word(&argument.text[range.clone()]))
            && argument.expansions_in(&range).is_empty()
            && !is_assignment(&argument.text[..range.start]);
        counts.then(|| Credential::at(argument, range, part.field))
    };
    parts::credentials_in(Reading::Identifier, &joined).into_iter().filter_map(in_its_word).collect()
}

/// Whether `start` is `name=` or `name[key]=`. What follows is judged as a variable's value.
fn is_assignment(start: &[u8]) -> bool {
    start
        .strip_suffix(b"=")
        .is_some_and(|name| name.iter().all(|&byte| is_name_byte(byte) || b"[]".contains(&byte)))
}

/// The password that the command at `position` reads: `echo PASSWORD | sudo -S …`, or `sudo -S … <<< PASSWORD`.
fn given_as_input(commands: &[Command<'_>], position: usize) -> Option<Credential> {
    let command = &commands[position];
    let argument = if command.follows == b"|" {
        let (last, others) = commands[position - 1].arguments.split_last()?;
        others.iter().any(|word| matches!(&word.text[..], b"echo" | b"printf")).then_some(last)?
    } else {
        commands.get(position + 1).filter(|next| next.follows == b"<<<")?.arguments.first()?
    };
    spelt_out(argument, &argument.text).filter(|_| options::reads_a_password(&command.words()))
}

/// The `password` in `argument`, unless that only says where it comes from.
fn spelt_out(argument: &Argument, password: &[u8]) -> Option<Credential> {
    let start = argument.text.element_offset(password.first()?)?;
    let range = start..start + password.len();
    let expansions = argument.expansions_in(&range);
    if expansions == [range.clone()] {
        let default = default_in(password)?;
        return Some(Credential::at(argument, range.end - 1 - default.len()..range.end - 1, None));
    }
    // In `Pa$s27word`, the shell's reading is not what was meant. Half of a `${…}` cannot be cut.
    let is_a_slip = |one: &Range<usize>| one.start > start && !argument.text[one.start..].starts_with(b"${");
    let is_placeholder =
        password == FILLER || (!password.starts_with(b"$") && shape::is_placeholder(password));
    (expansions.iter().all(is_a_slip) && !is_placeholder).then(|| Credential::at(argument, range, None))
}

/// The default of `${NAME:-default}`, if it is written out.
pub(super) fn default_in(text: &[u8]) -> Option<&[u8]> {
    let inner = text.strip_prefix(b"${")?.strip_suffix(b"}")?;
    let rest = &inner[inner.iter().position(|&byte| !is_name_byte(byte))?..];
    let default = [&b":-"[..], b":=", b"-"].into_iter().find_map(|sign| rest.strip_prefix(sign))?;
    Some(default).filter(|default| !default.is_empty() && !default.iter().any(|byte| b"$`".contains(byte)))
}
