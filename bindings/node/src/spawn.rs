use std::path::Path;

use envsieve::{Environment, Launch, Plan};
use napi::Result;
use napi_derive::napi;

use crate::policy::Policy;
use crate::{Pairs, throw};

#[napi]
pub struct Handoff(Option<envsieve::process::Handoff>);

/// What JavaScript needs to start the `envsieve` binary.
#[napi(object)]
pub struct Ticket {
    pub descriptor: i32,
    pub failure: Option<i32>,
    pub notices: Vec<String>,
    /// The command line with its secrets masked.
    pub shown: Vec<String>,
}

impl Handoff {
    pub(crate) fn new(plan: envsieve::Result<Plan>, program: &str, cwd: Option<&str>) -> Result<Self> {
        let sent = plan
            .and_then(|plan| envsieve::process::Handoff::send(plan, program.as_ref(), cwd.map(Path::new)));
        Ok(Self(Some(sent.map_err(throw)?)))
    }
}

#[napi]
impl Handoff {
    #[napi]
    pub fn ticket(&mut self, command: Vec<String>) -> Result<Option<Ticket>> {
        let Some(inner) = &mut self.0 else { return Ok(None) };
        let mut masked = |word: &String| {
            Ok(String::from_utf8_lossy(&inner.redactor.redact(word.as_bytes())?).into_owned())
        };
        let shown = command.iter().map(&mut masked).collect::<envsieve::Result<_>>().map_err(throw)?;
        Ok(Some(Ticket {
            descriptor: inner.descriptor(),
            failure: inner.failure,
            notices: inner.notices.clone(),
            shown,
        }))
    }

    /// Closes the socket, and returns the last of the output if the binary has ended.
    #[napi]
    pub fn close(&mut self) -> String {
        self.0.take().map(|mut inner| String::from_utf8_lossy(&inner.tail()).into_owned()).unwrap_or_default()
    }
}

#[napi(object)]
pub struct Request {
    pub program: String,
    pub cwd: Option<String>,
    pub env: Pairs,
    pub set: Pairs,
    pub parent: Pairs,
    pub run_id: Option<String>,
    pub mask_assignments: bool,
}

#[napi]
impl Policy {
    #[napi]
    pub fn hand_off(&self, request: Request) -> Result<Handoff> {
        let Request { program, cwd, env, set, parent, run_id, mask_assignments } = request;
        let environment =
            Environment::from(env).set(&set.into_iter().collect()).beside(&parent.into_iter().collect());
        Handoff::new(
            self.inner.plan(&environment, &Launch { run_id, mask_assignments }),
            &program,
            cwd.as_deref(),
        )
    }
}
