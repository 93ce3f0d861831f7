//! What a child sees of the files that hold secrets.
//!
//! `places` says where a host is to look. Each file that the host finds is parsed by the module for its
//! format, `sieve` says which of its values the child may have, and `verdict` combines the results.
//!
//! A *cover* is what the child sees in place of a real file or folder: a *copy* without the withheld values,
//! for example, or nothing at all.

#![expect(clippy::indexing_slicing, reason = "a miss would be a bug, and a trap lets nothing through")]

mod agent_variables;
mod arguments;
mod commands;
mod contents;
mod credential;
mod dotenv;
mod layers;
mod names;
mod opened;
mod places;
mod plain;
mod pointed;
mod refusal;
mod saved;
mod settings;
mod shell;
mod sieve;
mod sockets;
mod sourced;
mod spans;
pub(crate) mod stand_ins;
mod store;
mod suspect;
mod telltales;
#[cfg(test)]
mod tests;
mod verdict;

pub use agent_variables::agent_variables;
pub(crate) use names::is_dotenv_name;
pub use opened::Viewer;
pub use places::{agents_started_by, diff_with_selectors, folders_to_list, login_host, search_for};
pub use saved::copy_again;
pub use sourced::sourced;
pub(crate) use store::secrets as secrets_in_store;
pub use suspect::is_worth_saving;
pub use verdict::judge_files;
