//! The native half of the wheel. It converts values and errors, and nothing more.

#![forbid(unsafe_code)]
#![expect(missing_debug_implementations, reason = "only Python ever sees these types")]

mod handle;
mod redactor;

use pyo3::prelude::*;

fn raise(error: envsieve::Error) -> PyErr {
    let exception = Python::attach(|py| {
        let class = py.import("envsieve._error")?.getattr("EnvsieveError")?;
        let problems = pythonize::pythonize(py, error.problems())?;
        Ok(PyErr::from_value(class.call1((error.to_string(), error.code(), problems))?))
    });
    exception.unwrap_or_else(|failure: PyErr| failure)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{handle::Handle, redactor::Redactor};
}
