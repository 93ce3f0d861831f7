//! Path patterns in which `*` matches within a single path component.

use std::path::{Path, PathBuf};

use super::access;
use crate::Result;

/// Whether `name` fits `pattern`.
pub(crate) fn matches(pattern: &[u8], name: &[u8]) -> bool {
    let Some(star) = pattern.iter().position(|&byte| byte == b'*') else { return pattern == name };
    let Some(mut rest) = name.strip_prefix(&pattern[..star]) else { return false };
    let mut pieces = pattern[star + 1..].split(|&byte| byte == b'*');
    let Some(middle) = pieces.next_back().and_then(|last| rest.strip_suffix(last)) else { return false };
    rest = middle;
    pieces.filter(|piece| !piece.is_empty()).all(|piece| {
        let found = rest.windows(piece.len()).position(|window| window == piece);
        found.inspect(|at| rest = &rest[at + piece.len()..]).is_some()
    })
}

/// The paths below `start` that fit `pattern`. Components without `*` are not checked, so a path may not
/// exist.
pub(crate) fn expand(start: &Path, pattern: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = vec![start.to_owned()];
    for part in pattern.components().filter(|part| *part != std::path::Component::CurDir) {
        let wanted = part.as_os_str().as_encoded_bytes();
        if wanted.contains(&b'*') {
            let mut fitting = Vec::new();
            for folder in &paths {
                let entries = access::entries(folder)?.into_iter();
                fitting.extend(entries.filter(|entry| matches(wanted, entry.file_name().as_encoded_bytes())));
            }
            paths = fitting.iter().map(|entry| entry.path()).collect();
        } else {
            paths.iter_mut().for_each(|path| path.push(part));
        }
    }
    Ok(paths)
}
