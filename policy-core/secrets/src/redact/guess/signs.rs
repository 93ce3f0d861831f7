//! Guesses at an `=` or a `:`: a value that is assigned to a credential's name, or a URL's password.

use std::ops::Range;

use memchr::memmem;
use policy_syntax::url::Login;

use super::{LONGEST, SHORTEST, bare, is_drawn};
use crate::redact::assignment::{self, BEHIND, Ending, JUDGED, URL_PASSWORD, URL_TOKEN, Value};
use crate::redact::rows::Read;
use crate::redact::sign;
use crate::secret::assigned::names_a_credential;
use crate::secret::evidence::is_typed_password;
use crate::secret::fields::{is_scheme, split_name};
use crate::secret::name::{self, Reading};
use crate::secret::shape;

/// A password with one of these in it was made up for development.
const OF_DEVELOPMENT: [&str; 4] = ["dev", "local", "demo", "abcd"];

/// Calls `found` with each stretch around a sign that may hold a guess, as `text` is or once JSON's usual escapes are
/// undone.
pub(in crate::redact) fn suspects(text: &[u8], mut found: impl FnMut(Range<usize>)) {
    let mut reached = 0;
    sign::for_each(text, |at| {
        if may_assign(text, at) {
            // A line may have many signs, and is read only once.
            let from = reached.max(at + JUDGED).min(text.len());
            reached = from + text[from..].iter().take(LONGEST).take_while(|&&byte| byte > b' ').count();
            found(at.saturating_sub(BEHIND)..reached);
        }
    });
}

/// A cheap test of the sign at `at`, which no escape misleads. Most of what follows a credential's name is code.
fn may_assign(text: &[u8], at: usize) -> bool {
    let after = &text[at + 1..text.len().min(at + JUDGED)];
    let may_be_a_secret = |word: &[u8]| {
        word.len() >= SHORTEST && (word.iter().any(u8::is_ascii_digit) || shape::is_drawn(word))
    };
    if let Some(address) = after.strip_prefix(b"//") {
        let login = Login::in_authority(&address[..Ending::Word(b"/").length(address)]);
        return login.and_then(|login| login.password).is_some_and(may_be_a_secret);
    }
    let value = &after[after.iter().take_while(|byte| b" =>\\\"'`".contains(byte)).count()..];
    let word = &value[..Ending::Word(b"").length(value)];
    let name = || bare(split_name(&text[at.saturating_sub(BEHIND)..at]).1);
    let field = || &word[..Ending::Word(b",;&)").length(word)];
    (word.len() >= SHORTEST || is_scheme(word))
        && sign::may_name_a_credential(name())
        && name::read(name()).is_credential()
        && (is_scheme(word) || may_be_a_secret(word) || may_be_a_secret(field()))
}

/// Calls `found` with the name and the value of each guess.
pub(super) fn for_each(text: &[u8], mut found: impl FnMut(&[u8], &[u8])) {
    let mut reached = 0;
    sign::for_each(text, |at| {
        if at >= reached
            && let (Read::Found(Value { name, place, rest }), _) = assignment::examine(text, at, true)
        {
            reached = place.end + rest.map_or(0, |ending| ending.length(&text[place.end..]));
            let value = &text[place.start..reached];
            let is_sure = match &*name {
                // The user in a URL is mostly public, as in Sentry's.
                URL_TOKEN => false,
                _ if is_drawn(value) => true,
                URL_PASSWORD => is_remote(&text[reached + 1..]) && is_chosen(value),
                _ => {
                    name::read(name.as_bytes()) == Reading::Password
                        && is_typed_password(value)
                        && is_chosen(value)
                        && is_setting(name.as_bytes(), &text[at..place.start])
                }
            };
            if is_sure {
                found(bare(name.as_bytes()), value);
            }
        }
    });
}

/// Whether an assignment is a setting, by the `opening` from its sign to its value. Code has mostly tests' passwords.
fn is_setting(name: &[u8], opening: &[u8]) -> bool {
    let is_quoted = opening.iter().any(|byte| b"\"'`".contains(byte));
    !is_quoted || (name::is_variable(name) && !opening.starts_with(b"= "))
}

/// Whether `password` has a digit, and was not made up for development.
fn is_chosen(password: &[u8]) -> bool {
    let lower_case = password.to_ascii_lowercase();
    password.iter().any(u8::is_ascii_digit)
        && !names_a_credential(password)
        && !shape::is_database_stand_in(password)
        && !OF_DEVELOPMENT.iter().any(|word| memmem::find(&lower_case, word.as_bytes()).is_some())
}

/// Whether `address` starts with a host that is neither this machine, nor a container beside it, nor a sample.
fn is_remote(address: &[u8]) -> bool {
    let host = &address[..Ending::Word(b":/").length(&address[..address.len().min(JUDGED)])];
    let is_an_example = host.split(|&byte| byte == b'.').any(|name| name == b"example");
    host.contains(&b'.') && !host.starts_with(b"127.") && host != b"host.docker.internal" && !is_an_example
}
