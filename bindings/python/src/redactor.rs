use std::sync::Mutex;

use envsieve::{Error, Secrets};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyBytes;

use crate::raise;

/// From this size on, other threads get the interpreter while a chunk is redacted.
const LONG: usize = 256 << 10;

#[pyclass(frozen, module = "envsieve._native")]
pub struct Redactor(Mutex<Option<(envsieve::Redactor, Vec<u8>)>>);

impl Redactor {
    pub(crate) fn new(secrets: &Secrets) -> PyResult<Self> {
        Ok(Self(Mutex::new(Some((secrets.redactor().map_err(raise)?, Vec::new())))))
    }

    fn produce<'py>(
        &self,
        py: Python<'py>,
        step: impl FnOnce(&mut envsieve::Redactor, &mut Vec<u8>) -> envsieve::Result<()>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let mut state = self.0.lock_py_attached(py).ok();
        let state = state.as_mut().and_then(|state| state.as_mut());
        let (inner, output) = state.ok_or_else(|| raise(Error::new("usage", "the redactor has finished")))?;
        output.clear();
        output.shrink_to(1 << 20);
        step(inner, output).map_err(raise)?;
        Ok(PyBytes::new(py, output))
    }
}

#[pymethods]
impl Redactor {
    fn weak(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        let mut weak = Vec::new();
        self.produce(py, |inner, _| {
            weak.extend_from_slice(inner.weak());
            Ok(())
        })?;
        Ok(weak)
    }

    fn add(&self, py: Python<'_>, name: &str, value: &[u8]) -> PyResult<()> {
        self.produce(py, |inner, _| inner.add(name, value)).map(drop)
    }

    fn push<'py>(&self, py: Python<'py>, chunk: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
        self.produce(py, |inner, output| {
            let mut push = || inner.push_into(chunk, output).map(drop);
            if chunk.len() < LONG { push() } else { py.detach(push) }
        })
    }

    fn idle<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        self.produce(py, |inner, output| inner.idle().map(|text| *output = text))
    }

    fn redact<'py>(&self, py: Python<'py>, text: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
        self.produce(py, |inner, output| inner.redact(text).map(|text| *output = text))
    }

    fn finish<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let last = self.produce(py, |inner, output| inner.finish().map(|text| *output = text));
        drop(self.0.lock_py_attached(py).map(|mut state| state.take()));
        last
    }
}
