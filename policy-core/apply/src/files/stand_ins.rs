//! Which stand-in a copy shows for which real value.
//!
//! One name may have several keys, and a file may spell a key in its own way, so the child's variables do not
//! tell. Each pair therefore travels beside them, under the name `NAME=HASH`, which no variable can have.

use policy_secrets::secret::shape::{is_harmless, is_weak};
use policy_syntax::url::Login;
use policy_types::environment::Variable;
use sha2::{Digest, Sha256};

fn hash(value: &[u8]) -> String {
    format!("{:x}", Sha256::digest(value.trim_ascii()))
}

/// The entry which says that a copy shows `stand_in` where its file has `value`, a key called `name`.
pub(crate) fn entry(name: &str, value: &[u8], stand_in: &str) -> (String, String) {
    (format!("{name}={}", hash(value)), stand_in.into())
}

struct Entry<'a> {
    name: &'a [u8],
    hash: &'a [u8],
    stand_in: &'a [u8],
}

pub(super) struct StandIns<'a>(Vec<Entry<'a>>);

impl<'a> StandIns<'a> {
    pub(super) fn among(given: &[Variable<'a>]) -> Self {
        let entry = |variable: &Variable<'a>| {
            let (name, hash) = variable.name.split_at(memchr::memchr(b'=', variable.name)?);
            Some(Entry { name, hash: &hash[1..], stand_in: variable.value })
        };
        Self(given.iter().filter_map(entry).collect())
    }

    fn all_for(&self, value: &[u8]) -> Vec<&Entry<'a>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let hash = hash(value);
        self.0.iter().filter(|entry| entry.hash == hash.as_bytes()).collect()
    }

    /// Whether `value` holds any stand-in.
    pub(super) fn is_in(&self, value: &[u8]) -> bool {
        self.0.iter().any(|entry| memchr::memmem::find(value, entry.stand_in).is_some())
    }

    /// The stand-in for a secret that a file holds.
    pub(super) fn for_secret(&self, secret: &[u8]) -> Option<&'a [u8]> {
        self.all_for(secret).first().map(|entry| entry.stand_in)
    }

    /// The value to show for `variable`, if that is a key, a key after its scheme, or a plain URL with a key for
    /// its password. Anything else around a key could be another secret.
    pub(super) fn for_variable(&self, Variable { name, value }: Variable<'_>) -> Option<Vec<u8>> {
        if let Some(entry) = self.all_for(value).into_iter().find(|entry| entry.name == name) {
            return Some(entry.stand_in.into());
        }
        let after_scheme =
            [&b"Bearer "[..], b"token "].into_iter().find_map(|scheme| value.strip_prefix(scheme));
        let in_url = Login::in_text(value).filter(|login| is_harmless(&[b"https://", login.place].concat()));
        let (key, after) = match in_url {
            Some(Login { password: Some(password), place, .. }) => (password, place.len() + 1),
            _ => (after_scheme.unwrap_or(value), 0),
        };
        // Another name may have the same weak value by chance, as a user called `postgres` does.
        let stand_in = self.for_secret(key).filter(|_| !is_weak(key))?;
        let end = value.len() - after;
        Some([&value[..end - key.len()], stand_in, &value[end..]].concat())
    }
}

#[test]
fn a_stand_in_takes_a_keys_place_only_where_all_around_it_is_plain() {
    let entries = [entry("KEY", b"Zr8Kq2Lm9Xw4", "stand"), entry("PW", b"postgres", "other")];
    let given =
        entries.each_ref().map(|(name, value)| Variable { name: name.as_bytes(), value: value.as_bytes() });
    for (name, value, shown) in [
        ("COPY", "Zr8Kq2Lm9Xw4", Some("stand")),
        ("HEADER", "Bearer Zr8Kq2Lm9Xw4", Some("Bearer stand")),
        ("INDEX", "https://dev:Zr8Kq2Lm9Xw4@pypi.test/simple", Some("https://dev:stand@pypi.test/simple")),
        ("BOTH", "Zr8Kq2Lm9Xw4,Tb7Yc1VdHs5N", None),
        ("PW", "postgres", Some("other")),
        ("USER", "postgres", None),
    ] {
        let variable = Variable { name: name.as_bytes(), value: value.as_bytes() };
        assert_eq!(StandIns::among(&given).for_variable(variable), shown.map(Vec::from), "{name}");
    }
}
