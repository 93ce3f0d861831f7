use std::path::PathBuf;

use envsieve::{Environment, Input};
use napi::Result;
use napi::bindgen_prelude::Buffer;
use napi_derive::napi;

use crate::policy::Policy;
use crate::{Pairs, json, throw};

#[napi]
impl Policy {
    #[napi]
    pub fn check(&self) -> Result<String> {
        json(self.inner.check())
    }

    #[napi]
    pub fn diff(&self, newer: &Policy) -> Result<String> {
        json(self.inner.diff(&newer.inner))
    }

    #[napi]
    pub fn compile(&self) -> Result<Buffer> {
        self.inner.compile().map(Buffer::from).map_err(throw)
    }

    #[napi]
    pub fn discover(&self, paths: Vec<String>) -> Result<String> {
        json(self.inner.discover(&paths.into_iter().map(PathBuf::from).collect::<Vec<_>>()))
    }

    #[napi]
    pub fn hook(&self, event: String, env: Pairs) -> Result<String> {
        let environment = Environment::from(env);
        json(
            self.inner
                .secrets(environment.clone())
                .and_then(|secrets| self.inner.claude_code_hook(event.into(), &environment, secrets)),
        )
    }
}

#[napi]
pub fn starter(
    env: Pairs,
    pod: Option<String>,
    container: Option<String>,
    presets: Vec<String>,
) -> Result<String> {
    match pod {
        Some(pod) => envsieve::Policy::starter_for_pod(Input::new("pod", pod), container, &presets),
        None => envsieve::Policy::starter(env, &presets),
    }
    .map_err(throw)
}
