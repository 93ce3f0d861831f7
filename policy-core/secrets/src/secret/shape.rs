//! What a value looks like.

use policy_syntax::url::{Login, after_scheme, is_url};

pub use super::random::is_random;
pub use super::token::is_known_token;
use super::token::{is_token_byte, lead};

fn is_one_of(words: &[&str], value: &[u8]) -> bool {
    words.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

/// Empty, or on or off.
pub fn is_switch(value: &[u8]) -> bool {
    value.len() <= 5
        && is_one_of(
            &["", "0", "1", "true", "false", "yes", "no", "y", "n", "on", "off", "none", "null"],
            value,
        )
}

/// Whether `value` is a word that configures how credentials are handled, and is not a credential itself.
pub fn is_option(value: &[u8]) -> bool {
    is_one_of(
        &[
            "same-origin",
            "include",
            "omit",
            "required",
            "optional",
            "enabled",
            "disabled",
            "auto",
            "always",
            "never",
        ],
        value,
    )
}

/// Whether `value` is random after its fixed prefix, such as `sk-ant-api03-`.
pub fn is_drawn(value: &[u8]) -> bool {
    value.len() >= 12 && is_random(&value[lead(value)..])
}

/// Whether the user in a URL's login is a token, and not a name.
pub(crate) fn is_token_as_user(user: &[u8]) -> bool {
    user.len() >= 20 && is_drawn(user)
}

/// Whether `value` has a symbol that passwords have and names do not.
pub(super) fn has_symbol(value: &[u8]) -> bool {
    value.iter().any(|byte| b"!#$%&*+?@^".contains(byte))
}

/// Random, and in an alphabet that hashes and UUIDs do not use.
pub fn is_random_mixed(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_lowercase) && value.iter().any(u8::is_ascii_uppercase) && is_random(value)
}

/// Whether text that stands where a name belongs may be a credential that slipped there.
pub fn could_be_a_value(text: &[u8]) -> bool {
    let is_drawn = |word: &[u8]| word.len() >= 16 && is_random_mixed(word);
    text.len() >= 16
        && text.iter().any(u8::is_ascii_lowercase)
        && (text.split(|byte| !byte.is_ascii_alphanumeric()).any(is_drawn)
            || Login::in_text(text).is_some_and(|login| login.password.is_some()))
}

pub fn is_path(value: &[u8]) -> bool {
    let rest = match value {
        [b'/', rest @ ..]
        | [b'~' | b'.', b'/' | b'\\', rest @ ..]
        | [b'.', b'.', b'/' | b'\\', rest @ ..] => rest,
        [drive, b':', b'\\' | b'/', rest @ ..] if drive.is_ascii_alphabetic() => rest,
        _ => return false,
    };
    // One base64 key in 64 starts with a slash.
    let is_base64 =
        rest.iter().all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'='));
    let first = rest.split(|byte| matches!(byte, b'/' | b'\\')).next().unwrap_or(rest);

    !(is_random(first) || (is_base64 && is_random_mixed(rest)))
}

/// Whether `value` says where a credential is kept, or is encrypted.
pub fn is_pointer(value: &[u8]) -> bool {
    let starts = [
        "env(",
        "env:",
        "%env(",
        "%(",
        "op://",
        "ssm:/",
        "ENC[",
        "ENC(",
        "$ANSIBLE_VAULT;",
        "projects/",
        "alias/",
    ];
    starts.iter().any(|start| value.starts_with(start.as_bytes()))
}

/// A hash that says which it is: `sha256:…`, `sha512-…`.
pub(super) fn is_digest(value: &[u8]) -> bool {
    value.len() > 7 && is_one_of(&["sha256", "sha384", "sha512"], &value[..6]) && b":-".contains(&value[6])
}

fn is_host(value: &[u8]) -> bool {
    let ends =
        ["com", "net", "org", "io", "dev", "app", "ai", "co", "cloud", "test", "local", "internal", "svc"];
    let host = value.split(|&byte| byte == b':').next().unwrap_or(value);
    value.get(host.len() + 1..).is_none_or(|port| port.iter().all(u8::is_ascii_digit))
        && host
            .iter()
            .all(|&byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-".contains(&byte))
        && (host == b"localhost"
            || is_one_of(&ends, host.rsplit(|&byte| byte == b'.').next().unwrap_or(host)))
}

fn is_cloud_region(value: &[u8]) -> bool {
    let areas = ["us-", "eu-", "ap-", "ca-", "sa-", "me-", "af-", "europe-", "asia-"];
    value.len() <= 24
        && areas.iter().any(|area| value.starts_with(area.as_bytes()))
        && value.split_last().is_some_and(|(last, rest)| {
            last.is_ascii_digit() && rest.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'-')
        })
}

