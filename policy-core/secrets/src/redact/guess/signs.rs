//! Finds the *guesses* in a whole text: values that were never known, and that their place and their look together
//! show to be secrets.
//!
//! A model cannot put a masked value into a command. So this takes less than `assignment` finds: neither the
//! password of a development server, nor the token that an application under test has just handed out.

use std::ops::Range;

use policy_syntax::url::Login;

use super::assignment::{self, BEHIND, Ending, JUDGED, URL_PASSWORD, URL_TOKEN, Value};
use super::rows::Read;
use super::sign;
use crate::secret::assigned::{is_sample, names_a_credential};
use crate::secret::evidence::{Look, is_typed_password, look};
use crate::secret::fields::{is_scheme, split_name};
use crate::secret::name::{self, Reading};
use crate::secret::shape;

/// No guess is shorter.
const SHORTEST: usize = 8;
/// A longer value is data, and would use up the room for secrets.
const LONGEST: usize = 4096;

pub struct Guess {
    pub name: String,
    pub place: Range<usize>,
}

/// Calls `found` with each stretch of `text` that may hold a guess, as it is or once JSON's usual escapes are undone.
pub(super) fn suspects(text: &[u8], mut found: impl FnMut(Range<usize>)) {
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

/// `name` without a diff's or an option's dashes, and without the end of an escape, as in `\nDB_PASSWORD`.
fn bare(name: &[u8]) -> &[u8] {
    let rest = name.strip_prefix(b"n").or(name.strip_prefix(b"t")).filter(|rest| name::is_variable(rest));
    let name = rest.unwrap_or(name);
    &name[name.iter().take_while(|&&byte| byte == b'-').count()..]
}

/// The guesses in `text`, in order.
pub fn find(text: &[u8]) -> Vec<Guess> {
    let (mut found, mut reached) = (Vec::new(), 0);
    sign::for_each(text, |at| {
        if at >= reached
            && let (Read::Found(Value { name, mut place, rest }), _) = assignment::examine(text, at, true)
        {
            place.end += rest.map_or(0, |ending| ending.length(&text[place.end..]));
            reached = place.end;
            let name = bare(name.as_bytes());
            if is_sure(name, &text[place.clone()], &text[place.end..]) {
                found.push(Guess { name: String::from_utf8_lossy(name).into(), place });
            }
        }
    });
    found
}

fn is_sure(name: &[u8], value: &[u8], after: &[u8]) -> bool {
    let is_handed_out = !name::is_variable(name) && name.to_ascii_lowercase().ends_with(b"token");
    // The user in a URL is mostly public, as in Sentry's.
    if is_handed_out || name == URL_TOKEN.as_bytes() || !(SHORTEST..=LONGEST).contains(&value.len()) {
        return false;
    }
    if look(value) >= Look::Random {
        let is_a_variables_name =
            name::is_variable(value) && value.contains(&b'_') && names_a_credential(value);
        return !is_a_variables_name && !shape::is_database_stand_in(value);
    }
    if name == URL_PASSWORD.as_bytes() {
        return is_remote(&after[1..]) && value.iter().any(u8::is_ascii_digit);
    }
    name::is_variable(name)
        && name::read(name) == Reading::Password
        && is_typed_password(value)
        && !names_a_credential(value)
}

/// Whether `address` starts with a host that is neither this machine, nor a container beside it, nor a sample.
fn is_remote(address: &[u8]) -> bool {
    let host = &address[..Ending::Word(b":/").length(&address[..address.len().min(JUDGED)])];
    host.contains(&b'.') && !host.starts_with(b"127.") && host != b"host.docker.internal" && !is_sample(host)
}
