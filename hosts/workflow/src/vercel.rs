//! Vercel's REST API: one listing, then each granted value by itself.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use envsieve::project::{self, Project};
use envsieve::{Env, Error, ErrorCode, Input, Result};

use crate::http::{Endpoint, Reply, encode};

const CODE: ErrorCode = ErrorCode::VercelFailed;
const AT_ONCE: usize = 8;

pub(crate) struct Vercel {
    api: Endpoint,
    token: Option<String>,
}

impl Vercel {
    pub(crate) fn new(api: Endpoint, token: Option<String>) -> Self {
        Self { api, token }
    }

    fn get(&self, version: &str, project: &Project, rest: &str) -> Result<Reply> {
        let token = self.token.as_deref().ok_or_else(|| Error::new(CODE, "VERCEL_TOKEN is not set"))?;
        let team = project.team.as_ref().map(|team| {
            format!("?{}={}", if team.starts_with("team_") { "teamId" } else { "slug" }, encode(team))
        });
        let path = format!(
            "/{version}/projects/{}/env{rest}{}",
            encode(&project.vercel_project),
            team.unwrap_or_default()
        );
        self.api.send(CODE, &path, Some(token), None)
    }

    pub(crate) fn listing(&self, project: &Project) -> Result<Input> {
        accepted(self.get("v10", project, "")?, &format!("the variables of {}", project.vercel_project))
    }

    /// Fetches each name by its record's id. One that has just been deleted is left out.
    pub(crate) fn values(&self, project: &Project, records: &[(String, String)]) -> Result<Env> {
        let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let fetch = |name: &str, id: &str| match self.get("v1", project, &format!("/{}", encode(id)))? {
            Reply { status: 404, .. } => Ok(None),
            reply => project::value_of(name, accepted(reply, name)?),
        };
        let work = || {
            let mut values = Vec::new();
            while !has_failed.load(Relaxed)
                && let Some((name, id)) = records.get(next.fetch_add(1, Relaxed))
            {
                let value = fetch(name, id).inspect_err(|_| has_failed.store(true, Relaxed))?;
                values.extend(value.map(|value| (name, value)));
            }
            Ok(values)
        };
        let parts: Result<Vec<_>> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..records.len().min(AT_ONCE)).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        let mut values = parts?.concat();
        values.sort();
        Ok(values.into_iter().collect())
    }
}

fn accepted(reply: Reply, what: &str) -> Result<Input> {
    let error = Error::new(CODE, format!("Vercel answered {} when asked for {what}", reply.status));
    Err(match reply.status {
        200 => return Ok(Input::new("Vercel's reply", reply.body)),
        401 | 403 => error.help("check that VERCEL_TOKEN is valid and that its scope covers the team"),
        404 => error.help("check the manifest's vercel_team and vercel_project_id"),
        429 => error.help("its rate limit is reached: try again later"),
        _ => error,
    })
}
