//! Reads YAML and JSON into one kind of tree, which records each node's position in the text. Input that two
//! parsers could interpret differently is refused.

mod json;
mod node;
mod tree;
mod yaml;

use std::cell::{OnceCell, RefCell};

use policy_types::failure::{Failure, Problem, Result, refuse};
use policy_types::interface::ErrorCode;
pub use policy_types::interface::Input;
use policy_types::text::{self, Lines};

pub use node::Node;
use tree::{Kind, StoredNode, SyntaxError};

const MAX_BYTES: usize = 64 << 20;

/// One input, and the problems found in it so far.
pub struct DocumentFile<'a> {
    pub name: &'a str,
    text: &'a str,
    code: ErrorCode,
    /// A key as a message may show it.
    label: fn(&str) -> String,
    lines: OnceCell<Lines>,
    problems: RefCell<Vec<Problem>>,
}

/// One of a file's documents.
pub struct Document<'a> {
    file: &'a DocumentFile<'a>,
    nodes: Vec<StoredNode<'a>>,
}

impl<'a> DocumentFile<'a> {
    /// Decodes `content`. Any problem found in the file, now or later, is reported with `code`.
    pub fn new(name: &'a str, content: &'a [u8], code: ErrorCode, label: fn(&str) -> String) -> Result<Self> {
        let text = text::decode(name, content, MAX_BYTES, code)?;
        Ok(Self { name, text, code, label, lines: OnceCell::new(), problems: RefCell::default() })
    }

    fn line(&self, offset: usize) -> u32 {
        self.lines.get_or_init(|| Lines::new(self.text.as_bytes())).number(offset)
    }

    fn fail(&self, SyntaxError { offset, mut message, key }: SyntaxError) -> Failure {
        if let Some(key) = key {
            message += &format!(" `{}`", (self.label)(&key));
        }
        Problem::new(message).at(self.name, self.line(offset)).fail(self.code)
    }

    /// Calls `each` with every document that is not empty.
    pub fn for_each(&'a self, mut each: impl FnMut(Document<'a>)) -> Result<()> {
        let mut emit = |nodes: Vec<StoredNode<'a>>| {
            if nodes.first().is_some_and(|root| !matches!(root.kind, Kind::Null)) {
                each(Document { file: self, nodes });
            }
        };
        // Like kubectl, fall back to YAML if text that starts like JSON does not parse: it may be flow style.
        match self.text.trim_start().starts_with(['{', '[']).then(|| json::parse(self.text)) {
            Some(Ok(documents)) => documents.into_iter().for_each(emit),
            Some(Err(error)) => yaml::parse(self.text, &mut emit).map_err(|_| self.fail(error))?,
            None => yaml::parse(self.text, &mut emit).map_err(|error| self.fail(error))?,
        }
        Ok(())
    }

    /// The text as exactly one JSON document.
    pub fn json(&'a self) -> Result<Document<'a>> {
        let mut documents = json::parse(self.text).map_err(|error| self.fail(error))?;
        match documents.pop().filter(|_| documents.is_empty()) {
            Some(nodes) => Ok(Document { file: self, nodes }),
            None => Err(self.fail(SyntaxError::new(0, "expected one JSON document"))),
        }
    }

    /// Fails if reading the nodes has shown any problem.
    pub fn verdict(&self) -> Result<()> {
        let mut problems = self.problems.take();
        problems.sort_by(|a, b| (a.line, &a.message).cmp(&(b.line, &b.message)));
        problems.dedup();
        refuse(self.code, problems)
    }
}

impl Document<'_> {
    pub fn root(&self) -> Node<'_> {
        Node { file: self.file, nodes: &self.nodes, index: 0 }
    }
}

/// Every document of `text`, or the line and message of its first problem.
#[cfg(test)]
fn read_all(text: &str) -> std::result::Result<Vec<serde_json::Value>, String> {
    let file = DocumentFile::new("test", text.as_bytes(), ErrorCode::InvalidWorkload, str::to_owned).unwrap();
    let mut values = Vec::new();
    file.for_each(|document| values.push(document.root().to_json())).map_err(|failure| {
        let problem = failure.problems.first().unwrap();
        format!("{}: {}", problem.line.unwrap(), problem.message)
    })?;
    Ok(values)
}
