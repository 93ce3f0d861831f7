//! The login in front of an address, with a scheme or without.

use memchr::memmem;

/// The `user:password` or token before the host, and what follows it. A password may hold `@` or
/// `/` unescaped, so this runs to the last `@` that can be the login's.
pub(super) fn userinfo(address: &[u8]) -> Option<(&[u8], &[u8])> {
    let authority = address.split(|byte| b"/?#".contains(byte)).next()?;
    let first = memchr::memrchr(b'@', authority);
    let Some(colon) = memchr::memchr(b':', &authority[..first.unwrap_or(authority.len())]) else {
        return first.map(|at| address.split_at(at));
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
    Some(address.split_at(at))
}

fn is_port(text: &[u8]) -> bool {
    (1..=5).contains(&text.len()) && text.iter().all(u8::is_ascii_digit)
}

/// What follows the first `separator`, if anything does.
pub(super) fn after(login: &[u8], separator: u8) -> Option<&[u8]> {
    Some(&login[memchr::memchr(separator, login)? + 1..]).filter(|password| !password.is_empty())
}

pub(super) fn url_password(text: &[u8]) -> Option<&[u8]> {
    let (userinfo, _) = userinfo(&text[memmem::find(text, b"://")? + 3..])?;
    after(userinfo, b':')
}

/// The password of `user:password@host`, Go's `user:password@tcp(host)`, or Oracle's `user/password@host`.
pub(super) fn bare_password(word: &[u8]) -> Option<&[u8]> {
    let (login, place) = word.split_at(memchr::memrchr(b'@', word)?);
    if memmem::find(login, b"jdbc:oracle:").is_some() {
        return after(login, b'/');
    }
    if memmem::find(login, b"://").is_some() {
        return None;
    }
    let user = &login[..memchr::memchr(b':', login)?];
    let user = user.rsplit(|&byte| byte == b'=').next()?;
    // An image's digest, a package's version and a mail address have this shape too.
    let is_version = place[1..].iter().all(|byte| b"0123456789.^~vx".contains(byte))
        && memchr::memchr_iter(b'.', place).count() < 3;
    let is_other = place.starts_with(b"@sha256:")
        || is_version
        || ["mailto", "sip", "xmpp", "acct", "npm", "jsr", "github", "user", "group", "serviceAccount"]
            .iter()
            .any(|scheme| user == scheme.as_bytes() && (*scheme != "user" || !place.contains(&b':')));
    let is_user = user.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"._-%@\\".contains(&byte));
    after(login, b':').filter(|password| is_user && !is_other && !password.starts_with(b"/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_may_hold_what_should_have_been_escaped() {
        assert_eq!(url_password(b"postgres://app:a@b/c@db/app"), Some(&b"a@b/c"[..]));
        assert_eq!(url_password(b"https://bob:pw@registry.test/@scope/a"), Some(&b"pw"[..]));
        assert_eq!(url_password(b"https://host:8443/a@b"), None);
    }

    #[test]
    fn a_login_needs_no_scheme() {
        assert_eq!(bare_password(b"bob:Wintr2027zq@proxy.internal:3128"), Some(&b"Wintr2027zq"[..]));
        for other in
            ["node:22@sha256:ab12", "mailto:bob@shop.test", "npm:left-pad@1.3.0", "git@host.test:a/b"]
        {
            assert_eq!(bare_password(other.as_bytes()), None, "{other}");
        }
    }
}
