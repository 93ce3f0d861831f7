//! What a value looks like.

/// How issuers start their tokens.
const TOKEN_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "pypi-",
    "hf_",
    "SG.",
    "hvs.",
    "dop_v1_",
    "dckr_pat_",
    "AGE-SECRET-KEY-",
    "sb_secret_",
    "xai-",
    "gsk_",
];

fn is_one_of(words: &[&str], value: &[u8]) -> bool {
    words.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

pub(crate) fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'+' | b'/' | b'=' | b'~')
}

/// Empty, or on or off.
pub(crate) fn is_switch(value: &[u8]) -> bool {
    value.len() <= 5
        && is_one_of(&["", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null"], value)
}

/// A word that chooses how credentials are handled, and is none.
pub(crate) fn is_option(value: &[u8]) -> bool {
    is_one_of(
        &["same-origin", "include", "omit", "required", "optional", "enabled", "disabled", "auto"],
        value,
    )
}

/// How often neighbours change between digit, small and capital letter, a word's capital aside.
fn changes(value: &[u8]) -> usize {
    let changed = |a: &u8, b: &u8| {
        (a.is_ascii_lowercase() && b.is_ascii_uppercase())
            || (a.is_ascii_alphabetic() && b.is_ascii_digit())
            || (a.is_ascii_digit() && b.is_ascii_alphabetic())
    };
    value.iter().zip(value.iter().skip(1)).filter(|(a, b)| changed(a, b)).count()
}

/// Whether a machine drew the value, as opposed to a person spelling it. Random hex and base62
/// change class at about 45% of their characters; words and camelCase at under 20%.
pub(crate) fn is_random(value: &[u8]) -> bool {
    let share = if value.iter().any(u8::is_ascii_digit) { 20 } else { 28 };
    value.len() >= 12
        && changes(value) * 100 >= value.len() * share
        && !value.iter().any(u8::is_ascii_whitespace)
}

/// Random, and in an alphabet that hashes and UUIDs do not use.
pub(crate) fn is_random_mixed(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_lowercase) && value.iter().any(u8::is_ascii_uppercase) && is_random(value)
}

pub(crate) fn is_known_token(value: &[u8]) -> bool {
    let issued = |prefix: &&str| {
        value.strip_prefix(prefix.as_bytes()).is_some_and(|rest| rest.len() >= 16 && changes(rest) >= 2)
    };
    let is_jwt = || value.starts_with(b"eyJ") && value.iter().filter(|&&byte| byte == b'.').count() == 2;
    value.len() >= 20
        && (TOKEN_PREFIXES.iter().any(issued) || is_jwt())
        && value.iter().copied().all(is_token_byte)
}

/// So long and so random that it is a key under any name.
pub(crate) fn is_long_key(value: &[u8]) -> bool {
    (32..=256).contains(&value.len())
        && value.iter().all(|&byte| is_token_byte(byte) && byte != b'.')
        && !is_path(value)
        && is_random_mixed(value)
        && changes(value) * 10 >= value.len() * 3
}

/// Whether text that stands where a name belongs may be a credential that slipped there.
pub(crate) fn could_be_a_value(text: &[u8]) -> bool {
    let is_drawn =
        |word: &[u8]| word.len() >= 16 && is_random_mixed(word) && changes(word) * 10 >= word.len() * 3;
    text.len() >= 16
        && text.iter().any(u8::is_ascii_lowercase)
        && (text.split(|byte| !byte.is_ascii_alphanumeric()).any(is_drawn)
            || super::login::url_password(text).is_some())
}

pub(crate) fn is_path(value: &[u8]) -> bool {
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
    changes(first) <= 2 && !(is_base64 && is_random_mixed(rest))
}

/// What follows `scheme://`.
pub(crate) fn after_scheme(value: &[u8]) -> Option<&[u8]> {
    memchr::memchr(b':', value)?;
    let length = value
        .iter()
        .take(32)
        .position(|&byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'+' | b'.' | b'-' | b':'))?;
    value.get(length.checked_sub(1).filter(|&length| length > 0)?..)?.strip_prefix(b"://")
}

pub(crate) fn is_url(value: &[u8]) -> bool {
    after_scheme(value).is_some() && !value.iter().any(u8::is_ascii_whitespace)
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

/// Plainly opens nothing: a switch, a number, a path, an address or a well-known setting.
pub(crate) fn is_harmless(value: &[u8]) -> bool {
    let settings =
        ["production", "development", "preview", "staging", "default", "debug", "info", "warn", "error"];
    let value = value.trim_ascii();
    // Capitals and no slash, as in nearly every token, rule out all but a word.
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

/// The length of the words that lead up to a token's random part, as in `sk-ant-api03-`.
pub(crate) fn lead(value: &[u8]) -> usize {
    let mut lead = 0;
    for piece in value.split_inclusive(|byte| b"-_ :".contains(byte)) {
        let is_word =
            piece.len() <= 16 && changes(piece) <= 1 && !piece.first().is_some_and(u8::is_ascii_digit);
        let capitals = piece.iter().skip(1).any(u8::is_ascii_uppercase);
        if !is_word || capitals || value.len() < lead + piece.len() + 16 {
            break;
        }
        lead += piece.len();
    }
    if lead <= 32 && value.get(lead..).is_some_and(is_random) { lead } else { 0 }
}

/// Too short or too much like a word to be told from ordinary text.
pub(crate) fn is_weak(value: &[u8]) -> bool {
    value.len() < 6
        || (value.len() < 12
            && (value.iter().all(u8::is_ascii_lowercase) || value.iter().all(u8::is_ascii_uppercase)))
}
