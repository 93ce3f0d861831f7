//! Plain settings: the values that a dotenv file's copy shows although the policy does not keep their names.
//! This is a grammar of what is allowed, so a value of an unknown kind is withheld.

use policy_secrets::secret::name::{self, Reading};
use policy_secrets::secret::shape;
use policy_syntax::url::{self, Login};

/// A name with one of these words holds an amount, which may have many digits.
const AMOUNTS: &str = "MAX MIN SIZE BYTES LENGTH LIMIT COUNT TIMEOUT TTL MS SECONDS PERIOD INTERVAL DURATION DELAY AGE \
                       LIFETIME EXPIRY EXPIRES EXPIRATION WINDOW TOKENS";
/// A name that ends in one of these holds another name, which may be numbered.
const LABELS: &str =
    "DATABASE DB SCHEMA TABLE INDEX QUEUE TOPIC DRIVER CONNECTION ENGINE DIALECT VERSION COLLATION";
/// Words that have digits in them, without those at their end. Any other could be a password such as `hunter2`.
const TECHNICAL: &str = "sqlite mysql postgres psycopg utf8mb latin oauth argon argon2i argon2id pbkdf base sha aes \
                         python node llama log4j ed secp256k rsa curve nistp pkcs";
/// One more word after these names a setting, as in `AUTH_DRIVER`. After `KEY` it names the key's owner.
const TOPICS: &str = "AUTH OAUTH JWT COOKIE";
/// A wallet's recovery phrase has at least this many words.
const SHORTEST_PHRASE: usize = 12;

pub(super) fn is_listed(list: &str, word: &[u8]) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.as_bytes().eq_ignore_ascii_case(word))
}

/// `value` with each `$NAME` and `${NAME}` left out, and the default in place of `${NAME:-default}`.
fn without_references(value: &[u8]) -> Vec<u8> {
    let (mut literal, mut rest) = (Vec::new(), value);
    let length_of =
        |text: &[u8]| text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    while let [first, after @ ..] = rest {
        let inner = after.strip_prefix(b"{").unwrap_or(after);
        let (name, tail) = inner.split_at(if *first == b'$' { length_of(inner) } else { 0 });
        let is_braced = inner.len() < after.len();
        // Without braces, a name with a digit could as well be a password.
        let is_in_name =
            |byte: &u8| byte.is_ascii_uppercase() || *byte == b'_' || (is_braced && byte.is_ascii_digit());
        let is_name = !name.is_empty() && name.iter().all(is_in_name);
        rest = match tail {
            _ if is_name && !is_braced => tail,
            [b'}', tail @ ..] if is_name => tail,
            [b':', b'-', tail @ ..] if is_name => {
                let end = tail.iter().position(|&byte| byte == b'}').unwrap_or(tail.len());
                literal.extend(&tail[..end]);
                tail.get(end + 1..).unwrap_or(b"")
            }
            _ => {
                literal.push(*first);
                after
            }
        };
    }
    literal
}

/// Whether `value` only refers to other variables, as `${KEY}` and `$USER:$PASSWORD` do.
pub(super) fn is_reference(value: &[u8]) -> bool {
    value.starts_with(b"$") && without_references(value).iter().all(|byte| b":/,-_. ".contains(byte))
}

/// What a variable's name lets its value be.
struct Allowance {
    is_amount: bool,
    is_label: bool,
}

