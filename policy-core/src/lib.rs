//! Every envsieve policy decision. Bytes in, bytes out: hosts own I/O and time.

#![forbid(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

pub mod analysis;
mod bloom;
pub mod broker;
mod choices;
#[cfg(test)]
mod conformance;
pub mod decision;
pub mod discover;
pub mod doctor;
pub mod document;
pub mod dotenv;
pub mod environment;
mod exact;
pub mod failure;
pub mod files;
mod git_config;
pub mod grant;
pub mod hook;
pub mod interface;
mod judged;
pub mod kubernetes;
pub mod launch;
mod pattern;
pub mod policy;
pub mod probe;
pub mod project;
pub mod read;
pub mod redact;
mod safeguard;
pub mod secret;
mod shell_word;
mod text;
pub mod trust;
