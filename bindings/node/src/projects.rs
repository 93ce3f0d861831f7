use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use envsieve::{Env, Input};
use envsieve_workflow::{LauncherNames, RunRequest, Settings, Update};
use napi::bindgen_prelude::{AsyncTask, ToNapiValue, TypeName};
use napi::{Result, Task};
use napi_derive::napi;

use crate::policy::{Policy, audit};
use crate::redactor::Redactor;
use crate::{Pairs, json, options, throw};

/// Work that waits for the network, done on libuv's pool.
pub struct Background<T>(Option<Box<dyn FnOnce() -> Result<T> + Send>>);

fn background<T: ToNapiValue + TypeName + Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> AsyncTask<Background<T>> {
    AsyncTask::new(Background(Some(Box::new(work))))
}

impl<T: ToNapiValue + TypeName + Send + 'static> Task for Background<T> {
    type Output = T;
    type JsValue = T;

    fn compute(&mut self) -> Result<T> {
        self.0.take().ok_or_else(|| napi::Error::from_reason("the task has run"))?()
    }

    fn resolve(&mut self, _: napi::Env, output: T) -> Result<T> {
        Ok(output)
    }
}

fn pairs(env: &Env) -> Pairs {
    env.iter().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into())).collect()
}

#[napi]
pub struct Grant(Arc<envsieve_workflow::Grant>);

#[napi]
impl Grant {
    #[napi]
    pub fn describe(&self) -> Result<String> {
        json(Ok(&*self.0))
    }

    #[napi]
    pub fn env(&self) -> Pairs {
        pairs(self.0.env())
    }

    #[napi]
    pub fn child_env(&self) -> Pairs {
        pairs(self.0.child_env())
    }

    #[napi]
    pub fn redactor(&self) -> Result<Redactor> {
        Redactor::new(&self.0.secrets())
    }

    #[napi]
    pub fn config_file(&self, fields: String) -> Result<String> {
        Ok(self.0.config_file(&options(&fields)?).map_err(throw)?.to_string_lossy().into())
    }

    #[napi]
    pub fn check_tree(&self, tree: String, agent: Vec<String>, sandbox: Vec<String>) -> Result<()> {
        self.0.check_tree(tree.as_ref(), LauncherNames { agent, sandbox }).map_err(throw)
    }

    #[napi]
    pub fn folder(&self, cwd: Option<String>) -> Result<String> {
        Ok(self.0.folder(cwd.as_deref().map(Path::new)).map_err(throw)?.to_string_lossy().into())
    }

    #[napi]
    pub fn expand(&self, command: Vec<String>) -> Result<Vec<String>> {
        let command = self.0.expand(command.into_iter().map(Into::into).collect()).map_err(throw)?;
        Ok(command.iter().map(|word| word.to_string_lossy().into()).collect())
    }

    #[napi]
    pub fn report(&self, tail: String, exit_code: Option<i32>) -> AsyncTask<Background<String>> {
        let grant = self.0.clone();
        background(move || json(grant.report(tail.as_bytes(), exit_code)))
    }

    #[napi]
    pub fn scan(&self, paths: Vec<String>) -> AsyncTask<Background<String>> {
        let grant = self.0.clone();
        background(move || json(grant.scan(&paths.into_iter().map(PathBuf::from).collect::<Vec<_>>())))
    }

    #[napi]
    pub fn close(&self) {
        self.0.close();
    }
}

#[cfg(unix)]
#[napi]
impl Grant {
    #[napi]
    pub fn hand_off(&self, program: String, cwd: String) -> Result<crate::spawn::Handoff> {
        crate::spawn::Handoff::new(self.0.plan(cwd.as_ref()), &program, Some(&cwd))
    }
}

#[napi]
pub struct Projects {
    inner: envsieve_workflow::Projects,
    records: Receiver<String>,
    alerts: Receiver<String>,
}

#[napi]
impl Projects {
    #[napi(constructor)]
    pub fn new(
        folder: String,
        settings: String,
        env: Pairs,
        policy: Option<&Policy>,
        file: Option<String>,
        collect: bool,
    ) -> Result<Self> {
        let ((audit, records), (sender, alerts)) = (audit(file, collect), channel());
        let settings = Settings {
            policy: policy.map(|policy| policy.inner.clone()),
            env: Some(env.into_iter().collect()),
            audit,
            on_alert: Some(Arc::new(move |alert| {
                sender.send(serde_json::json!(alert).to_string()).map_err(|error| error.to_string())
            })),
            ..options(&settings)?
        };
        Ok(Self {
            inner: envsieve_workflow::Projects::open(folder, settings).map_err(throw)?,
            records,
            alerts,
        })
    }

    #[napi]
    pub fn records(&self) -> Vec<String> {
        self.records.try_iter().collect()
    }

    #[napi]
    pub fn alerts(&self) -> Vec<String> {
        self.alerts.try_iter().collect()
    }

    #[napi]
    pub fn resolve(&self, request: String, values: Pairs) -> AsyncTask<Background<Grant>> {
        let projects = self.inner.clone();
        background(move || {
            let request = RunRequest { values: values.into_iter().collect(), ..options(&request)? };
            Ok(Grant(Arc::new(projects.resolve_for_run(request).map_err(throw)?)))
        })
    }

    #[napi]
    pub fn update(&self, is_new: bool, update: String, raw: Option<String>) -> AsyncTask<Background<String>> {
        let projects = self.inner.clone();
        background(move || {
            let update = Update { raw: raw.map(|raw| Input::new("listing", raw)), ..options(&update)? };
            json(if is_new { projects.init(&update) } else { projects.refresh(&update) })
        })
    }

    #[napi]
    pub fn lint(&self) -> Result<String> {
        json(self.inner.lint())
    }

    #[napi]
    pub fn locks(&self) -> Result<String> {
        json(self.inner.locks())
    }

    #[napi]
    pub fn unlock(&self, slug: String) -> Result<bool> {
        self.inner.unlock(&slug).map_err(throw)
    }

    #[napi]
    pub fn listen_once(&self, offset: i64) -> AsyncTask<Background<String>> {
        let projects = self.inner.clone();
        background(move || json(projects.listen_once(offset)))
    }
}

#[napi]
pub fn adopt_config(
    policy: &Policy,
    own: Pairs,
    granted: Pairs,
    tree: String,
    agent: Vec<String>,
    sandbox: Vec<String>,
) -> Result<Redactor> {
    let (own, granted) = (own.into_iter().collect(), granted.into_iter().collect());
    Redactor::new(
        &LauncherNames { agent, sandbox }
            .adopt_config(&policy.inner, own, &granted, tree.as_ref())
            .map_err(throw)?,
    )
}
