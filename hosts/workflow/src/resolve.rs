//! From a project's name to its grant.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use envsieve::project::{self, Decided, Listing, Refusal};
use envsieve::{Alert, AlertType, Env, Result, Secrets};
use serde_json::json;

use crate::alerts::new_alert;
use crate::config_file;
use crate::folder::is_present;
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
    /// Takes granted names from the orchestrator's environment. These override Vercel's values, and `values`
    /// overrides both.
    pub from_env: bool,
    /// Never calls Vercel, so the manifest needs none of its fields.
    pub offline: bool,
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
        // An id or a slug that fails its check is not recorded, since it could be anything.
        project::check_run_id(&run_id).map_err(|error| self.0.refused(None, None, error))?;
        if let Some(slug) = &request.project_slug {
            project::check_slug(slug).map_err(|error| self.0.refused(None, Some(&run_id), error))?;
        }
        match self.resolve(&mut request, &run_id) {
            Ok(grant) => self.alert_if_degraded(grant),
            Err(Refusal { error, missing_blockers }) => {
                let mut error = self.0.refused(request.project_slug.as_deref(), Some(&run_id), error);
                if let Some(slug) = &request.project_slug
                    && let Err(failure) = self.alert_missing(slug, &run_id, &missing_blockers, "is refused")
                {
                    error = error.and(failure);
                }
                Err(error)
            }
        }
    }

    fn alert_if_degraded(&self, mut grant: Grant) -> Result<Grant> {
        let missing = &grant.decided.degraded;
        if !missing.is_empty() {
            grant.notices.push(format!("running without {}", missing.join(", ")));
        }
        if let Some(alert) = self.alert_missing(&grant.slug, &grant.run_id, missing, "goes on")? {
            grant.notices.extend(alert.undelivered);
        }
        Ok(grant)
    }

    /// Alerts unless each of `names` has had its alert in this lock period.
    fn alert_missing(
        &self,
        slug: &str,
        run_id: &str,
        names: &[String],
        consequence: &str,
    ) -> Result<Option<Alert>> {
        if names.is_empty() {
            return Ok(None);
        }
        let claimed = self.0.locks.claim_alert(slug, names)?;
        if claimed.is_empty() {
            return Ok(None);
        }
        let text = format!("envsieve: run {run_id} of {slug} {consequence} without {}.", names.join(", "));
        let raised =
            self.0.alerts.raise(new_alert(AlertType::EnvVarMissing, slug, run_id, names.to_vec(), text));
        if raised.as_ref().is_ok_and(|alert| self.0.alerts.reached_nobody(alert)) {
            self.0.locks.release_alert(slug, &claimed)?;
        }
        raised.map(Some)
    }

    /// The project's secrets, for a scan to look for. This starts no run, so it works on a locked project.
    pub fn secrets(&self, slug: &str, mut values: Env) -> Result<Secrets> {
        let reviewed = Reviewed::open(&self.0, slug, None)?;
        let listing = if reviewed.project.vercel_project.is_some() {
            self.fetch(&reviewed, &mut values)?
        } else {
            None
        };
        let decided = self.decide(&reviewed, listing, &values, &envsieve::new_run_id(), "Scanner");
        Ok(decided.map_err(|refusal| refusal.error)?.secrets())
    }

    /// Resolves the grant. Also sets the request's slug, so that the audit record of a refusal can name it.
    fn resolve(&self, request: &mut RunRequest, run_id: &str) -> Result<Grant, Refusal> {
        let is_chosen_by_registry = request.project_slug.is_none();
        let (slug, tree) = self.identify(request)?;
        request.project_slug = Some(slug.clone());
        self.0.check_unlocked(&slug)?;
        let reviewed = Reviewed::open(&self.0, &slug, request.pin.as_deref())?;
        reviewed.check(&self.0, &tree)?;
        let mut values = if request.from_env {
            reviewed.manifest.granted_among(&self.0.orchestrator)?
        } else {
            Env::default()
        };
        values.extend(&request.values);
        let listing = if request.offline { None } else { self.fetch(&reviewed, &mut values)? };
        let role = request.actor_role.as_deref().unwrap_or("Builder");
        let decided = self.decide(&reviewed, listing, &values, run_id, role)?;
        let reporter = Reporter {
            harness: self.0.clone(),
            reviewed: reviewed.into(),
            run_id: run_id.into(),
            held: decided.child_env.names().map(|name| name.to_string_lossy().into_owned()).collect(),
            logs: Arc::default(),
            was_stopped: Arc::default(),
        };
        if let Some(folder) = &tree.folder {
            reporter.logs().watch(folder);
        }
        Ok(Grant {
            slug,
            run_id: run_id.into(),
            workdir: tree.folder,
            digest: reporter.reviewed.project.digest.clone(),
            unreviewed: reporter.reviewed.project.unreviewed.clone(),
            notices: decided.notices().to_vec(),
            stops_on_lock: self.0.stop_on_lock,
            is_chosen_by_registry,
            reporter,
            decided,
            config: Mutex::new(None),
        })
    }

    /// Adds Vercel's values to `values`. Returns Vercel's listing, or `None` if no value had to be fetched.
    fn fetch(&self, reviewed: &Reviewed, values: &mut Env) -> Result<Option<Listing>> {
        let (vercel, manifest) = (&self.0.vercel, &reviewed.manifest);
        let project = manifest.describe(values)?;
        if project.wanted.is_empty() {
            return Ok(None);
        }
        let mut listing = vercel.listing(&project)?;
        let mut located = manifest.locate(&listing, &project.wanted)?;
        if !located.lists_all {
            vercel.add_shared(&project, &mut listing)?;
            located = manifest.locate(&listing, &project.wanted)?;
        }
        values.extend(&located.plain);
        values.extend(&vercel.values(&project, &located.fetch)?);
        Ok(Some(listing))
    }

    /// Decides, and audits a grant.
    fn decide(
        &self,
        reviewed: &Reviewed,
        listing: Option<Listing>,
        values: &Env,
        run_id: &str,
        role: &str,
    ) -> Result<Decided, Refusal> {
        let Reviewed { manifest, project, .. } = reviewed;
        let decided = manifest.decide(listing.as_ref(), &self.0.orchestrator, values)?;
        // Names come last in the record. Otherwise a leak scan would take a digest or an id that follows
        // `X_KEY` for that variable's value.
        let fields = json!({
            "manifest": project.digest, "run_id": run_id, "project_slug": project.slug, "actor_role": role,
            "var_count": decided.granted.len(), "var_names": decided.granted, "unreviewed": project.unreviewed,
        });
        self.0.audit.record("sandcastle_env_resolved", fields)?;
        Ok(decided)
    }

    /// The project and its work tree, from whichever of the two the request has.
    fn identify(&self, request: &RunRequest) -> Result<(String, WorkTree)> {
        let tree = match &request.workdir {
            Some(folder) => WorkTree::named(folder)?,
            None => WorkTree::default(),
        };
        let Some(slug) = request.project_slug.clone() else {
            let layout = tree.layout(&self.0.folder, &self.0.registry_path())?;
            return Ok((project::project_for(&self.0.registry()?, &layout, request.pin.is_some())?, tree));
        };
        if tree.is_named {
            return Ok((slug, tree));
        }
        let registered = self.0.registry()?.into_iter().find(|known| known.slug == slug);
        let one_folder = registered.and_then(|known| known.workdir).filter(|folder| !folder.contains('*'));
        let folder = match one_folder.map(PathBuf::from) {
            Some(folder) if is_present(&folder)? => Some(real(&folder)?),
            _ => None,
        };
        Ok((slug, WorkTree { folder, is_named: false }))
    }
}
