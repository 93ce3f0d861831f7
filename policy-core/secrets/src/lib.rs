//! Recognises secrets and masks them.
//!
//! Much of this is guessed, so it may withhold or mask, and never grants.

#![forbid(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]
#![allow(missing_docs, missing_debug_implementations, reason = "public only to the crates beside it")]

pub mod bloom;
pub mod redact;
pub mod secret;
