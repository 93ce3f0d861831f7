//! The types that cross the component's boundary, and the one error type.

#![forbid(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

mod choices;
pub mod environment;
pub mod failure;
pub mod interface;
pub mod text;
