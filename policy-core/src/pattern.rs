//! Patterns in which `*` stands for any run of bytes, and sets of them.

use rustc_hash::FxHashMap;

pub(crate) fn matches(pattern: &[u8], name: &[u8]) -> bool {
    let mut pieces = pattern.split(|&byte| byte == b'*');
    let Some(rest) = pieces.next().and_then(|first| name.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    rest.strip_suffix(last).is_some_and(|middle| {
        pieces
            .try_fold(middle, |rest, piece| rest.get(memchr::memmem::find(rest, piece)? + piece.len()..))
            .is_some()
    })
}

/// Whether `name` matches one of a few upper-case patterns, in any letter case.
pub(crate) fn listed(patterns: &[&str], name: &[u8]) -> bool {
    upper_case(name, |name| {
        patterns.iter().map(|pattern| pattern.as_bytes()).any(|pattern| {
            (pattern.first() == name.first() || pattern.first() == Some(&b'*')) && matches(pattern, name)
        })
    })
}

fn upper_case<T>(name: &[u8], then: impl FnOnce(&[u8]) -> T) -> T {
    if name.iter().fold(false, |found, byte| found | byte.is_ascii_lowercase()) {
        then(&name.to_ascii_uppercase())
    } else {
        then(name)
    }
}

/// Finds the pattern that matches a name without trying each one: a wildcard is filed under the
/// literal text at its start or, failing that, at its end.
#[derive(Debug, Default)]
pub(crate) struct PatternSet {
    any_case: bool,
    exact: FxHashMap<Vec<u8>, usize>,
    anchors: Vec<Anchor>,
    wildcards: FxHashMap<Vec<u8>, Vec<(usize, Vec<u8>)>>,
}

/// Where in a name to look for a wildcard's literal text. `edge` is its outermost byte.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Anchor {
    at_end: bool,
    length: usize,
    edge: Option<u8>,
}

impl PatternSet {
    pub(crate) fn new<'a>(patterns: impl IntoIterator<Item = &'a str>, any_case: bool) -> Self {
        let mut set = Self { any_case, ..Self::default() };
        for (index, pattern) in patterns.into_iter().enumerate() {
            let pattern = if any_case { pattern.to_ascii_uppercase() } else { pattern.to_owned() };
            let (Some((start, _)), Some((_, end))) = (pattern.split_once('*'), pattern.rsplit_once('*'))
            else {
                set.exact.entry(pattern.into_bytes()).or_insert(index);
                continue;
            };
            let at_end = start.is_empty();
            let (literal, edge) =
                if at_end { (end, end.bytes().last()) } else { (start, start.bytes().next()) };
            set.anchors.push(Anchor { at_end, length: literal.len(), edge });
            set.wildcards.entry(literal.into()).or_default().push((index, pattern.as_bytes().to_vec()));
        }
        set.anchors.sort_unstable();
        set.anchors.dedup();
        set
    }

    /// The position of the exact match, or else of the first wildcard that matches.
    pub(crate) fn find(&self, name: &[u8]) -> Option<usize> {
        if self.any_case { upper_case(name, |name| self.find_as_is(name)) } else { self.find_as_is(name) }
    }

    fn find_as_is(&self, name: &[u8]) -> Option<usize> {
        if let Some(&index) = self.exact.get(name) {
            return Some(index);
        }
        let candidates = self.anchors.iter().filter_map(|anchor| {
            let edge = if anchor.at_end { name.last() } else { name.first() };
            if anchor.edge.is_some() && anchor.edge.as_ref() != edge {
                return None;
            }
            let start = if anchor.at_end { name.len().checked_sub(anchor.length)? } else { 0 };
            self.wildcards.get(name.get(start..start + anchor.length)?)
        });
        candidates.flatten().filter(|(_, pattern)| matches(pattern, name)).map(|(index, _)| *index).min()
    }
}
