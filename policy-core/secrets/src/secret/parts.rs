//! Finds the *parts* of a value that grant access, such as the password in a URL, and leaves out the rest.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use memchr::memmem;
use policy_syntax::url::{self, Login};
use serde_json::Value;

use super::evidence::{Look, is_credential, look};
use super::name::{self, Reading};
use super::options::Options;
use super::shape::{self, is_placeholder, is_weak};
use super::stock::is_stock;
use super::{Secret, fields, login, token};

pub struct Part<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// The name of the field that holds this part. Even a weak part is masked when it follows that name.
    pub field: Option<Vec<u8>>,
    /// Whether it is the percent-decoded copy of another part that stands in the value as it is written.
    pub is_copy: bool,
}

impl<'a> Part<'a> {
    fn new(bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { bytes: bytes.into(), field: None, is_copy: false }
    }

    fn into_owned<'b>(self) -> Part<'b> {
        Part { bytes: self.bytes.into_owned().into(), field: self.field, is_copy: false }
    }

    fn in_field(field: &[u8], bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { bytes: bytes.into(), field: Some(field.to_vec()), is_copy: false }
    }
}

/// The parts to look for in output and in other variables, given that `value` is secret.
pub fn of<'a>(name: &[u8], value: &'a [u8]) -> Vec<Part<'a>> {
    let value = value.trim_ascii();
    let mut parts = Vec::new();
    let mut is_whole = true;
    if is_structured(value) || is_encoded_document(value) {
        let reading = name::read(name);
        parts = credentials_in(if url::is_url(value) { Reading::NearCredential } else { reading }, value);
        let is_document =
            matches!(value.first(), Some(b'{' | b'[' | b'-')) || url::after_scheme(value).is_some();
        // A generated password may look like a document by chance.
        let is_one_secret = reading == Reading::Password && shape::is_drawn(value) && !url::is_url(value);
        is_whole = parts.is_empty()
            || is_one_secret
            || (!is_document && !is_settings(value) && reading.is_credential());
    }
    if is_whole {
        parts.extend(long_lines(value).chain(members(value)));
        parts.push(Part::new(url::after_scheme(value).unwrap_or(value)));
    }
    parts.retain(|part| !part.bytes.is_empty());
    parts
}

/// The parts of `secret` to mask. A stock password is not one, unless the policy lists the variable.
pub fn to_mask(secret: &Secret) -> Vec<Part<'_>> {
    let name = secret.name.as_bytes();
    let mut parts = of(name, &secret.value);
    parts.retain(|part| {
        let names = [name, part.field.as_deref().unwrap_or(name)];
        secret.declared || !is_stock(&part.bytes, &secret.value, names)
    });
    parts
}

fn is_structured(value: &[u8]) -> bool {
    memchr::memchr3(b':', b'=', b' ', value).or_else(|| memchr::memchr2(b'[', b',', value)).is_some()
}

/// `Server=db;Password=…`, or `host=db password=…`.
fn is_settings(value: &[u8]) -> bool {
    value.split(|byte| b"; \n".contains(byte)).filter(|pair| pair.trim_ascii().contains(&b'=')).count() > 1
}

/// Base64 of a PEM block or of a JSON object, which is how keys are often put into a variable.
fn is_encoded_document(value: &[u8]) -> bool {
    value.len() >= 40 && matches!(value, [b'L', b'S', b'0', b't', ..] | [b'e', b'y' | b'w', ..])
}

pub(super) fn base64_decoded(text: &[u8]) -> Option<Vec<u8>> {
    let text: Vec<u8> =
        text.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
    STANDARD_NO_PAD.decode(text).ok()
}

/// Each key of a list, and the password of `user:password` or `user/password`.
fn members(value: &[u8]) -> impl Iterator<Item = Part<'_>> {
    let user = value.iter().take_while(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()).count();
    let has_user = user >= 2 && matches!(value.get(user), Some(b':' | b'/')) && !url::is_url(value);
    let listed = is_structured(value).then(|| value.split(|byte| b",;: \"'".contains(byte)));
    let pieces = listed.into_iter().flatten().chain(has_user.then(|| &value[user + 1..]));
    // A passphrase is masked whole or not at all, so one of its words counts only if it looks random.
    let needed = if value.contains(&b' ') && !value.contains(&b',') { Look::Random } else { Look::Chosen };
    let is_member = move |piece: &&[u8]| {
        let is_mixed = piece.iter().any(u8::is_ascii_digit) && piece.iter().any(u8::is_ascii_alphabetic);

        let look = look(piece);
        (8..value.len()).contains(&piece.len()) && look >= needed && (is_mixed || look >= Look::Random)
    };
    pieces.filter(|piece| piece.len() >= 8).filter(is_member).map(Part::new)
}