/// Whether `value` is a switch, a short number, plain words, an address, a host, a path or a URL without a
/// credential, under a `name` that suggests none.
pub(super) fn is_plain(name: &[u8], value: &[u8]) -> bool {
    let literal = without_references(value);
    let value = literal.trim_ascii();
    let (words, reading) = (Vec::from_iter(name.split(|&byte| byte == b'_')), name::read(name));
    let allowance = Allowance {
        is_amount: words.iter().any(|word| is_listed(AMOUNTS, word)),
        is_label: matches!(reading, Reading::Label | Reading::Identifier)
            || is_listed(LABELS, words[words.len() - 1]),
    };
    let is_about_a_topic = matches!(words[..], [.., topic, last] if is_listed(TOPICS, topic) && !name::read(last).is_credential());
    let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
    if shape::is_switch(value) || shape::is_option(value) || shape::is_path(value) {
        true
    } else if value.iter().all(|&byte| byte.is_ascii_digit() || b"- ".contains(&byte)) {
        let is_date = matches!(value, [b'1' | b'2', _, _, _, b'-', _, _, b'-', _, _]);
        (allowance.is_amount && digits <= 12)
            || ((digits < 6 || is_date) && (!reading.is_credential() || is_about_a_topic))
    } else if reading.is_credential() && !is_about_a_topic {
        url::is_url(value) && allowance.fits_url(value)
    } else {
        let pieces = || value.split(|byte| byte.is_ascii_whitespace() || b",;|[](){}<>\"'".contains(byte));
        let groups = || value.split(|&byte| byte == b' ');
        // Google's passwords for applications are four groups of four letters.
        let is_phrase = (groups().count() >= SHORTEST_PHRASE || groups().map(<[u8]>::len).eq([4; 4]))
            && value.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b' ');
        !is_phrase && pieces().all(|piece| allowance.fits(piece))
    }
}

impl Allowance {
    /// Whether one piece of a value, without spaces, is plain.
    fn fits(&self, piece: &[u8]) -> bool {
        if url::is_url(piece) {
            return self.fits_url(piece);
        }
        let is_colour = matches!(piece, [b'#', hex @ ..] if matches!(hex.len(), 3 | 6 | 8) && hex.iter().all(u8::is_ascii_hexdigit));
        let has_letter = piece.iter().any(u8::is_ascii_alphabetic);
        // `admin:sunshine` may be a login. `redis:6379` and `app.main:app` are none.
        let may_be_login = piece.iter().position(|&byte| byte == b':').is_some_and(|colon| {
            piece.get(colon + 1).is_some_and(u8::is_ascii_alphabetic)
                && !piece[..colon].iter().any(|byte| b"./".contains(byte))
        });
        let is_address = piece
            .iter()
            .position(|&byte| byte == b'@')
            .is_some_and(|at| at == 0 || piece[at..].contains(&b'.') || piece.ends_with(b"@localhost"));
        let words = piece.strip_suffix(b"!").or_else(|| piece.strip_suffix(b"?")).unwrap_or(piece);
        let separators: &[u8] = if is_address { b"-_./:=+@" } else { b"-_./:=+\\~*%" };
        is_colour
            || (piece.len() <= 2 && !has_letter)
            || (has_letter && shape::is_harmless(piece))
            || ((self.is_label || !may_be_login)
                && !shape::is_random(piece)
                && words.split(|byte| separators.contains(byte)).all(|word| self.fits_word(word)))
    }

    fn fits_url(&self, url: &[u8]) -> bool {
        let address = url::after_scheme(url).unwrap_or(url);
        let Login { user, password, place } =
            Login::of(address).unwrap_or(Login { user: b"", password: None, place: address });
        let is_plain = |text: &[u8]| {
            let within = Self { is_amount: true, is_label: true };
            !shape::is_random(text)
                && text.split(|byte| !byte.is_ascii_alphanumeric()).all(|word| within.fits_word(word))
        };
        password.is_none()
            && is_plain(user)
            && place.split(|byte| b"/?&=#".contains(byte)).skip(1).all(is_plain)
    }

