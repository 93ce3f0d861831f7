//! YAML and JSON as one tree that knows where each node stood, and refuses what two readers could
//! take in two ways.

mod json;
mod node;
mod yaml;

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};

use rustc_hash::FxHashSet;
use serde_json::Number;

use crate::failure::{Problem, Result, refuse};
use crate::interface::ErrorCode;
pub use crate::interface::Input;
use crate::text::{self, Lines, label};
pub(crate) use node::Node;

const MAX_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 100;
const MAX_NODES: usize = 4_000_000;

#[derive(Clone)]
enum Kind<'a> {
    Null,
    Flag(bool),
    Number(Number),
    Text(Cow<'a, str>),
    List,
    Map,
}

/// Nodes lie in document order, so a subtree is one slice and can be copied as it is.
#[derive(Clone)]
struct StoredNode<'a> {
    key: Cow<'a, str>,
    kind: Kind<'a>,
    offset: u32,
    /// The nodes of this subtree, this one included.
    size: u32,
    /// How far back the parent is, and this node's place among its children.
    parent: u32,
    position: u32,
}

/// What is wrong with the text, and where.
type Fault = (usize, String);

#[derive(Default)]
struct Builder<'a> {
    nodes: Vec<StoredNode<'a>>,
    /// Each unfinished list or map, and how many children it has.
    open: Vec<(usize, u32)>,
}

fn children(nodes: &[StoredNode<'_>], parent: usize) -> impl Iterator<Item = usize> + Clone {
    let after = |index: usize| index + nodes.get(index).map_or(1, |stored| stored.size as usize);
    let end = after(parent);
    std::iter::successors(Some(parent + 1), move |&index| Some(after(index)))
        .take_while(move |&index| index < end)
}

impl<'a> Builder<'a> {
    #[inline]
    fn add(&mut self, key: Cow<'a, str>, kind: Kind<'a>, offset: usize) -> std::result::Result<(), Fault> {
        let index = self.nodes.len();
        if index >= MAX_NODES {
            return Err((offset, format!("a document is over the limit of {MAX_NODES} nodes")));
        }
        let (parent, position) = self.open.last_mut().map_or((0, 0), |(parent, count)| {
            *count += 1;
            ((index - *parent) as u32, *count - 1)
        });
        if matches!(kind, Kind::List | Kind::Map) {
            if self.open.len() >= MAX_DEPTH {
                return Err((offset, format!("nesting is over the limit of {MAX_DEPTH} levels")));
            }
            self.open.push((index, 0));
        }
        self.nodes.push(StoredNode { key, kind, offset: offset as u32, size: 1, parent, position });
        Ok(())
    }

    /// Finishes the innermost list or map, and returns its place.
    fn close(&mut self) -> std::result::Result<usize, Fault> {
        let (index, count) = self.open.pop().unwrap_or_default();
        let size = (self.nodes.len() - index) as u32;
        let Some(stored) = self.nodes.get_mut(index) else { return Ok(index) };
        stored.size = size;
        if count < 2 || !matches!(stored.kind, Kind::Map) {
            return Ok(index);
        }
        let mut entries = children(&self.nodes, index).filter_map(|child| self.nodes.get(child));
        // A bit for each rough kind of key shows, for most maps, that no two are alike.
        let bit = |key: &str| 1u64 << ((key.len() * 7 + key.bytes().last().map_or(0, usize::from)) % 64);
        if entries.clone().fold(0, |bits, entry| bits | bit(&entry.key)).count_ones() == count {
            return Ok(index);
        }
        let mut seen = FxHashSet::with_capacity_and_hasher(count as usize, Default::default());
        match entries.find(|entry| !seen.insert(&*entry.key)) {
            Some(entry) => Err((entry.offset as usize, format!("duplicate key `{}`", label(&*entry.key)))),
            None => Ok(index),
        }
    }
}

/// One input, and the problems found in it so far.
pub(crate) struct DocumentFile<'a> {
    pub name: &'a str,
    text: &'a str,
    code: ErrorCode,
    lines: OnceCell<Lines>,
    problems: RefCell<Vec<Problem>>,
}

pub(crate) struct Document<'a> {
    source: &'a DocumentFile<'a>,
    nodes: Vec<StoredNode<'a>>,
}

impl<'a> DocumentFile<'a> {
    /// Any problem in it will fail with `code`.
    pub(crate) fn new(name: &'a str, content: &'a [u8], code: ErrorCode) -> Result<Self> {
        let text = text::decode(name, content, MAX_BYTES, code)?;
        Ok(Self { name, text, code, lines: OnceCell::new(), problems: RefCell::default() })
    }

    fn line(&self, offset: usize) -> u32 {
        self.lines.get_or_init(|| Lines::new(self.text.as_bytes())).number(offset)
    }

    fn fail(&self, (offset, message): Fault) -> crate::failure::Failure {
        Problem::new(message).at(self.name, self.line(offset)).fail(self.code)
    }

    /// Calls `each` with every document that is not empty.
    pub(crate) fn for_each(&'a self, mut each: impl FnMut(Document<'a>)) -> Result<()> {
        let mut emit = |nodes: Vec<StoredNode<'a>>| {
            if nodes.first().is_some_and(|root| !matches!(root.kind, Kind::Null)) {
                each(Document { source: self, nodes });
            }
        };
        // As for kubectl, what starts like JSON and is not may be YAML's flow style.
        match self.text.trim_start().starts_with(['{', '[']).then(|| json::parse(self.text)) {
            Some(Ok(documents)) => documents.into_iter().for_each(emit),
            Some(Err(fault)) => yaml::parse(self.text, &mut emit).map_err(|_| self.fail(fault))?,
            None => yaml::parse(self.text, &mut emit).map_err(|fault| self.fail(fault))?,
        }
        Ok(())
    }

    /// The text as exactly one JSON document.
    pub(crate) fn json(&'a self) -> Result<Document<'a>> {
        let mut documents = json::parse(self.text).map_err(|fault| self.fail(fault))?;
        match documents.pop().filter(|_| documents.is_empty()) {
            Some(nodes) => Ok(Document { source: self, nodes }),
            None => Err(self.fail((0, "expected one JSON document".into()))),
        }
    }

    /// Fails if reading the nodes has shown any problem.
    pub(crate) fn verdict(&self) -> Result<()> {
        let mut problems = self.problems.take();
        problems.sort_by(|a, b| (a.line, &a.message).cmp(&(b.line, &b.message)));
        problems.dedup();
        refuse(self.code, problems)
    }
}

impl Document<'_> {
    pub(crate) fn root(&self) -> Node<'_> {
        Node { source: self.source, nodes: &self.nodes, index: 0 }
    }
}
