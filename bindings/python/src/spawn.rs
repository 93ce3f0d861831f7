use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use envsieve::{Environment, Launch, Plan};
use pyo3::prelude::*;

use crate::{Pairs, raise};

/// The candidates, the launcher's variables, the parent's, the run id and `mask_assignments`.
#[derive(FromPyObject)]
pub struct Sieve(Pairs, Pairs, Pairs, Option<String>, bool);

impl Sieve {
    pub(crate) fn plan(self, policy: &envsieve::Policy) -> envsieve::Result<Plan> {
        let Self(env, set, parent, run_id, mask_assignments) = self;
        let environment =
            Environment::from(env).set(&set.into_iter().collect()).beside(&parent.into_iter().collect());
        policy.plan(&environment, &Launch { run_id, mask_assignments })
    }
}

#[pyclass(module = "envsieve._native")]
pub struct Handoff {
    inner: std::sync::Mutex<Option<envsieve::process::Handoff>>,
    #[pyo3(get)]
    descriptor: i32,
    #[pyo3(get)]
    failure: Option<i32>,
    #[pyo3(get)]
    notices: Vec<String>,
}

impl Handoff {
    pub(crate) fn new(plan: envsieve::Result<Plan>, program: &OsStr, cwd: Option<&Path>) -> PyResult<Self> {
        let sent =
            plan.and_then(|plan| envsieve::process::Handoff::send(plan, program, cwd)).map_err(raise)?;
        Ok(Self {
            descriptor: sent.descriptor(),
            failure: sent.failure,
            notices: sent.notices.clone(),
            inner: Some(sent).into(),
        })
    }
}

#[pymethods]
impl Handoff {
    /// A word of the command line with its secrets masked.
    fn mask(&mut self, word: OsString) -> PyResult<OsString> {
        let Ok(Some(inner)) = self.inner.get_mut() else { return Ok(OsString::new()) };
        inner.redactor.redact(word.as_encoded_bytes()).map(OsString::from_vec).map_err(raise)
    }

    /// Closes the socket, and returns the last of the output if the binary has ended.
    fn close(&mut self) -> Vec<u8> {
        self.inner.get_mut().ok().and_then(Option::take).map(|mut inner| inner.tail()).unwrap_or_default()
    }
}

#[pyfunction]
pub fn inherited_descriptors() -> Vec<i32> {
    envsieve::process::inherited_descriptors()
}
