//! What a name says about its value. Names are read word by word, so `KEYBOARD` is no `KEY`.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    /// Any value at all may be the secret.
    Password,
    /// A secret, or the path of a file that holds one.
    Credential,
    /// About a credential, as `TOKEN_FILE` is: secret only if the value looks random.
    NearCredential,
    /// Random-looking values are expected, and open nothing.
    Identifier,
    /// Made to be published.
    Public,
    Plain,
}

impl Reading {
    pub(crate) fn is_credential(self) -> bool {
        matches!(self, Self::Password | Self::Credential)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    Password,
    Secret,
    Token,
    Key,
    /// Names a credential only as the last word: `BASIC_AUTH`, but not `AUTH_PROVIDER`.
    Last,
    /// Hints at a credential and no more.
    Hint,
    /// After a credential word, says that the value only describes the credential.
    Descriptor,
    Identifier,
    /// Before `KEY`, says that it is a look-up key.
    Lookup,
    /// At the start, says that the value is a setting.
    Setting,
    Public,
    Private,
    Other,
}

fn classify(word: &[u8]) -> Word {
    let mut buffer = [0; 32];
    let word = word.get(word.len().saturating_sub(buffer.len())..).unwrap_or(word);
    let Some(upper) = buffer.get_mut(..word.len()) else { return Word::Other };
    upper.copy_from_slice(word);
    upper.make_ascii_uppercase();
    let ends = |endings: &[&str]| endings.iter().any(|ending| upper.ends_with(ending.as_bytes()));
    match &*upper {
        b"PASS" | b"PWD" | b"PW" | b"PASSCODE" | b"MNEMONIC" | b"SSHPASS" => Word::Password,
        b"CREDENTIAL" | b"CREDENTIALS" | b"CREDS" | b"AUTHORIZATION" | b"PEPPER" | b"PSK" => Word::Secret,
        b"KEY" => Word::Key,
        b"AUTH" | b"SALT" | b"COOKIE" | b"PAT" | b"JWT" | b"BEARER" | b"HEADERS" | b"PIN" => Word::Last,
        b"TOKENS" | b"KEYS" | b"SECRETS" | b"PASSWORDS" | b"SEED" | b"SIG" | b"SIGNATURE" | b"HMAC"
        | b"DSN" | b"WEBHOOK" | b"HOOK" | b"RPC" | b"LICENSE" | b"SIGNING" | b"ENCRYPTION" => Word::Hint,
        b"FILE" | b"FILENAME" | b"PATH" | b"DIR" | b"URL" | b"URI" | b"ENDPOINT" | b"HOST" | b"PORT"
        | b"SOCK" | b"MODE" | b"NAME" | b"TYPE" | b"TTL" | b"TIMEOUT" | b"EXPIRY" | b"EXPIRES"
        | b"EXPIRATION" | b"LIFETIME" | b"LENGTH" | b"SIZE" | b"LIMIT" | b"COUNT" | b"BUDGET"
        | b"ENABLED" | b"DISABLED" | b"REQUIRED" | b"PREFIX" | b"HEADER" | b"ALGORITHM" | b"FORMAT"
        | b"PROVIDER" | b"BACKEND" | b"STORE" | b"HELPER" | b"COMMAND" | b"CMD" | b"REGION" | b"ISSUER"
        | b"AUDIENCE" | b"SCOPE" | b"POLICY" | b"METHOD" | b"SOURCE" | b"NAMESPACE" | b"REF" | b"ARN"
        | b"USER" | b"USERNAME" | b"EMAIL" | b"INTERVAL" | b"SECONDS" | b"DAYS" | b"MS" | b"VAULT"
        | b"MANAGER" | b"LOCATION" | b"DIRECTORY" | b"ENV" | b"VAR" | b"HASHER" | b"HASHERS" | b"SUBJECT"
        | b"MESSAGE" | b"TITLE" | b"TEMPLATE" | b"REGEX" | b"PATTERN" | b"STRATEGY" | b"ROUNDS"
        | b"FIELD" | b"PARAM" | b"AGE" | b"ATTEMPTS" | b"MINUTES" | b"HOURS" | b"ROUTE" | b"CLASS" => {
            Word::Descriptor
        }
        b"ID" | b"IDS" | b"UUID" | b"SHA" | b"HASH" | b"DIGEST" | b"CHECKSUM" | b"COMMIT" | b"REVISION"
        | b"VERSION" | b"FINGERPRINT" | b"INTEGRITY" | b"CERT" | b"CERTIFICATE" => Word::Identifier,
        b"SORT" | b"CACHE" | b"PARTITION" | b"FOREIGN" | b"CONFIG" | b"ROUTING" | b"LABEL" | b"TOPOLOGY"
        | b"OBJECT" | b"PROJECT" | b"IDEMPOTENCY" => Word::Lookup,
        b"MAX" | b"MIN" | b"NUM" | b"USE" | b"ENABLE" | b"DISABLE" | b"SKIP" | b"REQUIRE" => Word::Setting,
        b"PUBLIC" | b"PUBLISHABLE" | b"PUB" => Word::Public,
        b"PRIVATE" => Word::Private,
        _ if ends(&["PASSWORD", "PASSWD", "PASSPHRASE", "DBPASS", "STOREPASS"]) => Word::Password,
        _ if ends(&["SECRET", "SECRETKEY", "PRIVATEKEY"]) => Word::Secret,
        _ if ends(&["TOKEN"]) => Word::Token,
        _ if ends(&["APIKEY", "ACCESSKEY", "AUTHKEY", "MASTERKEY", "APPKEY", "ACCOUNTKEY"]) => Word::Key,
        _ => Word::Other,
    }
}

/// Splits at anything but letters, and where camelCase does.
fn words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.chunk_by(|a, b| {
        a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    })
    .filter(|word| word.len() > 1)
}

pub(crate) fn read(name: &[u8]) -> Reading {
    if name == b"PWD" {
        return Reading::Plain;
    }
    let (mut reading, mut previous) = (Reading::Plain, None);
    let (mut setting, mut public, mut private) = (false, false, false);
    for word in words(name).map(classify) {
        reading = match word {
            Word::Password => Reading::Password,
            Word::Key if previous == Some(Word::Lookup) => Reading::NearCredential,
            Word::Secret | Word::Token | Word::Key => Reading::Credential,
            Word::Last | Word::Hint if !reading.is_credential() => Reading::NearCredential,
            Word::Descriptor | Word::Identifier if reading.is_credential() => Reading::NearCredential,
            Word::Identifier if reading == Reading::Plain => Reading::Identifier,
            _ => reading,
        };
        setting |= word == Word::Setting && previous.is_none();
        public |= word == Word::Public;
        private |= matches!(word, Word::Password | Word::Secret | Word::Private);
        previous = Some(word);
    }
    match reading {
        _ if public && !private && (previous == Some(Word::Key) || name.starts_with(b"NEXT_PUBLIC_")) => {
            Reading::Public
        }
        Reading::NearCredential if previous == Some(Word::Last) && !setting => Reading::Credential,
        Reading::Password | Reading::Credential if setting => Reading::NearCredential,
        _ => reading,
    }
}
