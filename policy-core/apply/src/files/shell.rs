//! Shell start-up files. Only a secret's value is touched, so that the copy runs as the file does.

use memchr::memmem;
use policy_rules::policy::Policy;
use policy_secrets::secret::name::{self, Reading};
use policy_secrets::secret::{Secrecy, secrecy, shape};
use policy_syntax::shell::{Kind, Lexer, Nest, Word, is_name_byte};
use policy_types::environment::Variable;
use policy_types::interface::{FileKind, Place};

use super::spans::{self, ValueRange};

/// Every assignment of a secret, in order: in code, in an alias and in a comment.
pub(super) fn assignments(policy: &Policy, script: &[u8]) -> Vec<ValueRange> {
    let mut found: Vec<ValueRange> = Vec::new();
    for (start, line) in spans::lines(script) {
        // A value may have run on from an earlier line, and more assignments may follow where it ends.
        let from = found.last().map_or(start, |span| span.range.end.max(start));
        let Some(line) = line.get(from - start..) else { continue };
        let start = from;
        if let Some(span) = set_by_command(policy, script, start, line) {
            found.push(span);
        } else if memchr::memchr_iter(b'=', line).any(|sign| name_at_end(&line[..sign]).is_some()) {
            assignments_in_line(policy, script, start, line, &mut found);
        }
    }
    found
}

/// Each line is lexed afresh, so that a quote which only another shell can read hides no later line.
fn assignments_in_line(
    policy: &Policy,
    script: &[u8],
    start: usize,
    line: &[u8],
    found: &mut Vec<ValueRange>,
) {
    let is_alias = line.trim_ascii_start().starts_with(b"alias ");
    let mut taken = 0;
    for token in Lexer::new(line).filter(|token| matches!(token.kind, Kind::Literal | Kind::Comment)) {
        for sign in memchr::memchr_iter(b'=', &line[token.range.clone()]) {
            let at = token.range.start + sign + 1;
            let Some(name) = name_at_end(&line[..at - 1]).filter(|_| at > taken) else { continue };
            let (rest, replacement) = match token.within {
                _ if token.kind == Kind::Comment => (&line[at..], Vec::new()),
                Some(Nest::Single | Nest::Escaping | Nest::Double | Nest::QuotedBraces) => {
                    let close = Lexer::inside(token.within, &line[at..]).close();
                    (&line[at..close.map_or(line.len(), |close| at + close.range.start)], Vec::new())
                }
                None if is_alias => continue,
                // `NAME="${NAME-}"` leaves the variable with the value that the child was given, if any.
                _ => (&script[start + at..], [b"\"${", name, b"-}\""].concat()),
            };
            let Some(word) = Word::read(rest) else { return };
            if let Some(span) = secret_span(policy, name, start + at, word, replacement) {
                taken = at + span.range.len();
                found.push(span);
            }
        }
    }
}

/// The variable's name that `text` ends with.
fn name_at_end(text: &[u8]) -> Option<&[u8]> {
    let length = text.iter().rev().take_while(|&&byte| is_name_byte(byte)).count();
    let (before, name) = text.split_at(text.len() - length);
    let stands_apart = before.last().is_none_or(|byte| b" \t;&|({\"'#".contains(byte));
    let is_expansion = before.ends_with(b"${");
    (stands_apart && !is_expansion && name.first().is_some_and(|first| !first.is_ascii_digit()))
        .then_some(name)
}

/// fish's `set -gx NAME value`, and csh's `setenv NAME value`.
fn set_by_command(policy: &Policy, script: &[u8], start: usize, line: &[u8]) -> Option<ValueRange> {
    let command = line.trim_ascii_start();
    let mut rest = command.strip_prefix(b"set ").or_else(|| command.strip_prefix(b"setenv "))?;
    loop {
        rest = rest.trim_ascii_start();
        let (word, after) = rest.split_at(rest.iter().position(u8::is_ascii_whitespace)?);
        rest = after.trim_ascii_start();
        if !word.starts_with(b"-") {
            let at = start + line.len() - rest.len();
            let name = Some(word).filter(|name| name.iter().copied().all(is_name_byte))?;
            return secret_span(policy, name, at, Word::read(&script[at..])?, b"''".into());
        }
    }
}

fn secret_span(
    policy: &Policy,
    name: &[u8],
    at: usize,
    word: Word,
    replacement: Vec<u8>,
) -> Option<ValueRange> {
    let value = literal_part(name, &word)?;
    let secrecy = secrecy(policy, Variable { name, value })?;
    // Scripts use lower-case variables like `key` and `token` for parsing arguments. Those are not secrets.
    let is_scripts_own = secrecy == Secrecy::Inferred
        && !name.iter().any(u8::is_ascii_uppercase)
        && (shape::is_weak(value) || !(value.iter().any(u8::is_ascii_digit) || shape::is_random(value)));
    let span = || ValueRange {
        range: at..at + word.length,
        name: name.into(),
        value: value.into(),
        is_variable: true,
        replacement,
    };
    (!is_scripts_own).then(span)
}

