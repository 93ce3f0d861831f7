//! Passwords that no known option or field holds. Their own looks give them away, or the words before them.

use policy_secrets::secret::evidence::{Look, is_typed_password, look};
use policy_secrets::secret::name::{self, Reading};
use policy_secrets::secret::shape;
use policy_syntax::url;

use super::arguments::{Argument, Command};
use super::plain::is_plain;

/// The last words of names that only a password follows. `pass` and `passwd` are programs too.
const PASSWORDS: &str = "password passphrase passcode psk pin requirepass";
/// In prose, these count as well. Without its colon, `pwd` is a folder and `pass` a verb.
const SHORT_FORMS: &str = "passwd pw pwd: pass:";
/// A command with one of these logs in.
const LOGS_IN: &str = "login logon signin connect unlock unseal -u --user --username";
/// The words of these are names or text, so `password` announces nothing among them.
const TAKE_NO_PASSWORD: &str = "echo printf print read local declare typeset export unset for case test [ [[ which \
                                type alias function compdef complete zstyle grep man";
/// Between a password's name and the password, in prose.
const LINKS: &str = "is was : = - -> =>";
/// What prose says of a password, besides its value.
const REMARKS: &str = "empty blank set unset wrong correct valid invalid missing given known shown hidden used needed \
                       stored saved below above present available provided specified supplied entered passed \
                       changed expired encrypted string password";

fn is_listed(list: &str, word: &[u8]) -> bool {
    list.split_ascii_whitespace().any(|listed| word.eq_ignore_ascii_case(listed.as_bytes()))
}

/// The runs of `text` between blanks, quotes and the signs that keep the parts of a login apart.
fn pieces(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| byte.is_ascii_whitespace() || b"\"'`=:,;()/".contains(byte))
        .filter(|piece| piece.len() > 1)
}

/// Whether `line` is worth reading as commands.
pub(super) fn may_be_in(line: &[u8]) -> bool {
    let is_telltale = |piece| is_a_key(piece) || is_typed_password(piece) || names_a_credential(piece);
    pieces(line).any(is_telltale)
}

/// Each password in `command`, with its argument. Unless it `is_code`, the command may be a sentence.
pub(super) fn in_command<'a>(command: &'a Command<'_>, is_code: bool) -> Vec<(&'a Argument, &'a [u8])> {
    let arguments = &command.arguments;
    let has_one_of = |list| arguments.iter().any(|argument| is_listed(list, &argument.text));
    let (takes_any_word, logs_in) = (is_code && !has_one_of(TAKE_NO_PASSWORD), has_one_of(LOGS_IN));
    let mut found = Vec::new();
    // A variable's value is judged with its name.
    let is_assignment = arguments.first().is_some_and(|first| is_listed("set setenv", &first.text));
    for (position, argument) in arguments.iter().enumerate() {
        let text = &argument.text[..];
        // The first word is a program, even if it is called `pass`.
        let before = if position > 1 { &arguments[position - 1].text[..] } else { b"" };
        let is_in_sql = is_listed("by", before) && is_listed("identified", &arguments[position - 2].text);
        let is_announced = || match takes_any_word && (names_a_password(before) || is_in_sql) {
            true => !text.starts_with(b"-") && !text.starts_with(b"${") && look(text) > Look::Inert,
            false => names_a_credential(before) && is_no_name(text),
        };
        if argument.is_comment {
            found.extend(in_prose(text).into_iter().map(|password| (argument, password)));
        } else if is_assignment {
            continue;
        } else if is_a_key(text)
            || is_announced()
            || (is_typed_password(text) && (logs_in || is_ornate(text)))
        {
            found.push((argument, text));
        } else {
            found.extend(in_request(before, text).into_iter().map(|password| (argument, password)));
        }
    }
    found
}

