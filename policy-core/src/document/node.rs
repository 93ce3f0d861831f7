//! Reading a document, with the type of each node checked as it is read.

use serde_json::Value;

use super::{DocumentFile, Kind, StoredNode, children};
use crate::failure::{MAX_PROBLEMS, Problem};
use crate::text::label;

/// A place in a document. A node of the wrong type reads as absent, and is noted as a problem.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub(super) source: &'a DocumentFile<'a>,
    pub(super) nodes: &'a [StoredNode<'a>],
    pub(super) index: usize,
}

impl<'a> Node<'a> {
    #[expect(clippy::indexing_slicing, reason = "a node is only ever made for a stored that exists")]
    fn stored(self) -> &'a StoredNode<'a> {
        &self.nodes[self.index]
    }

    pub(crate) fn key(self) -> &'a str {
        &self.stored().key
    }

    pub(crate) fn file(self) -> &'a str {
        self.source.name
    }

    pub(crate) fn line(self) -> u32 {
        self.source.line(self.stored().offset as usize)
    }

    pub(crate) fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| Self { index: self.index - self.stored().parent as usize, ..self })
    }

    /// The keys and positions that lead from `top` down to this node.
    pub(crate) fn steps(self, top: Self) -> Vec<Self> {
        let mut steps: Vec<_> = std::iter::successors(Some(self), |node| node.parent())
            .take_while(|node| node.index > top.index)
            .collect();
        steps.reverse();
        steps
    }

    /// Such as `spec.containers[0].env[2]`.
    pub(crate) fn path(self, top: Self) -> String {
        let step = |node: Self| match node.parent().is_some_and(Self::is_list) {
            true => format!("[{}]", node.stored().position),
            false => format!(".{}", label(node.key())),
        };
        self.steps(top).into_iter().map(step).collect::<String>().trim_start_matches('.').to_owned()
    }

    /// This node's place in `json`, which was made from `top`.
    pub(crate) fn within(self, top: Self, json: &mut Value) -> Option<&mut Value> {
        self.steps(top).into_iter().try_fold(json, |json, node| match json {
            Value::Array(items) => items.get_mut(node.stored().position as usize),
            other => other.get_mut(node.key()),
        })
    }

    pub(crate) fn problem(self, message: impl Into<String>) -> Problem {
        Problem::new(message).at(self.file(), self.line())
    }

    /// Notes that this node `is` not as it should be.
    pub(crate) fn complain(self, is: &str) {
        let mut problems = self.source.problems.borrow_mut();
        if problems.len() <= MAX_PROBLEMS {
            let path = self.path(Self { index: 0, ..self });
            problems
                .push(self.problem(format!("{} {is}", if path.is_empty() { "the document" } else { &path })));
        }
    }

    pub(crate) fn is_null(self) -> bool {
        matches!(self.stored().kind, Kind::Null)
    }

    pub(crate) fn is_list(self) -> bool {
        matches!(self.stored().kind, Kind::List)
    }

    pub(crate) fn is_map(self) -> bool {
        matches!(self.stored().kind, Kind::Map)
    }

    /// Whatever this node holds, without a complaint.
    pub(crate) fn children(self) -> impl Iterator<Item = Self> + Clone {
        children(self.nodes, self.index).map(move |index| Self { index, ..self })
    }

    fn expect(self, is_right: bool, kind: &str) -> impl Iterator<Item = Self> + Clone + use<'a> {
        if !is_right && !self.is_null() {
            self.complain(kind);
        }
        self.children().take(if is_right { usize::MAX } else { 0 })
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.expect(self.is_list(), "must be a list")
    }

    /// The entries of a map that are not null, which means absent.
    pub(crate) fn entries(self) -> impl Iterator<Item = Self> {
        self.expect(self.is_map(), "must be a map").filter(|entry| !entry.is_null())
    }

    /// A key in another letter case, or in snake case, would be dropped without a word by some
    /// readers and honoured by others, so it is a problem.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        let mut found = None;
        for entry in self.expect(self.is_map(), "must be a map") {
            let spelt = entry.key();
            if spelt.len().wrapping_sub(key.len()) > 3
                || spelt.bytes().next().map(|byte| byte | 32) != key.bytes().next()
            {
                continue;
            }
            let letters = |word: &'a str| {
                word.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
            };
            if spelt == key {
                found = Some(entry);
            } else if letters(spelt)
                .eq(key.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase()))
            {
                entry.complain(&format!("must be spelt `{key}`"));
            }
        }
        found.filter(|entry| !entry.is_null())
    }

    /// The entry under `key` of something that may be no map at all.
    pub(crate) fn peek(self, key: &str) -> Option<Self> {
        self.children().find(|entry| entry.key() == key)
    }

    pub(crate) fn at(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The items of the list under `key`.
    pub(crate) fn list(self, key: &str) -> impl Iterator<Item = Self> + Clone + use<'a> {
        self.get(key).map(Self::items).into_iter().flatten()
    }

    pub(crate) fn as_text(self) -> Option<&'a str> {
        match &self.stored().kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn text(self) -> Option<&'a str> {
        drop(self.expect(self.as_text().is_some(), "must be a string: put it in quotes"));
        self.as_text()
    }

    /// The string under `key`, unless it is empty.
    pub(crate) fn word(self, key: &str) -> Option<&'a str> {
        self.get(key)?.text().filter(|text| !text.is_empty())
    }

    /// The string under `key`, which must be there.
    pub(crate) fn required(self, key: &str) -> &'a str {
        if (self.is_map() || self.is_null()) && self.get(key).is_none_or(|entry| entry.as_text() == Some(""))
        {
            self.complain(&format!("has no `{key}`"));
        }
        self.word(key).unwrap_or_default()
    }

    pub(crate) fn flag(self) -> Option<bool> {
        let Kind::Flag(flag) = self.stored().kind else {
            self.complain("must be true or false");
            return None;
        };
        Some(flag)
    }

    pub(crate) fn to_json(self) -> Value {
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
