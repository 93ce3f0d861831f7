//! From a project's name to its grant.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use envsieve::{Env, Error, ErrorCode, Input, Policy, Result, Secrets};
use serde_json::json;

use crate::alerts::new_alert;
use crate::projects::Harness;
use crate::{AlertType, Grant, Projects, config_file};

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
    pub fn new(project_slug: &str, run_id: &str) -> Self {
        Self { project_slug: Some(project_slug.into()), run_id: Some(run_id.into()), ..Self::default() }
    }
}

pub(crate) fn real(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| Error::io(ErrorCode::Unreadable, "find", path, &error))
}

/// Whether an agent working in `tree` could change what `path` leads to.
pub(crate) fn lies_in(path: &Path, tree: &Path) -> bool {
    let is_inside = |step: &Path| step.canonicalize().is_ok_and(|step| step.starts_with(tree));
    let has_no_way_out = !path.components().any(|part| part == std::path::Component::ParentDir);
    is_inside(path) || (has_no_way_out && path.ancestors().any(is_inside))
}

impl Projects {
    /// Loads one manifest and fetches its granted names. Granted or refused, it is audited.
    pub fn resolve_for_run(&self, mut request: RunRequest) -> Result<Grant> {
        config_file::sweep();
        let run_id = request.run_id.take().unwrap_or_else(envsieve::new_run_id);
        self.0.rules.check_run_id(&run_id)?;
        request.project_slug.iter().try_for_each(|slug| self.0.rules.check_slug(slug))?;
        let mut grant = self.resolve(&mut request, &run_id, true).or_else(|error| {
            let fields =
                json!({ "run_id": run_id, "project_slug": request.project_slug, "code": error.code() });
            self.0.audit.record("sandcastle_env_refused", fields).and(Err(error))
        })?;
        if !grant.decided.degraded.is_empty() {
            let (slug, names) = (&grant.slug, grant.decided.degraded.clone());
            let text = format!("envsieve: run {run_id} of {slug} goes on without {}.", names.join(", "));
            let alert = self.0.raise(new_alert(AlertType::EnvVarMissing, slug, &run_id, names, text))?;
            grant.notices.push(format!("running without {}", alert.var_names.join(", ")));
            grant.notices.extend(alert.undelivered);
        }
        Ok(grant)
    }

    /// What to look for in a scan. It grants nothing, so a lock does not stop it.
    pub fn secrets(&self, slug: &str, values: Env) -> Result<Secrets> {
        let mut request =
            RunRequest { values, actor_role: Some("Scanner".into()), ..RunRequest::new(slug, "") };
        Ok(self.resolve(&mut request, &envsieve::new_run_id(), false)?.secrets())
    }

    fn resolve(&self, request: &mut RunRequest, run_id: &str, is_for_a_run: bool) -> Result<Grant> {
        let harness = &*self.0;
        let (slug, workdir) = harness.identify(request)?;
        if let Some(lock) =
            harness.locks.get(request.project_slug.insert(slug.clone()))?.filter(|_| is_for_a_run)
        {
            let message = format!("{slug} is locked until {} after an authentication failure", lock.until);
            let help =
                format!("check {}, then run `envsieve project unlock {slug}`", lock.var_names.join(", "));
            return Err(Error::new(ErrorCode::ProjectLocked, message).help(help));
        }
        let manifest = harness.manifest(&slug)?;
        let project = harness.rules.describe(&slug, &manifest, &request.values)?;
        let policy = request
            .pin
            .iter()
            .try_fold(Policy::from_input(manifest.clone())?, |policy, pin| policy.pin(pin))?;
        let is_vouched_for = request.pin.is_some() || harness.trust.holds(manifest.name.as_ref(), &policy)?;
        if let Some(tree) = workdir.as_deref().filter(|_| is_for_a_run) {
            check_standing(&manifest, policy.digest(), is_vouched_for, tree)?;
        }

        let listing = (!project.wanted.is_empty()).then(|| harness.vercel.listing(&project)).transpose()?;
        let mut values = request.values.clone();
        if let Some(listing) = &listing {
            let (records, plain) = harness.rules.locate(&manifest, listing, &project.wanted)?;
            values.extend(plain.iter().chain(&harness.vercel.values(&harness.rules, &project, &records)?));
        }
        let decided = harness.rules.decide(&manifest, listing, &harness.orchestrator, &values)?;
        let fields = json!({
            "run_id": run_id, "project_slug": slug, "actor_role": request.actor_role.as_deref().unwrap_or("Builder"),
            "var_count": decided.granted.len(), "var_names": decided.granted, "unreviewed": project.unreviewed,
            "manifest": policy.digest(),
        });
        harness.audit.record("sandcastle_env_resolved", fields)?;
        Ok(Grant {
            projects: self.clone(),
            slug,
            run_id: run_id.into(),
            workdir,
            manifest,
            digest: policy.digest().into(),
            is_vouched_for,
            unreviewed: project.unreviewed,
            notices: decided.notices().to_vec(),
            decided,
            config: None.into(),
        })
    }
}

/// An agent can edit a manifest that lies in its own work tree.
pub(crate) fn check_standing(
    manifest: &Input,
    digest: &str,
    is_vouched_for: bool,
    tree: &Path,
) -> Result<()> {
    let file = &manifest.name;
    if is_vouched_for || !lies_in(file.as_ref(), tree) {
        return Ok(());
    }
    Err(Error::new(
        ErrorCode::UntrustedPolicy,
        format!("{file} lies inside the work tree, and is new or has changed"),
    )
    .help(format!("review it, then run `envsieve policy trust {file}`, or pin {digest}")))
}

impl Harness {
    /// The project and its work tree, from whichever of the two the request has.
    fn identify(&self, request: &RunRequest) -> Result<(String, Option<PathBuf>)> {
        let tree = request.workdir.as_deref().map(real).transpose()?;
        let (slug, tree) = match (&request.project_slug, tree) {
            (Some(slug), Some(tree)) => return Ok((slug.clone(), Some(tree))),
            (Some(slug), None) => {
                let registered = self
                    .registry()?
                    .into_iter()
                    .find(|known| known.slug == *slug)
                    .and_then(|known| known.workdir);
                return Ok((
                    slug.clone(),
                    registered.filter(|tree| !tree.contains('*')).and_then(|tree| real(tree.as_ref()).ok()),
                ));
            }
            (None, Some(tree)) if lies_in(&self.registry_path(), &tree) && request.pin.is_none() => {
                let message =
                    "projects.json lies inside the work tree, so an agent could choose its own project";
                return Err(Error::new(ErrorCode::UntrustedPolicy, message)
                    .help("name the project, or pin its manifest"));
            }
            (None, Some(tree)) => (self.rules.project_for(&self.registry()?, &tree)?, tree),
            (None, None) => return Err(Error::new(ErrorCode::Usage, "name a project or a work tree")),
        };
        let repo = self.registry()?.into_iter().find(|known| known.slug == slug).and_then(|known| known.repo);
        if let Some((repo, origin)) = repo.zip(origin_of(&tree)) {
            self.rules.check_origin(&repo, &origin)?;
        }
        Ok((slug, Some(tree)))
    }
}

/// `git config` runs nothing from the repository, and gets none of our environment.
fn origin_of(tree: &Path) -> Option<String> {
    let mut git = Command::new("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).stdin(Stdio::null());
    let output = git
        .arg("-C")
        .arg(tree)
        .args(["-c", "safe.directory=*", "config", "--local", "--get", "remote.origin.url"])
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