    fn fits_word(&self, word: &[u8]) -> bool {
        let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
        let leading = word.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let trailing = word.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        if leading == word.len() {
            return leading < 6 || (leading <= 12 && (self.is_amount || self.is_label));
        }
        let (stem, unit) = (&word[..word.len() - trailing], &word[leading..]);
        // Words in camel case are longer than the runs of a random value.
        let humps =
            word.array_windows().filter(|[a, b]| a.is_ascii_lowercase() && b.is_ascii_uppercase()).count();
        let is_spelt = stem.iter().all(is_letter)
            && (humps < 2 || word.len() > 3 * (humps + 1))
            && !shape::is_random(word);
        (is_spelt && (trailing == 0 || (self.is_label && trailing <= 4)))
            || (word.len() <= 5 && word.iter().all(u8::is_ascii_alphanumeric))
            || ((1..=9).contains(&leading) && unit.len() <= 3 && unit.iter().all(u8::is_ascii_alphabetic))
            || is_listed(TECHNICAL, stem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The `lines` for which `is_plain` does not give `expected`.
    fn misjudged(lines: &str, expected: bool) -> Vec<&str> {
        let is_wrong = |line: &&str| {
            let (name, value) = line.trim().split_once('=').unwrap();
            is_plain(name.as_bytes(), value.as_bytes()) != expected
        };
        lines.lines().filter(is_wrong).collect()
    }

    #[test]
    fn ordinary_settings_are_plain() {
        let lines = "APP_FAKER_LOCALE=en_US
            TZ=Europe/Zürich
            DB_DATABASE=myshop2
            DB_CHARSET=utf8mb4
            BACKEND=django.db.backends.sqlite3
            MAIL_FROM=Ann & Bo <no-reply+shop@acme.test>
            ORIGINS=[\"http://localhost:5173\",\"https://acme.test\"]
            ALLOWED_HOSTS=.localhost,127.0.0.1,[::1],*
            DATABASE_URL=postgres://app:${DB_PASSWORD}@${DB_HOST:-db}:5432/shop?sslmode=require
            SQLITE=sqlite:///./app.db
            BACKUP_CRON=*/5 0 * * 1-5
            LLM_MODEL=claude-sonnet-4-20250514
            JWT_ALGO=HS256
            AUTH_GUARD=web
            SESSION_DRIVER=cookie
            MAX_TOKENS=4096
            UPLOAD_MAX_BYTES=10485760
            SHM=128mb
            ACCENT=#36a6f0
            API_VERSION=2024-02-01
            APP_MODULE=app.main:app
            REDIS_PASSWORD=null
            API_TOKEN=optional
            TLS_KEY=/etc/tls/a.key
            SSO_AUTH=https://sso.test/login
            PORT=65535
            SINCE=2024-02-01
            COOKIE_DAYS=30
            QUEUE=orders2024
            SEPARATOR=&&
            GREETING=Welcome back!
            HANDLER=sendWelcomeEmail
            HANDLER=doLogs
            MOTTO=thoughtfully made
            CACHE=redis:6379
            ADMIN_MAIL=ann@localhost
            SCOPE=@acme
            SHOP_NAME=acme:north
            PAUSE=1500ms";
        assert_eq!(misjudged(lines, true), [""; 0]);
    }

    #[test]
    fn what_could_be_a_password_is_not() {
        let lines = "DB_PASSWORD=sunshine
            STRIPE_KEY=purple-monkey
            API_KEY_BILLING=heron
            PIN=1234
            DOOR=482913
            CARD=4111 1111 1111 1111
            OTHER=hunter2
            OTHER=Summer2027
            OTHER=p@ssword
            OTHER=xKqWpZrT
            OTHER=getMyName
            OTHER=9f2c4e71
            OTHER=${A:-Tr0ub4dor}
            LOGIN=admin:sunshine
            DB=postgres://app:sunshine@db/shop
            HOOK=https://hooks.test/T01/Zr8Kq2Lm9X
            API_TOKEN=https://ann:sunshine@sso.test
            MAX_BYTES=4111111111111111
            OTHER=a-482913
            OTHER=#36a6f0a
            OTHER=#heron7
            OTHER=27heron
            OTHER=&&&
            QUEUE=orders48291
            GMAIL=qhtz wkpd xmrv bnlc
            DB=postgres://Zr8Kq2Lm9X@db/shop
            WORDS=act bag cat dog egg fan gas hat ice jar key lab";
        assert_eq!(misjudged(lines, false), [""; 0]);
    }

    #[test]
    fn a_name_with_a_digit_is_a_reference_only_in_braces() {
        assert!(
            ["${S3_KEY}", "$KEY", "${A}:$B", "${A:-}"].iter().all(|value| is_reference(value.as_bytes()))
        );
        assert!(
            !["$ECRET123", "$A!", "${A:-b}", "${a}", "${a:-}", "$", ""]
                .iter()
                .any(|value| is_reference(value.as_bytes()))
        );
    }
}
