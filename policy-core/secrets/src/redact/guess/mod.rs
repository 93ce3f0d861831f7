//! Finds the *guesses* in a whole text: values that were never known, and that their place and their look together
//! show to be secrets.
//!
//! A model cannot put a masked value into a command. So this takes less than `assignment` finds: neither the
//! password of a development server, nor the token that an application under test has just handed out.

mod addresses;
mod commands;
mod signs;
mod webhooks;
mod words;

use std::ops::Range;

use memchr::memmem;

use super::assignment::{URL_PASSWORD, URL_TOKEN};
use super::{gap, long_words};
use crate::secret::assigned::names_a_credential;
use crate::secret::evidence::{Look, look};
use crate::secret::{Secret, label, name, shape};

/// No guess is shorter.
pub const SHORTEST: usize = 8;
/// A longer value is data, and would use up the room for secrets.
const LONGEST: usize = 4096;
/// A password with one of these in it was made up for development.
const OF_DEVELOPMENT: [&str; 4] = ["dev", "local", "demo", "abcd"];

/// Calls `found` with each stretch that may hold a guess, as `text` is or once JSON's usual escapes are undone. Those at
/// long words are left to [`suspect_at_word`].
pub(super) fn suspects(text: &[u8], mut found: impl FnMut(Range<usize>)) {
    signs::suspects(text, &mut found);
    commands::suspects(text, &mut found);
    addresses::suspects(text).chain(webhooks::suspects(text)).for_each(found);
}

/// The stretch around the long word at `start`, if it may hold a guess once JSON's usual escapes are undone.
pub(super) fn suspect_at_word(text: &[u8], start: usize) -> Option<Range<usize>> {
    words::announced(text, start).map(|(_, place)| place.start.saturating_sub(words::BEHIND)..place.end)
}

/// The guesses in `text`. One may be listed twice.
pub fn find(text: &[u8]) -> Vec<Secret> {
    let (text, mut found) = (gap::without_colours(text), Vec::new());
    let mut add = |name: &[u8], value: &[u8]| {
        let is_a_token = name.to_ascii_lowercase().ends_with(b"token");
        let is_handed_out = is_a_token && !name::is_variable(name) && name != b"_authToken";
        if !is_handed_out && (SHORTEST..=LONGEST).contains(&value.len()) {
            found.push(Secret { name: label(name), value: value.into(), declared: false });
        }
    };
    signs::for_each(&text, &mut add);
    addresses::passwords(&text).for_each(|password| add(URL_PASSWORD.as_bytes(), password));
    webhooks::keys_in_tracebacks(&text).for_each(|key| add(URL_TOKEN.as_bytes(), key));
    long_words::for_each_page(&text, |first, _, long| {
        let announced = long.places().filter_map(|start| words::announced(&text, first + start));
        announced.for_each(|(name, place)| add(name, &text[place]));
    });
    commands::passwords(&text).into_iter().for_each(|password| add(b"PASSWORD", password));
    found
}

/// Whether `value` is random, and neither a variable's name nor a stand-in.
fn is_drawn(value: &[u8]) -> bool {
    let is_a_name = name::is_variable(value) && value.contains(&b'_') && names_a_credential(value);
    look(value) >= Look::Random && !is_a_name && !shape::is_database_stand_in(value)
}

/// Whether `password` has a digit, and was not made up for development.
fn is_chosen(password: &[u8]) -> bool {
    let lower_case = password.to_ascii_lowercase();
    // As `Admin123` and `Test1234` are. With any other number, it may be somebody's own.
    let is_a_role_and_a_count = ["test", "admin", "root", "user"]
        .iter()
        .filter_map(|role| lower_case.strip_prefix(role.as_bytes()))
        .any(|number| b"123456789".starts_with(number));
    password.iter().any(u8::is_ascii_digit)
        && !is_a_role_and_a_count
        && !names_a_credential(password)
        && !shape::is_database_stand_in(password)
        && !OF_DEVELOPMENT.iter().any(|word| memmem::find(&lower_case, word.as_bytes()).is_some())
}

/// A cheap test that every drawn or chosen password passes.
fn may_be_a_password(word: &[u8]) -> bool {
    word.len() >= SHORTEST && (word.iter().any(u8::is_ascii_digit) || shape::is_drawn(word))
}

/// `name` without what may run into it: an escape as in `\nDB_PASSWORD`, the dashes of a diff or an option, or the
/// file and the line that `grep -C` gives.
fn bare(name: &[u8]) -> &[u8] {
    let after_escape = name.strip_prefix(b"n").or(name.strip_prefix(b"t"));
    let after_dash = name.rsplit(|&byte| byte == b'-').next().filter(|last| last.contains(&b'_'));
    let variable = [after_escape, after_dash].into_iter().flatten().find(|rest| name::is_variable(rest));
    let name = variable.unwrap_or(name);
    &name[name.iter().take_while(|&&byte| byte == b'-').count()..]
}
