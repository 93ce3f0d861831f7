//! The `user:password` or the token in front of a host.

#![expect(clippy::indexing_slicing, reason = "a miss would be a bug, and a trap lets nothing through")]

/// A URL taken apart at its `@`.
pub struct Login<'a> {
    /// A name, or a token.
    pub user: &'a [u8],
    /// What follows the first colon, if anything does.
    pub password: Option<&'a [u8]>,
    /// The host, and all after it.
    pub place: &'a [u8],
}

impl<'a> Login<'a> {
    /// The login of the first URL in `text`.
    pub fn in_text(text: &'a [u8]) -> Option<Self> {
        Self::of(&text[memchr::memmem::find(text, b"://")? + 3..])
    }

    /// The login of an `authority` whose end is known.
    pub fn in_authority(authority: &'a [u8]) -> Option<Self> {
        Some(Self::before(authority, memchr::memrchr(b'@', authority)?))
    }

    /// The login that `address`, a URL without its scheme, starts with. A password may hold `@` or `/`
    /// unescaped, so this runs to the last `@` that can be the login's.
    pub fn of(address: &'a [u8]) -> Option<Self> {
        let authority = address.split(|byte| b"/?#".contains(byte)).next()?;
        let first = memchr::memrchr(b'@', authority);
        let Some(colon) = memchr::memchr(b':', &authority[..first.unwrap_or(authority.len())]) else {
            return first.map(|at| Self::before(address, at));
        };
        let last = memchr::memrchr(b'@', address)?;
        let at = match first {
            // The last `@` is in a path or a query, as in `host.test/@scope` or `db/app?user=a@b`.
            Some(at) if authority[at..].contains(&b'.') || address[at..last].contains(&b'=') => at,
            Some(at) if address[last - 1] == b'/' => at,
            Some(_) => last,
            None if authority.starts_with(b"[") || is_port(&authority[colon + 1..]) => return None,
            None => last,
        };
        Some(Self::before(address, at))
    }

    fn before(address: &'a [u8], at: usize) -> Self {
        let colon = memchr::memchr(b':', &address[..at]).unwrap_or(at);
        let password = address.get(colon + 1..at).filter(|password| !password.is_empty());
        Self { user: &address[..colon], password, place: &address[at + 1..] }
    }
}

fn is_port(text: &[u8]) -> bool {
    (1..=5).contains(&text.len()) && text.iter().all(u8::is_ascii_digit)
}

#[test]
fn a_password_may_hold_what_should_have_been_escaped() {
    let url_password = |url: &'static [u8]| Login::in_text(url)?.password;
    assert_eq!(url_password(b"postgres://app:a@b/c@db/app"), Some(&b"a@b/c"[..]));
    assert_eq!(url_password(b"https://bob:pw@registry.test/@scope/a"), Some(&b"pw"[..]));
    assert_eq!(url_password(b"https://host:8443/a@b"), None);
}