/// The passwords in a request's header or JSON, where even a short word is one.
fn in_request<'a>(before: &[u8], word: &'a [u8]) -> Vec<&'a [u8]> {
    let mut fields = Vec::new();
    if matches!(before, b"-H" | b"--header") {
        let name = word.split(|&byte| byte == b':').next();
        fields.extend(name.zip(word.rsplit(|byte| b": ".contains(byte)).next()));
    }
    let quoted: Vec<_> = word.split(|&byte| byte == b'"').collect();
    let in_json = quoted.array_windows().filter(|[_, sign, _]| sign.trim_ascii() == b":");
    fields.extend(in_json.map(|[name, _, value]| (*name, *value)));
    let is_secret = |(name, value): &(&[u8], &[u8])| {
        matches!(name::read(name), Reading::Password | Reading::Credential)
            && value.first().is_some_and(u8::is_ascii_alphanumeric)
            && look(value) > Look::Inert
            && name != value
    };
    fields.into_iter().filter(is_secret).map(|(_, value)| value).collect()
}

/// The passwords in a sentence: `the password is heron`, `pw for the NAS: heron`, `login admin / heron2027`.
fn in_prose(text: &[u8]) -> Vec<&[u8]> {
    let words = text.split(u8::is_ascii_whitespace);
    let words: Vec<_> = words.filter(|word| !word.is_empty() && url::after_scheme(word).is_none()).collect();
    let (mut found, mut is_about_a_password, mut is_about_a_credential) = (Vec::new(), false, false);
    let mut is_linked = false;
    for (position, word) in words.iter().enumerate() {
        let ends_clause =
            word.ends_with(b",") || words.get(position + 1).is_none_or(|next| next.starts_with(b"("));
        let bare =
            shape::unquoted(word.strip_suffix(b".").or_else(|| word.strip_suffix(b",")).unwrap_or(word));
        let is_a_value = bare.first().is_some_and(u8::is_ascii_alphanumeric)
            && look(bare) > Look::Inert
            && !is_listed(REMARKS, bare);
        if is_about_a_password && is_linked && ends_clause && is_a_value {
            found.push(bare);
        } else {
            found.extend(
                pieces(bare).filter(|piece| is_a_key(piece) || (is_about_a_credential && is_no_name(piece))),
            );
        }
        is_linked = is_listed(LINKS, word) || word.ends_with(b":");
        is_about_a_password |= is_listed(SHORT_FORMS, word)
            || pieces(word).any(|piece| names_a_password(piece) || is_listed(SHORT_FORMS, piece));
        is_about_a_credential |= pieces(word).any(names_a_credential);
    }
    found
}

/// As `password`, `wifi-sec.psk` and `-storepass` do.
fn names_a_password(word: &[u8]) -> bool {
    let is_listed_last =
        word.rsplit(|byte| b"-_.".contains(byte)).next().is_some_and(|last| is_listed(PASSWORDS, last));
    // What follows `--password` depends on the program, and is judged with its options.
    if word.starts_with(b"-") {
        word != b"--password" && !word.contains(&b'=') && name::read(word) == Reading::Password
    } else {
        is_listed_last && !word.contains(&b'$')
    }
}

/// As `token`, `aws_secret_access_key` and `login` do.
fn names_a_credential(word: &[u8]) -> bool {
    let is_name = word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:".contains(byte));
    is_name && (name::read(word).is_credential() || (word.len() > 2 && is_listed(LOGS_IN, word)))
}

/// Random, and in an alphabet that hashes and patterns do not use.
fn is_a_key(word: &[u8]) -> bool {
    word.len() >= 16
        && !word.starts_with(b"-")
        && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
        && shape::is_random_mixed(word)
}

/// Whether `word` has a digit, and is unlike the name of a file, a host, a user or an algorithm.
fn is_no_name(word: &[u8]) -> bool {
    let may_be_an_address = word.iter().any(|byte| b" .@:".contains(byte));
    word.first().is_some_and(u8::is_ascii_alphanumeric)
        && word.iter().any(u8::is_ascii_digit)
        && look(word) >= if may_be_an_address { Look::Random } else { Look::Chosen }
        && !is_plain(b"", word)
}

/// Whether `word` has more in it than a name with a number, such as `Server01`, has.
fn is_ornate(word: &[u8]) -> bool {
    word.split(u8::is_ascii_alphabetic).filter(|others| !others.is_empty()).count() > 1
        || word.last().is_some_and(u8::is_ascii_punctuation)
}
