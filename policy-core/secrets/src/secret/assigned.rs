//! Decides whether a value assigned to a name is a credential, or only code, a reference or a sample.
//!
//! Agents print source code and then save it again, so a mask in `token = getToken()` does harm.

use policy_syntax::shell::is_name_byte;

use super::evidence::{Look, look};
use super::name::{Reading, is_variable};
use super::{random, shape, token};

/// How the value is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Quoted,
    /// Unquoted, in a place where values are literal text: a dotenv line, a URL's query, a flag.
    Bare,
    /// Unquoted after a name that starts its line, as in YAML or INI. It may be code.
    Line,
    /// Unquoted, in a place where an unquoted value is nearly always code.
    Expression,
}

fn has_any(value: &[u8], words: &[&str]) -> bool {
    let value = value.to_ascii_lowercase();
    words.iter().any(|word| memchr::memmem::find(&value, word.as_bytes()).is_some())
}

/// Whether `value` looks like a made-up value from an example, a test or documentation.
pub fn is_sample(value: &[u8]) -> bool {
    let anywhere =
        ["example", "changeme", "placeholder", "xxxxx", "*****", "...", "redacted", "0123456789", "abcdefg"];
    let spelt = [
        "your", "sample", "dummy", "fake", "test", "change", "replace", "insert", "foo", "todo", "xxx",
        "abc123",
    ];
    has_any(value, &anywhere) || (!shape::is_drawn(value) && has_any(value, &spelt))
}

/// A variable, a template or a format that something fills in.
fn is_reference(value: &[u8]) -> bool {
    let is_name = |name: &[u8]| {
        name.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_.:".contains(&byte))
            && !shape::is_random(name)
    };
    let is_filled_in = |text: &[u8]| {
        let opens = |pair: &[u8; 2]| {
            matches!(pair, b"${" | b"$(" | b"{{" | b"#{" | b"%(" | b"%s" | b"{}" | b"<%" | b"\\(")
        };
        let braces = text.split(|&byte| byte == b'{').skip(1);
        text.array_windows().any(opens)
            || braces.filter_map(|rest| Some(&rest[..memchr::memchr(b'}', rest)?])).any(is_name)
    };
    // A generated password may contain `${` or `%s` by chance, so a long random value is not a template.
    let is_generated = value.len() >= 16 && random::evidence(value).sum::<i32>() > 16 * value.len() as i32;
    match value {
        [b'%' | b'@', name @ .., b'%' | b'@'] | [b'$' | b'@' | b':' | b'*' | b'&' | b'!', name @ ..]
            if is_name(name) =>
        {
            true
        }
        _ if is_generated => false,
        _ => {
            shape::is_placeholder(value)
                || value.starts_with(b"$") && value.contains(&b'_')
                || is_filled_in(value)
        }
    }
}

/// Whether `value` is an identifier, alone or at the start of a call, an index, a member access or a type.
fn is_code(value: &[u8]) -> bool {
    let value = &value[value.iter().take_while(|byte| b"&*!([{<-~$@\\".contains(byte)).count()..];
    let length = value.iter().take_while(|&&byte| is_name_byte(byte)).count();
    let (head, rest) = value.split_at(length);
    let goes_on = match rest {
        [b'(' | b'[' | b'<' | b'{', ..]
        | [b':', b':', ..]
        | [b'-', b'>', ..]
        | [b'?' | b'!', b'.' | b'(', ..] => true,
        [b'.', next, ..] => next.is_ascii_alphabetic() || *next == b'_',
        _ => false,
    };
    let is_identifier = rest.is_empty() && (head.contains(&b'_') || !head.iter().any(u8::is_ascii_digit));
    head.is_empty() || head.starts_with(b"0x") && head.len() < 32 || goes_on || is_identifier
}

/// Whether the words of `value` read like a label or a message rather than a passphrase.
fn is_prose(value: &[u8]) -> bool {
    let common = [
        "a", "an", "the", "is", "are", "be", "to", "of", "for", "in", "on", "or", "and", "not", "no", "with",
        "if", "as", "await", "must", "this", "enter", "invalid", "required", "new", "de", "la", "le", "del",
        "di", "das", "der",
    ];
    let words = || value.split(|&byte| byte == b' ');
    let is_common = |word: &[u8]| common.iter().any(|common| word.eq_ignore_ascii_case(common.as_bytes()));
    let is_plain = !value.iter().any(u8::is_ascii_digit);
    !value.is_ascii()
        || (is_plain && (words().count() < 3 || value[0].is_ascii_uppercase() || words().any(is_common)))
        || words().filter(|word| is_common(word)).count() > 1
        || words().count() > 24
}

