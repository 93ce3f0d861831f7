//! The redactor's class. It bypasses the general call path, which is too slow to take for each chunk.

use std::io::Write;
use std::sync::Mutex;

use envsieve::{Error, ErrorCode};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyBytes;

use crate::raise;

/// The GIL is released while a chunk of at least this size is redacted.
const LONG: usize = 256 << 10;

#[pyclass(frozen, module = "envsieve._native")]
pub struct Redactor(Mutex<Option<envsieve::Redactor>>);

impl Redactor {
    pub(crate) fn new(redactor: envsieve::Redactor) -> Self {
        Self(Mutex::new(Some(redactor)))
    }

    fn with<T>(
        &self,
        py: Python<'_>,
        step: impl FnOnce(&mut envsieve::Redactor) -> envsieve::Result<T>,
    ) -> PyResult<T> {
        let mut inner = self.0.lock_py_attached(py).ok();
        let inner = inner.as_mut().and_then(|inner| inner.as_mut());
        inner
            .ok_or_else(|| Error::new(ErrorCode::Usage, "the redactor has finished"))
            .and_then(step)
            .map_err(raise)
    }
}

#[pymethods]
impl Redactor {
    fn weak(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, |inner| Ok(inner.weak().to_vec()))
    }

    fn add(&self, py: Python<'_>, name: &str, value: &[u8]) -> PyResult<()> {
        self.with(py, |inner| inner.add(name, value))
    }

    fn push<'py>(&self, py: Python<'py>, chunk: &Bound<'py, PyBytes>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = chunk.as_bytes();
        let shown = self.with(py, |inner| {
            let mut push = || inner.push_borrowed(bytes);
            if bytes.len() < LONG { push() } else { py.detach(push) }
        })?;
        if shown.text.is_empty() && shown.rest.len() == bytes.len() && chunk.is_exact_instance_of::<PyBytes>()
        {
            return Ok(chunk.clone());
        }
        PyBytes::new_with_writer(py, shown.text.len() + shown.rest.len(), |output| {
            Ok([&shown.text, shown.rest].into_iter().try_for_each(|piece| output.write_all(piece))?)
        })
    }

    fn idle(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.with(py, envsieve::Redactor::idle)
    }

    fn redact(&self, py: Python<'_>, text: &[u8]) -> PyResult<Vec<u8>> {
        self.with(py, |inner| inner.redact(text))
    }

    fn finish(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let last = self.with(py, envsieve::Redactor::finish);
        if let Ok(mut inner) = self.0.lock_py_attached(py) {
            *inner = None;
        }
        last
    }
}
