//! Tells a credential that is spelt out from a mention of one.
//!
//! Masking errs towards calling text a secret, since a wrong guess costs little there. In a pod a wrong
//! guess is a refusal, and scripts are full of `TOKEN=$(…)`. Each *candidate* that `parts::credentials_in` finds
//! is therefore checked again, more strictly.

use std::borrow::Cow;

use policy_syntax::url;

use super::name::{self, Reading};
use super::{parts, shape};

/// The limit on recursion when the words after a candidate's first are searched again.
const DEEPEST: u8 = 8;
/// A flag or field with one of these endings says where a credential is, and does not hold it.
const INDIRECT_ENDINGS: [&str; 9] = ["stdin", "file", "path", "fd", "env", "name", "ref", "from", "prompt"];

/// Whether a credential is spelt out somewhere in `text`, whose name has this `reading`.
pub fn holds_credential(reading: Reading, text: &str) -> bool {
    // A leading dash is trimmed so that the default in `${NAME:-default}` is seen.
    let mut words =
        text.split(|c| !is_identifier(c) && !"-.+/~".contains(c)).map(|word| word.trim_start_matches('-'));
    words.any(|word| shape::is_known_token(word.as_bytes())) || search(reading, text, 0)
}

fn search(reading: Reading, text: &str, depth: u8) -> bool {
    // A percent-decoded copy is skipped, since only the written candidate has a position in the text.
    parts::credentials_in(reading, text.as_bytes()).iter().filter(|part| !part.is_copy).any(|part| {
        let candidate = String::from_utf8_lossy(&part.bytes);
        let place = match &part.bytes {
            Cow::Borrowed(bytes) => bytes.first().and_then(|first| text.as_bytes().element_offset(first)),
            Cow::Owned(_) => None,
        };
        // A candidate that was decoded, or taken from JSON, has no text around it. It is treated as quoted.
        let before = place.and_then(|at| text.get(..at)).unwrap_or("\"");
        let field = match &part.field {
            Some(field) => String::from_utf8_lossy(field),
            None => last_name(before).into(),
        };
        // Where a field's end is in doubt, a candidate runs on into the next words of a command.
        let (word, rest) = candidate.split_once(char::is_whitespace).unwrap_or((&candidate, ""));
        is_spelt_out(word, &field, before) || (depth < DEEPEST && search(reading, rest, depth + 1))
    })
}

/// The flag or name that `before` ends with.
fn last_name(before: &str) -> &str {
    let before = before.trim_end_matches([' ', '"', '\'', '=']);
    before.rsplit_once(|c: char| !is_identifier(c) && c != '-').map_or(before, |(_, name)| name)
}

fn is_identifier(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether `word` is a literal credential. It is the value of `field`, and `before` is the text ahead of it.
fn is_spelt_out(word: &str, field: &str, before: &str) -> bool {
    let is_quoted = before.ends_with(['"', '\'']) || word.starts_with(['"', '\'']);
    let value =
        word.trim_start_matches(['"', '\'', '\\']).trim_end_matches(['"', '\'', '\\', ';', ',', ')', '}']);
    if is_expansion(word) || before.ends_with(['$', '{']) {
        return has_random_piece(value);
    }
    if only_looks_like_login(before) {
        return false;
    }
    let field = field.to_ascii_lowercase();
    if is_location(value) || INDIRECT_ENDINGS.iter().any(|ending| field.ends_with(ending)) {
        return false;
    }
    if shape::is_random(value.as_bytes()) {
        return true;
    }
    if value.len() < 3 || value.starts_with(['-', '=']) || (!is_quoted && is_code(word, before)) {
        return false;
    }
    if is_prose(value, before) {
        return false;
    }
    // Plain words after `--secret` or `key=` are usually the name of something. They count as a credential
    // only in a password field, or after the colon of `user:password`.
    let is_words = !value.contains(|c: char| c.is_ascii_digit())
        && !shape::has_symbol(value.trim_end_matches(['!', '?']).as_bytes());
    let is_password = name::read(field.as_bytes()) == Reading::Password || field == "pwd";
    let is_in_login = before.ends_with(':');
    !is_words || is_password || is_in_login
}

/// Whether the colon that `before` ends with is that of a package URL or of `date -u +%H:%M`.
fn only_looks_like_login(before: &str) -> bool {
    before.ends_with("pkg:") || matches!(before.as_bytes(), [.., b'%', _, b':'])
}

/// Whether `value` is the word after a colon in a message, as in `echo "PASS: all 3 found"`, or names a
/// scheme such as `AWS4-HMAC-SHA256`.
fn is_prose(value: &str, before: &str) -> bool {
    let line = before.rsplit_once('\n').map_or(before, |(_, line)| line);
    let is_in_message =
        line.strip_suffix(": ").is_some_and(|lead| lead.trim_start().contains([' ', '"', '\'']));
    let is_mixed = |piece: &str| piece.len() >= 6 && piece.contains(|c: char| c.is_ascii_digit());
    let is_plain =
        !value.split(['-', '_', '.']).any(is_mixed) && !value.contains(['!', '#', '%', '&', '*', '@']);
    is_plain && (is_in_message || (value.contains('-') && !value.contains(char::is_lowercase)))
}

/// Whether a shell, a template or a format string fills some of `word` in.
pub fn is_expansion(word: &str) -> bool {
    let is_variable = |(at, _): (usize, &str)| {
        let (before, name) = (&word[..at], &word[at + 1..]);
        // `pa$sword` is a password, while `$token` and `user:$TOKEN` are not.
        name.starts_with(['(', '{'])
            || (!before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '$')
                && name.starts_with(is_identifier))
            || (name.len() >= 3 && name.bytes().take(3).all(|byte| byte.is_ascii_uppercase() || byte == b'_'))
    };
    word.match_indices('$').any(is_variable)
        || word.contains("{{")
        || word.trim_start_matches(['"', '\'', 'f']).starts_with(['{', '`', '<'])
        || word.trim_matches(['"', '\'']).starts_with("%s")
}

