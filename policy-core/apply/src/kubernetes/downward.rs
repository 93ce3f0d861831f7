//! What the downward API can read of a pod.

use policy_syntax::document::Node;
use rustc_hash::FxHashMap;

pub(super) struct Entry<'a> {
    pub value: &'a str,
    /// Whether the value is a secret. `None` until a variable or a volume first reads it.
    pub is_secret: Option<bool>,
}

/// A pod's annotations and labels, as the downward API reads them.
#[derive(Default)]
pub(super) struct Metadata<'a> {
    node: Option<Node<'a>>,
    /// Each entry, by its map (`annotations` or `labels`) and its key. Filled on first use.
    entries: Option<FxHashMap<(&'a str, &'a str), Entry<'a>>>,
    /// The maps that a volume has read whole.
    pub read_whole: Vec<&'a str>,
}

impl<'a> Metadata<'a> {
    pub(super) fn new(node: Option<Node<'a>>) -> Self {
        Self { node, ..Self::default() }
    }

    pub(super) fn maps(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.node
            .into_iter()
            .flat_map(Node::children)
            .filter(|map| matches!(map.key(), "annotations" | "labels"))
    }

    pub(super) fn entry(&mut self, map: &'a str, key: &'a str) -> Option<&mut Entry<'a>> {
        let all = self.maps().flat_map(|map| map.children().map(move |entry| (map.key(), entry)));
        let texts = all.filter_map(|(map, entry)| {
            Some(((map, entry.key()), Entry { value: entry.as_text()?, is_secret: None }))
        });
        self.entries.get_or_insert_with(|| texts.collect()).get_mut(&(map, key))
    }
}
