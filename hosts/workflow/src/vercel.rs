//! Vercel's REST API: the listings, then each granted value by itself.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use envsieve::project::{self, Coverage, Listing, Project, ValueAddress};
use envsieve::{Env, Error, ErrorCode, Input, Result};
use serde_json::Value;

use crate::http::{Endpoint, Reply, encode};

const CODE: ErrorCode = ErrorCode::VercelFailed;
const AT_ONCE: usize = 8;
/// A listing that goes on past either of these is taken as incomplete.
const MOST_PAGES: usize = 100;
const MOST_BYTES: usize = 32 << 20;

pub(crate) struct Vercel {
    pub api: Endpoint,
    pub token: Option<String>,
}

impl Vercel {
    /// Sends a GET request on behalf of the project's team.
    fn get(&self, project: &Project, path: &str, query: &[(&str, &str)]) -> Result<Reply> {
        let token = self.token.as_deref().ok_or_else(|| Error::new(CODE, "VERCEL_TOKEN is not set"))?;
        let team = project
            .team
            .as_deref()
            .map(|team| (if team.starts_with("team_") { "teamId" } else { "slug" }, team));
        let query: Vec<_> =
            query.iter().chain(&team).map(|(key, value)| format!("{key}={}", encode(value))).collect();
        let path = if query.is_empty() { path.to_owned() } else { format!("{path}?{}", query.join("&")) };
        self.api.send(CODE, &path, Some(token), None)
    }

    /// `first`, and the pages after it. If paging stops early, the last page still has a cursor, which marks
    /// the listing as incomplete.
    fn pages(
        &self,
        project: &Project,
        path: &str,
        query: &[(&str, &str)],
        first: Input,
    ) -> Result<Vec<Input>> {
        let mut cursors = Vec::new();
        let mut next = next_cursor(&first);
        let mut size = first.content.len();
        let mut pages = vec![first];
        while let Some(cursor) = next
            && !cursors.contains(&cursor)
            && pages.len() < MOST_PAGES
            && size < MOST_BYTES
        {
            let reply = self.get(project, path, &[query, &[("until", cursor.as_str())]].concat())?;
            // `until` is the cursor of Vercel's other listings, but is not documented for these.
            if reply.status() == 400 {
                break;
            }
            let page = accepted(reply, "the next page of variables")?;
            next = next_cursor(&page);
            size += page.content.len();
            pages.push(page);
            cursors.push(cursor);
        }
        Ok(pages)
    }

    /// The project's own variables.
    pub(crate) fn listing(&self, project: &Project) -> Result<Listing> {
        let name = id_or_name(project)?;
        let path = format!("/v10/projects/{}/env", encode(name));
        let first = accepted(self.get(project, &path, &[])?, &format!("the variables of {name}"))?;
        let pages = self.pages(project, &path, &[], first)?.into_iter().map(Into::into).collect();
        Ok(Listing { pages, shared_pages: Vec::new(), coverage: Coverage::WithoutShared })
    }

    /// Adds the team's shared variables that are linked to the project, if the token may list them.
    pub(crate) fn add_shared(&self, project: &Project, listing: &mut Listing) -> Result<()> {
        let Some(id) = self.project_id(project)? else { return Ok(()) };
        let query = [("projectId", id.as_str())];
        let reply = self.get(project, "/v1/env", &query)?;
        match reply.status().as_u16() {
            401 | 403 => return Ok(()),
            // The project is known to exist, so a 404 means that there are no shared variables.
            404 => {}
            _ => {
                let pages =
                    self.pages(project, "/v1/env", &query, accepted(reply, "the team's shared variables")?)?;
                listing.shared_pages = pages.into_iter().map(Into::into).collect();
            }
        }
        listing.coverage = Coverage::Everything;
        Ok(())
    }

    /// Looks up the project's id. Shared variables are linked by id, and a manifest may give only a name.
    fn project_id(&self, project: &Project) -> Result<Option<String>> {
        let name = id_or_name(project)?;
        if name.starts_with("prj_") {
            return Ok(Some(name.to_owned()));
        }
        let reply = self.get(project, &format!("/v9/projects/{}", encode(name)), &[])?;
        if matches!(reply.status().as_u16(), 401 | 403 | 404) {
            return Ok(None);
        }
        let reply = accepted(reply, &format!("the id of {name}"))?;
        Ok(field(&reply, "/id").and_then(|id| id.as_str().map(str::to_owned)))
    }

    /// Fetches each value by its record's id. One that has just been deleted is left out.
    pub(crate) fn values(&self, project: &Project, records: &[ValueAddress]) -> Result<Env> {
        let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let own = format!("/v1/projects/{}/env", encode(id_or_name(project)?));
        let fetch = |ValueAddress { name, id, is_shared }: &ValueAddress| {
            let folder = if *is_shared { "/v1/env" } else { &own };
            match self.get(project, &format!("{folder}/{}", encode(id)), &[])? {
                reply if reply.status() == 404 => Ok(None),
                reply => project::value_of(name, accepted(reply, name)?),
            }
        };
        let work = || {
            let mut values = Vec::new();
            while !has_failed.load(Relaxed)
                && let Some(address) = records.get(next.fetch_add(1, Relaxed))
            {
                let value = fetch(address).inspect_err(|_| has_failed.store(true, Relaxed))?;
                values.extend(value.map(|value| (&address.name, value)));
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

fn id_or_name(project: &Project) -> Result<&str> {
    project.vercel_project.as_deref().ok_or_else(|| {
        let message = format!(
            "the manifest of {} has neither `vercel_project_id` nor `vercel_project_name`",
            project.slug
        );
        Error::new(ErrorCode::InvalidManifest, message)
            .help("add one, or run with --offline and supply the values")
    })
}

/// The field at `pointer`. Invalid JSON gives `None` here; the component rejects such a listing later.
fn field(reply: &Input, pointer: &str) -> Option<Value> {
    serde_json::from_slice::<Value>(&reply.content).ok()?.pointer_mut(pointer).map(Value::take)
}

fn next_cursor(page: &Input) -> Option<String> {
    match field(page, "/pagination/next")? {
        Value::Number(time) => Some(time.to_string()),
        Value::String(cursor) => Some(cursor),
        _ => None,
    }
}

fn accepted(reply: Reply, what: &str) -> Result<Input> {
    let status = reply.status().as_u16();
    let error = Error::new(CODE, format!("Vercel answered {status} when asked for {what}"));
    Err(match status {
        200 => return Ok(Input::new("Vercel's reply", reply.into_body())),
        401 | 403 => error.help("check that VERCEL_TOKEN is valid and that its scope covers the team"),
        404 => error.help(
            "check the manifest's vercel_team and vercel_project_id, or for a new one --team and --project",
        ),
        429 => error.help("its rate limit is reached: try again later"),
        _ => error,
    })
}