/// Whether `text` has a long random-looking piece, such as the default in `${TOKEN:-…}`.
pub fn has_random_piece(text: &str) -> bool {
    let mut pieces = text.split(|c: char| !c.is_ascii_alphanumeric());
    pieces.any(|piece| {
        piece.len() >= 16
            && piece.contains(|c: char| c.is_ascii_digit())
            && shape::is_random(piece.as_bytes())
    })
}

/// Whether `value` is a path or URL that says where a credential is. A credential inside a URL is found
/// separately, as a candidate of its own.
pub fn is_location(value: &str) -> bool {
    let files =
        [".pem", ".key", ".pub", ".crt", ".json", ".txt", ".yaml", ".yml", ".p12", ".pk8", ".jks", ".gpg"];
    let value = value.trim_start_matches('@');
    let has_folder = value.matches('/').count() > 1 || files.iter().any(|ending| value.ends_with(ending));
    (shape::is_path(value.as_bytes()) && (has_folder || !value.contains(|c: char| c.is_ascii_digit())))
        || url::is_url(value.as_bytes())
        || ["file:", "env:"].iter().any(|scheme| value.starts_with(scheme))
        || files.iter().any(|ending| value.ends_with(ending))
}

/// Whether `word`, which is not in quotes, is an expression: `os.getenv(…)`, `args.token`, `f(token=token)`.
fn is_code(word: &str, before: &str) -> bool {
    let after_name = word.trim_start_matches(|c| is_identifier(c) || c == '.');
    let name = &word[..word.len() - after_name.len()];
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let is_member = name.contains('.') && !name.contains(|c: char| c.is_ascii_digit());
    is_member
        || after_name.starts_with(['(', '['])
        || matches!(after_name, "," | ")" | "),")
        || before.ends_with(" = ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_of_a_credential_is_none() {
        for script in [
            r#"curl -H "Authorization: Bearer ${GITHUB_TOKEN}" https://api.test/"#,
            r#"curl -H "Authorization: Bearer $(NAME)" -u "$user:$pass" https://api.test/"#,
            "echo $TOKEN | docker login --password-stdin reg1.test",
            r#"import os; password = os.getenv("PASSWORD")"#,
            "connect(user=user, password=password)",
            "token = process.env.API_TOKEN",
            "--sign-key=file:///etc/keys/private.pk8",
            "PASSWORD=`cat /run/pw`; TOKEN=$(cat /run/token) run",
            "git clone https://oauth2:${token}@git.test/a.git",
            "kubectl create secret generic --secret my-registry-secret",
            r#"echo "PASS: spdxVersion is SPDX-2.3""#,
            "NOW=$(date -u +%Y-%m-%dT%H:%M:%SZ)",
            r#"echo "Authentication token detected!""#,
            "pkg:github/package-url/purl-spec@244fd47e07d1004f0aed9c",
            "password: '{{inputs.parameters.password}}'",
        ] {
            assert!(!holds_credential(Reading::Plain, script), "{script}");
        }
    }

    #[test]
    fn a_credential_is_found_among_mentions() {
        for script in [
            "PASSWORD=$OLD API_KEY=Zr8Kq2Lm9Xw4Tb7Yc1Vd run; done",
            r#"curl -H "Authorization: Bearer Zr8Kq2Lm9Xw4Tb7Yc1Vd" "$URL""#,
            "mysql --password=violet-anchor-19 -h $HOST",
            "PGPASSWORD=swordfish psql",
            "PASSWORD='pa$sw0rd!x'",
            r#"password = "hunter22""#,
            "psql postgres://app:swordfish@${HOST}/db",
            "export GH=${GH:-ghp_Zr8Kq2Lm9Xw4Tb7Yc1VdHs5Ne3Pa6UqTm2Xc} && run",
        ] {
            assert!(holds_credential(Reading::Plain, script), "{script}");
        }
    }
}
