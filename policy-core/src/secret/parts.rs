//! The parts of a value that open something, as opposed to its boilerplate.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use memchr::memmem;
use serde_json::Value;

use super::evidence::is_credential;
use super::login::{url_password, userinfo};
use super::name::{self, Reading};
use super::shape::{self, is_weak};

pub(crate) struct Part<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// The field that holds it inside the value, after which it is masked even if weak.
    pub field: Option<Vec<u8>>,
}

impl<'a> Part<'a> {
    fn new(bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { bytes: bytes.into(), field: None }
    }

    fn into_owned<'b>(self) -> Part<'b> {
        Part { bytes: self.bytes.into_owned().into(), field: self.field }
    }

    fn in_field(field: &[u8], bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { bytes: bytes.into(), field: Some(field.to_vec()) }
    }
}

/// What to look for, given that `value` is secret.
pub(crate) fn of<'a>(name: &[u8], value: &'a [u8]) -> Vec<Part<'a>> {
    let value = value.trim_ascii();
    let mut parts = Vec::new();
    if is_structured(value) || is_encoded_document(value) {
        parts = credentials_in(
            if shape::is_url(value) { Reading::NearCredential } else { name::read(name) },
            value,
        );
    }
    let is_document =
        matches!(value.first(), Some(b'{' | b'[' | b'-')) || shape::after_scheme(value).is_some();
    if parts.is_empty() || (!is_document && !is_settings(value) && name::read(name).is_credential()) {
        parts.extend(long_lines(value).chain(members(value)));
        parts.push(Part::new(shape::after_scheme(value).unwrap_or(value)));
    }
    parts.retain(|part| !part.bytes.is_empty());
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

fn base64_decoded(text: &[u8]) -> Option<Vec<u8>> {
    let text: Vec<u8> =
        text.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
    STANDARD_NO_PAD.decode(text).ok()
}

/// Each key of a list, and the password of `user:password`.
fn members(value: &[u8]) -> impl Iterator<Item = Part<'_>> {
    let pieces =
        is_structured(value).then(|| value.split(|byte| matches!(byte, b',' | b';' | b':' | b'@' | b' ')));
    let is_mixed =
        |piece: &[u8]| piece.iter().any(u8::is_ascii_digit) && piece.iter().any(u8::is_ascii_alphabetic);
    let pieces = pieces
        .into_iter()
        .flatten()
        .filter(move |piece| (8..value.len()).contains(&piece.len()) && is_mixed(piece));
    pieces.filter(|piece| !shape::is_harmless(piece)).map(Part::new)
}

/// The password inside HTTP Basic's base64, as in Docker's `auth` field.
fn basic_password<'b>(token: &[u8]) -> Option<Part<'b>> {
    let pair = base64_decoded(token).filter(|pair| pair.iter().all(u8::is_ascii_graphic))?;
    let password = pair.splitn(2, |&byte| byte == b':').nth(1).filter(|password| !is_weak(password))?;
    Some(Part::new(password.to_vec()))
}

/// The password of Go's `user:password@tcp(host)`, or of Oracle's `user/password@host`.
fn dsn_password(word: &[u8]) -> Option<&[u8]> {
    let (login, place) = word.split_at(memchr::memrchr(b'@', word)?);
    let separator = match () {
        () if place.starts_with(b"@tcp(") || place.starts_with(b"@unix(") => b':',
        () if memmem::find(login, b"jdbc:oracle:").is_some() => b'/',
        () => return None,
    };
    let login = login.get(memmem::find(login, b"://").map_or(0, |scheme| scheme + 3)..)?;
    login
        .splitn(2, |&byte| byte == separator)
        .nth(1)
        .filter(|password| !password.is_empty() && !is_placeholder(password))
}

fn long_lines(value: &[u8]) -> impl Iterator<Item = Part<'_>> {
    let lines = memchr::memchr(b'\n', value).map(|_| value.split(|&byte| byte == b'\n'));
    let lines = lines.into_iter().flatten().map(<[u8]>::trim_ascii);
    lines.filter(|line| line.len() >= 8 && !is_weak(line) && !line.starts_with(b"-----")).map(Part::new)
}

