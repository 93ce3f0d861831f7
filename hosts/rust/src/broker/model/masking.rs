//! Puts a model's requests and responses through the component, and notes what came of them.

use std::io;
use std::sync::{Arc, Mutex};

use envsieve_broker::http::StatusCode;
use envsieve_broker::{Filter, Label, Masking};

use super::Site;
use super::lookout::Lookout;
use crate::broker::judge::locked;
use crate::broker::recorder::Recorder;
use crate::model::{Masker, ModelResponse};
use crate::{Policy, Result, Secrets};

/// What a broker needs in order to mask, in a form that can be handed to another process.
#[derive(serde::Serialize, serde::Deserialize)]
pub(in crate::broker) struct ModelSettings {
    /// The policy's snapshot.
    pub policy: Vec<u8>,
    pub site: Site,
    pub stand_ins: Vec<Vec<u8>>,
}

pub(in crate::broker) struct ModelMasking {
    settings: ModelSettings,
    secrets: Secrets,
    recorder: Arc<Mutex<Recorder>>,
    /// Made for the first request, so that it does not hold up the child's start.
    started: Mutex<Option<(Masker, Lookout)>>,
}

impl ModelMasking {
    pub(in crate::broker) fn new(
        settings: ModelSettings,
        secrets: Secrets,
        recorder: Arc<Mutex<Recorder>>,
    ) -> Self {
        Self { settings, secrets, recorder, started: Mutex::default() }
    }

    /// Masks `key` too from now on.
    pub(in crate::broker) fn learn(&self, key: crate::sandbox::wit::Secret) -> io::Result<()> {
        self.with(|masker, _| masker.learn(&Secrets::new(vec![key], self.secrets.memory)))
    }

    fn with<T>(&self, work: impl FnOnce(&mut Masker, &mut Lookout) -> Result<T>) -> io::Result<T> {
        let ModelSettings { policy, site, stand_ins } = &self.settings;
        let mut started = locked(&self.started);
        let attempt = || {
            let (masker, lookout) = match &mut *started {
                Some(both) => both,
                none => {
                    let policy = Policy::restore(policy)?;
                    let mut masker = Masker::new(&self.secrets, stand_ins, site.folder.as_ref())?;
                    masker.follow(&policy)?;
                    none.insert((masker, Lookout::new(policy, site)?))
                }
            };
            work(masker, lookout)
        };
        attempt().map_err(|error| io::Error::other(error.to_string()))
    }
}

impl Masking for ModelMasking {
    fn max_body(&self) -> usize {
        Masker::MAX_BODY
    }

    fn mask(&self, body: &mut Vec<u8>) -> io::Result<bool> {
        self.with(|masker, lookout| {
            lookout.look(|secrets| masker.learn(secrets))?;
            let is_changed = masker.mask_request(body)?;
            locked(&self.recorder).model_request(masker.masked_names()?)?;
            Ok(is_changed)
        })
    }

    fn answered(&self, label: &Label, status: StatusCode) {
        // The other errors say that the provider is busy or lacks something, whatever the body holds.
        if matches!(status.as_u16(), 400 | 401 | 403 | 412 | 422) {
            let _ = locked(&self.recorder).masked_request_refused(label, status.as_u16());
        }
    }

    fn filter(self: Arc<Self>, label: &Label) -> io::Result<Box<dyn Filter>> {
        let response = Some(self.with(|masker, _| Ok(masker.open_response()))?);
        Ok(Box::new(ResponseFilter { masking: self, label: label.clone(), response }))
    }
}

struct ResponseFilter {
    masking: Arc<ModelMasking>,
    label: Label,
    /// `None` once it is finished.
    response: Option<ModelResponse>,
}

impl ResponseFilter {
    /// An error cuts the response short, so the user is told why.
    fn telling(&self, filtered: io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
        filtered.inspect_err(|error| {
            let why = format!("the model's answer cannot be checked for markers: {error}");
            let _ = locked(&self.masking.recorder).tell_of_refusal(&self.label, &why);
        })
    }

    fn close(&mut self) -> io::Result<Vec<u8>> {
        let Some(response) = self.response.take() else { return Ok(Vec::new()) };
        self.masking.with(|masker, _| masker.finish(response))
    }
}

impl Filter for ResponseFilter {
    fn push(&mut self, chunk: &[u8]) -> io::Result<Vec<u8>> {
        let response = self.response.as_ref().ok_or(io::ErrorKind::BrokenPipe)?;
        self.telling(self.masking.with(|masker, _| masker.push(response, chunk)))
    }

    fn finish(mut self: Box<Self>) -> io::Result<Vec<u8>> {
        let rest = self.close();
        self.telling(rest)
    }
}

/// Frees what the component holds of a response that the child has abandoned.
impl Drop for ResponseFilter {
    fn drop(&mut self) {
        let _ = self.close();
    }
}
