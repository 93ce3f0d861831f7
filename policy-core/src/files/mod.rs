//! What a child sees of the files that hold secrets.
//!
//! `places` says where a host is to look. Each file that it finds is taken apart by the module of its
//! format, `sieve` says which of the pieces the child may have, and `verdict` adds it all up.

#![expect(clippy::indexing_slicing, reason = "a miss would be a bug, and a trap lets nothing through")]

mod contents;
mod dotenv;
mod layers;
pub(crate) mod path;
mod places;
mod refusal;
mod rules;
mod settings;
mod shell;
mod sieve;
mod spans;
mod store;
#[cfg(test)]
mod tests;
mod verdict;

pub(crate) use places::is_dotenv_name;
pub use shell::sourced;
