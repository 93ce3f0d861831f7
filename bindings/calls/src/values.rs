//! Arguments as the languages give them.

use std::ffi::OsString;
use std::path::PathBuf;

use envsieve::{Env, Input};

/// A string, or bytes that need not be UTF-8.
#[derive(serde::Deserialize)]
pub struct Text(#[serde(with = "serde_bytes")] pub Vec<u8>);

impl Text {
    pub fn named(self, name: &str) -> Input {
        Input::new(name, self.0)
    }

    pub fn word(self) -> OsString {
        #[cfg(unix)]
        return std::os::unix::ffi::OsStringExt::from_vec(self.0);
        #[cfg(not(unix))]
        String::from_utf8_lossy(&self.0).into_owned().into()
    }

    pub fn path(self) -> PathBuf {
        self.word().into()
    }
}

pub fn paths(texts: Vec<Text>) -> Vec<PathBuf> {
    texts.into_iter().map(Text::path).collect()
}

/// Name and value pairs.
#[derive(serde::Deserialize)]
#[serde(from = "Vec<(Text, Text)>")]
pub struct Variables(pub Env);

impl From<Vec<(Text, Text)>> for Variables {
    fn from(pairs: Vec<(Text, Text)>) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.word(), value.word())).collect())
    }
}
