//! Makes calls with the GIL released, so that other Python threads can run.

use std::ffi::OsString;
use std::sync::Arc;

use envsieve::Audit;
use envsieve_calls::{Answer, Extras, wrong_arguments};
use envsieve_workflow::AlertCallback;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use pythonize::{depythonize, pythonize};

use crate::raise;
use crate::redactor::Redactor;

#[pyclass(frozen, module = "envsieve._native")]
pub struct Handle(envsieve_calls::Handle);

#[pymethods]
impl Handle {
    /// The handle for the package itself.
    #[new]
    fn package() -> Self {
        Self(envsieve_calls::Handle::Package)
    }

    #[pyo3(signature = (name, /, other = None, audit = None, on_alert = None, **arguments))]
    fn call<'py>(
        &self,
        name: Bound<'py, PyString>,
        other: Option<&Self>,
        audit: Option<Py<PyAny>>,
        on_alert: Option<Py<PyAny>>,
        arguments: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = name.py();
        let call = arguments.unwrap_or_else(|| PyDict::new(py));
        call.set_item("on", self.0.kind())?;
        call.set_item("call", name)?;
        let call = depythonize(&call).map_err(|_| raise(wrong_arguments()))?;
        let extras = Extras {
            other: other.map(|other| other.0.clone()),
            audit: audit.map(audit_sink),
            on_alert: on_alert.map(alert_callback),
        };
        match py.detach(|| self.0.call(call, extras)).map_err(raise)? {
            Answer::Data(data) => Ok(pythonize(py, &data)?),
            Answer::Bytes(bytes) => bytes.into_bound_py_any(py),
            Answer::Words(words) => words.into_bound_py_any(py),
            Answer::Variables(variables) => Vec::from_iter(variables.iter()).into_bound_py_any(py),
            Answer::Handle(handle) => Self(handle).into_bound_py_any(py),
            Answer::Redactor(redactor) => Redactor::new(*redactor).into_bound_py_any(py),
        }
    }

    /// Returns the kept variables. The dict reuses the caller's own objects, so nothing is decoded again.
    fn filter<'py>(&self, env: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
        let variables: Vec<_> = env.iter().collect();
        let mut packed = Vec::with_capacity(variables.len() * 64);
        for (name, value) in &variables {
            pack(name, &mut packed)?;
            pack(value, &mut packed)?;
        }
        let flags = self
            .0
            .policy()
            .and_then(|policy| policy.filter_packed(packed, variables.len() as u32))
            .map_err(raise)?;
        let kept = PyDict::new(env.py());
        for ((name, value), _) in variables.iter().zip(flags).filter(|(_, flag)| *flag == 1) {
            kept.set_item(name, value)?;
        }
        Ok(kept)
    }
}

fn pack(field: &Bound<'_, PyAny>, packed: &mut Vec<u8>) -> PyResult<()> {
    if let Ok(text) = field.cast::<PyString>() {
        match text.to_str() {
            Ok(text) => packed.extend_from_slice(text.as_bytes()),
            Err(_) => packed.extend_from_slice(text.extract::<OsString>()?.as_encoded_bytes()),
        }
    } else {
        let bytes = field
            .cast::<PyBytes>()
            .map_err(|_| PyTypeError::new_err("names and values must be str or bytes"))?;
        packed.extend_from_slice(bytes.as_bytes());
    }
    packed.push(0);
    Ok(())
}

fn audit_sink(function: Py<PyAny>) -> Audit {
    Audit::to(move |line| {
        call_back(&function, &serde_json::from_str::<serde_json::Value>(line)?).map_err(std::io::Error::other)
    })
}

fn alert_callback(function: Py<PyAny>) -> AlertCallback {
    Arc::new(move |alert| call_back(&function, alert))
}

/// Calls a Python callback. The error names only the exception's type, since its text could hold a secret.
fn call_back(function: &Py<PyAny>, argument: &impl serde::Serialize) -> Result<(), String> {
    let called = Python::try_attach(|py| {
        let result =
            pythonize(py, argument).map_err(PyErr::from).and_then(|argument| function.call1(py, (argument,)));
        result.map(drop).map_err(|error| format!("the callback raised {}", error.get_type(py)))
    });
    called.unwrap_or_else(|| Err("the interpreter has ended".into()))
}
