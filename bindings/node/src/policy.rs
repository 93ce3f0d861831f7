use std::sync::mpsc::{Receiver, channel};

use envsieve::{Audit, Environment};
use napi::Result;
use napi_derive::napi;

use crate::redactor::Redactor;
use crate::{Pairs, json, throw};

/// A JavaScript callback cannot be called from Rust's sink, so its records wait here to be collected.
pub(crate) fn audit(file: Option<String>, collect: bool) -> (Option<Audit>, Receiver<String>) {
    let (sender, records) = channel();
    let collector =
        collect.then(|| Audit::to(move |line| sender.send(line.to_owned()).map_err(std::io::Error::other)));
    (file.map(Audit::file).or(collector), records)
}

#[napi]
pub struct Policy {
    pub(crate) inner: envsieve::Policy,
    records: Receiver<String>,
}

#[napi]
impl Policy {
    /// From `path`, or else from `text`, or else the built-in one.
    #[napi(constructor)]
    pub fn new(
        path: Option<String>,
        text: Option<String>,
        pin: Option<String>,
        file: Option<String>,
        collect: bool,
    ) -> Result<Self> {
        let policy = match (path, text) {
            (Some(path), _) => envsieve::Policy::load(path),
            (_, Some(text)) => envsieve::Policy::parse(&text),
            _ => envsieve::Policy::default(),
        };
        let policy =
            pin.iter().try_fold(policy.map_err(throw)?, |policy, pin| policy.pin(pin)).map_err(throw)?;
        let (audit, records) = audit(file, collect);
        Ok(Self { inner: audit.into_iter().fold(policy, envsieve::Policy::with_audit), records })
    }

    #[napi]
    pub fn digest(&self) -> &str {
        self.inner.digest()
    }

    #[napi]
    pub fn pin(&self, digest: String) -> Result<()> {
        self.inner.clone().pin(&digest).map(drop).map_err(throw)
    }

    #[napi]
    pub fn records(&self) -> Vec<String> {
        self.records.try_iter().collect()
    }

    /// One character for each variable: U+0001 if it is kept.
    #[napi]
    pub fn filter(&self, packed: String, count: u32) -> Result<String> {
        let flags = self.inner.filter_packed(packed.into_bytes(), count).map_err(throw)?;
        Ok(String::from_utf8(flags).unwrap_or_default())
    }

    #[napi]
    pub fn explain(&self, env: Pairs) -> Result<String> {
        json(self.inner.explain(env))
    }

    #[napi]
    pub fn redactor(&self, env: Pairs, mask_assignments: bool) -> Result<Redactor> {
        let secrets = self.inner.secrets(Environment::from(env)).map_err(throw)?;
        Redactor::new(&secrets.mask_assignments(mask_assignments))
    }
}
