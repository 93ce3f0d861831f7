//! The calls on a harness folder.

use std::sync::Arc;

use envsieve::Result;
use envsieve_workflow::{Projects, RunRequest, Update};

use crate::values::{Text, Variables};
use crate::{Answer, Handle};

#[derive(serde::Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub enum ProjectsCall {
    Resolve { request: RunRequest, values: Variables },
    Init { update: Update, raw: Option<Text> },
    Refresh { update: Update, raw: Option<Text> },
    Lint,
    Locks,
    Unlock { slug: String },
    ListenOnce { offset: i64 },
}

impl ProjectsCall {
    pub fn make(self, projects: &Projects) -> Result<Answer> {
        let with_listing =
            |update, raw: Option<Text>| Update { raw: raw.map(|raw| raw.named("listing")), ..update };
        match self {
            Self::Resolve { request, values } => {
                let grant = projects.resolve_for_run(RunRequest { values: values.0, ..request })?;
                Ok(Answer::Handle(Handle::Grant(Arc::new(grant))))
            }
            Self::Init { update, raw } => Answer::data(projects.init(&with_listing(update, raw))?),
            Self::Refresh { update, raw } => Answer::data(projects.refresh(&with_listing(update, raw))?),
            Self::Lint => Answer::data(projects.lint()?),
            Self::Locks => Answer::data(projects.locks()?),
            Self::Unlock { slug } => Answer::data(projects.unlock(&slug)?),
            Self::ListenOnce { offset } => Answer::data(projects.listen_once(offset)?),
        }
    }
}
