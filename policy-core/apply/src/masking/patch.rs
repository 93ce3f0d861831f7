//! The patches of Codex's `apply_patch`, in which each file's lines follow a header that names it.

use super::tools::{Passage, Rewrite};

/// `patch` with each of its lines rewritten. `path` is the file of the lines before any header.
pub(super) fn rewritten(patch: &str, path: Option<&str>, rewrite: &mut Rewrite<'_>) -> String {
    // Added lines go to `target`, which differs from `source` if the file is moved.
    let (mut source, mut target) = (path, path);
    let mut output = String::with_capacity(patch.len());
    for line in patch.split_inclusive('\n') {
        if let Some((kind, name)) = line.trim().strip_prefix("*** ").and_then(|rest| rest.split_once(": ")) {
            // Codex reads an indented header as a header in some places, and as a line of the file in others.
            let name = Some(name).filter(|_| line.starts_with('*') && path.is_none());
            (source, target) = match kind {
                "Add File" | "Update File" => (name, name),
                "Move to" => (source, source.and(name)),
                _ => (None, None),
            };
            if name.is_some() {
                output += line;
                continue;
            }
        }
        let line_start = line.get(..1).filter(|start| "+- ".contains(start)).unwrap_or("");
        output += &rewrite(Passage {
            text: line,
            path: if line_start == "+" { target } else { source },
            line_start,
        });
    }
    output
}

/// A patch that Codex refuses, in a message that quotes `reason`.
pub(super) fn failing(reason: &str) -> String {
    format!("*** Begin Patch\n{reason}\n*** End Patch\n")
}
