//! Finds and reads the files that may hold secrets, for the component to judge.

mod hit;
mod in_place;
mod report;
mod starts;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use envsieve_search::git::{Blobs, Repositories};
use envsieve_search::{MOST_FOLDERS, Query, access, before_wildcard, expand};
#[cfg(target_os = "linux")]
pub(crate) use hit::is_ours;
pub(crate) use hit::{Hit, Version};
pub use in_place::covers_in_place;
pub use report::{FileReport, dotenv_files_in};
use starts::Starts;

use crate::sandbox::wit::files::{FileShape, Place, Search, Site};
use crate::{Env, Environment, FileKind, Policy, Result, state_dir};

/// Where a child is to run, as far as that decides which files are covered.
#[derive(Debug, Clone, Default)]
pub struct Workplace {
    /// The child's folder, if not this process's.
    pub folder: Option<PathBuf>,
    /// Dotenv files that the caller has named, wherever they are.
    pub env_files: Vec<PathBuf>,
    /// The paths of other projects and their runs, to be hidden. Each is absolute, and may hold `*`.
    pub of_others: Vec<PathBuf>,
    /// This run's own paths, which stay visible even if they match `of_others`.
    pub own: Vec<PathBuf>,
    /// Absolute files and folders that the child can read, but neither change nor move aside.
    pub read_only: Vec<PathBuf>,
}

/// The root of the git repository around `folder`, else that folder.
pub fn work_tree(folder: &Path) -> &Path {
    folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder)
}

/// The files of one workplace.
pub(crate) struct Survey {
    starts: Starts,
    pub hits: Vec<Hit>,
    /// Each path that has been looked at, with the kind of file that was expected and its selector.
    seen: HashSet<(OsString, &'static str, Option<String>)>,
    /// The symbolic links in the work tree.
    pub links: Vec<PathBuf>,
    /// The folders and places whose times change when a file that is read appears.
    pub searched: Vec<PathBuf>,
    pub repositories: Repositories,
    /// The places that have to be watched, although nothing may be there yet.
    pub awaited: Vec<(PathBuf, FileKind)>,
    pub notices: Vec<String>,
}

impl Policy {
    /// Finds and reads the files that `search` asks for. `variables` are the child's.
    pub(crate) fn survey(&self, search: &Search, workplace: &Workplace, variables: &Env) -> Result<Survey> {
        let mut survey = Survey::new(workplace, variables)?;
        for place in &search.places {
            survey.look_at(place)?;
        }
        survey.search_work_tree(search)?;
        let mut trees = survey.search_other_work_trees(search)?;
        survey.add_named(workplace)?;
        self.follow_sources(&mut survey)?;
        trees.push(survey.tree().to_owned());
        survey.add_stored(&trees)?;
        Ok(survey)
    }

    /// What to look for. Paths that depend on a variable use both `variables` and this process's own.
    pub(crate) fn search(&self, variables: &Env) -> Result<Search> {
        let site = Site { user_id: user_id(), variables: Environment::current().overlay(variables).pack() };
        self.recipe
            .call(|exports, store, this| exports.envsieve_sieve_files().call_search_for(store, this, &site))
    }

    /// Adds the files that the shell's start-up files source, directly or indirectly.
    fn follow_sources(&self, survey: &mut Survey) -> Result<()> {
        let (mut seen, mut next) = (HashSet::new(), 0);
        loop {
            let new = survey.hits[next..].iter().filter(|hit| hit.file.kind == FileKind::Shell);
            let scripts: Vec<_> = new
                .filter(|hit| seen.insert(hit.real.clone()))
                .filter_map(|hit| hit.file.content.clone())
                .collect();
            if scripts.is_empty() {
                return Ok(());
            }
            next = survey.hits.len();
            for place in self
                .recipe
                .call(|exports, store, _| exports.envsieve_sieve_files().call_sourced(store, &scripts))?
            {
                survey.look_at(&place)?;
            }
        }
    }
}

impl Search {
    pub(crate) fn query(&self) -> Query {
        Query::new(
            &Vec::from_iter(self.names.iter().map(|name| &*name.pattern)),
            &self.examples,
            &self.skipped,
        )
    }
}

impl Survey {
    fn new(workplace: &Workplace, variables: &Env) -> Result<Self> {
        let mut repositories = Repositories::default();
        Ok(Self {
            starts: Starts::new(workplace, variables, &mut repositories)?,
            hits: Vec::new(),
            seen: HashSet::new(),
            links: Vec::new(),
            searched: Vec::new(),
            repositories,
            awaited: Vec::new(),
            notices: Vec::new(),
        })
    }

    /// The work tree.
    pub(crate) fn tree(&self) -> &Path {
        &self.starts.tree
    }

    fn add(&mut self, path: PathBuf, kind: FileKind, selected_by: Option<&String>) -> Result<()> {
        if self.seen.insert((path.clone().into(), kind.as_str(), selected_by.cloned())) {
            self.hits.extend(Hit::at(path, kind, selected_by.cloned(), &self.starts)?);
        }
        Ok(())
    }

    fn look_at(&mut self, place: &Place) -> Result<()> {
        let mut paths = Vec::new();
        for (start, pattern) in self.starts.of(&place.path) {
            if place.kind == FileKind::SocketFolder && place.selected_by.is_none() {
                self.awaited.push((start.join(pattern), place.kind));
            }
            if hit::is_read(place.kind) {
                self.searched.push(before_wildcard(&start.join(pattern)));
            }
            paths.extend(expand(start, pattern.as_ref())?);
        }
        for path in paths {
            if place.kind == FileKind::Filtered {
                self.add_all_below(&path, place.kind)?;
            }
            self.add(path, place.kind, place.selected_by.as_ref())?;
        }
        Ok(())
    }

