use std::ffi::OsString;
use std::path::PathBuf;

use envsieve::kubernetes::Containers;
use envsieve::{Audit, Environment, Input};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};

use crate::redactor::Redactor;
use crate::{Pairs, call_with, raise, to_python};

/// A path to append to, or a function that takes each record.
pub(crate) fn audit(sink: Bound<'_, PyAny>) -> PyResult<Audit> {
    if !sink.is_callable() {
        return Ok(Audit::file(sink.extract::<PathBuf>()?));
    }
    let sink = sink.unbind();
    Ok(Audit::to(move |line| call_with(&sink, line).map_err(std::io::Error::other)))
}

#[pyclass(frozen, module = "envsieve._native")]
pub struct Policy(pub(crate) envsieve::Policy);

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

#[pymethods]
impl Policy {
    /// From `path`, or else from `text`, or else the built-in one.
    #[new]
    fn new(path: Option<PathBuf>, text: Option<&str>, sink: Option<Bound<'_, PyAny>>) -> PyResult<Self> {
        let policy = match (path, text) {
            (Some(path), _) => envsieve::Policy::load(path),
            (_, Some(text)) => envsieve::Policy::parse(text),
            _ => envsieve::Policy::default(),
        };
        Ok(Self(
            sink.map(audit)
                .transpose()?
                .into_iter()
                .fold(policy.map_err(raise)?, envsieve::Policy::with_audit),
        ))
    }

    fn digest(&self) -> &str {
        self.0.digest()
    }

    fn pin(&self, digest: &str) -> PyResult<()> {
        self.0.clone().pin(digest).map(drop).map_err(raise)
    }

    /// The result holds the caller's own objects, so nothing is decoded twice.
    fn filter<'py>(&self, env: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
        let variables: Vec<_> = env.iter().collect();
        let mut packed = Vec::with_capacity(variables.len() * 64);
        for (name, value) in &variables {
            pack(name, &mut packed)?;
            pack(value, &mut packed)?;
        }
        let flags = self.0.filter_packed(packed, variables.len() as u32).map_err(raise)?;
        let kept = PyDict::new(env.py());
        for ((name, value), _) in variables.iter().zip(flags).filter(|(_, flag)| *flag == 1) {
            kept.set_item(name, value)?;
        }
        Ok(kept)
    }

    fn explain<'py>(&self, py: Python<'py>, env: Pairs) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0.explain(env))
    }

    fn redactor(&self, env: Pairs, mask_assignments: bool) -> PyResult<Redactor> {
        Redactor::new(&self.0.secrets(env).map_err(raise)?.mask_assignments(mask_assignments))
    }

    fn inherit<'py>(
        &self,
        py: Python<'py>,
        server: &[u8],
        container: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0.inherit_from(Input::new("server", server), container))
    }

    fn job<'py>(
        &self,
        py: Python<'py>,
        from: &[u8],
        template: &[u8],
        agent: Option<String>,
        server: Option<String>,
    ) -> PyResult<Bound<'py, PyAny>> {
        to_python(
            py,
            self.0.job_from(
                Input::new("server", from),
                Input::new("template", template),
                &Containers { agent, server },
            ),
        )
    }

    fn check_workload<'py>(&self, py: Python<'py>, workload: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, py.detach(|| self.0.check_manifests(vec![Input::new("workload", workload)])))
    }

    #[staticmethod]
    fn starter(
        env: Pairs,
        pod: Option<&[u8]>,
        container: Option<String>,
        presets: Vec<String>,
    ) -> PyResult<String> {
        let for_pod = |pod| envsieve::Policy::starter_for_pod(Input::new("pod", pod), container, &presets);
        pod.map_or_else(|| envsieve::Policy::starter(env, &presets), for_pod).map_err(raise)
    }

    fn check<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0.check())
    }

    fn diff<'py>(&self, py: Python<'py>, newer: &Self) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0.diff(&newer.0))
    }

    fn compile(&self) -> PyResult<Vec<u8>> {
        self.0.compile().map_err(raise)
    }

    fn discover<'py>(&self, py: Python<'py>, paths: Vec<PathBuf>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, py.detach(|| self.0.discover(&paths)))
    }

    fn hook<'py>(&self, py: Python<'py>, event: &[u8], env: Pairs) -> PyResult<Bound<'py, PyAny>> {
        let environment = Environment::from(env);
        to_python(
            py,
            self.0.claude_code_hook(
                event.into(),
                &environment,
                self.0.secrets(environment.clone()).map_err(raise)?,
            ),
        )
    }

    #[cfg(unix)]
    fn hand_off(
        &self,
        program: OsString,
        cwd: Option<PathBuf>,
        sieve: crate::spawn::Sieve,
    ) -> PyResult<crate::spawn::Handoff> {
        crate::spawn::Handoff::new(sieve.plan(&self.0), &program, cwd.as_deref())
    }
}
