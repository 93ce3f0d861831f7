//! Files whose name suggests a secret, such as `server.key` and `secrets.toml`. Their content decides.

use memchr::memmem;
use policy_rules::policy::{Policy, Section};
use policy_secrets::secret::evidence::{Look, look};
use policy_secrets::secret::name::{self, Reading};
use policy_secrets::secret::{Secret, assigned, parts, shape, token};
use policy_syntax::dotenv::{DotenvFile, MAX_BYTES};
use policy_syntax::fields::Syntax;
use policy_types::interface::{FileKind, FileShape, FoundFile};

use super::names::is_listed;
use super::spans::{Pair, ValueRange};
use super::{names, places, settings, shell, store};

/// The keys in these belong to installed packages, which need them and have published them.
const PUBLISHED: &str =
    "node_modules site-packages dist-packages vendor Pods bower_components gems .venv .cargo .git";
/// A secret in one of these is mostly made up. In the work tree git tells: one that is not committed may be real.
const TESTS: &str = "test tests spec __tests__ fixtures __fixtures__ testdata test-data test_data __mocks__ \
                     __snapshots__ cassettes vcr_cassettes";
/// What an agent reads itself. Whether it is covered depends on which agent runs.
const AGENTS: &str = ".claude .codex .gemini .cursor .opencode .mcp.json mcp.json opencode.json opencode.jsonc .aider.conf.yml";
/// Settings in these are written to be committed, with made-up passwords.
const SHARED: &str = ".github .circleci .gitlab-ci.yml docker-compose.yml docker-compose.yaml compose.yml compose.yaml \
                      openapi.json openapi.yaml docs examples";
/// The folders of the home that are the user's own, although they are hidden.
const OWN_FOLDERS: &str = ".secrets .secret .credentials .keys";
/// Files that are nothing but logins.
const STORES: &str = ".netrc _netrc .pgpass .git-credentials .vault-token .httr-oauth userlist.txt";
const BINARY_STORES: &str = "key p8 pk8 p12 pfx jks jceks keystore kdbx keytab snk";
/// The names or endings of settings, scripts and notes. JSON is mostly a tool's own state.
const WRITTEN_BY_HAND: &str = "config authorized_keys conf cfg cnf ini toml yaml yml sh py md txt pub";

/// What a suspect file turns out to be.
pub(super) enum Finding {
    Harmless,
    /// A key or a store, of which no copy can be made, with the secrets that are known of it.
    Secret(Vec<Pair>),
    /// Settings or a script, with the positions of its secrets.
    Spans(Vec<ValueRange>),
    Dotenv,
}

fn passes_through(file: &FoundFile, list: &str) -> bool {
    file.spellings[0].split('/').any(|name| is_listed(list, name))
}

/// Whether a file is left alone for where it lies. The home folder's own settings are listed one by one, since
/// tools and agents need most of them.
pub(super) fn is_passed_over(file: &FoundFile, is_named: bool) -> bool {
    let path = &file.spellings[0];
    let is_of_the_system = is_named && !file.is_in_work_tree && !path.starts_with('~');
    let is_a_tools = match path.strip_prefix("~/").map(|rest| rest.split_once('/').ok_or(rest)) {
        Some(Ok((folder, _))) => {
            (folder.starts_with('.') && !is_listed(OWN_FOLDERS, folder))
                || is_listed("Library AppData go", folder)
        }
        Some(Err(name)) => name.starts_with('.') && !is_named,
        None => false,
    };
    (is_a_tools && !places::may_be_a_login(path))
        || is_of_the_system
        || passes_through(file, PUBLISHED)
        || (passes_through(file, TESTS) && !file.is_in_work_tree)
        || passes_through(file, AGENTS)
}

/// How much of a file is examined. A larger one is mostly data, and is hidden whole if its start holds a secret.
pub(super) fn most_bytes(file_name: &str) -> usize {
    if file_name.contains(".tfstate") { MAX_BYTES } else { 256 << 10 }
}

