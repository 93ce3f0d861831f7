//! Patterns in which `*` is the only wildcard, and stays within one name.

use std::path::{Component, Path, PathBuf};

use gix_ignore::glob::wildmatch;
use gix_ignore::glob::wildmatch::Mode;

use crate::{Result, access};

/// A pattern for one name.
#[derive(Debug, Clone)]
pub struct Glob {
    escaped: Vec<u8>,
    mode: Mode,
}

impl Glob {
    /// A pattern that tells letters' cases apart.
    pub fn new(pattern: &[u8]) -> Self {
        let mut escaped = Vec::new();
        for &byte in pattern {
            if matches!(byte, b'?' | b'[' | b'\\') {
                escaped.push(b'\\');
            }
            escaped.push(byte);
        }
        Self { escaped, mode: Mode::empty() }
    }

    /// A pattern that matches in any letter case.
    pub fn in_any_case(pattern: &str) -> Self {
        Self { mode: Mode::IGNORE_CASE, ..Self::new(pattern.as_bytes()) }
    }

    /// Whether `name` fits.
    pub fn matches(&self, name: &[u8]) -> bool {
        wildmatch(self.escaped[..].into(), name.into(), self.mode)
    }
}

/// The paths that fit `pattern` from `start`. A name without `*` is not looked up, so a path may not exist.
pub fn expand(start: &Path, pattern: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = vec![start.to_owned()];
    for part in pattern.components().filter(|part| *part != Component::CurDir) {
        let wanted = part.as_os_str().as_encoded_bytes();
        if wanted.contains(&b'*') {
            let (glob, mut fitting) = (Glob::new(wanted), Vec::new());
            for folder in &paths {
                let entries = access::entries(folder)?.into_iter();
                fitting.extend(entries.filter(|entry| glob.matches(entry.file_name().as_encoded_bytes())));
            }
            paths = fitting.iter().map(|entry| entry.path()).collect();
        } else {
            paths.iter_mut().for_each(|path| path.push(part));
        }
    }
    Ok(paths)
}

#[test]
fn a_star_is_the_only_wildcard() {
    assert!(Glob::new(b"a*[b]?\\").matches(b"a-[b]?\\"));
    assert!(!Glob::new(b"[a]?").matches(b"ab"));
    assert!(Glob::in_any_case(".env.*").matches(b".ENV.local") && !Glob::new(b".env").matches(b".ENV"));
}
