//! A manifest, and all that decides in which work trees it may be used.

use std::path::PathBuf;

use envsieve::project::{self, Manifest, Project};
use envsieve::{Env, Provenance, Result};

use crate::harness::Harness;
use crate::layout::{WorkTree, origin_of};

pub(crate) struct Reviewed {
    pub manifest: Manifest,
    pub project: Project,
    pub provenance: Provenance,
    path: PathBuf,
    /// What the manifest and the registry each say that the project's repository is.
    repos: Vec<String>,
}

impl Reviewed {
    pub(crate) fn open(harness: &Harness, slug: &str, pin: Option<&str>) -> Result<Self> {
        let manifest = harness.base.open_manifest(slug, harness.read_manifest(slug)?);
        let project = manifest.describe(&Env::default())?;
        if let Some(pin) = pin {
            manifest.check_pin(pin)?;
        }
        let path = harness.manifest_path(slug)?;
        let provenance = harness.trust.provenance(&path, pin.is_some())?;
        let registered = harness.registry()?.into_iter().filter(|known| known.slug == slug);
        let repos = registered.filter_map(|known| known.repo).chain(project.repo.clone()).collect();
        Ok(Self { manifest, project, path, provenance, repos })
    }

    /// Fails if an agent in `tree` could have edited the manifest, or if `tree` is another project's.
    pub(crate) fn check(&self, harness: &Harness, tree: &WorkTree) -> Result<()> {
        self.manifest.check_trust(&self.provenance, &tree.layout(&harness.folder, &self.path)?)?;
        if !self.repos.is_empty()
            && let Some(origin) = tree.folder.as_deref().map(origin_of).transpose()?.flatten()
        {
            for repo in &self.repos {
                project::check_origin(repo, &origin)?;
            }
        }
        Ok(())
    }
}