/// The password inside HTTP Basic's base64, as in Docker's `auth` field.
fn basic_password<'b>(token: &[u8]) -> Option<Part<'b>> {
    let pair = base64_decoded(token).filter(|pair| pair.iter().all(u8::is_ascii_graphic))?;
    let password = pair.splitn(2, |&byte| byte == b':').nth(1).filter(|password| !is_weak(password))?;
    Some(Part::new(password.to_vec()))
}

fn long_lines(value: &[u8]) -> impl Iterator<Item = Part<'_>> {
    let lines = memchr::memchr(b'\n', value).map(|_| value.split(|&byte| byte == b'\n'));
    let lines = lines.into_iter().flatten().map(<[u8]>::trim_ascii);
    lines.filter(|line| line.len() >= 8 && !is_weak(line) && !line.starts_with(b"-----")).map(Part::new)
}

/// The credentials inside a URL, a key file, JSON, a header, a connection string or a command line.
pub fn credentials_in(reading: Reading, value: &[u8]) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    gather(reading, value.trim_ascii(), 0, &mut parts);
    parts
}

fn gather<'a>(reading: Reading, value: &'a [u8], depth: u8, parts: &mut Vec<Part<'a>>) {
    if depth < 3
        && is_encoded_document(value)
        && let Some(document) = base64_decoded(value)
    {
        let mut inner = Vec::new();
        gather(reading, document.trim_ascii(), depth + 1, &mut inner);
        parts.extend((!inner.is_empty()).then(|| Part::new(value)));
        return parts.extend(inner.into_iter().map(Part::into_owned));
    }
    if !is_structured(value) {
        return;
    }
    if depth < 3
        && matches!(value.first(), Some(b'{' | b'['))
        && let Ok(json) = serde_json::from_slice(value)
    {
        // In a document that is known to be a credential, any random field may be the secret.
        let unnamed = if reading.is_credential() { Reading::NearCredential } else { Reading::Identifier };
        return json_fields(b"", unnamed, &json, depth, parts);
    }
    if value.len() > 40 && private_keys(value, parts) {
        return;
    }
    let mut options = Options::default();
    for word in value.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).map(shape::unquoted) {
        urls(reading, word, parts);
        push_password(
            options.password_in(word).map(shape::unquoted).or_else(|| login::bare_password(word)),
            parts,
        );
    }
    // A URL's password may even hold a space.
    if value.contains(&b' ')
        && url::after_scheme(value).is_some()
        && memchr::memchr_iter(b'/', value).count() <= 3
    {
        push_password(Login::in_text(value).and_then(|login| login.password), parts);
    }
    fields::for_each(reading, value, |field, secret| {
        parts.extend(percent_decoded(secret));
        parts.extend(basic_password(secret));
        parts.push(Part::in_field(field, secret));
    });
    fields::for_each_announced(value, |secret| {
        parts.extend(basic_password(secret));
        parts.push(Part::new(secret));
    });
}

fn push_password<'a>(password: Option<&'a [u8]>, parts: &mut Vec<Part<'a>>) {
    if let Some(password) = password.filter(|password| !is_placeholder(password)) {
        parts.extend(percent_decoded(password));
        parts.push(Part::new(password));
    }
}

fn json_fields(field: &[u8], unnamed: Reading, json: &Value, depth: u8, parts: &mut Vec<Part<'_>>) {
    let text = match json {
        Value::Object(fields) => {
            return fields
                .iter()
                .for_each(|(key, json)| json_fields(key.as_bytes(), unnamed, json, depth, parts));
        }
        Value::Array(items) => {
            return items.iter().for_each(|json| json_fields(field, unnamed, json, depth, parts));
        }
        Value::String(text) => text.trim().to_owned(),
        Value::Number(number) if name::read(field) == Reading::Password => number.to_string(),
        _ => return,
    };
    let reading = match name::read(field) {
        _ if field.eq_ignore_ascii_case(b"key") => Reading::NearCredential,
        Reading::Plain => unnamed,
        Reading::Label => Reading::Identifier,
        named => named,
    };
    let mut inner = Vec::new();
    gather(reading, text.as_bytes(), depth + 1, &mut inner);
    if inner.is_empty() && is_credential(reading, text.as_bytes()) && !is_placeholder(text.as_bytes()) {
        inner.extend(basic_password(text.as_bytes()));
        inner.push(Part::in_field(field, text.as_bytes()));
    }
    parts.extend(inner.into_iter().map(Part::into_owned));
}

