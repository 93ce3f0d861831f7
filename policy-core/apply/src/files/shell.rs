//! Shell start-up files. Only a secret's value is touched, so that the copy runs as the file does.

use policy_rules::policy::Policy;
use policy_secrets::secret::name::{self, Reading};
use policy_secrets::secret::{Secrecy, secrecy, shape};
use policy_syntax::shell::{Kind, Lexer, Nest, Word, is_name_byte};
use policy_types::environment::Variable;

use super::commands;
use super::spans::{self, ValueRange};

/// Every secret of `script`, in order.
pub(super) fn secrets(policy: &Policy, script: &[u8], file_name: &str) -> Vec<ValueRange> {
    let mut assigned =
        if file_name.ends_with(".fish") { in_fish(policy, script) } else { assignments(policy, script) };
    let in_commands = commands::credentials(script, file_name);
    // In `'Server=db;Password=a b;'` and `-o username=ann,password=a`, what looks like an assignment is a field.
    let is_a_field = |span: &ValueRange| {
        let next = in_commands.get(in_commands.partition_point(|field| field.range.start < span.range.start));
        next.is_some_and(|field| match &span.name[..] {
            b"Password" | b"password" | b"Pwd" => {
                span.replacement.is_empty()
                    && field.range.start == span.range.start
                    && field.range.end > span.range.end
            }
            b"user" | b"username" => field.range.start < span.range.end,
            _ => false,
        })
    };
    assigned.retain(|span| !is_a_field(span));
    spans::with_others(assigned, in_commands)
}

fn in_fish(policy: &Policy, script: &[u8]) -> Vec<ValueRange> {
    let mut assigned = assignments(policy, &commands::as_in_bash(script));
    for span in &mut assigned {
        if memchr::memmem::find(&script[span.range.clone()], b"\\'").is_some() {
            span.value = String::from_utf8_lossy(&span.value).replace("\"\"", "'").into();
        }
        // Braces around a name are a syntax error there.
        if span.replacement.starts_with(b"\"${") {
            span.replacement = [b"\"$", &span.name[..], b"\""].concat();
        }
    }
    assigned
}

/// Every assignment of a secret, in order: in code, in an alias and in a comment.
pub(super) fn assignments(policy: &Policy, script: &[u8]) -> Vec<ValueRange> {
    let mut found: Vec<ValueRange> = Vec::new();
    for (start, line) in spans::lines(script) {
        // A value may have run on from an earlier line, and more assignments may follow where it ends.
        let from = found.last().map_or(start, |span| span.range.end.max(start));
        let Some(line) = line.get(from - start..) else { continue };
        let start = from;
        let in_another_shell = set_by_command(policy, script, start, line)
            .or_else(|| universal_variable(policy, start, line))
            .or_else(|| set_after_a_sign(policy, script, start, line));
        if let Some(span) = in_another_shell {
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

/// fish's `SETUVAR --export NAME:value`, in which most signs are written as `\x2d` is.
fn universal_variable(policy: &Policy, start: usize, line: &[u8]) -> Option<ValueRange> {
    let colon = memchr::memchr(b':', line).filter(|_| line.starts_with(b"SETUVAR "))?;
    let (mut rest, mut text) = (&line[colon + 1..], Vec::new());
    while let [first, after @ ..] = rest {
        let code = rest.strip_prefix(b"\\x").and_then(|digits| str::from_utf8(digits.get(..2)?).ok());
        let byte = code.and_then(|code| u8::from_str_radix(code, 16).ok());
        text.push(byte.unwrap_or(*first));
        rest = if byte.is_some() { &rest[4..] } else { after };
    }
    let word = Word { length: line.len() - colon - 1, text, expands: false };
    secret_span(policy, name_at_end(&line[..colon])?, start + colon + 1, word, Vec::new())
}

/// Nushell's `$env.NAME = "value"`, PowerShell's `$env:NAME = "value"`, and xonsh's `$NAME = "value"`.
fn set_after_a_sign(policy: &Policy, script: &[u8], start: usize, line: &[u8]) -> Option<ValueRange> {
    let (variable, rest) = line.split_at(memchr::memchr(b'=', line)?);
    let variable = variable.trim_ascii().strip_prefix(b"$")?;
    let name = variable.rsplit(|byte| b".:".contains(byte)).next()?;
    let value = Some(rest[1..].trim_ascii_start()).filter(|value| matches!(value, [b'"' | b'\'', ..]))?;
    let at = start + line.len() - value.len();
    let name = Some(name).filter(|name| name.iter().copied().all(is_name_byte))?;
    secret_span(policy, name, at, Word::read(&script[at..])?, b"''".into())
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
    let literal = match text {
        _ if !word.expands => text,
        [b'$' | b'`', ..] => commands::default_in(text)?,
        _ if name::read(name) == Reading::Password => text,
        _ => return None,
    };
    (!literal.is_empty()).then_some(literal)
}

#[test]
fn an_assignment_is_found_after_a_value_of_several_lines() {
    let policy = Policy::parse("version = 1").unwrap();
    let found = assignments(&policy, b"export A_SECRET='Zr8Kq2Lm\n9Xw4Tb7Y' B_TOKEN=Hs5Ne3Pa6UqT41mm\n");
    assert_eq!(found.iter().map(|span| &span.name[..]).collect::<Vec<_>>(), [&b"A_SECRET"[..], b"B_TOKEN"]);
}

#[test]
fn a_value_is_found_whole_and_after_what_bash_cannot_read() {
    let policy = Policy::parse("version = 1").unwrap();
    for (script, value) in [
        ("export A_SECRET=$'Zr8Kq2\\'Lm9Xw4'", "Zr8Kq2'Lm9Xw4"),
        ("export A_SECRET=Zr8Kq2$$Lm9Xw4", "Zr8Kq2$$Lm9Xw4"),
        ("a=\"$(A_SECRET='Zr8Kq2 Lm9Xw4' b \"c\")\"", "Zr8Kq2 Lm9Xw4"),
        ("echo 'it\\'s'\nset -gx A_SECRET Zr8Kq2Lm9Xw4", "Zr8Kq2Lm9Xw4"),
        ("SETUVAR --export A_SECRET:Zr8Kq2\\x2dLm9Xw4\nSETUVAR fish_key_bindings:fish_vi", "Zr8Kq2-Lm9Xw4"),
        ("$env.A_SECRET = \"Zr8Kq2Lm9Xw4\"", "Zr8Kq2Lm9Xw4"),
        ("$Env:A_SECRET='Zr8Kq2Lm9Xw4'", "Zr8Kq2Lm9Xw4"),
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
