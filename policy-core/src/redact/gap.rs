//! Bytes that a match reaches across: line breaks, the indentation after them, and colour codes.

pub(super) const ESCAPE: u8 = 0x1b;
/// No colour code is longer.
pub(super) const MAX_CODE: usize = 48;

pub(super) fn is_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

pub(super) fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub(super) enum Code {
    Colour(usize),
    /// The bytes end before that is clear.
    Unfinished,
    Other,
}

/// Reads the escape sequence that `bytes` starts with. grep follows each colour with `ESC [ K`, and
/// `tput sgr0` sends `ESC ( B`.
#[inline]
pub(super) fn code(bytes: &[u8]) -> Code {
    match bytes {
        [_, b'[', rest @ ..] => {
            let parameters =
                rest.iter().take(MAX_CODE - 3).take_while(|byte| matches!(byte, b'0'..=b';')).count();
            match rest.get(parameters) {
                Some(b'm' | b'K') => Code::Colour(parameters + 3),
                Some(_) => Code::Other,
                None => Code::Unfinished,
            }
        }
        [_, b'(', b'B', ..] => Code::Colour(3),
        [_] | [_, b'('] => Code::Unfinished,
        _ => Code::Other,
    }
}

/// `text` without its gaps.
pub(crate) fn visible(mut text: &[u8]) -> Vec<u8> {
    let mut visible = Vec::with_capacity(text.len());
    let mut indenting = false;
    while let Some(&byte) = text.first() {
        let mut length = 1;
        if byte == ESCAPE
            && let Code::Colour(colour) = code(text)
        {
            length = colour;
        } else {
            indenting = is_break(byte) || (indenting && is_blank(byte));
            visible.extend((!indenting).then_some(byte));
        }
        text = text.get(length..).unwrap_or_default();
    }
    visible
}