/// Adds the body of each PEM private key: whole, as `echo` joins it, and line by line.
fn private_keys<'a>(value: &'a [u8], parts: &mut Vec<Part<'a>>) -> bool {
    let before = parts.len();
    let mut rest = value;
    while let Some(header) = memmem::find(rest, b"PRIVATE KEY").and_then(|at| rest.get(at + 11..)) {
        rest = header.strip_prefix(b" BLOCK").unwrap_or(header);
        let Some(body) = rest.strip_prefix(b"-----") else { continue };
        let end = memmem::find(body, b"-----END").unwrap_or(body.len());
        // Past the footer's own `PRIVATE KEY`.
        let footer = &body[body.len().min(end + 5)..];
        rest = &footer[memmem::find(footer, b"-----").unwrap_or(footer.len())..];
        let body = &body[..end];
        // A key that is stored on one line has a literal `\n` for each line end.
        let spelt = String::from_utf8_lossy(body).replace("\\n", "\n").replace("\\r", "\n");
        let lines: Vec<&str> = spelt.split_ascii_whitespace().filter(|line| !line.ends_with(':')).collect();
        parts.push(Part::new(body.trim_ascii()));
        if lines.len() > 1 {
            parts.push(Part::new(lines.join(" ").into_bytes()));
            parts.push(Part::new(lines.concat().into_bytes()));
        }
        // A line of 16 bytes or more needs no part of its own: the redactor masks any 16 bytes of the body.
        let short = lines.iter().filter(|line| lines.len() == 1 || (6..16).contains(&line.len()));
        parts.extend(short.map(|line| Part::new(line.as_bytes().to_vec())));
    }
    parts.len() > before
}

fn urls<'a>(reading: Reading, word: &'a [u8], parts: &mut Vec<Part<'a>>) {
    let mut starts =
        memchr::memchr_iter(b':', word).filter(|&at| word.get(at..at + 3) == Some(b"://")).peekable();
    while let Some(start) = starts.next() {
        let Some(url) = word.get(start..starts.peek().copied().unwrap_or(word.len())) else { continue };
        let address = &url[3..];
        let Login { user, password, place } =
            Login::of(address).unwrap_or(Login { user: b"", password: None, place: address });
        push_password(password, parts);
        if shape::is_token_as_user(user) {
            parts.push(Part::new(user));
        }
        // An identity provider's address has the tenant's id in it.
        let is_provider = reading == Reading::NearCredential && memmem::find(place, b"/oauth2/").is_some();
        let reading = if is_provider { Reading::Plain } else { reading };
        let mut previous: &[u8] = b"";
        for segment in place.split(|byte| b"/?&=#:,;\"'".contains(byte)).skip(1) {
            if segment.len() >= 20 && !segment.contains(&b'.') && opens_url(reading, previous, segment) {
                parts.push(Part::new(segment));
            }
            previous = segment;
        }
    }
}

/// Whether a segment of a URL's path or query is what lets its holder in.
fn opens_url(reading: Reading, previous: &[u8], segment: &[u8]) -> bool {
    // A hash or an id in a path is ordinary, unless the name says that the URL itself opens something,
    // or it stands where an API's resource should: `/v3/KEY`.
    let follows_version = matches!(previous, [b'v', b'0'..=b'9']);
    match reading {
        Reading::Public | Reading::Identifier => token::is_known_token(segment),
        _ if reading == Reading::NearCredential || reading.is_credential() || follows_version => {
            shape::is_drawn(segment)
        }
        _ => shape::is_random_mixed(segment),
    }
}

fn percent_decoded<'b>(text: &[u8]) -> Option<Part<'b>> {
    let decoded = || Part::new(percent_encoding::percent_decode(text).collect::<Vec<_>>());
    text.contains(&b'%').then(|| Part { is_copy: true, ..decoded() })
}

#[test]
fn only_what_opens_something_is_a_part() {
    for (name, value, expected) in [
        ("PROXY", "bob:Wintr2027zq@proxy.internal:3128", &["Wintr2027zq"][..]),
        ("CURL_OPTS", "-s -u bob:Wintr2027zq", &["Wintr2027zq"]),
        ("DB", r#"{"host":"db.test","password":"tundra-7741"}"#, &["tundra-7741"]),
        ("NEO4J_AUTH", "neo4j/Wintr2027zq", &["Wintr2027zq", "neo4j/Wintr2027zq"]),
        ("PASSPHRASE", "winter2027 is coming", &["winter2027 is coming"]),
    ] {
        let parts = of(name.as_bytes(), value.as_bytes());
        assert_eq!(
            parts.iter().map(|part| String::from_utf8_lossy(&part.bytes)).collect::<Vec<_>>(),
            expected
        );
    }
}
