//! Passwords that nobody chose: the words that sample files and local servers come with.
//!
//! Anyone would guess one, so masking it protects nothing. And source code is full of the same words, as in
//! `connect(password=password)`, which an agent would save again with the mask in it.

use super::shape::is_weak;

/// Each of these is a whole stock value, once its letter case and separators are gone.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    // What the value is.
    "password", "passwd", "pass", "pwd", "passphrase", "secret", "token", "key", "apikey", "apitoken",
    "apisecret", "secretkey", "accesskey", "accesstoken", "clientsecret", "mypassword", "mysecret",
    // That it is not set yet.
    "changeme", "changeit", "changethis", "replaceme", "example", "sample", "placeholder", "dummy", "fake",
    "todo", "tbd", "unset", "undefined", "empty", "default", "foo", "bar", "foobar",
    // Where it is used.
    "test", "testing", "demo", "dev", "development", "local",
    // The logins that servers come with.
    "admin", "root", "guest", "postgres", "postgresql", "mysql", "mariadb", "mongo", "mongodb", "redis",
    "rabbitmq", "elastic", "minio", "minioadmin",
];

/// The first words of a value that tells the reader to fill it in, such as `your-api-key-here`.
const REQUESTS: &[&str] = &["your", "change", "changeme", "replace", "insert", "enter", "put", "example"];
/// The other words of such a value, besides `WORDS` and those of its name.
#[rustfmt::skip]
const FILLERS: &[&str] = &[
    "me", "it", "this", "with", "a", "to", "in", "goes", "here", "please", "own", "api", "access", "client",
    "db", "database", "value", "production",
];

/// No stock value is longer, so a long one is not looked at.
const LONGEST: usize = 64;

fn words(text: &[u8]) -> Vec<Vec<u8>> {
    let words = text.split(|byte| b"-_ ".contains(byte)).filter(|word| !word.is_empty());
    words.map(<[u8]>::to_ascii_lowercase).collect()
}

fn is_in(list: &[&str], word: &[u8]) -> bool {
    list.iter().any(|listed| listed.as_bytes() == word)
}

/// Whether `part` of the value `whole` is a stock password. `names` are its variable's and its field's. Every
/// word must be accounted for, so a password that merely has such a word in it is none.
pub(super) fn is_stock(part: &[u8], whole: &[u8], names: [&[u8]; 2]) -> bool {
    if part.len() > LONGEST {
        return false;
    }
    let (own, names) = (words(part), names.map(words));
    let (Some(first), joined) = (own.first(), own.concat()) else { return false };
    let is_of_name = |word: &Vec<u8>| names.iter().any(|name| name.contains(word));
    let is_request = || {
        let is_known = |word| [WORDS, REQUESTS, FILLERS].iter().any(|list| is_in(list, word));
        is_in(REQUESTS, first) && own.iter().all(|word| is_known(word) || is_of_name(word))
    };
    let repeats_user = || memchr::memmem::find(whole, &[b"://", part, b":", part, b"@"].concat()).is_some();
    is_in(WORDS, &joined)
        || joined.iter().all(|&byte| byte == b'x')
        || names.iter().any(|name| name.concat() == joined)
        || (is_weak(part) && (is_of_name(&joined) || repeats_user()))
        || is_request()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(value: &str) -> bool {
        is_stock(value.as_bytes(), value.as_bytes(), [b"ACME_DB_PASSWORD", b""])
    }

    #[test]
    fn samples_and_a_values_own_name_are_stock() {
        for value in ["Password", "CHANGE_ME", "acme", "acme-db-password", "your_acme_key_here", "xxxx-xxxx"]
        {
            assert!(judge(value), "{value}");
        }
        assert!(is_stock(b"shop", b"postgres://shop:shop@db", [b"URL", b""]));
    }

    #[test]
    fn a_password_that_only_has_such_a_word_is_not() {
        for value in ["password1", "acme2027", "my-secret-password", "your-heron-key", "changeme!", "---"] {
            assert!(!judge(value), "{value}");
        }
    }
}