/// The part of a value that is written out in the script. A value that comes from a command or another
/// variable has no such part, apart from a default as in `${NAME:-default}`.
fn literal_part<'a>(name: &[u8], word: &'a Word) -> Option<&'a [u8]> {
    let text = &word.text[..];
    let default = || {
        let inner = text.strip_prefix(b"${")?.strip_suffix(b"}")?;
        let rest = &inner[inner.iter().position(|&byte| !is_name_byte(byte))?..];
        let default = [&b":-"[..], b":=", b"-"].into_iter().find_map(|sign| rest.strip_prefix(sign))?;
        Some(default).filter(|default| !default.iter().any(|byte| b"$`".contains(byte)))
    };
    let literal = match text {
        _ if !word.expands => text,
        [b'$' | b'`', ..] => default()?,
        _ if name::read(name) == Reading::Password => text,
        _ => return None,
    };
    (!literal.is_empty()).then_some(literal)
}

/// The files that `script` sources by a literal path, except for packages' files under `/usr/share`.
pub fn sourced(script: &[u8]) -> Vec<Place> {
    let commands = [&b"source "[..], b". "].into_iter().flat_map(|command| {
        let stands_apart =
            |&at: &usize| script[..at].last().is_none_or(|byte| b" \t\n;&|({\\".contains(byte));
        memmem::find_iter(script, command).filter(stands_apart).map(move |at| at + command.len())
    });
    let word_at = |at: usize| {
        let rest = &script[at..script.len().min(at + 4096)];
        let rest = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
        String::from_utf8(Word::read(rest.trim_ascii_start())?.text).ok()
    };
    let paths = commands.filter_map(word_at).flat_map(paths_of).filter(|path| !path.contains(['$', '`']));
    paths.map(|path| Place { path, kind: FileKind::Shell, selected_by: None }).collect()
}

/// Where a sourced file may be, given the word that names it.
fn paths_of(word: String) -> Vec<String> {
    let after = |starts: [&str; 3]| starts.into_iter().find_map(|start| word.strip_prefix(start));
    if let Some(rest) = after(["~/", "$HOME/", "${HOME}/"]) {
        vec![format!("~/{rest}")]
    } else if let Some(rest) = after(["$ZDOTDIR/", "${ZDOTDIR}/", "${ZDOTDIR:-$HOME}/"]) {
        ["~", "~/.config/zsh", "~/.zsh"].map(|usual| format!("{usual}/{rest}")).into()
    } else if word.starts_with('.') {
        // A login shell starts in the home folder, so a relative path is resolved from there.
        vec![format!("~/{word}")]
    } else if word.starts_with('/') && !word.starts_with("/usr/share/") {
        vec![word]
    } else {
        Vec::new()
    }
}

#[test]
fn an_assignment_is_found_after_a_value_of_several_lines() {
    let policy = Policy::parse("version = 1").unwrap();
    let found = assignments(&policy, b"export A_SECRET='Zr8Kq2Lm\n9Xw4Tb7Y' B_TOKEN=Hs5Ne3Pa6UqT41mm\n");
    assert_eq!(found.iter().map(|span| &span.name[..]).collect::<Vec<_>>(), [&b"A_SECRET"[..], b"B_TOKEN"]);
}

#[test]
fn zshs_own_folder_is_looked_for_in_its_usual_places() {
    assert!(sourced(b"source $ZDOTDIR/keys").iter().any(|place| place.path == "~/.config/zsh/keys"));
}

#[test]
fn a_value_is_found_whole_and_after_what_bash_cannot_read() {
    let policy = Policy::parse("version = 1").unwrap();
    for (script, value) in [
        ("export A_SECRET=$'Zr8Kq2\\'Lm9Xw4'", "Zr8Kq2'Lm9Xw4"),
        ("export A_SECRET=Zr8Kq2$$Lm9Xw4", "Zr8Kq2$$Lm9Xw4"),
        ("a=\"$(A_SECRET='Zr8Kq2 Lm9Xw4' b \"c\")\"", "Zr8Kq2 Lm9Xw4"),
        ("echo 'it\\'s'\nset -gx A_SECRET Zr8Kq2Lm9Xw4", "Zr8Kq2Lm9Xw4"),
        ("ls *(#q.) ${(s:':)a}\ncat <<E\nA_SECRET=Zr8Kq2Lm9Xw4", "Zr8Kq2Lm9Xw4"),
    ] {
        let found = assignments(&policy, script.as_bytes());
        assert_eq!(
            found.iter().map(|span| &span.value[..]).collect::<Vec<_>>(),
            [value.as_bytes()],
            "{script}"
        );
    }
}