    fn add_all_below(&mut self, folder: &Path, kind: FileKind) -> Result<()> {
        for entry in access::entries(folder)? {
            if entry.file_type()?.is_dir() {
                self.add_all_below(&entry.path(), kind)?;
            }
            self.add(entry.path(), kind, None)?;
        }
        Ok(())
    }

    fn add_found(&mut self, search: &Search, files: Vec<(PathBuf, usize)>) -> Result<()> {
        files.into_iter().try_for_each(|(path, name)| self.add(path, search.names[name].kind, None))
    }

    /// Searches all of `tree`, which holds `folder`. Returns whether the search was cut short.
    fn search_tree(&mut self, search: &Search, tree: &Path, folder: &Path) -> Result<bool> {
        let found = search.query().in_work_tree(tree, self.repositories.around(tree)?, folder)?;
        for repository in found.repositories {
            self.repositories.add(repository);
        }
        self.add_found(search, found.files)?;
        self.links.extend(found.links);
        self.searched.extend(found.folders);
        Ok(found.is_cut_short)
    }

    fn search_work_tree(&mut self, search: &Search) -> Result<()> {
        let (tree, folder) = (self.starts.tree.clone(), self.starts.folder.clone());
        if self.search_tree(search, &tree, &folder)? {
            self.notices.push(format!(
                "{} is no git repository, so only its first {} folders were searched for dotenv files",
                tree.display(),
                MOST_FOLDERS
            ));
        }
        Ok(())
    }

    /// Searches the repository's other work trees, and returns them. A new work tree has no dotenv file, so
    /// an agent may look in the main checkout, which is searched in full. There may be many linked work
    /// trees, so only their top folders are listed.
    fn search_other_work_trees(&mut self, search: &Search) -> Result<Vec<PathBuf>> {
        let Some(repository) = self.repositories.around(&self.starts.tree)? else { return Ok(Vec::new()) };
        let (main, linked) = repository.other_work_trees()?;
        if let Some(main) = &main {
            self.search_tree(search, main, main)?;
        }
        let tops: Vec<_> = linked.iter().map(PathBuf::as_path).collect();
        self.add_found(search, search.query().in_levels(&tops, 1)?.files)?;
        Ok(main.into_iter().chain(linked).collect())
    }

    /// Adds the paths that the component's search cannot know: the workplace's, the work tree and the state
    /// folder.
    fn add_named(&mut self, workplace: &Workplace) -> Result<()> {
        for file in &workplace.env_files {
            // Skip pipes: they have been read already, and leave nothing for the child to find.
            if access::if_there(file, file.metadata())?.is_some_and(|found| found.is_file()) {
                self.add(std::path::absolute(file)?, FileKind::Dotenv, None)?;
            }
        }
        for pattern in &workplace.of_others {
            self.awaited.push((pattern.clone(), FileKind::OtherProject));
            for path in expand(Path::new(""), pattern)? {
                self.add(path, FileKind::OtherProject, None)?;
            }
        }
        let repository = self.repositories.around(&self.starts.tree)?.filter(|found| found.is_linked);
        let own = [self.starts.tree.clone()].into_iter().chain(repository.map(|found| found.shared.clone()));
        for path in own.chain(workplace.own.iter().cloned()) {
            self.add(path, FileKind::Visible, None)?;
        }
        for path in state_dir().into_iter().chain(workplace.read_only.iter().cloned()) {
            self.add(path, FileKind::State, None)?;
        }
        Ok(())
    }

    /// Notes which files lie in `trees`, and what git has stored of those. The tracked files of a credential store are read
    /// too, so that each can be judged by itself.
    fn add_stored(&mut self, trees: &[PathBuf]) -> Result<()> {
        let is_in_a_tree = |hit: &Hit| trees.iter().any(|tree| hit.real.starts_with(tree));
        let mut tracked = Vec::new();
        for hit in self.hits.iter().filter(|hit| hit.file.kind == FileKind::Store && is_in_a_tree(hit)) {
            if hit.file.shape == FileShape::Folder
                && hit.file.selected_by.is_none()
                && let Some(repository) = self.repositories.above(&hit.real)?
            {
                tracked.extend(repository.tracked_below(&hit.real));
            }
        }
        // A link could lead out of the store, to a file that is no credential.
        for path in tracked.into_iter().filter(|path| !path.is_symlink()) {
            self.add(path, FileKind::Store, None)?;
        }
        let mut blobs = Blobs::default();
        for hit in self.hits.iter_mut().filter(|hit| is_in_a_tree(hit)) {
            hit.file.is_in_work_tree = true;
            hit.add_stored(&mut self.repositories, &mut blobs)?;
        }
        Ok(())
    }
}

/// `path` as a policy writes it, with forward slashes. A byte that is not UTF-8 becomes U+FFFD and its value,
/// and U+FFFD itself is doubled, so no two paths are written alike.
pub(crate) fn written(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text += &chunk.valid().replace('\u{fffd}', "\u{fffd}\u{fffd}");
        text.extend(chunk.invalid().iter().map(|byte| format!("\u{fffd}{byte:02x}")));
    }
    text.replace(std::path::MAIN_SEPARATOR, "/")
}

fn user_id() -> u32 {
    #[cfg(unix)]
    return rustix::process::geteuid().as_raw();
    #[cfg(not(unix))]
    0
}
