//! Writing, refreshing and linting the manifests on disk.

use envsieve::project::{self, Coverage, Listing, Project, RefreshRequest, Refreshed, Registered};
use envsieve::{Env, Error, ErrorCode, Input, Linted, ManifestChange, Result};
use serde_json::Value;

use crate::folder::{is_present, json_stems, write_atomically};
use crate::projects::Projects;

/// What `init` and `refresh` work on.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Update {
    /// Every project by default: for `init`, those of `projects.json` that have no manifest.
    pub slug: Option<String>,
    /// The Vercel CLI's JSON listing, in place of the API.
    #[serde(skip)]
    pub raw: Option<Input>,
    /// Says that `raw` lists every name of the target, shared ones too. Without this, `raw` removes no name.
    pub complete: bool,
    /// Also removes a name marked `blocker` once Vercel no longer has it. By default such a name stays.
    pub drop_blockers: bool,
    /// The target whose names are added. `production` by default.
    pub target: Option<String>,
    /// Works out the changes, and writes nothing.
    pub dry_run: bool,
    /// The Vercel team. `team`, `project` and `repo` are for `init`, and default to what `projects.json`
    /// says. Failing that, `project` defaults to the slug.
    pub team: Option<String>,
    /// The project's id or name at Vercel.
    pub project: Option<String>,
    /// The repository, as `OWNER/NAME`.
    pub repo: Option<String>,
}

impl Projects {
    /// Checks every manifest, and lists what is still unreviewed.
    pub fn lint(&self) -> Result<Vec<Linted>> {
        let lint = |slug: String| {
            let file = self.0.manifest_file(&slug);
            let project = Input::read(&file)
                .and_then(|manifest| self.0.base.open_manifest(&slug, manifest).describe(&Env::default()));
            let file = file.to_string_lossy().into_owned();
            match project {
                Ok(project) => Linted { file, problems: Vec::new(), unreviewed: project.unreviewed },
                Err(error) => Linted { file, problems: error.problems().to_vec(), unreviewed: Vec::new() },
            }
        };
        Ok(json_stems(&self.0.manifests())?.into_iter().map(lint).collect())
    }

    /// Writes new manifests, in which every name is `unknown`, and so not granted.
    pub fn init(&self, update: &Update) -> Result<Vec<ManifestChange>> {
        let registry = self.0.registry()?;
        let is_new = |slug: &String| self.0.manifest_path(slug).map_or(true, |path| !path.exists());
        let slugs = match &update.slug {
            Some(slug) => vec![slug.clone()],
            None if registry.is_empty() || update.project.is_some() || update.repo.is_some() => {
                let message = "name the project, or list the projects in projects.json";
                return Err(Error::new(ErrorCode::Usage, message));
            }
            None => registry.iter().map(|known| known.slug.clone()).filter(is_new).collect(),
        };
        self.update_each(&slugs, update, |slug| {
            let path = self.0.manifest_path(slug)?;
            if is_present(&path)? {
                let error = Error::new(ErrorCode::Usage, format!("{} exists", path.display()));
                return Err(error.help("use `refresh`, which keeps its reviews"));
            }
            let identity = identity(slug, update, registry.iter().find(|known| known.slug == slug));
            self.refreshed(slug, Input::new(path.to_string_lossy(), identity), update, true)
        })
    }

    /// Adds new names as `unknown`, and drops those that are known to be gone. No change means no write.
    ///
    /// Of several projects, one that fails has its `error` set, and the others go on.
    pub fn refresh(&self, update: &Update) -> Result<Vec<ManifestChange>> {
        let slugs = match &update.slug {
            Some(slug) => vec![slug.clone()],
            None => json_stems(&self.0.manifests())?,
        };
        self.update_each(&slugs, update, |slug| {
            self.refreshed(slug, self.0.read_manifest(slug)?, update, false)
        })
    }

    /// Updates the manifest of each of `slugs`. Fails only if every project fails.
    fn update_each(
        &self,
        slugs: &[String],
        update: &Update,
        refreshed: impl Fn(&str) -> Result<Refreshed>,
    ) -> Result<Vec<ManifestChange>> {
        if update.raw.is_some() && slugs.len() > 1 {
            return Err(Error::new(ErrorCode::Usage, "a listing is of one project: name it"));
        }
        let (mut changes, mut errors) = (Vec::new(), Vec::new());
        for slug in slugs {
            let file = self.0.manifest_file(slug);
            let mut change = ManifestChange {
                slug: slug.clone(),
                file: file.to_string_lossy().into_owned(),
                added: Vec::new(),
                removed: Vec::new(),
                written: false,
                notices: Vec::new(),
                error: None,
                problems: Vec::new(),
            };
            let mut apply = || -> Result<()> {
                let Refreshed { text, added, removed, notices } = refreshed(slug)?;
                if let Some(text) = text
                    && !update.dry_run
                {
                    write_atomically(&file, &text)?;
                    change.written = true;
                }
                (change.added, change.removed, change.notices) = (added, removed, notices);
                Ok(())
            };
            if let Err(error) = apply() {
                (change.error, change.problems) = (Some(error.kind()), error.problems().to_vec());
                errors.push(error);
            }
            changes.push(change);
        }
        if errors.len() == changes.len()
            && let Some(all) = errors.into_iter().reduce(Error::and)
        {
            return Err(all);
        }
        Ok(changes)
    }

    fn refreshed(&self, slug: &str, manifest: Input, update: &Update, is_new: bool) -> Result<Refreshed> {
        let project = self.0.base.open_manifest(slug, manifest.clone()).describe(&Env::default())?;
        if project.vercel_project.is_none() && update.slug.is_none() && update.raw.is_none() {
            let notices = vec!["passed over, since it names no Vercel project".into()];
            return Ok(Refreshed { text: None, added: Vec::new(), removed: Vec::new(), notices });
        }
        project::refresh(&RefreshRequest {
            manifest: manifest.into(),
            is_new,
            listing: self.listing(&project, update)?,
            target: update.target.as_deref().unwrap_or("production").into(),
            drop_blockers: update.drop_blockers,
            now: format!("{:.0}", jiff::Timestamp::now()),
        })
    }

    fn listing(&self, project: &Project, update: &Update) -> Result<Listing> {
        if let Some(raw) = &update.raw {
            let coverage = if update.complete { Coverage::OneTarget } else { Coverage::Unknown };
            return Ok(Listing { pages: vec![raw.into()], shared_pages: Vec::new(), coverage });
        }
        let mut listing = self.0.vercel.listing(project)?;
        self.0.vercel.add_shared(project, &mut listing)?;
        Ok(listing)
    }
}

/// The fields of a new manifest that say which project it is, as JSON.
fn identity(slug: &str, update: &Update, registered: Option<&Registered>) -> String {
    let team = update.team.as_deref().or_else(|| registered?.team.as_deref());
    let repo = update.repo.as_deref().or_else(|| registered?.repo.as_deref());
    let project = update.project.as_deref().or_else(|| registered?.vercel_project.as_deref()).unwrap_or(slug);
    let project_key = if project.starts_with("prj_") { "vercel_project_id" } else { "vercel_project_name" };
    let fields = [
        ("version", Some("1.0")),
        ("generated_at", Some("")),
        ("vercel_team", team),
        (project_key, Some(project)),
        ("project_slug", Some(slug)),
        ("repo", repo),
    ];
    Value::from_iter(fields.into_iter().filter_map(|(key, value)| Some((key, value?)))).to_string()
}