/// What `content` makes of `file`, which is called `file_name`.
pub(super) fn examine(policy: &Policy, file: &FoundFile, file_name: &str, content: &[u8]) -> Finding {
    let is_named = names::kind_of(&file.real).or_else(|| names::kind_of(&file.spellings[0])).is_some();
    if is_passed_over(file, is_named) {
        return Finding::Harmless;
    }
    if names::is_example(file_name) {
        let keys = issued_keys(file_name, content);
        return if keys.is_empty() { Finding::Harmless } else { Finding::Spans(keys) };
    }
    if is_listed(STORES, file_name) || (file_name.contains(".tfstate") && content.len() >= MAX_BYTES) {
        return Finding::Secret(store::secrets(file_name, content));
    }
    if is_key(file_name, content) {
        return Finding::Secret(key_secrets(file_name, content));
    }
    // Windows tools save text as UTF-16.
    if let [0xff, 0xfe, wide @ ..] | [0xfe, 0xff, wide @ ..] = content {
        let narrow: Vec<_> = wide.iter().copied().filter(|byte| (1..0x80).contains(byte)).collect();
        return match examine(policy, file, file_name, &narrow) {
            Finding::Harmless => Finding::Harmless,
            Finding::Secret(pairs) => Finding::Secret(pairs),
            Finding::Spans(_) | Finding::Dotenv => Finding::Secret(store::secrets(file_name, &narrow)),
        };
    }
    if content.contains(&0) {
        return Finding::Harmless;
    }
    // The less the file's name says, the more a value must look like a secret.
    let needed = match is_named {
        true => Look::Inert,
        false if passes_through(file, SHARED) || passes_through(file, TESTS) => Look::Token,
        false => Look::Chosen,
    };
    // Tools such as Next.js keep a salt for their telemetry, which is no login, and fail if they cannot save it.
    let is_a_tools_salt = |name: &[u8]| {
        [b"salt", b"seed"].iter().any(|word| name.to_ascii_lowercase().ends_with(*word))
            && places::may_be_a_login(&file.spellings[0])
    };
    let counts = |span: &ValueRange| is_real(policy, span, needed) && !is_a_tools_salt(&span.name);
    let text = String::from_utf8_lossy(content);
    let is_script = [".sh", ".zsh"].iter().any(|ending| file_name.ends_with(ending));
    if is_script || Syntax::named_by(file_name).is_some() || Syntax::of(file_name, &text) != Syntax::Ini {
        let mut found = if is_script {
            shell::secrets(policy, content, file_name)
        } else {
            settings::credentials(file_name, content)
        };
        let is_covered = found.iter().any(counts);
        // A development server needs its stock password.
        found.retain(|span| is_real(policy, span, Look::Inert));
        return if is_covered { Finding::Spans(found) } else { Finding::Harmless };
    }
    let text = text.trim_start_matches('\u{feff}').trim();
    if is_lone_secret(file_name, text, is_named) {
        return Finding::Secret(vec![(file_name.into(), text.into())]);
    }
    let found = settings::credentials(file_name, content);
    if found.iter().any(counts) {
        let is_dotenv = DotenvFile::read(file_name, text, shape::is_random).problems.is_empty();
        let is_settings = text.lines().any(|line| line.starts_with('['))
            || [".conf", ".config", "rc"].iter().any(|end| file_name.ends_with(end));
        return if is_settings {
            Finding::Spans(found)
        } else if is_dotenv {
            Finding::Dotenv
        } else {
            Finding::Secret(found.into_iter().map(|span| (span.name, span.value)).collect())
        };
    }
    let keys = keys_in_prose(file_name, text);
    if is_named && !keys.is_empty() { Finding::Secret(keys) } else { Finding::Harmless }
}

/// Whether a file with this `name` and `content` is one that people write, or would be covered in a work tree.
/// Logs and caches are neither.
pub fn is_worth_saving(policy: &Policy, name: &str, content: &[u8]) -> bool {
    let ending = name.rsplit('.').next().unwrap_or(name);
    let file = FoundFile {
        kind: FileKind::Suspect,
        selected_by: None,
        spellings: vec![name.into()],
        real: name.into(),
        shape: FileShape::File,
        is_empty: content.is_empty(),
        is_in_work_tree: true,
        is_ours: true,
        stored: None,
        examples: Vec::new(),
        content: None,
    };
    let is_written_by_hand = is_listed(WRITTEN_BY_HAND, ending) && !name.starts_with('.');
    !file.is_empty
        && (is_written_by_hand || !matches!(examine(policy, &file, name, content), Finding::Harmless))
}

/// Whether the value of `span` is no stock password, and looks at least as much like a secret as is `needed`.
fn is_real(policy: &Policy, ValueRange { name, value, .. }: &ValueRange, needed: Look) -> bool {
    let declared = policy.lists(Section::Secret, name);
    let secret = Secret { name: String::from_utf8_lossy(name).into(), value: value.clone(), declared };
    let is_in_url = [&b"url"[..], b"uri"].iter().any(|end| name.to_ascii_lowercase().ends_with(end));
    let is_enough = |part: &[u8]| match look(part) {
        _ if needed == Look::Inert || declared || store::is_private_key(value) => true,
        found if found < needed => false,
        // A translation of the word "password" is no password, and a build's id is no key.
        Look::Chosen => part.iter().any(u8::is_ascii_digit) && !part.contains(&b' '),
        Look::Random | Look::Key => is_in_url || name::read(name).is_credential(),
        _ => true,
    };
    parts::to_mask(&secret).iter().any(|part| is_enough(&part.bytes))
}

