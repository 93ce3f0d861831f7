//! Lets a hook inside a run mask the secrets that the run withholds. The process that started the run listens
//! on a Unix socket, and answers each text with the secrets that the component finds whole in it.

mod client;
#[cfg(unix)]
mod server;

use std::path::PathBuf;

pub(crate) use client::Lookahead;
#[cfg(unix)]
pub(crate) use server::{LookUp, RunningLookUp};

use crate::Env;

/// The variable in which the component gives a child its run's [`Ticket`].
const VARIABLE: &str = "ENVSIEVE_RUN";
const TICKET_LENGTH: usize = 32;

/// Random hex digits. The first few name a run's socket, and all of them start each question, so that nobody
/// outside the run gets an answer.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Ticket(String);

impl Ticket {
    pub(crate) fn new() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string())
    }

    /// The ticket of the run that `variables` belong to.
    pub(crate) fn of(variables: &Env) -> Option<Self> {
        let text = variables.get(VARIABLE)?.to_str()?;
        let is_ticket = text.len() == TICKET_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_ticket.then(|| Self(text.into()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// A path, since isolation closes abstract sockets. It ignores `TMPDIR`, which the child may not share.
    #[cfg_attr(not(unix), expect(dead_code, reason = "there is no socket"))]
    fn socket(&self) -> PathBuf {
        format!("/tmp/envsieve-{}.sock", &self.0[..12]).into()
    }
}

impl std::fmt::Debug for Ticket {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Ticket").finish_non_exhaustive()
    }
}
