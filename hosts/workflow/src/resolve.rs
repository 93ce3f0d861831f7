//! From a project's name to its grant.

use std::path::PathBuf;
use std::sync::Mutex;

use envsieve::project::{self, Decided};
use envsieve::{AlertType, Env, Error, ErrorCode, Result, Secrets};
use serde_json::json;

use crate::alerts::new_alert;
use crate::config_file;
use crate::grant::Grant;
use crate::layout::{WorkTree, real};
use crate::projects::Projects;
use crate::reporter::Reporter;
use crate::reviewed::Reviewed;

/// Which project a run is for, and where it works.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunRequest {
    /// By default, the project whose `workdir` in `projects.json` covers `workdir`.
    pub project_slug: Option<String>,
    /// A random one by default.
    pub run_id: Option<String>,
    /// The work tree. By default the project's `workdir`, if that is one folder.
    pub workdir: Option<PathBuf>,
    /// Values for this run alone, such as write-only ones. They win over Vercel's.
    #[serde(skip)]
    pub values: Env,
    /// Refuses any manifest but the one with this digest.
    pub pin: Option<String>,
    /// For the audit record. `Builder` by default.
    pub actor_role: Option<String>,
}

impl RunRequest {
    /// A request with nothing else set.
    pub fn new(project_slug: &str, run_id: &str) -> Self {
        Self { project_slug: Some(project_slug.into()), run_id: Some(run_id.into()), ..Self::default() }
    }
}

impl Projects {
    /// Loads one manifest and fetches its granted names. Granted or refused, it is audited.
    pub fn resolve_for_run(&self, mut request: RunRequest) -> Result<Grant> {
        config_file::sweep();
        let run_id = request.run_id.take().unwrap_or_else(envsieve::new_run_id);
        project::check_run_id(&run_id)?;
        if let Some(slug) = &request.project_slug {
            project::check_slug(slug)?;
        }
        let mut grant = match self.resolve(&mut request, &run_id) {
            Ok(grant) => grant,
            Err(error) => {
                let fields =
                    json!({ "run_id": run_id, "project_slug": request.project_slug, "code": error.code() });
                self.0.audit.record("sandcastle_env_refused", fields)?;
                return Err(error);
            }
        };
        if !grant.decided.degraded.is_empty() {
            let (slug, names) = (&grant.slug, grant.decided.degraded.clone());
            let text = format!("envsieve: run {run_id} of {slug} goes on without {}.", names.join(", "));
            let alert =
                self.0.alerts.raise(new_alert(AlertType::EnvVarMissing, slug, &run_id, names, text))?;
            grant.notices.push(format!("running without {}", alert.var_names.join(", ")));
            grant.notices.extend(alert.undelivered);
        }
        Ok(grant)
    }

    /// What to look for in a scan. It grants nothing, so a lock does not stop it.
    pub fn secrets(&self, slug: &str, values: Env) -> Result<Secrets> {
        let reviewed = Reviewed::open(&self.0, slug, None, &values)?;
        Ok(self.fetch(&reviewed, values, &envsieve::new_run_id(), "Scanner")?.secrets())
    }

    /// Fills in the request's slug, for the record of a refusal.
    fn resolve(&self, request: &mut RunRequest, run_id: &str) -> Result<Grant> {
        let (slug, tree) = self.identify(request)?;
        request.project_slug = Some(slug.clone());
        if let Some(lock) = self.0.locks.get(&slug)? {
            let message = format!("{slug} is locked until {} after an authentication failure", lock.until);
            let help =
                format!("check {}, then run `envsieve project unlock {slug}`", lock.var_names.join(", "));
            return Err(Error::new(ErrorCode::ProjectLocked, message).help(help));
        }
        let reviewed = Reviewed::open(&self.0, &slug, request.pin.as_deref(), &request.values)?;
        reviewed.check(&self.0, &tree)?;
        let role = request.actor_role.as_deref().unwrap_or("Builder");
        let decided = self.fetch(&reviewed, request.values.clone(), run_id, role)?;
        Ok(Grant {
            slug,
            run_id: run_id.into(),
            workdir: tree.folder,
            digest: reviewed.project.digest.clone(),
            unreviewed: reviewed.project.unreviewed.clone(),
            notices: decided.notices().to_vec(),
            reporter: Reporter {
                harness: self.0.clone(),
                reviewed: reviewed.into(),
                run_id: run_id.into(),
                granted: decided.granted.clone(),
            },
            decided,
            config: Mutex::new(None),
        })
    }

    /// Adds Vercel's values to the supplied ones, decides, and audits that.
    fn fetch(&self, reviewed: &Reviewed, mut values: Env, run_id: &str, role: &str) -> Result<Decided> {
        let (harness, Reviewed { manifest, project, .. }) = (&self.0, reviewed);
        let listing = if project.wanted.is_empty() { None } else { Some(harness.vercel.listing(project)?) };
        if let Some(listing) = &listing {
            let (records, plain) = manifest.locate(listing, &project.wanted)?;
            values.extend(&plain);
            values.extend(&harness.vercel.values(project, &records)?);
        }
        let decided = manifest.decide(listing, &harness.orchestrator, &values)?;
        let fields = json!({
            "run_id": run_id, "project_slug": project.slug, "actor_role": role,
            "var_count": decided.granted.len(), "var_names": decided.granted, "unreviewed": project.unreviewed,
            "manifest": project.digest,
        });
        harness.audit.record("sandcastle_env_resolved", fields)?;
        Ok(decided)
    }

    /// The project and its work tree, from whichever of the two the request has.
    fn identify(&self, request: &RunRequest) -> Result<(String, WorkTree)> {
        let tree = match &request.workdir {
            Some(folder) => WorkTree::named(folder)?,
            None => WorkTree::default(),
        };
        let Some(slug) = request.project_slug.clone() else {
            let layout = tree.layout(&self.0.folder, &self.0.registry_path());
            return Ok((project::project_for(&self.0.registry()?, &layout, request.pin.is_some())?, tree));
        };
        if tree.is_named {
            return Ok((slug, tree));
        }
        let registered = self.0.registry()?.into_iter().find(|known| known.slug == slug);
        let one_folder = registered.and_then(|known| known.workdir).filter(|folder| !folder.contains('*'));
        Ok((
            slug,
            WorkTree { folder: one_folder.and_then(|folder| real(folder.as_ref()).ok()), is_named: false },
        ))
    }
}
