//! The contents of a file that a host found, parsed according to its format.

use policy_rules::decision::PLACEHOLDER;
use policy_rules::policy::{Policy, Section};
use policy_secrets::secret::shape::is_random;
use policy_secrets::secret::{label, secrecy};
use policy_syntax::dotenv::{DotenvFile, MAX_BYTES};
use policy_types::environment::Variable;
use policy_types::interface::{FileKind, FoundFile, Secret};
use rustc_hash::FxHashSet;

use super::sieve::{Sieve, is_reference};
use super::spans::{self, Pair, ValueRange};
use super::{dotenv, settings, shell, store};

enum Format {
    Dotenv(DotenvFile),
    /// A script or a line-based settings file, with the positions of its secrets.
    Spans(Vec<ValueRange>),
    /// A JSON settings file. The bytes are its finished copy, without the credentials.
    Json(Vec<u8>),
    /// The readable part of a dotenv file that has an error. No copy can be made of such a file.
    Broken(DotenvFile),
    /// A file of which no copy can be made.
    Opaque,
}

/// The values and comments that git has stored of a file. The child can read those in the history anyway.
/// They are compared whole, so an agent that writes a blob of its own learns nothing that it did not know.
pub(super) type Stored = FxHashSet<Vec<u8>>;

pub(super) struct Contents<'a> {
    file_name: &'a str,
    bytes: &'a [u8],
    format: Format,
    pub secrets: Vec<Secret>,
}

fn secret_of(policy: &Policy, (name, value): Pair) -> Secret {
    Secret { declared: policy.lists(Section::Secret, &name), name: label(name), value }
}

impl<'a> Contents<'a> {
    pub(super) fn of(policy: &Policy, file: &'a FoundFile) -> Self {
        Self::read(policy, file, file.content.as_deref())
    }

    /// Reads `content` in the format of `file`.
    fn read(policy: &Policy, file: &'a FoundFile, content: Option<&'a [u8]>) -> Self {
        let file_name = file.spellings[0].rsplit('/').next().unwrap_or(&file.real);
        let Some(bytes) = content.filter(|bytes| bytes.len() <= MAX_BYTES) else {
            return Self { file_name, bytes: &[], format: Format::Opaque, secrets: Vec::new() };
        };
        let of_spans = |spans: Vec<ValueRange>| {
            let spans = spans::with_others(spans, spans::credentials(bytes, file_name));
            let pairs = spans.iter().map(|span| (span.name.clone(), span.value.clone())).collect();
            (Format::Spans(spans), pairs)
        };
        let (format, pairs) = match file.kind {
            FileKind::Dotenv | FileKind::Filtered => read_dotenv(policy, bytes, file_name),
            FileKind::Store => (Format::Opaque, store::secrets(file_name, bytes)),
            FileKind::Key if store::is_private_key(bytes) => {
                (Format::Opaque, store::secrets(file_name, bytes))
            }
            _ if bytes.contains(&0) => (Format::Opaque, Vec::new()),
            FileKind::Shell => of_spans(shell::assignments(policy, bytes)),
            FileKind::Settings if file_name.ends_with(".json") => read_json(bytes, file_name),
            FileKind::Settings => of_spans(settings::fields(bytes)),
            _ => (Format::Opaque, Vec::new()),
        };
        let real = pairs.into_iter().filter(|(_, value)| !value.is_empty() && value != PLACEHOLDER);
        Self { file_name, bytes, format, secrets: real.map(|pair| secret_of(policy, pair)).collect() }
    }