/// What nobody makes up for an example: an issuer's token, and the lines of a private key.
fn issued_keys(file_name: &str, content: &[u8]) -> Vec<ValueRange> {
    let words = || {
        let words = content.split(|&byte| !token::is_token_byte(byte) || byte == b'=');
        words.filter_map(|word| {
            // A key that stands on one line has `\n` before each of its own.
            let start = content.element_offset(word.first()?)?;
            let escaped = usize::from(content[..start].ends_with(b"\\"));
            Some((start + escaped, &word[escaped..])).filter(|(_, word)| !word.is_empty())
        })
    };
    let has_private_key =
        store::is_private_key(content) && words().any(|(_, word)| word.len() >= 64 && shape::is_random(word));
    let (mut found, mut follows_a_line) = (Vec::new(), false);
    for (start, word) in words() {
        // A key's last line may be too short to look random. The footer comes next.
        let is_line =
            has_private_key && (shape::is_random_mixed(word) || (follows_a_line && !word.contains(&b'-')));
        follows_a_line = is_line && word.len() >= 64;
        if is_line || (token::is_known_token(word) && !assigned::is_sample(word)) {
            found.push(ValueRange::bare(start, file_name.as_bytes(), word));
        }
    }
    found
}

/// Whether the file is a private key, or a store of them. One inside settings is a value like any other.
fn is_key(file_name: &str, content: &[u8]) -> bool {
    let has = |text: &str| memmem::find(content, text.as_bytes()).is_some();
    let lower_case = file_name.to_ascii_lowercase();
    let is_binary = || content.contains(&0) || std::str::from_utf8(content).is_err();
    // A Keynote presentation is a ZIP archive.
    let is_binary_store = lower_case.split('.').skip(1).any(|ending| is_listed(BINARY_STORES, ending))
        && is_binary()
        && !content.starts_with(b"PK");
    let is_json_key = || {
        let is_number = |byte: &u8| byte.is_ascii_digit() || b"[], \r\n".contains(byte);
        let is_keypair = content.iter().all(is_number) && memchr::memchr_iter(b',', content).count() == 63;
        (has("\"kty\"") && (has("\"d\"") || has("\"k\"")))
            || (is_keypair && names::kind_of(file_name).is_some())
    };
    match Syntax::named_by(file_name) {
        Some(Syntax::Json) => is_json_key(),
        Some(_) => false,
        None => {
            let others =
                ["PRIVATE KEY BLOCK-----", "AGE-SECRET-KEY-1", "BEGIN OpenVPN Static key", "NKEY SEED---"];
            is_binary_store || store::is_private_key(content) || others.into_iter().any(has)
        }
    }
}

fn key_secrets(file_name: &str, content: &[u8]) -> Vec<Pair> {
    let Ok(text) = std::str::from_utf8(content) else { return Vec::new() };
    if store::is_private_key(content) || text.starts_with("-----BEGIN") {
        store::secrets(file_name, content)
    } else {
        keys_in_prose(file_name, text)
    }
}

/// Whether all of `text` is one secret, as in Rails's `master.key` or a Compose secret.
fn is_lone_secret(file_name: &str, text: &str, is_named: bool) -> bool {
    let value = text.as_bytes();
    let is_name =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_. ".contains(&byte));
    let is_assignment = text.trim_end_matches('=').split_once('=').is_some_and(|(name, _)| is_name(name));
    let stem = file_name.trim_end_matches(".txt");
    let needed = match name::read(stem.as_bytes()) {
        Reading::Public | Reading::Identifier | Reading::Label => Look::Token,
        _ if !is_named => Look::Key,
        Reading::Password => Look::Setting,
        _ if text.contains(' ') => Look::Random,
        _ => Look::Chosen,
    };
    !text.contains('\n')
        && !text.starts_with('#')
        && look(value) >= needed
        && !is_assignment
        && !parts::to_mask(&Secret { name: stem.into(), value: value.into(), declared: false }).is_empty()
}

/// The words of `text` that can only be keys, as in the CSV file that AWS's console saves.
fn keys_in_prose(file_name: &str, text: &str) -> Vec<Pair> {
    // Certificates, public keys and encrypted text look no different.
    if ["-----BEGIN", "ssh-rsa ", "ssh-ed25519 ", "ecdsa-sha2-", "$ANSIBLE_VAULT;"]
        .iter()
        .any(|mark| text.contains(mark))
    {
        return Vec::new();
    }
    let words = text.split(|c: char| !c.is_ascii() || !token::is_token_byte(c as u8));
    let keys = words.filter(|word| word.len() >= 20 && look(word.as_bytes()) >= Look::Random);
    keys.map(|key| (file_name.into(), key.into())).collect()
}
