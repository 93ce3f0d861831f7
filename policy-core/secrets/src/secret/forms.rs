//! The *forms* of a secret: the ways in which programs encode or escape it when they print it.
//! The redactor and the broker both take them from here.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub struct Form<'a> {
    pub bytes: &'a [u8],
    /// How many leading bytes stay the same whatever follows the secret. Only in base64 is that fewer than
    /// all: its last character and its padding depend on the bytes that follow.
    pub certain: usize,
    pub encoding: Encoding,
    /// Tells base64's alignments apart, and hex's cases.
    pub variant: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// As it is, or with some characters escaped.
    Text,
    Base64,
    Hex,
}

/// Calls `each` with every form of `part`, the raw one first. A form may come more than once.
pub fn for_each(part: &[u8], mut each: impl FnMut(Form<'_>)) {
    each(Form { bytes: part, certain: part.len(), encoding: Encoding::Text, variant: 0 });
    // Every call of `filter` encodes short parts, so they use a buffer on the stack.
    let (mut small, mut large) = ([0; 64], Vec::new());
    let room = part.len() * 2 + 8;
    let buffer = small.get_mut(..room).unwrap_or_else(|| {
        large.resize(room, 0);
        &mut large
    });
    base64(part, buffer, &mut each);
    hex(part, buffer, &mut each);
    if !part.iter().all(|&byte| is_unreserved(byte)) {
        for form in escaped(part).iter().filter(|form| *form != part) {
            each(Form { bytes: form, certain: form.len(), encoding: Encoding::Text, variant: 0 });
        }
    }
}

#[expect(clippy::expect_used, reason = "the buffer has room for twice the part")]
fn encode(bytes: &[u8], buffer: &mut [u8]) -> usize {
    STANDARD.encode_slice(bytes, buffer).expect("too little room")
}

fn base64(part: &[u8], buffer: &mut [u8], each: &mut impl FnMut(Form<'_>)) {
    for skipped in 0..3 {
        // The secret may start anywhere in a 3-byte group. Its first `skipped` bytes end such a group, and
        // they alone decide that group's last `skipped` characters.
        let Some((head, groups)) = part.split_at_checked(skipped) else { return };
        let [a, b] = match *head {
            [a, b] => [a, b],
            [b] => [0, b],
            _ => [0, 0],
        };
        encode(&[0, a, b], &mut buffer[..4]);
        let length = encode(groups, &mut buffer[4..]);
        let bytes = &mut buffer[4 - skipped..4 + length];
        let certain = skipped + groups.len() * 4 / 3;
        each(Form { bytes, certain, encoding: Encoding::Base64, variant: skipped });
        if bytes.iter().any(|byte| matches!(byte, b'+' | b'/')) {
            bytes.iter_mut().for_each(|byte| {
                *byte = match *byte {
                    b'+' => b'-',
                    b'/' => b'_',
                    other => other,
                }
            });
            each(Form { bytes, certain, encoding: Encoding::Base64, variant: skipped });
        }
    }
}

fn hex(part: &[u8], buffer: &mut [u8], each: &mut impl FnMut(Form<'_>)) {
    let bytes = &mut buffer[..part.len() * 2];
    let digit = |nibble: u8| if nibble < 10 { b'0' + nibble } else { b'a' + nibble - 10 };
    for (pair, byte) in bytes.as_chunks_mut().0.iter_mut().zip(part) {
        *pair = [digit(byte >> 4), digit(byte & 15)];
    }
    each(Form { bytes, certain: bytes.len(), encoding: Encoding::Hex, variant: 0 });
    if bytes.iter().any(u8::is_ascii_lowercase) {
        bytes.make_ascii_uppercase();
        each(Form { bytes, certain: bytes.len(), encoding: Encoding::Hex, variant: 1 });
    }
}

/// The lines of `part` in UTF-16. ASCII needs only one byte order, because both orders are the same once the
/// zero byte at the start or the end is removed.
pub fn wide(part: &[u8]) -> Vec<Vec<u8>> {
    let Ok(text) = std::str::from_utf8(part) else { return Vec::new() };
    let orders: &[fn(u16) -> [u8; 2]] =
        if text.is_ascii() { &[u16::to_le_bytes] } else { &[u16::to_le_bytes, u16::to_be_bytes] };
    let mut forms = Vec::new();
    for order in orders {
        for line in text.lines().filter(|line| line.len() >= 6) {
            let bytes: Vec<u8> = line.encode_utf16().flat_map(order).collect();
            let bytes = bytes.strip_suffix(b"\0").unwrap_or(&bytes);
            forms.push(bytes.strip_prefix(b"\0").unwrap_or(bytes).to_vec());
        }
    }
    forms
}

/// HTML's names for ASCII's punctuation, each after its character.
const ENTITIES: &str = "!excl \"quot #num $dollar %percnt &amp 'apos (lpar )rpar *ast +plus ,comma .period /sol \
    :colon ;semi <lt =equals >gt ?quest @commat [lsqb [lbrack \\bsol ]rsqb ]rbrack ^Hat _lowbar `grave {lcub \
    {lbrace |vert |verbar }rcub }rbrace";

/// The escapes of one ASCII character, for a matcher that takes any mix of them in any form. Those that every
/// character has come first, in one order.
pub fn escapes(byte: u8) -> Vec<String> {
    // An escape's first character may have been escaped in turn.
    const AMPERSANDS: [&str; 3] = ["&", "&amp;", "\\u0026"];
    let (character, hex, decimal) = (char::from(byte), format!("{byte:02x}"), byte.to_string());
    let mut all = Vec::new();
    for lead in ["%", "%25", "=", "\\x", "\\\\x", "\\u00", "\\\\u00", "0x"] {
        all.push([lead, &hex].concat());
    }
    for ampersand in AMPERSANDS {
        all.extend([["#", &decimal], ["#x", &hex]].map(|[lead, code]| [ampersand, lead, code, ";"].concat()));
    }
    all.extend([format!("&#{byte:03};"), format!("&#{byte:04};"), format!("&#x00{hex};")]);
    all.extend([format!("\\{byte:03o}"), decimal]);
    if byte.is_ascii_punctuation() {
        all.extend(["\\", "\\\\", "\\\\\\"].map(|lead| format!("{lead}{character}")));
        for name in ENTITIES.split(' ').filter_map(|entity| entity.strip_prefix(character)) {
            all.extend(AMPERSANDS.map(|ampersand| [ampersand, name, ";"].concat()));
        }
    }
    // A form's decoder reads `+` as a space.
    if byte == b'+' {
        all.push(" ".into());
    }
    all
}

/// What may stand between two characters of a form: the zeros of UTF-16 and UTF-32, what wraps a line, and
/// what separates the items of a list of bytes.
pub const GAPS: [&str; 27] = [
    "\0", "\\u0000", "\\x00", "\n", "\r", "\t", " ", "\\n", "\\r", "\\t", "\\\\n", "\\\\r", "\\u000a",
    "\\u000d", "%0a", "%0d", "%20", "&#10;", "&#13;", "&#xa;", "&#xd;", "<br>", "=", "\"", ",", ":", "-",
];

/// Whether every escaping scheme leaves `byte` unchanged.
pub(crate) fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

fn escaped(part: &[u8]) -> Vec<Vec<u8>> {
    let mut forms = Vec::new();
    // What each encoder leaves alone: RFC 3986, Python's quote, encodeURIComponent, HTML forms,
    // encodeURI, a URL's userinfo, .NET, and none at all.
    for kept in ["~", "~/", "~!*'()", "*", "~!*'();/?:@&=+$,#", "~!$&'()*+,", "!*()", ""] {
        for (space, upper) in [("%20", true), ("+", true), ("%20", false), ("+", false)] {
            forms.push(percent(part, kept.as_bytes(), space, upper));
        }
    }
    forms
        .push(replace(part, |byte| python(byte, b'\'').or((byte >= 0x7f).then(|| format!("\\x{byte:02x}")))));
    for quote in [b'\'', b'"', b'`'] {
        forms.push(replace(part, |byte| python(byte, quote)));
    }
    for quote in [r"'\''", r#"'"'"'"#] {
        forms.push(replace(part, |byte| (byte == b'\'').then(|| quote.to_owned())));
    }
    for special in [&br#""\$`"#[..], br#" !"$&'()*,;<>?[\]^`{|}"#, br##" !"#$&'()*,;<=>?[\]^`{|}~"##] {
        forms.push(replace(part, |byte| special.contains(&byte).then(|| format!("\\{}", char::from(byte)))));
    }
    for (double, single) in [
        ("\"", "'"),
        ("&quot;", "'"),
        ("&quot;", "&apos;"),
        ("&quot;", "&#39;"),
        ("&quot;", "&#x27;"),
        ("&#34;", "&#39;"),
    ] {
        let entities = [(b'&', "&amp;"), (b'<', "&lt;"), (b'>', "&gt;"), (b'"', double), (b'\'', single)];
        forms.push(replace(part, |byte| {
            entities.iter().find(|(raw, _)| *raw == byte).map(|(_, name)| (*name).into())
        }));
    }
    // CSV escapes `"` by doubling it. SQL and YAML do the same with `'`.
    for quote in ['"', '\''] {
        forms.push(replace(part, |byte| (char::from(byte) == quote).then(|| format!("{quote}{quote}"))));
    }
    let text = String::from_utf8_lossy(part);
    if !part.is_ascii() {
        forms.extend(ASCII_ONLY.map(|escape| ascii_only(&text, escape)));
        // The redactor recognises a list of hex bytes only by a run of ASCII, which this part may lack. So
        // the list is added as a form of its own.
        let hex: Vec<_> = part.iter().map(|byte| format!("{byte:02x}")).collect();
        forms.push(hex.join(" ").into_bytes());
        // C, git and `printf %q`.
        forms.push(replace(part, |byte| {
            python(byte, b'\'').or((byte >= 0x7f).then(|| format!("\\{byte:03o}")))
        }));
    }
    for dialect in JSON_DIALECTS {
        let once = json(&text, dialect);
        forms.extend([json(&once, JSON_DIALECTS[0]), json(&once, dialect), once].map(String::into_bytes));
    }
    forms.sort_unstable();
    forms.dedup();
    forms
}

fn replace(part: &[u8], escape: impl Fn(u8) -> Option<String>) -> Vec<u8> {
    let mut form = Vec::with_capacity(part.len() + 16);
    for &byte in part {
        match if is_unreserved(byte) { None } else { escape(byte) } {
            Some(escaped) => form.extend(escaped.bytes()),
            None => form.push(byte),
        }
    }
    form
}

fn percent(part: &[u8], kept: &[u8], space: &str, upper: bool) -> Vec<u8> {
    let mut form = Vec::with_capacity(part.len() + 16);
    for &byte in part {
        match byte {
            b' ' => form.extend(space.bytes()),
            _ if is_unreserved(byte) || kept.contains(&byte) => form.push(byte),
            _ => {
                let escape = percent_encoding::percent_encode_byte(byte).bytes();
                form.extend(escape.map(|byte| if upper { byte } else { byte.to_ascii_lowercase() }));
            }
        }
    }
    form
}

fn python(byte: u8, quote: u8) -> Option<String> {
    let is_special = byte == b'\\' || byte == quote || byte < b' ';
    is_special.then(|| byte.escape_ascii().to_string())
}

/// How Python's `ascii`, YAML and XML spell what is not ASCII, and escape what is.
const ASCII_ONLY: [fn(char) -> Option<String>; 4] = [
    |c| match u32::from(c) {
        code @ ..0x80 => python(code as u8, b'\''),
        code @ ..0x100 => Some(format!("\\x{code:02x}")),
        code @ ..0x10000 => Some(format!("\\u{code:04x}")),
        code => Some(format!("\\U{code:08x}")),
    },
    |c| match u32::from(c) {
        code @ ..0x80 => python(code as u8, b'"'),
        code @ ..0x100 => Some(format!("\\x{code:02X}")),
        code @ ..0x10000 => Some(format!("\\u{code:04X}")),
        code => Some(format!("\\U{code:08X}")),
    },
    |c| (!c.is_ascii()).then(|| format!("&#{};", u32::from(c))),
    |c| (!c.is_ascii()).then(|| format!("&#x{:X};", u32::from(c))),
];

fn ascii_only(text: &str, escape: fn(char) -> Option<String>) -> Vec<u8> {
    text.chars().map(|c| escape(c).unwrap_or_else(|| c.into())).collect::<String>().into_bytes()
}

/// The characters that an encoder escapes beyond those that JSON demands.
#[derive(Clone, Copy)]
struct JsonDialect {
    also: &'static str,
    non_ascii: bool,
    upper: bool,
}

/// JavaScript and serde; Python; Go; PHP; Gson; .NET.
const JSON_DIALECTS: [JsonDialect; 6] = [
    JsonDialect { also: "", non_ascii: false, upper: false },
    JsonDialect { also: "", non_ascii: true, upper: false },
    JsonDialect { also: "<>&", non_ascii: false, upper: false },
    JsonDialect { also: "/", non_ascii: true, upper: false },
    JsonDialect { also: "<>&='", non_ascii: false, upper: false },
    JsonDialect { also: "<>&'+`\"", non_ascii: true, upper: true },
];

fn json(text: &str, dialect: JsonDialect) -> String {
    let mut form = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        let also =
            !c.is_ascii_alphanumeric() && (dialect.also.contains(c) || (dialect.non_ascii && !c.is_ascii()));
        match c {
            '/' if also => form.push_str("\\/"),
            '"' | '\\' | '\n' | '\r' | '\t' if !also => form.extend(c.escape_default()),
            '\u{8}' => form.push_str("\\b"),
            '\u{c}' => form.push_str("\\f"),
            _ if also || c < ' ' => {
                for unit in c.encode_utf16(&mut [0; 2]) {
                    form += &if dialect.upper { format!("\\u{unit:04X}") } else { format!("\\u{unit:04x}") };
                }
            }
            _ => form.push(c),
        }
    }
    form
}

#[test]
fn base64_comes_at_each_alignment_without_what_depends_on_its_neighbours() {
    let mut seen = Vec::new();
    for_each(b"secret", |form| {
        if form.encoding == Encoding::Base64 {
            seen.push(form.bytes[..form.certain].to_vec());
        }
    });
    assert_eq!(seen, [&b"c2VjcmV0"[..], b"zZWNyZX", b"NlY3Jld"]);
}
