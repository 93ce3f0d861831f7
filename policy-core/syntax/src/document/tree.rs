//! How a document's nodes are stored, and how both readers build them.

#![expect(clippy::indexing_slicing, reason = "an index is only ever that of a node which was added")]

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use serde_json::Number;

const MAX_DEPTH: usize = 100;
pub(super) const MAX_NODES: usize = 4_000_000;

#[derive(Clone)]
pub(super) enum Kind<'a> {
    Null,
    Flag(bool),
    Number(Number),
    Text(Cow<'a, str>),
    List,
    Map,
}

/// Nodes lie in document order, so a subtree is one slice and can be copied as it is.
#[derive(Clone)]
pub(super) struct StoredNode<'a> {
    pub key: Cow<'a, str>,
    pub kind: Kind<'a>,
    pub offset: u32,
    /// The number of nodes in this subtree, this one included.
    pub size: u32,
    /// This node's index minus its parent's.
    pub parent: u32,
    /// This node's place among its parent's children.
    pub position: u32,
}

/// What is wrong with the text, and where.
pub(super) struct SyntaxError {
    pub offset: usize,
    pub message: String,
    /// The key that the message goes on to name.
    pub key: Option<String>,
}

impl SyntaxError {
    pub(super) fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into(), key: None }
    }
}

#[derive(Default)]
pub(super) struct Builder<'a> {
    pub nodes: Vec<StoredNode<'a>>,
    /// Each unfinished list or map, and how many children it has.
    pub open: Vec<(usize, u32)>,
}

/// The index of each child of the node at `parent`.
pub(super) fn children(nodes: &[StoredNode<'_>], parent: usize) -> impl Iterator<Item = usize> + Clone {
    let end = parent + nodes[parent].size as usize;
    let within = move |index: usize| (index < end).then_some(index);
    std::iter::successors(within(parent + 1), move |&index| within(index + nodes[index].size as usize))
}

impl<'a> Builder<'a> {
    #[inline]
    pub(super) fn add(
        &mut self,
        key: Cow<'a, str>,
        kind: Kind<'a>,
        offset: usize,
    ) -> Result<(), SyntaxError> {
        let index = self.nodes.len();
        if index >= MAX_NODES {
            return Err(SyntaxError::new(
                offset,
                format!("a document is over the limit of {MAX_NODES} nodes"),
            ));
        }
        let (mut parent, mut position) = (0, 0);
        if let Some((innermost, count)) = self.open.last_mut() {
            (parent, position) = ((index - *innermost) as u32, *count);
            *count += 1;
        }
        if matches!(kind, Kind::List | Kind::Map) {
            if self.open.len() >= MAX_DEPTH {
                return Err(SyntaxError::new(
                    offset,
                    format!("nesting is over the limit of {MAX_DEPTH} levels"),
                ));
            }
            self.open.push((index, 0));
        }
        self.nodes.push(StoredNode { key, kind, offset: offset as u32, size: 1, parent, position });
        Ok(())
    }

    /// Finishes the innermost list or map, and returns its index.
    pub(super) fn close(&mut self) -> Result<usize, SyntaxError> {
        #[expect(clippy::expect_used, reason = "both parsers report an end only after its start")]
        let (index, count) = self.open.pop().expect("a list or map is open");
        self.nodes[index].size = (self.nodes.len() - index) as u32;
        if count >= 2 && matches!(self.nodes[index].kind, Kind::Map) {
            self.refuse_duplicate_keys(index, count)?;
        }
        Ok(index)
    }

    fn refuse_duplicate_keys(&self, map: usize, count: u32) -> Result<(), SyntaxError> {
        let mut entries = children(&self.nodes, map).map(|child| &self.nodes[child]);
        // A fast path: map each key to one of 64 bits by its length and last byte. If all the bits differ, so
        // do the keys, and no hash set is needed.
        let bit = |key: &str| 1u64 << ((key.len() * 7 + key.bytes().last().map_or(0, usize::from)) % 64);
        if entries.clone().fold(0, |bits, entry| bits | bit(&entry.key)).count_ones() == count {
            return Ok(());
        }
        let mut seen = FxHashSet::with_capacity_and_hasher(count as usize, Default::default());
        match entries.find(|entry| !seen.insert(&*entry.key)) {
            Some(entry) => Err(SyntaxError {
                key: Some(entry.key.to_string()),
                ..SyntaxError::new(entry.offset as usize, "duplicate key")
            }),
            None => Ok(()),
        }
    }
}