/// The credentials inside a URL, a key file, JSON, a header, a connection string or a command line.
pub(crate) fn credentials_in(reading: Reading, value: &[u8]) -> Vec<Part<'_>> {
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
        // In a document that is known to be a credential, any random field may be the part that counts.
        let unnamed = if reading.is_credential() { Reading::NearCredential } else { Reading::Identifier };
        return json_fields(b"", unnamed, &json, depth, parts);
    }
    if value.len() > 40 && private_keys(value, parts) {
        return;
    }
    for word in value
        .split(|byte| byte.is_ascii_whitespace() || matches!(byte, b'"' | b'\''))
        .filter(|word| word.len() > 6)
    {
        urls(reading, word, parts);
        parts.extend(dsn_password(word).map(Part::new));
    }
    assignments(value, parts);
    let words = || value.split(|&byte| !shape::is_token_byte(byte)).filter(|word| !word.is_empty());
    for (before, word) in std::iter::once(&b""[..]).chain(words()).zip(words()) {
        let flag = before.strip_prefix(b"--").filter(|flag| !flag.contains(&b'=') && !word.starts_with(b"-"));
        let announced = is_scheme(before) || flag.is_some_and(|flag| name::read(flag).is_credential());
        let is_spelt = || word.iter().all(u8::is_ascii_alphabetic) && !shape::is_random(word);
        if (announced && word.len() >= 8 && !is_spelt() && !shape::is_path(word))
            || shape::is_known_token(word)
        {
            parts.extend(basic_password(word));
            parts.push(Part::new(word));
        }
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
        rest = body
            .get(end + 5..)
            .and_then(|footer| footer.get(memmem::find(footer, b"-----")?..))
            .unwrap_or_default();
        let body = body.get(..end).unwrap_or(body);
        // One-line keys spell their line ends out.
        let spelt = String::from_utf8_lossy(body).replace("\\n", "\n").replace("\\r", "\n");
        let lines: Vec<&str> = spelt.split_ascii_whitespace().filter(|line| !line.ends_with(':')).collect();
        parts.push(Part::new(body.trim_ascii()));
        if lines.len() > 1 {
            parts.push(Part::new(lines.join(" ").into_bytes()));
            parts.push(Part::new(lines.concat().into_bytes()));
        }
        // A longer line is a run of the body, and masked as such.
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
        let (user, place) = userinfo(address).unwrap_or((b"", address));
        if let Some(password) = url_password(url).filter(|password| !is_placeholder(password)) {
            parts.extend(percent_decoded(password).map(Part::new));
            parts.push(Part::new(password));
        }
        let user = user.split(|&byte| byte == b':').next().unwrap_or(user);
        if user.len() >= 20 && shape::is_random(user) {
            parts.push(Part::new(user));
        }
        // A hash in a path is ordinary, unless the name says that the URL itself opens something.
        let is_drawn =
            if reading == Reading::NearCredential { shape::is_random } else { shape::is_random_mixed };
        let segments = place.split(|byte| b"/?&=#:,;".contains(byte)).skip(1);
        let tokens =
            segments.filter(|segment| segment.len() >= 20 && is_drawn(segment) && !segment.contains(&b'.'));
        parts.extend(
            tokens.filter(|_| !matches!(reading, Reading::Public | Reading::Identifier)).map(Part::new),
        );
    }
}

fn percent_decoded(text: &[u8]) -> Option<Vec<u8>> {
    text.contains(&b'%').then(|| percent_encoding::percent_decode(text).collect())
}

pub(crate) fn is_scheme(word: &[u8]) -> bool {
    [&b"bearer"[..], b"basic", b"token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme))
}

/// `$NAME`, `$(NAME)`, `${NAME}`, `{{ name }}`, `<name>`, or something already masked.
pub(crate) fn is_placeholder(value: &[u8]) -> bool {
    match value {
        [b'$', b'(' | b'{', ..] | [b'{', b'{', ..] | [b'<', .., b'>'] => true,
        [b'$', name @ ..] => {
            name.iter().all(|&byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
        }
        _ => value.starts_with(b"[redacted") || value.iter().all(|&byte| byte == b'*'),
    }
}

/// The name that `text` ends with, closing quotes and spaces aside.
pub(crate) fn name_before(text: &[u8]) -> &[u8] {
    let padding =
        text.iter().rev().take(4).take_while(|byte| matches!(byte, b'"' | b'\'' | b'\\' | b' ')).count();
    let text = &text[..text.len() - padding];
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    &text[text.len() - text.iter().rev().take(64).take_while(in_name).count()..]
}

/// `password=…` and `X-Api-Key: …`.
fn assignments<'a>(value: &'a [u8], parts: &mut Vec<Part<'a>>) {
    let (mut taken, has_semicolons) = (0, memchr::memchr(b';', value).is_some());
    for at in memchr::memchr2_iter(b'=', b':', value) {
        let Some((before, [sign, after @ ..])) = value.split_at_checked(at).filter(|_| at >= taken) else {
            continue;
        };
        if *sign == b':' && !matches!(after.first(), Some(b' ' | b'"' | b'\'')) {
            continue;
        }
        let field = name_before(before);
        let reading = if field == b"PWD" && at > 3 { Reading::Password } else { name::read(field) };
        if !reading.is_credential() {
            continue;
        }
        let after = after.trim_ascii_start();
        let assigned = match after {
            [quote @ (b'"' | b'\''), rest @ ..] => rest.split(|byte| byte == quote).next(),
            _ if has_semicolons => after.split(|byte| b";\r\n".contains(byte)).next(),
            _ => after.split(|byte| byte.is_ascii_whitespace() || b"&,\"'".contains(byte)).next(),
        };
        let assigned = assigned.unwrap_or_default().trim_ascii();
        taken = at + assigned.len();
        let assigned =
            match assigned.iter().position(|&byte| byte == b' ').map(|space| assigned.split_at(space)) {
                Some((scheme, token)) if is_scheme(scheme) => token.trim_ascii(),
                _ => assigned,
            };
        // Prose has colons too: "password: required".
        let long_enough = match reading {
            Reading::Password => *sign == b'=' || !is_weak(assigned),
            _ => assigned.len() >= 8 && !is_weak(assigned),
        };
        if long_enough
            && is_credential(reading, assigned)
            && !is_placeholder(assigned)
            && !shape::is_path(assigned)
        {
            parts.extend(percent_decoded(assigned).map(Part::new));
            parts.push(Part::in_field(field, assigned));
        }
    }
}
