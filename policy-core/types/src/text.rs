//! Decodes text files, and finds lines and misspelt words.

use crate::failure::{Problem, Result, limit};
use crate::interface::ErrorCode;

/// The text of a file of at most `most` bytes, without its byte-order mark.
pub fn decode<'a>(file: &str, bytes: &'a [u8], most: usize, code: ErrorCode) -> Result<&'a str> {
    limit(file, bytes.len(), most, "bytes")?;
    let text = std::str::from_utf8(bytes).map_err(|error| {
        Problem::new("the file is not UTF-8 text")
            .at(file, Lines::new(bytes).number(error.valid_up_to()))
            .help("save it as UTF-8")
            .fail(code)
    })?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// Finds the line of a byte offset.
#[derive(Debug)]
pub struct Lines(Vec<usize>);

impl Lines {
    /// Finds the line ends of `text`.
    pub fn new(text: &[u8]) -> Self {
        Self(memchr::memchr_iter(b'\n', text).collect())
    }

    /// The line that `offset` is on, counted from 1.
    pub fn number(&self, offset: usize) -> u32 {
        self.0.partition_point(|&newline| newline < offset) as u32 + 1
    }
}

/// The known word that `typed` most likely meant.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.get(..typed.len().min(64))?.to_ascii_lowercase();
    known
        .into_iter()
        .map(|word| (strsim::osa_distance(&typed, &word.to_ascii_lowercase()), word))
        .filter(|(distance, word)| *distance <= (word.len() / 3).max(1))
        .min()
        .map(|(_, word)| word)
}
