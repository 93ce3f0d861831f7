//! URLs. Where a key may go is read strictly, by [`Url`] and [`Address`]. A [`Login`] is read leniently, so
//! that a password is found even in a URL that no client would take.

mod login;
mod strict;

pub use login::Login;
pub use strict::{Address, HTTPS_PORT, Url};

/// What follows `scheme://`.
pub fn after_scheme(value: &[u8]) -> Option<&[u8]> {
    memchr::memchr(b':', value)?;
    let length = value
        .iter()
        .take(32)
        .position(|&byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'+' | b'.' | b'-' | b':'))?;
    value.get(length.checked_sub(1).filter(|&length| length > 0)?..)?.strip_prefix(b"://")
}

/// Whether `value` starts with a scheme, and is one word.
pub fn is_url(value: &[u8]) -> bool {
    after_scheme(value).is_some() && !value.iter().any(u8::is_ascii_whitespace)
}
