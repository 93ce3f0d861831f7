//! Writing, refreshing and linting the manifests on disk.

use envsieve::project::{self, RefreshRequest};
use envsieve::{Env, Error, ErrorCode, Input, Linted, ManifestChange, Result};
use serde_json::json;

use crate::folder::{json_stems, write_atomically};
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
    /// The target whose names are added. `production` by default.
    pub target: Option<String>,
    /// Works out the changes, and writes nothing.
    pub dry_run: bool,
    /// For `init`. Each defaults to what `projects.json` says, and the project to the slug.
    pub team: Option<String>,
    /// The project's id or name at Vercel.
    pub project: Option<String>,
    /// As `OWNER/NAME`.
    pub repo: Option<String>,
}

impl Projects {
    /// Checks every manifest, and lists what is still unreviewed.
    pub fn lint(&self) -> Result<Vec<Linted>> {
        let lint = |slug: String| {
            let file = self.0.manifests().join(format!("{slug}.json"));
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
        if update.slug.is_none() && (registry.is_empty() || update.project.is_some() || update.repo.is_some())
        {
            return Err(Error::new(
                ErrorCode::Usage,
                "name the project, or list the projects in projects.json",
            ));
        }
        let slugs = update.slug.clone().map_or_else(
            || registry.iter().map(|known| known.slug.clone()).filter(is_new).collect(),
            |slug| vec![slug],
        );
        self.update_each(&slugs, update, true, |slug| {
            let path = self.0.manifest_path(slug)?;
            if path.exists() {
                return Err(Error::new(ErrorCode::Usage, format!("{} exists", path.display())).help("use `refresh`, which keeps its reviews"));
            }
            let known = registry.iter().find(|known| known.slug == slug);
            let project = update.project.as_deref().or(known.and_then(|known| known.vercel_project.as_deref())).unwrap_or(slug);
            let mut fields = json!({
                "version": "1.0",
                "generated_at": "",
                "vercel_team": update.team.as_ref().or(known.and_then(|known| known.team.as_ref())),
                if project.starts_with("prj_") { "vercel_project_id" } else { "vercel_project_name" }: project,
                "project_slug": slug,
                "repo": update.repo.as_ref().or(known.and_then(|known| known.repo.as_ref())),
            });
            fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
            Ok(Input::new(path.to_string_lossy(), fields.to_string()))
        })
    }

    /// Adds new names as `unknown` and drops those that are gone. No change means no write.
    pub fn refresh(&self, update: &Update) -> Result<Vec<ManifestChange>> {
        let slugs =
            update.slug.clone().map_or_else(|| json_stems(&self.0.manifests()), |slug| Ok(vec![slug]))?;
        self.update_each(&slugs, update, false, |slug| self.0.read_manifest(slug))
    }

    /// Works out every change before it writes any, so that an error leaves all files as they were.
    fn update_each(
        &self,
        slugs: &[String],
        update: &Update,
        is_new: bool,
        read: impl Fn(&str) -> Result<Input>,
    ) -> Result<Vec<ManifestChange>> {
        if update.raw.is_some() && slugs.len() > 1 {
            return Err(Error::new(ErrorCode::Usage, "a listing is of one project: name it"));
        }
        let refresh = |slug: &String| {
            let manifest = read(slug)?;
            let described = self.0.base.open_manifest(slug, manifest.clone()).describe(&Env::default())?;
            let listing = match &update.raw {
                Some(raw) => raw.clone(),
                None => self.0.vercel.listing(&described)?,
            };
            project::refresh(&RefreshRequest {
                manifest: manifest.into(),
                is_new,
                listing: listing.into(),
                target: update.target.as_deref().unwrap_or("production").into(),
                all_targets: update.raw.is_none(),
                now: format!("{:.0}", jiff::Timestamp::now()),
            })
        };
        let refreshed = slugs.iter().map(refresh).collect::<Result<Vec<_>>>()?;
        let changes = slugs.iter().zip(refreshed).map(|(slug, new)| {
            let file = self.0.manifest_path(slug)?;
            let text = new.text.filter(|_| !update.dry_run);
            if let Some(text) = &text {
                write_atomically(&file, text)?;
            }
            Ok(ManifestChange {
                slug: slug.clone(),
                file: file.to_string_lossy().into_owned(),
                added: new.added,
                removed: new.removed,
                written: text.is_some(),
                notices: new.notices,
            })
        });
        changes.collect()
    }
}
