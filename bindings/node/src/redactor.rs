//! The redactor's class. It bypasses the general call path, which is too slow to take for each chunk.

use std::rc::Rc;

use envsieve::{Error, ErrorCode};
use napi::bindgen_prelude::{BufferSlice, Uint8ArraySlice};
use napi::{Env, JsValue, Result, Unknown};
use napi_derive::napi;

use crate::sweep::{self, SharedRedactor};
use crate::throw;

/// A method stores its result in `output` and returns the length. JavaScript then allocates a `Buffer` and
/// fills it with `take`, which is much cheaper than making the `Buffer` natively.
#[napi]
pub struct Redactor {
    inner: SharedRedactor,
    output: Vec<u8>,
}

impl Redactor {
    pub(crate) fn new(redactor: envsieve::Redactor) -> Self {
        Self { inner: Rc::new(Some(redactor).into()), output: Vec::new() }
    }

    fn with<T>(
        &self,
        env: Env,
        step: impl FnOnce(&mut envsieve::Redactor) -> envsieve::Result<T>,
    ) -> Result<T> {
        let result = match &mut *self.inner.borrow_mut() {
            Some(inner) => step(inner),
            None => Err(Error::new(ErrorCode::Usage, "the redactor has finished")),
        };
        result.map_err(|error| throw(&env, &error))
    }

    fn leave(&mut self, output: Vec<u8>) -> f64 {
        self.output = output;
        self.output.len() as f64
    }
}

#[napi]
impl Redactor {
    /// Has this redactor's Wasm instance freed soon after `owner` is garbage collected.
    #[napi]
    pub fn belong_to(&self, env: Env, owner: Unknown<'_>) -> Result<()> {
        sweep::watch(&env, owner.raw(), &self.inner)
    }

    #[napi]
    pub fn weak(&self, env: Env) -> Result<Vec<String>> {
        self.with(env, |inner| Ok(inner.weak().to_vec()))
    }

    #[napi]
    pub fn add(&mut self, env: Env, name: String, value: Uint8ArraySlice<'_>) -> Result<()> {
        self.with(env, |inner| inner.add(&name, value.as_ref()))
    }

    /// Returns the output's length. The output goes into `slab` at `start` if it fits, else waits for `take`.
    #[napi]
    pub fn push(
        &mut self,
        env: Env,
        chunk: Uint8ArraySlice<'_>,
        mut slab: BufferSlice<'_>,
        start: u32,
    ) -> Result<f64> {
        let shown = self.with(env, |inner| inner.push_borrowed(chunk.as_ref()))?;
        let start = start as usize;
        let Some(room) = slab.get_mut(start..start + shown.text.len() + shown.rest.len()) else {
            return Ok(self.leave(shown.into_vec()));
        };
        let (text, rest) = room.split_at_mut(shown.text.len());
        text.copy_from_slice(&shown.text);
        rest.copy_from_slice(shown.rest);
        Ok(room.len() as f64)
    }

    #[napi]
    pub fn idle(&mut self, env: Env) -> Result<f64> {
        self.with(env, envsieve::Redactor::idle).map(|output| self.leave(output))
    }

    #[napi]
    pub fn redact(&mut self, env: Env, text: Uint8ArraySlice<'_>) -> Result<f64> {
        self.with(env, |inner| inner.redact(text.as_ref())).map(|output| self.leave(output))
    }

    /// Ends the stream, and frees the instance and its secrets without waiting for the garbage collector.
    #[napi]
    pub fn finish(&mut self, env: Env) -> Result<f64> {
        let length = self.with(env, envsieve::Redactor::finish).map(|output| self.leave(output));
        self.inner.take();
        length
    }

    #[napi]
    pub fn take(&mut self, mut into: BufferSlice<'_>) -> Result<()> {
        let output = std::mem::take(&mut self.output);
        if into.len() != output.len() {
            return Err(napi::Error::from_reason("the buffer does not fit the output"));
        }
        into.copy_from_slice(&output);
        Ok(())
    }
}
