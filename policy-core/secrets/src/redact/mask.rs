//! What the finders hand to a stream: which bytes to hide, and under what name.

/// Bytes to mask, by their offsets in the stream.
pub(super) struct Mask {
    pub start: u64,
    pub end: u64,
    pub label: Label,
    /// Whether this mask continues the previous one, and so gets no marker of its own.
    pub continues: bool,
    pub style: Style,
}

/// What takes the place of the masked bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Marker,
    /// A marker in UTF-16, as long as the bytes that it hides.
    Wide,
    /// One star for each hidden byte.
    Stars,
}

impl Mask {
    /// The sort key. When masks start at the same offset the first is shown, so the order must not depend on
    /// which was found first.
    pub(super) fn order(&self) -> (u64, bool, bool, u32) {
        let rank = match &self.label {
            Label::Known(secret) => u32::from(*secret),
            // The generic label `TOKEN` sorts last, because the name that a token is assigned to says more.
            Label::Assigned(name) => u32::MAX - u32::from(name != "TOKEN"),
        };
        (self.start, self.style == Style::Stars, !self.continues, rank)
    }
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
