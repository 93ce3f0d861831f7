//! What a child sees of the files that hold secrets.
//!
//! `places` says where a host is to look. Each file that the host finds is parsed by the module for its
//! format, `sieve` says which of its values the child may have, and `verdict` combines the results.
//!
//! A *cover* is what the child sees in place of a real file or folder: a *copy* without the withheld values,
//! for example, or nothing at all.

#![expect(clippy::indexing_slicing, reason = "a miss would be a bug, and a trap lets nothing through")]

mod contents;
mod dotenv;
mod layers;
mod places;
mod refusal;
mod saved;
mod settings;
mod shell;
mod sieve;
mod spans;
mod store;
#[cfg(test)]
mod tests;
mod verdict;

pub(crate) use places::is_dotenv_name;
pub use places::search_for;
pub use saved::copy_again;
pub use shell::sourced;
pub use verdict::judge_files;
