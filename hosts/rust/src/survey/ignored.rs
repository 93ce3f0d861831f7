//! What git ignores. Where a pattern leaves doubt, nothing counts as ignored.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path};
use std::sync::Arc;

use super::glob::matches;

/// The patterns of one `.gitignore`, and of those above it.
pub(super) struct Ignored {
    /// The length of the path of the folder that the patterns apply below.
    start: usize,
    patterns: Vec<Pattern>,
    above: Option<Arc<Ignored>>,
}

struct Pattern {
    is_negated: bool,
    is_for_folders: bool,
    /// Whether the pattern matches only from the ignore file's folder, and not at any depth.
    is_anchored: bool,
    /// The pattern's components, in reverse order.
    names: Vec<String>,
}

/// Whether git ignores `path`, or a folder around it, in the work tree at `root`.
pub(super) fn holds(root: &Path, repository: &Path, path: &Path) -> bool {
    let mut ignored = Ignored::read(&repository.join("info/exclude"), root, None);
    let mut reached = root.to_owned();
    path.strip_prefix(root).into_iter().flatten().any(|name| {
        ignored = Ignored::read(&reached.join(".gitignore"), &reached, ignored.take());
        reached.push(name);
        ignored.as_ref().is_some_and(|ignored| ignored.holds(&reached, reached.is_dir()))
    })
}

impl Ignored {
    /// Adds the patterns of `file`, which apply below `folder`.
    pub(super) fn read(file: &Path, folder: &Path, above: Option<Arc<Self>>) -> Option<Arc<Self>> {
        let Some(bytes) = file.is_file().then(|| fs::read(file).ok()).flatten() else { return above };
        let patterns = String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .lines()
            .filter_map(Pattern::of)
            .collect();
        Some(Arc::new(Self { start: folder.as_os_str().len(), patterns, above }))
    }

    pub(super) fn holds(&self, path: &Path, is_folder: bool) -> bool {
        let below = &path.as_os_str().as_encoded_bytes()[self.start..];
        let names = below.rsplit(|&byte| char::from(byte) == MAIN_SEPARATOR).filter(|name| !name.is_empty());
        let names: Vec<_> = names.collect();
        match self
            .patterns
            .iter()
            .rfind(|pattern| (is_folder || !pattern.is_for_folders) && pattern.fits(&names))
        {
            Some(pattern) => !pattern.is_negated,
            None => self.above.as_ref().is_some_and(|above| above.holds(path, is_folder)),
        }
    }
}

impl Pattern {
    fn of(line: &str) -> Option<Self> {
        let (is_negated, line) = line.strip_prefix('!').map_or((false, line), |rest| (true, rest));
        let is_for_folders = line.trim_end().ends_with('/');
        let line = line.trim_end().trim_end_matches('/');
        let (is_anchored, line) = match line.strip_prefix("**/") {
            Some(rest) => (false, rest),
            None => (line.contains('/'), line.trim_start_matches('/')),
        };
        let is_plain = !line.contains(['?', '[', '\\']) && !line.trim_end_matches("/**").contains("**");
        if line.is_empty() || line.starts_with('#') {
            return None;
        }
        if is_plain {
            let names = line.rsplit('/').map(String::from).collect();
            return Some(Self { is_negated, is_for_folders, is_anchored, names });
        }
        // A pattern that is not understood ignores nothing, and if it is negated it brings everything back.
        is_negated.then(|| Self { is_negated, is_for_folders, is_anchored: false, names: vec!["*".into()] })
    }

    /// Whether the pattern matches a path, given as its components in reverse order.
    fn fits(&self, names: &[&[u8]]) -> bool {
        (names.len() == self.names.len() || (names.len() > self.names.len() && !self.is_anchored))
            && self.names.iter().zip(names).all(|(wanted, name)| matches(wanted.as_bytes(), name))
    }
}
