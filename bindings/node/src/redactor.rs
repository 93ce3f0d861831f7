use std::rc::Rc;

use envsieve::{Error, Secrets};
use napi::bindgen_prelude::{BufferSlice, Uint8ArraySlice};
use napi::{Env, JsValue, Result, Unknown};
use napi_derive::napi;

use crate::sweep::{self, Slot};
use crate::throw;

/// Each call leaves its output here, for JavaScript to allocate a `Buffer` and `take` it: that costs
/// a fraction of a `Buffer` made natively.
#[napi]
pub struct Redactor {
    inner: Slot,
    output: Vec<u8>,
}

impl Redactor {
    pub(crate) fn new(secrets: &Secrets) -> Result<Self> {
        Ok(Self { inner: Rc::new(Some(secrets.redactor().map_err(throw)?).into()), output: Vec::new() })
    }

    fn produce(
        &mut self,
        step: impl FnOnce(&mut envsieve::Redactor, &mut Vec<u8>) -> envsieve::Result<()>,
    ) -> Result<f64> {
        let mut inner = self.inner.borrow_mut();
        let inner = inner.as_mut().ok_or_else(|| throw(Error::new("usage", "the redactor has finished")))?;
        self.output.clear();
        step(inner, &mut self.output).map_err(throw)?;
        Ok(self.output.len() as f64)
    }
}

#[napi]
impl Redactor {
    /// Frees the instance as soon as `owner` is garbage.
    #[napi]
    pub fn belong_to(&self, env: Env, owner: Unknown<'_>) -> Result<()> {
        sweep::watch(&env, owner.raw(), &self.inner)
    }

    #[napi]
    pub fn weak(&self) -> Vec<String> {
        self.inner.borrow().as_ref().map(|inner| inner.weak().to_vec()).unwrap_or_default()
    }

    #[napi]
    pub fn add(&mut self, name: String, value: Uint8ArraySlice<'_>) -> Result<()> {
        self.produce(|inner, _| inner.add(&name, value.as_ref())).map(drop)
    }

    #[napi]
    pub fn push(&mut self, chunk: Uint8ArraySlice<'_>) -> Result<f64> {
        self.produce(|inner, output| inner.push_into(chunk.as_ref(), output).map(drop))
    }

    #[napi]
    pub fn idle(&mut self) -> Result<f64> {
        self.produce(|inner, output| inner.idle().map(|text| *output = text))
    }

    #[napi]
    pub fn redact(&mut self, text: Uint8ArraySlice<'_>) -> Result<f64> {
        self.produce(|inner, output| inner.redact(text.as_ref()).map(|text| *output = text))
    }

    /// Frees the instance and its secrets at once, and does not wait for the garbage collector.
    #[napi]
    pub fn finish(&mut self) -> Result<f64> {
        let length = self.produce(|inner, output| inner.finish().map(|text| *output = text));
        self.inner.take();
        length
    }

    #[napi]
    pub fn take(&mut self, mut into: BufferSlice<'_>) {
        if into.len() == self.output.len() {
            into.copy_from_slice(&self.output);
        }
        self.output.clear();
        self.output.shrink_to(1 << 20);
    }
}
