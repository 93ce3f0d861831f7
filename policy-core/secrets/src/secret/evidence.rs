//! Decides from a name and its value whether the value is a credential. The less the name suggests a secret,
//! the more the value must look like one.

use policy_syntax::url;

use super::name::{self, Reading};
use super::{random, shape, token};

/// What a value looks like, ordered from least to most like a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    /// A switch, an option, a path or a vault's address: `true`, `optional`, `/run/token`, `op://dev/shop/key`.
    Inert,
    /// A number, an address, a file's or a class's name, a list of words: `30s`, `db.test`, `a,b`.
    Setting,
    /// A few words: `acme-shop`, `SHOP-1234`.
    Words,
    /// Like a password that a person chose: `hunter22`, `Tr!cky`, or many words.
    Chosen,
    /// Randomly generated. That includes hashes and ids.
    Random,
    /// So long, and in so wide an alphabet, that it is a key under nearly any name.
    Key,
    /// In an issuer's format.
    Token,
}

pub fn look(value: &[u8]) -> Look {
    // A drawn password may start as a pointer does.
    let is_pointer = shape::is_pointer(value) && !shape::is_random(value);
    if shape::is_switch(value) || shape::is_option(value) || shape::is_path(value) || is_pointer {
        Look::Inert
    } else if token::is_known_token(value) {
        Look::Token
    } else if url::is_url(value) || shape::is_digest(value) {
        Look::Setting
    } else if shape::is_drawn(value) {
        if is_key(value) { Look::Key } else { Look::Random }
    } else if shape::is_setting(value) {
        Look::Setting
    } else if is_chosen(value) {
        Look::Chosen
    } else {
        Look::Words
    }
}

/// Whether a random `value` is a key rather than a hash or an id.
fn is_key(value: &[u8]) -> bool {
    let (lead, rest) = value.split_at(token::lead(value));
    // Ids have a word in front, as in `price_1Mo…`, or are shorter.
    let shortest = if value.iter().all(u8::is_ascii_alphanumeric) { 24 } else { 32 };
    let is_wide = rest.iter().any(u8::is_ascii_lowercase) && rest.iter().any(u8::is_ascii_uppercase);
    (is_wide && rest.len() >= shortest && rest.iter().all(|&byte| token::is_token_byte(byte) && byte != b'.'))
        || (rest.len() >= 20 && name::read(lead).is_credential())
}

/// Letters run into digits, or there is a symbol that names do not have.
pub(super) fn is_like_a_password(value: &[u8]) -> bool {
    let is_joined =
        |pair: &[u8; 2]| pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic);
    // `v2` and `s3` are words.
    let mixes = |word: &[u8]| word.len() >= 6 && word.array_windows().any(is_joined);
    value.split(|byte| !byte.is_ascii_alphanumeric()).any(mixes)
        || (value.len() >= 6 && shape::has_symbol(value))
}

/// One word with both letter cases and a digit, as rules for passwords demand: `Maple402!`.
pub fn is_typed_password(value: &[u8]) -> bool {
    (8..=32).contains(&value.len())
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&*?@^".contains(byte))
        && [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit]
            .iter()
            .all(|is| value.iter().any(is))
}

fn is_chosen(value: &[u8]) -> bool {
    value.len() >= 20
        || is_like_a_password(value)
        || (value.len() >= 12
            && value.iter().any(u8::is_ascii_digit)
            && value.iter().any(u8::is_ascii_lowercase))
        || (value.len() >= 12 && random::is_hex(value))
}

/// Whether the value as a whole is a credential, given what its name says.
pub fn is_credential(reading: Reading, value: &[u8]) -> bool {
    let needed = match reading {
        Reading::Public => return false,
        // A password may well start with a slash, and a path has more than one.
        Reading::Password if shape::is_path(value) => return memchr::memchr_iter(b'/', value).count() == 1,
        Reading::Password | Reading::Credential => Look::Setting,
        Reading::Ambiguous => Look::Chosen,
        Reading::NearCredential => Look::Random,
        Reading::Plain | Reading::Label if value.len() < 20 => return false,
        Reading::Plain | Reading::Label => Look::Key,
        Reading::Identifier => return token::is_known_token(value),
    };
    look(value) >= needed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_rank_by_how_much_they_look_like_a_secret() {
        let values = [
            "/run/token",
            "15 minutes",
            "acme-shop",
            "hunter22",
            "9f2c4e71ab03d85619fe7a40c2b8d3e5",
            "Zr8Kq2Lm9Xw4Tb7Yc1VdHs5Ne3Pa6UqT",
            "ghp_Zr8Kq2Lm9Xw4Tb7Yc1Vd",
        ];
        let looks = values.map(|value| look(value.as_bytes()));
        assert!(looks.is_sorted_by(|a, b| a < b), "{looks:?}");
    }

    #[test]
    fn an_ambiguous_name_leaves_it_to_the_value() {
        assert!(is_credential(Reading::Ambiguous, b"hunter22"));
        assert!(!is_credential(Reading::Ambiguous, b"customer_id"));
    }
}
