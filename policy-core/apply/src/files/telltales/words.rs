//! What a word says of the next, and what it looks like itself.

use policy_secrets::secret::evidence::{Look, is_typed_password, look};
use policy_secrets::secret::name::{self, Reading};
use policy_secrets::secret::shape;

use crate::files::plain::{is_listed, is_plain};

/// The last words of names that only a password follows. `pass` and `passwd` are programs too.
const PASSWORDS: &str = "password passphrase passcode psk pin requirepass";
/// A command with one of these logs in.
pub(super) const LOGS_IN: &str = "login logon signin connect unlock unseal -u --user --username";
/// What is said of a password, besides its value.
const REMARKS: &str = "empty blank set unset wrong correct valid invalid missing given known shown hidden used needed \
                       stored saved below above present available provided specified supplied entered passed \
                       changed expired encrypted string password stdin";

/// The runs of `text` between blanks, quotes and the signs that keep the parts of a login apart.
pub(super) fn pieces(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let pieces = text.split(|byte| byte.is_ascii_whitespace() || b"\"'`=:,;(){/".contains(byte));
    pieces.filter(|piece| !piece.is_empty())
}

/// As `password`, `wifi-sec.psk` and `-storepass` do.
pub(super) fn names_a_password(word: &[u8]) -> bool {
    let last = word.rsplit(|byte| b"-_.".contains(byte)).next().unwrap_or(word);
    match word {
        // What follows it depends on the program, and is judged with its options.
        b"--password" => false,
        [b'-', ..] => !word.contains(&b'=') && name::read(word) == Reading::Password,
        _ => is_listed(PASSWORDS, last) && !word.contains(&b'$'),
    }
}

/// As `token`, `aws_secret_access_key` and `login` do.
pub(super) fn names_a_credential(word: &[u8]) -> bool {
    let is_name = word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:".contains(byte));
    is_name && (name::read(word).is_credential() || (!word.starts_with(b"-") && is_listed(LOGS_IN, word)))
}

/// Whether `word` may be a password at all. OpenSSL's `file:` and `fd:` say where to find one.
pub(super) fn is_a_value(word: &[u8]) -> bool {
    !["-", "${", "file:", "fd:", "pass:"].iter().any(|start| word.starts_with(start.as_bytes()))
        && look(word) > Look::Inert
        && !is_listed(REMARKS, word)
}

/// Random, and in an alphabet that hashes and patterns do not use.
pub(super) fn is_a_key(word: &[u8]) -> bool {
    word.len() >= 16
        && !word.starts_with(b"-")
        && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
        && shape::is_random_mixed(word)
}

/// Whether `word` has a digit, and is unlike the name of a file, a host, a user or an algorithm.
pub(super) fn is_no_name(word: &[u8]) -> bool {
    let may_be_an_address = word.iter().any(|byte| b" .@:".contains(byte));
    word.first().is_some_and(u8::is_ascii_alphanumeric)
        && word.iter().any(u8::is_ascii_digit)
        && look(word) >= if may_be_an_address { Look::Random } else { Look::Chosen }
        && !is_plain(b"", word)
}

/// Whether `word` is spelt as passwords are, and not as a name with numbers, such as `Py311Torch2` or `Debian#311`:
/// it has a symbol, or several digits stand for letters.
pub(super) fn is_ornate(word: &[u8]) -> bool {
    let for_letters =
        word.array_windows().filter(|[one, next]| one.is_ascii_digit() && next.is_ascii_lowercase());
    let has_symbol = word.iter().any(|&byte| byte.is_ascii_punctuation() && byte != b'#');
    is_typed_password(word) && (has_symbol || for_letters.count() > 1)
}
