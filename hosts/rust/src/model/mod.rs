//! Masking on the way to the model.

mod masker;
mod target_file;

pub use masker::{Masker, ModelResponse};
