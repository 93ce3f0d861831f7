//! The native half of the wheel. It converts types and errors, and nothing more.

#![expect(missing_debug_implementations, reason = "only Python ever sees these types")]

mod policy;
mod projects;
mod redactor;
#[cfg(unix)]
mod spawn;

use envsieve::ErrorCode;
use std::ffi::OsString;

use pyo3::prelude::*;

/// Name and value pairs. PyO3 undoes Python's surrogate escapes, so any bytes pass.
type Pairs = Vec<(OsString, OsString)>;

fn raise(error: envsieve::Error) -> PyErr {
    Python::attach(|py| {
        let problems = to_python(py, Ok(error.problems()))?;
        let class = py.import("envsieve._error")?.getattr("EnvsieveError")?;
        Ok(PyErr::from_value(class.call1((error.to_string(), error.code(), problems))?))
    })
    .unwrap_or_else(|failure: PyErr| failure)
}

/// Options cross as JSON too. serde's message would quote what it could not read.
fn options<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(|_| {
        raise(envsieve::Error::new(ErrorCode::Usage, "an option is unknown, or of the wrong type"))
    })
}

/// Calls a Python function with a JSON object. Only an exception's type is repeated, since its text
/// could hold anything.
fn call_with(function: &Py<PyAny>, json: &str) -> Result<(), String> {
    Python::attach(|py| {
        let object = py.import("json").and_then(|module| module.call_method1("loads", (json,)));
        object
            .and_then(|object| function.call1(py, (object,)))
            .map(drop)
            .map_err(|error| format!("the callback raised {}", error.get_type(py)))
    })
}

/// A report crosses as JSON, so that it is the very object that the command line prints.
fn to_python(py: Python<'_>, report: envsieve::Result<impl serde::Serialize>) -> PyResult<Bound<'_, PyAny>> {
    let text = serde_json::to_string(&report.map_err(raise)?).map_err(std::io::Error::from)?;
    py.import("json")?.call_method1("loads", (text,))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::policy::Policy;
    #[pymodule_export]
    use crate::projects::{Grant, Projects};
    #[pymodule_export]
    use crate::redactor::Redactor;
    #[cfg(unix)]
    #[pymodule_export]
    use crate::spawn::{Handoff, inherited_descriptors};
}
