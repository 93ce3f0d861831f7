//! What the finders hand to a stream: which bytes to hide, and under what name.

/// Bytes to mask, by their offsets in the stream.
pub(super) struct Mask {
    pub start: u64,
    pub end: u64,
    pub label: Label,
    /// Part of the mask before it, and so without a marker of its own.
    pub continues: bool,
}

pub(super) enum Label {
    Known(u16),
    Assigned(String),
}

impl Label {
    pub(super) fn name<'a>(&'a self, names: &'a [String]) -> &'a str {
        match self {
            Self::Known(secret) => &names[usize::from(*secret)],
            Self::Assigned(name) => name,
        }
    }
}
