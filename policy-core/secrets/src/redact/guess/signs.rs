//! Guesses at an `=` or a `:`: a value that is assigned to a credential's name, or what opens a URL.

use std::ops::Range;

use policy_syntax::url::Login;

use super::addresses::{is_public_user, is_remote};
use super::{LONGEST, SHORTEST, bare, is_chosen, is_drawn, may_be_a_password, webhooks};
use crate::redact::assignment::{self, BEHIND, Ending, JUDGED, URL_PASSWORD, URL_TOKEN, Value};
use crate::redact::rows::Read;
use crate::redact::sign;
use crate::secret::evidence::is_typed_password;
use crate::secret::fields::{is_scheme, split_name};
use crate::secret::name::{self, Reading};
use crate::secret::shape;

/// Calls `found` with each stretch around a sign that may hold a guess, as `text` is or once JSON's usual escapes are
/// undone.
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
    if let Some(address) = after.strip_prefix(b"//") {
        let login = Login::in_authority(&address[..Ending::Word(b"/").length(address)]);
        let may_open = |login: Login<'_>| {
            login.password.is_some_and(may_be_a_password) || shape::is_token_as_user(login.user)
        };
        return login.is_some_and(may_open) || !webhooks::keys(&text[at + 3..]).is_empty();
    }
    let value = &after[after.iter().take_while(|byte| b" =>\\\"'`".contains(byte)).count()..];
    let word = &value[..Ending::Word(b"").length(value)];
    let name = || bare(split_name(&text[at.saturating_sub(BEHIND)..at]).1);
    let field = || &word[..Ending::Word(b",;&)").length(word)];
    (word.len() >= SHORTEST || is_scheme(word))
        && sign::may_name_a_credential(name())
        && name::read(name()).is_credential()
        && (is_scheme(word) || may_be_a_password(word) || may_be_a_password(field()))
}

/// Calls `found` with the name and the value of each guess.
pub(super) fn for_each(text: &[u8], mut found: impl FnMut(&[u8], &[u8])) {
    let mut reached = 0;
    sign::for_each(text, |at| {
        if let Some(address) = text[at..].strip_prefix(b"://") {
            webhooks::keys(address).into_iter().for_each(|key| found(URL_TOKEN.as_bytes(), key));
        }
        if at >= reached
            && let (Read::Found(Value { name, place, rest }), _) = assignment::examine(text, at, true)
        {
            reached = place.end + rest.map_or(0, |ending| ending.length(&text[place.end..]));
            let value = &text[place.start..reached];
            let is_sure = match &*name {
                URL_TOKEN if is_public_user(&text[..at], &text[reached..]) => false,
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
