//! Policy files that ship inside the component. A published `name@N` never changes.

use crate::failure::Problem;
use crate::text::closest;

macro_rules! presets {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../presets/", $name, ".toml")))),*] };
}

pub(crate) const ALL: [(&str, &str); 9] = presets![
    "posix@1",
    "windows@1",
    "network@1",
    "toolchains@1",
    "claude-code@1",
    "codex@1",
    "gemini@1",
    "bedrock@1",
    "vertex@1"
];

pub(crate) fn defaults(windows: bool) -> [&'static str; 2] {
    [if windows { "windows@1" } else { "posix@1" }, "network@1"]
}

/// The preset's name and text.
pub(super) fn find(name: &str) -> Result<(&'static str, &'static str), Problem> {
    ALL.into_iter().find(|(known, _)| *known == name).ok_or_else(|| {
        let names = ALL.map(|(name, _)| name);
        let versioned = format!("{}@1", name.split('@').next().unwrap_or(name));
        Problem::new("unknown preset").help(match closest(&versioned, names) {
            Some(known) => format!("did you mean `{known}`?"),
            None => format!("the presets are {}", names.join(", ")),
        })
    })
}
