//! The login in front of an address.

use memchr::memmem;

/// The `user:password` or token before the host, and what follows it. A password may hold `@` or
/// `/` unescaped, so this runs to the last `@`.
pub(super) fn userinfo(address: &[u8]) -> Option<(&[u8], &[u8])> {
    let authority = address.split(|byte| b"/?".contains(byte)).next()?;
    let at = memchr::memrchr(b'@', authority).or_else(|| {
        let after_colon = authority.splitn(2, |&byte| byte == b':').nth(1)?;
        let is_port = authority.starts_with(b"[")
            || (!after_colon.is_empty() && after_colon.iter().all(u8::is_ascii_digit));
        if is_port { None } else { memchr::memrchr(b'@', address) }
    })?;
    address.split_at_checked(at)
}

pub(super) fn url_password(text: &[u8]) -> Option<&[u8]> {
    let (userinfo, _) = userinfo(text.get(memmem::find(text, b"://")? + 3..)?)?;
    userinfo.splitn(2, |&byte| byte == b':').nth(1).filter(|password| !password.is_empty())
}

#[test]
fn a_password_runs_to_the_last_at_sign() {
    assert_eq!(url_password(b"postgres://app:a/b@c@db/app"), Some(&b"a/b@c"[..]));
    assert_eq!(url_password(b"https://host:8443/a@b"), None);
}