/// Whether `value`, assigned to `name`, is a credential.
pub(crate) fn is_credential(name: &[u8], reading: Reading, syntax: Syntax, value: &[u8]) -> bool {
    if value.len() < 6 || value.starts_with(b"-----") || is_reference(value) || is_sample(value) {
        return false;
    }
    match look(value) {
        Look::Inert | Look::Setting => false,
        Look::Token => true,
        Look::Random | Look::Key => is_drawn_credential(name, reading, syntax, value),
        look if reading == Reading::Password => is_chosen_password(name, syntax, look, value),
        Look::Chosen if reading == Reading::Credential => {
            let is_mixed =
                value.iter().any(u8::is_ascii_digit) && value.iter().copied().all(token::is_token_byte);
            let is_text = syntax == Syntax::Quoted || (syntax == Syntax::Bare && !is_code(value));
            is_mixed
                && is_text
                && value.len() >= 12
                && !names_a_credential(value)
                && !is_bookmark(name, value)
        }
        Look::Words | Look::Chosen => false,
    }
}

/// Whether `value` itself contains a word for a credential. It is then usually a field's name, a message or
/// test data: `PASSWORD = "db.password"`, `"secret123"`.
pub(crate) fn names_a_credential(value: &[u8]) -> bool {
    has_any(value, &["pass", "pwd", "secret", "token", "key", "auth", "cred"])
}

/// Whether this "token" only identifies a request, a version or a page of results, and so grants no access.
fn is_bookmark(name: &[u8], value: &[u8]) -> bool {
    let is_id = random::is_hex(value) && (value.contains(&b'-') || value.len() < 20);
    let opens = is_variable(name)
        || has_any(name, &["secret", "access", "pass"])
        || name.eq_ignore_ascii_case(b"token");
    has_any(name, &["next", "continuation", "idempoten"]) && !is_variable(name)
        || is_id && !opens && !(value.len() >= 20 && has_any(name, &["api", "auth"]))
}

fn is_drawn_credential(name: &[u8], reading: Reading, syntax: Syntax, value: &[u8]) -> bool {
    let is_plain = value.iter().copied().all(token::is_token_byte);
    match (reading, syntax) {
        _ if is_bookmark(name, value) => false,
        // Names like `key` and `cacheKey` hold hashes and test vectors. A service's key is usually named like
        // an environment variable: `STRIPE_KEY`.
        (Reading::Ambiguous, _) => {
            is_plain
                && value.len() >= 20
                && is_variable(name)
                && name.ends_with(b"_KEY")
                && !name.starts_with(b"GPG")
        }
        (_, Syntax::Quoted | Syntax::Bare) => is_plain || reading == Reading::Password || is_variable(name),
        _ if is_plain && !value.contains(&b'.') => true,
        (_, Syntax::Line) => !is_code(value) && !value.iter().any(|byte| b"\"'".contains(byte)),
        (_, Syntax::Expression) => false,
    }
}

fn is_chosen_password(name: &[u8], syntax: Syntax, look: Look, value: &[u8]) -> bool {
    let has_digit = value.iter().any(u8::is_ascii_digit);
    let has_symbol = shape::has_symbol(value);
    if names_a_credential(value) && !(has_digit && has_symbol) {
        return false;
    }
    if value.contains(&b' ') {
        // An unquoted value with spaces is a type or an expression, unless it consists only of plain words.
        let is_word = |word: &[u8]| {
            word.first().is_some_and(u8::is_ascii_alphanumeric)
                && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"!-".contains(byte))
        };
        let is_text = syntax == Syntax::Quoted
            || (syntax == Syntax::Line && value.split(|&byte| byte == b' ').all(is_word));
        return is_text && !is_prose(value);
    }
    match syntax {
        Syntax::Quoted => look == Look::Chosen && (has_digit || !is_code(value)),
        Syntax::Bare if is_variable(name) && value.iter().all(u8::is_ascii_alphanumeric) => true,
        Syntax::Bare | Syntax::Line => look == Look::Chosen && !is_code(value),
        Syntax::Expression => false,
    }
}
