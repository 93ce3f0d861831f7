//! Passwords that no known option or field holds. Their own looks give them away, or the words before them.

mod prose;
mod words;

use policy_secrets::secret::evidence::is_typed_password;
use policy_secrets::secret::name::{self, Reading};

use super::arguments::{Argument, Command};
use super::commands::default_in;
use super::plain::is_listed;
use words::{
    LOGS_IN, is_a_key, is_a_value, is_no_name, is_ornate, names_a_credential, names_a_password, pieces,
};

/// The words of these are names or text, so `password` announces nothing among them.
const TAKE_NO_PASSWORD: &str = "echo printf print read local declare typeset export unset for case test [ [[ which \
                                type alias function compdef complete zstyle grep man";

/// Whether `line` is worth reading as commands.
pub(super) fn may_be_in(line: &[u8]) -> bool {
    let mut pieces = pieces(line).map(|piece| piece.strip_suffix(b"+").unwrap_or(piece));
    pieces.any(|piece| is_a_key(piece) || is_ornate(piece) || names_a_credential(piece))
}

/// Each password in the last of `commands`, with its argument. Unless it `is_code`, the command may be a sentence.
pub(super) fn in_last<'a>(commands: &'a [Command<'_>], is_code: bool) -> Vec<(&'a Argument, &'a [u8])> {
    let Some(command) = commands.last() else { return Vec::new() };
    let words = command.words();
    let has_one_of = |list| words.iter().any(|word| is_listed(list, word));
    let (takes_any_word, logs_in) = (is_code && !has_one_of(TAKE_NO_PASSWORD), has_one_of(LOGS_IN));
    // A variable's value is judged with its name.
    let is_assignment = words.first().is_some_and(|first| is_listed("set setenv", first));
    let is_list = ends_in_a_list(commands);
    let is_last_one = takes_any_word && ends_with_a_password(&words);

    let mut found = Vec::new();
    for (position, argument) in command.arguments.iter().enumerate() {
        let text = words[position];
        // The first word is a program, even if it is called `pass`.
        let before = if position > 1 { words[position - 1] } else { b"" };
        let is_announced = || {
            let is_in_sql = is_listed("by", before) && is_listed("identified", words[position - 2]);
            let is_its_place =
                names_a_password(before) || is_in_sql || (is_last_one && position + 1 == words.len());
            (takes_any_word && is_its_place && is_a_value(text))
                || (names_a_credential(before) && is_no_name(text))
        };
        let passwords = if argument.is_comment && !(is_list && is_no_name(text)) {
            prose::passwords(text)
        } else if is_assignment {
            Vec::new()
        } else if is_list {
            let start = memchr::memmem::find(text, b"]=").map_or(0, |key| key + 2);
            // A key may have a blank in it: `[stage 2]=…`.
            let starts_a_key = start == 0 && text.starts_with(b"[");
            Vec::from_iter(Some(&text[start..]).filter(|value| is_a_value(value) && !starts_a_key))
        } else if is_a_key(text) || is_ornate(text) || (logs_in && is_typed_password(text)) || is_announced()
        {
            vec![text]
        } else {
            in_request(before, text).into_iter().chain(with_defaults(argument)).collect()
        };
        found.extend(passwords.into_iter().map(|password| (argument, password)));
    }
    found
}

/// Whether the last of `commands` is in an array of passwords, as after `PASSWORDS=(`.
fn ends_in_a_list(commands: &[Command<'_>]) -> bool {
    let start = commands.last().and_then(|last| commands[last.item_of?].arguments.last());
    let name = start.and_then(|start| start.text.strip_suffix(b"+=").or(start.text.strip_suffix(b"=")));
    name.is_some_and(|name| name::read(name) == Reading::Password && name != b"pwd")
}

/// As `wpa_passphrase NETWORK PASSWORD` and `htpasswd -b FILE USER PASSWORD` do.
fn ends_with_a_password(words: &[&[u8]]) -> bool {
    let is_batch = |word: &&[u8]| word.starts_with(b"-") && word.contains(&b'b');
    matches!(words, [.., b"wpa_passphrase", _, _])
        || (words.contains(&&b"htpasswd"[..]) && words.iter().any(is_batch))
}

/// Each `${DB_PASSWORD:=heron}` in `argument`.
fn with_defaults(argument: &Argument) -> impl Iterator<Item = &[u8]> {
    let expansions = argument.expansions_in(&(0..argument.text.len())).iter();
    expansions.map(|range| &argument.text[range.clone()]).filter(|expansion| {
        let name = pieces(expansion).nth(1).unwrap_or_default();
        default_in(expansion).is_some_and(is_a_value)
            && name.iter().any(u8::is_ascii_uppercase)
            && is_sure(name)
    })
}

/// Whether whatever stands under `name` is a secret.
fn is_sure(name: &[u8]) -> bool {
    matches!(name::read(name), Reading::Password | Reading::Credential)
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
        is_sure(name)
            && name != value
            && value.first().is_some_and(u8::is_ascii_alphanumeric)
            && is_a_value(value)
    };
    fields.into_iter().filter(is_secret).map(|(_, value)| value).collect()
}
