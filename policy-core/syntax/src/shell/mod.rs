//! Shell, read without running anything: its tokens, its words and its commands.
//!
//! The rules are bash's. Start-up files may also be zsh, fish, csh or broken, which a parser of bash would
//! refuse whole, so everything here stands on a lexer that refuses nothing.

#![expect(clippy::indexing_slicing, reason = "a miss would be a bug, and a trap lets nothing through")]

mod command;
mod lexer;
#[cfg(test)]
mod tests;
mod word;

pub use command::{Command, Form, Redirection, parse};
pub use lexer::{Kind, Lexer, Nest, Token};
pub use word::{Expansion, Parameter, Word, expansions, unquoted};

/// Whether `byte` may be in a variable's name.
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn name_length(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| is_name_byte(byte)).count()
}

/// The name that `text` starts with, and the rest.
pub fn split_name(text: &str) -> (&str, &str) {
    text.split_at(name_length(text.as_bytes()))
}