    /// What the file assigns to variables.
    pub(super) fn variables(&self) -> Vec<Variable<'_>> {
        match &self.format {
            Format::Dotenv(document) | Format::Broken(document) => {
                dotenv::variables(document).filter(|variable| !is_reference(variable.value)).collect()
            }
            Format::Spans(spans) => {
                spans.iter().filter(|span| span.is_variable).map(ValueRange::variable).collect()
            }
            Format::Json(_) | Format::Opaque => Vec::new(),
        }
    }

    /// The copy that the child may see, if one can be made, and the values that are withheld from the child.
    pub(super) fn sift(&self, sieve: &Sieve<'_>, stored: &Stored) -> (Option<Vec<u8>>, Vec<Pair>) {
        let all = || {
            let secrets = self.secrets.iter().filter(|secret| !stored.contains(&secret.value));
            secrets.map(|secret| (secret.name.clone().into(), secret.value.clone())).collect()
        };
        let (copy, withheld) = match &self.format {
            Format::Dotenv(document) => dotenv::copy(document, self.file_name, sieve, stored),
            Format::Spans(spans) => {
                let (mut copy, withheld) = spans::copy(self.bytes, spans, sieve, stored);
                copy.extend(b"\n# This is a read-only copy: see `envsieve explain`\n");
                (copy, withheld)
            }
            Format::Json(copy) => (copy.clone(), all()),
            Format::Broken(_) | Format::Opaque => return (None, all()),
        };
        (Some(copy), withheld)
    }

    /// Whether the file holds a secret that git has not stored, given what `sift` would withhold of it.
    pub(super) fn has_uncommitted_secret(&self, withheld: &[Pair], sieve: &Sieve<'_>) -> bool {
        let secrets: FxHashSet<_> = self.secrets.iter().map(|secret| &secret.value).collect();
        let is_secret = |(_, value): &Pair| secrets.contains(value) || sieve.holds_withheld(value);
        // A file of no known format may hold a secret that is not recognised.
        matches!(self.format, Format::Opaque) || withheld.iter().any(is_secret)
    }
}

/// All that `blobs`, the stored versions of `file`, hold.
pub(super) fn stored_in(file: &FoundFile, blobs: &[Vec<u8>], sieve: &Sieve<'_>) -> Stored {
    let mut stored = Stored::default();
    for blob in blobs {
        let contents = Contents::read(sieve.policy, file, Some(blob));
        stored.extend(contents.variables().iter().map(|variable| variable.value.to_vec()));
        stored.extend(contents.secrets.iter().map(|secret| secret.value.clone()));
        stored.extend(contents.sift(sieve, &Stored::default()).1.into_iter().map(|(_, value)| value));
        if let Format::Dotenv(document) | Format::Broken(document) = &contents.format {
            stored.extend(document.comments().map(|comment| comment.as_bytes().to_vec()));
            // This is how the file is read while a merge conflict breaks it.
            let in_prose = dotenv::secrets_in_prose(sieve.policy, blob, contents.file_name);
            stored.extend(in_prose.into_iter().map(|(_, value)| value));
        }
    }
    stored
}

fn read_dotenv(policy: &Policy, bytes: &[u8], file_name: &str) -> (Format, Vec<Pair>) {
    // Even if the file is not valid UTF-8, the secrets that can be read from it must be masked.
    let text = String::from_utf8_lossy(bytes);
    let document = DotenvFile::read(file_name, &text, is_random);
    let secrets = dotenv::variables(&document)
        .filter(|variable| !is_reference(variable.value) && secrecy(policy, *variable).is_some());
    let mut pairs: Vec<Pair> = secrets.map(|secret| (secret.name.into(), secret.value.into())).collect();
    if !document.problems.is_empty() || std::str::from_utf8(bytes).is_err() {
        pairs.extend(dotenv::secrets_in_prose(policy, bytes, file_name));
        return (Format::Broken(document), pairs);
    }
    for comment in document.comments() {
        // A value in a comment is often a made-up word that ordinary text has too. Only mask one with a
        // digit.
        let secrets = dotenv::secrets_in_prose(policy, comment.as_bytes(), file_name).into_iter();
        pairs.extend(secrets.filter(|(_, value)| value.iter().any(u8::is_ascii_digit)));
    }
    (Format::Dotenv(document), pairs)
}

fn read_json(bytes: &[u8], file_name: &str) -> (Format, Vec<Pair>) {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let Ok(mut json) = serde_json::from_slice(text) else {
        return (Format::Opaque, store::secrets(file_name, bytes));
    };
    let mut removed = Vec::new();
    settings::strip_json(&mut json, &mut removed);
    (Format::Json(format!("{json:#}\n").into()), removed)
}