/// Whether `value` plainly grants no access: a switch, a number, a path, an address or a well-known setting.
pub fn is_harmless(value: &[u8]) -> bool {
    let settings =
        ["production", "development", "preview", "staging", "default", "debug", "info", "warn", "error"];
    let value = value.trim_ascii();
    // A shortcut for tokens: a long value with capitals and no slash is none of the harmless kinds below.
    if value.len() > 16
        && value.iter().any(u8::is_ascii_uppercase)
        && memchr::memchr2(b'/', b'\\', value).is_none()
    {
        return false;
    }
    let is_number = || {
        value.iter().all(|&byte| byte.is_ascii_digit() || b".:".contains(&byte))
            && value.split(|byte| b".:".contains(byte)).all(|digits| digits.len() <= 10)
    };
    let is_bare_url = || {
        let Some(address) = after_scheme(value) else { return false };
        let mut segments = address.split(|byte| b"/?&=#".contains(byte)).skip(1);
        is_url(value) && !address.contains(&b'@') && !segments.any(is_random)
    };
    is_switch(value)
        || is_number()
        || is_one_of(&settings, value)
        || is_path(value)
        || is_bare_url()
        || is_host(value)
        || is_cloud_region(value)
}

/// Whether `value` looks like configuration that nobody would choose as a secret.
pub(super) fn is_setting(value: &[u8]) -> bool {
    let is_word = |word: &[u8]| {
        !word.is_empty() && word.iter().all(|&byte| byte.is_ascii_alphabetic() || b"-_ ".contains(&byte))
    };
    let digits = value.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_amount = (1..=10).contains(&digits) && is_word(&value[digits..]) && value.len() <= digits + 8;
    let is_list = value.contains(&b',') && value.split(|&byte| byte == b',').all(is_word);
    // `certs/server.key`, `org.acme.Serializer`, `ops@acme.test`.
    let is_dotted = memchr::memrchr(b'.', value).is_some_and(|dot| {
        let last = &value[dot + 1..];
        let is_extension = (2..=4).contains(&last.len()) && last[0].is_ascii_lowercase();
        (is_extension || is_word(last))
            && value.iter().all(|&byte| is_token_byte(byte) || b"@:\\".contains(&byte))
    });
    let is_version_range = matches!(value, [b'^' | b'~', version @ ..] if is_harmless(version));
    is_amount
        || is_version_range
        || is_list
        || is_dotted
        || value.starts_with(b"arn:")
        || is_placeholder(value)
        || is_harmless(value)
}

/// Starts the password that the broker makes up for a database. 32 hex digits follow.
pub const DATABASE_STAND_IN: &str = "envsieve_";

/// Whether `value` is such a password. It is good for one run, and so is no secret where a child has saved it.
pub fn is_database_stand_in(value: &[u8]) -> bool {
    value
        .strip_prefix(DATABASE_STAND_IN.as_bytes())
        .is_some_and(|rest| rest.len() == 32 && super::random::is_hex(rest))
}

/// `$NAME`, `$(NAME)`, `${NAME}`, `{{ name }}`, `<name>`, or something already masked or replaced.
pub fn is_placeholder(value: &[u8]) -> bool {
    match value {
        [b'$', b'(', .., b')'] | [b'$', b'{', .., b'}'] | [b'{', b'{', .., b'}'] | [b'<', .., b'>'] => true,
        [b'$', b'(' | b'{', rest @ ..] | [b'{', b'{', rest @ ..] => !is_random(rest),
        [b'$', name @ ..] => {
            name.iter().all(|&byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
        }
        _ => {
            value.starts_with(b"[redacted")
                || is_database_stand_in(value)
                || value.iter().all(|&byte| byte == b'*')
        }
    }
}

/// `word` without the quotes around it.
pub fn unquoted(word: &[u8]) -> &[u8] {
    let is_quote = |byte: &&u8| matches!(byte, b'"' | b'\'');
    let word = &word[word.iter().take_while(is_quote).count()..];
    &word[..word.len() - word.iter().rev().take_while(is_quote).count()]
}

/// Too short, or too much like a word or a number, to be told from ordinary text.
pub fn is_weak(value: &[u8]) -> bool {
    let is_word = || {
        value[0].is_ascii_alphabetic()
            && (value[1..].iter().all(u8::is_ascii_lowercase) || value.iter().all(u8::is_ascii_uppercase))
    };
    value.len() < 6 || (value.len() < 12 && (is_word() || value.iter().all(u8::is_ascii_digit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_words_and_numbers_are_weak() {
        assert!(["a1!", "postgres", "Welcome", "12345678901"].iter().all(|value| is_weak(value.as_bytes())));
        assert!(!["hunter2", "123456789012", "xKqWpZ"].iter().any(|value| is_weak(value.as_bytes())));
    }

    #[test]
    fn base64_that_starts_with_a_slash_is_no_path() {
        assert!(is_path(b"/tmp/ssh-Xk3f9Qa1/agent.4411"));
        assert!(!is_path(b"/k9Jd2/Qm7Xw4Tb7Yc1VdZr8Kq2Lm9Hs5Ne3Pa6U"));
    }
}
