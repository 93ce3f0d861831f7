use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use envsieve::{Env, Input};
use envsieve_workflow::{AlertCallback, RunRequest, Settings, Update};
use pyo3::prelude::*;

use crate::policy::{Policy, audit};
use crate::redactor::Redactor;
use crate::{Pairs, call_with, options, raise, to_python};

fn pairs(env: &Env) -> Pairs {
    env.iter().map(|(name, value)| (name.into(), value.into())).collect()
}

#[pyclass(frozen, module = "envsieve._native")]
pub struct Projects(envsieve_workflow::Projects);

#[pymethods]
impl Projects {
    #[new]
    fn new(
        folder: PathBuf,
        settings: &str,
        policy: Option<&Policy>,
        sink: Option<Bound<'_, PyAny>>,
        on_alert: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let callback = |function| -> AlertCallback {
            Arc::new(move |alert| call_with(&function, &serde_json::json!(alert).to_string()))
        };
        let settings = Settings {
            policy: policy.map(|policy| policy.0.clone()),
            audit: sink.map(audit).transpose()?,
            on_alert: on_alert.map(callback),
            ..options(settings)?
        };
        envsieve_workflow::Projects::open(folder, settings).map(Self).map_err(raise)
    }

    fn resolve(&self, py: Python<'_>, request: &str, values: Pairs) -> PyResult<Grant> {
        let request = RunRequest { values: values.into_iter().collect(), ..options(request)? };
        py.detach(|| self.0.resolve_for_run(request)).map(Grant).map_err(raise)
    }

    fn update<'py>(
        &self,
        py: Python<'py>,
        is_new: bool,
        update: &str,
        raw: Option<&[u8]>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let update = Update { raw: raw.map(|raw| Input::new("listing", raw)), ..options(update)? };
        to_python(py, py.detach(|| if is_new { self.0.init(&update) } else { self.0.refresh(&update) }))
    }

    fn lint<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0.lint())
    }

    fn locks<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0.locks())
    }

    fn unlock(&self, slug: &str) -> PyResult<bool> {
        self.0.unlock(slug).map_err(raise)
    }

    fn listen_once(&self, py: Python<'_>, offset: i64) -> PyResult<(i64, Vec<String>)> {
        py.detach(|| self.0.listen_once(offset)).map_err(raise)
    }
}

#[pyclass(frozen, module = "envsieve._native")]
pub struct Grant(envsieve_workflow::Grant);

#[pymethods]
impl Grant {
    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, Ok(&self.0))
    }

    fn env(&self) -> Pairs {
        pairs(self.0.env())
    }

    fn child_env(&self) -> Pairs {
        pairs(self.0.child_env())
    }

    fn redactor(&self) -> PyResult<Redactor> {
        Redactor::new(&self.0.secrets())
    }

    fn config_file(&self, fields: &str) -> PyResult<OsString> {
        self.0.config_file(&options(fields)?).map(Into::into).map_err(raise)
    }

    fn folder(&self, cwd: Option<PathBuf>) -> PyResult<OsString> {
        self.0.folder(cwd.as_deref()).map(Into::into).map_err(raise)
    }

    fn expand(&self, command: Vec<OsString>) -> PyResult<Vec<OsString>> {
        self.0.expand(command).map_err(raise)
    }

    #[cfg(unix)]
    fn hand_off(&self, program: OsString, cwd: PathBuf) -> PyResult<crate::spawn::Handoff> {
        crate::spawn::Handoff::new(self.0.plan(&cwd), &program, Some(&cwd))
    }

    fn report<'py>(
        &self,
        py: Python<'py>,
        tail: &[u8],
        exit_code: Option<i32>,
    ) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, py.detach(|| self.0.report(tail, exit_code)))
    }

    fn scan<'py>(&self, py: Python<'py>, paths: Vec<PathBuf>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, py.detach(|| self.0.scan(&paths)))
    }

    fn close(&self) {
        self.0.close();
    }
}
