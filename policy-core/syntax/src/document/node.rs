//! Reading a document, with the type of each node checked as it is read.

use policy_types::failure::{MAX_PROBLEMS, Problem, Result};
use serde_json::{Map, Value};

use super::DocumentFile;
use super::tree::{Kind, StoredNode, children};

/// A place in a document. A node of the wrong type reads as absent, and is noted as a problem.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub file: &'a DocumentFile<'a>,
    pub(super) nodes: &'a [StoredNode<'a>],
    pub index: usize,
}

/// Whether `spelt` is `key` in another letter case or with underscores.
#[inline]
fn is_misspelling(spelt: &str, key: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = u8> {
        word.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    // Checking the length and the first letter rejects most keys cheaply.
    (key.len()..=key.len() + 3).contains(&spelt.len())
        && spelt.bytes().next().map(|byte| byte.to_ascii_lowercase()) == key.bytes().next()
        && letters(spelt).eq(letters(key))
}

impl<'a> Node<'a> {
    #[expect(clippy::indexing_slicing, reason = "a node is only ever made for a stored that exists")]
    fn stored(self) -> &'a StoredNode<'a> {
        &self.nodes[self.index]
    }

    pub fn key(self) -> &'a str {
        &self.stored().key
    }

    pub fn file(self) -> &'a str {
        self.file.name
    }

    pub fn line(self) -> u32 {
        self.file.line(self.stored().offset as usize)
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| Self { index: self.index - self.stored().parent as usize, ..self })
    }

    /// The keys and positions that lead from `top` down to this node.
    pub fn steps(self, top: Self) -> Vec<Self> {
        let mut steps: Vec<_> = std::iter::successors(Some(self), |node| node.parent())
            .take_while(|node| node.index > top.index)
            .collect();
        steps.reverse();
        steps
    }

    /// Such as `spec.containers[0].env[2]`.
    pub fn path(self, top: Self) -> String {
        let step = |node: Self| match node.parent().is_some_and(Self::is_list) {
            true => format!("[{}]", node.stored().position),
            false => format!(".{}", (self.file.label)(node.key())),
        };
        self.steps(top).into_iter().map(step).collect::<String>().trim_start_matches('.').to_owned()
    }

    /// The map that corresponds to this node within `json`, which must be `top.to_json()`.
    pub fn map_within(self, top: Self, json: &mut Value) -> Result<&mut Map<String, Value>> {
        let mut place = Some(json);
        for step in self.steps(top) {
            place = match place {
                Some(Value::Array(items)) => items.get_mut(step.stored().position as usize),
                Some(Value::Object(entries)) => entries.get_mut(step.key()),
                _ => None,
            };
        }
        let is_no_map = || self.problem(format!("{} must be a map", self.path(top))).fail(self.file.code);
        place.and_then(Value::as_object_mut).ok_or_else(is_no_map)
    }

    pub fn problem(self, message: impl Into<String>) -> Problem {
        Problem::new(message).at(self.file(), self.line())
    }

    /// Records a problem with this node. `is` ends the message after the node's path, as in "must be a map".
    #[cold]
    pub fn complain(self, is: &str) {
        let mut problems = self.file.problems.borrow_mut();
        if problems.len() <= MAX_PROBLEMS {
            let path = self.path(Self { index: 0, ..self });
            problems
                .push(self.problem(format!("{} {is}", if path.is_empty() { "the document" } else { &path })));
        }
    }

    pub fn is_null(self) -> bool {
        matches!(self.stored().kind, Kind::Null)
    }

    pub fn is_list(self) -> bool {
        matches!(self.stored().kind, Kind::List)
    }

    pub fn is_map(self) -> bool {
        matches!(self.stored().kind, Kind::Map)
    }

    /// The children of a list or a map. For any other node there are none, and no problem is recorded.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        children(self.nodes, self.index).map(move |index| Self { index, ..self })
    }

    /// The children, if `is_right`. Otherwise none, and the message `kind` is recorded unless the node is
    /// null.
    #[inline(always)]
    fn children_if(self, is_right: bool, kind: &str) -> impl Iterator<Item = Self> + Clone + use<'a> {
        if !is_right && !self.is_null() {
            self.complain(kind);
        }
        self.children().take(if is_right { usize::MAX } else { 0 })
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.children_if(self.is_list(), "must be a list")
    }

    /// The entries of a map, except null ones: null counts as absent.
    pub fn entries(self) -> impl Iterator<Item = Self> {
        self.children_if(self.is_map(), "must be a map").filter(|entry| !entry.is_null())
    }

    /// The entry under `key`, unless it is null. The same key in another letter case or in snake case is
    /// recorded as a problem, since some parsers would silently drop it and others would honour it.
    pub fn get(self, key: &str) -> Option<Self> {
        let mut found = None;
        for entry in self.children_if(self.is_map(), "must be a map") {
            let spelt = entry.key();
            if spelt == key {
                found = Some(entry);
            } else if is_misspelling(spelt, key) {
                entry.complain(&format!("must be spelt `{key}`"));
            }
        }
        found.filter(|entry| !entry.is_null())
    }

    /// Like `get`, but returns null entries too and records no problem, even if this node is not a map.
    pub fn peek(self, key: &str) -> Option<Self> {
        self.children().find(|entry| entry.key() == key)
    }

    /// The string under `key`, even an empty one. Like `peek`, it records no problem.
    pub fn peek_text(self, key: &str) -> Option<&'a str> {
        self.peek(key)?.as_text()
    }

    /// The children of the entry under `key`. Like `peek`, it records no problem.
    pub fn peek_children(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.peek(key).into_iter().flat_map(Self::children)
    }

    pub fn at(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The items of the list under `key`.
    pub fn list(self, key: &str) -> impl Iterator<Item = Self> + Clone + use<'a> {
        self.get(key).map(Self::items).into_iter().flatten()
    }

    pub fn as_text(self) -> Option<&'a str> {
        match &self.stored().kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn text(self) -> Option<&'a str> {
        if self.as_text().is_none() && !self.is_null() {
            self.complain("must be a string: put it in quotes");
        }
        self.as_text()
    }

    /// The string under `key`, unless it is empty.
    pub fn word(self, key: &str) -> Option<&'a str> {
        self.get(key)?.text().filter(|text| !text.is_empty())
    }

    /// The string under `key`. If it is missing or empty, this returns `""` and records a problem.
    pub fn required(self, key: &str) -> &'a str {
        if (self.is_map() || self.is_null()) && self.get(key).is_none_or(|entry| entry.as_text() == Some(""))
        {
            self.complain(&format!("has no `{key}`"));
        }
        self.word(key).unwrap_or("")
    }

    pub fn as_flag(self) -> Option<bool> {
        if let Kind::Flag(flag) = self.stored().kind { Some(flag) } else { None }
    }

    pub fn flag(self) -> Option<bool> {
        if self.as_flag().is_none() {
            self.complain("must be true or false");
        }
        self.as_flag()
    }

    pub fn to_json(self) -> Value {
        match &self.stored().kind {
            Kind::Null => Value::Null,
            Kind::Flag(flag) => (*flag).into(),
            Kind::Number(number) => number.clone().into(),
            Kind::Text(text) => (**text).into(),
            Kind::List => self.children().map(Self::to_json).collect(),
            Kind::Map => self.children().map(|entry| (entry.key(), entry.to_json())).collect(),
        }
    }
}
