//! A login in front of an address that has no scheme.

use memchr::memmem;

/// What follows the first `separator`, if anything does.
pub(crate) fn after(login: &[u8], separator: u8) -> Option<&[u8]> {
    Some(&login[memchr::memchr(separator, login)? + 1..]).filter(|password| !password.is_empty())
}

/// The password of `user:password@host`, Go's `user:password@tcp(host)`, or Oracle's `user/password@host`.
pub(crate) fn bare_password(word: &[u8]) -> Option<&[u8]> {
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
    fn a_login_needs_no_scheme() {
        assert_eq!(bare_password(b"bob:Wintr2027zq@proxy.internal:3128"), Some(&b"Wintr2027zq"[..]));
        for other in
            ["node:22@sha256:ab12", "mailto:bob@shop.test", "npm:left-pad@1.3.0", "git@host.test:a/b"]
        {
            assert_eq!(bare_password(other.as_bytes()), None, "{other}");
        }
    }
}
