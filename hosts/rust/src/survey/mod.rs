//! Finds and reads the files that may hold secrets, for the component to judge.

mod exclusion;
mod git;
mod glob;
mod hit;
mod ignored;
mod in_place;
mod starts;
mod walk;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub(crate) use exclusion::exclusions;
pub(crate) use glob::expand;
#[cfg(target_os = "linux")]
pub(crate) use glob::matches;
pub(crate) use hit::{Hit, Version};
pub use in_place::covers_in_place;
use starts::Starts;

use crate::sandbox::wit::files::{FileVerdict, FoundFile, Place, Search, Site};
use crate::sandbox::wit::{self, Secret};
use crate::{CoveredFile, Env, Environment, FileKind, Policy, Result, Secrets, state_dir};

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
}

/// The root of the git repository around `folder`, else that folder.
pub fn work_tree(folder: &Path) -> &Path {
    folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder)
}

/// What the files of a [`Workplace`] hold. `Debug` shows names only.
#[derive(Debug)]
pub struct FileReport {
    /// Each file that a cover would change, what a child sees there, and why.
    pub files: Vec<CoveredFile>,
    /// Every secret in the files, but for those that the environment has too.
    pub secrets: Secrets,
    /// The variables that the files assign, to put [beside](Environment::beside) an environment.
    pub variables: Env,
}

/// The files of one workplace.
pub(crate) struct Survey {
    pub tree: PathBuf,
    pub hits: Vec<Hit>,
    /// The places that have to be watched, although nothing may be there yet.
    pub awaited: Vec<(PathBuf, FileKind)>,
    pub notices: Vec<String>,
}

impl Policy {
    /// Reads the files that a child at `workplace` would have covered. It starts and audits nothing.
    pub fn files(&self, environment: &Environment, workplace: &Workplace) -> Result<FileReport> {
        self.report_on(environment, &self.survey(workplace, &environment.candidates)?.hits)
    }

    /// The files that hold secrets and that this very process can read.
    pub(crate) fn readable_files(&self) -> Result<Vec<CoveredFile>> {
        let (environment, covered) = (Environment::current(), covers_in_place());
        let mut hits = self.survey(&Workplace::default(), &environment.candidates)?.hits;
        // A `Hidden` file is reported whatever it holds, so drop it if it is covered already. Other kinds are
        // judged by their content, which a cover has cleaned.
        hits.retain(|hit| hit.file.kind != FileKind::Hidden || !covered.contains(&hit.real));
        Ok(self.report_on(&environment, &hits)?.files)
    }

    fn report_on(&self, environment: &Environment, hits: &[Hit]) -> Result<FileReport> {
        let packed = environment.pack();
        let known = self.call(|guest, store, this| guest.call_secrets(store, this, &packed))??;
        // `filter` fails if a `require` is not met. That has no bearing on the files, so the failure is
        // ignored.
        let flags = self.call(|guest, store, this| guest.call_filter(store, this, &packed))?;
        let given = flags.map(|flags| environment.select(&flags)).unwrap_or_default();
        let verdict = self.judge_files(hits, &known, &given)?;
        Ok(FileReport {
            files: verdict.files,
            secrets: Secrets::new(verdict.secrets, self.recipe.memory).unmentioned(),
            variables: Env::unpack(&verdict.variables.packed),
        })
    }

    /// Finds and reads the files. Paths that depend on a variable use both `variables` and this process's
    /// own.
    pub(crate) fn survey(&self, workplace: &Workplace, variables: &Env) -> Result<Survey> {
        let search = self.search(variables)?;
        let starts = Starts::new(workplace, variables);
        let mut survey =
            Survey { tree: starts.tree.clone(), hits: Vec::new(), awaited: Vec::new(), notices: Vec::new() };
        for place in &search.places {
            survey.look_at(place, &starts);
        }
        survey.search_work_tree(&search, &starts);
        let other_trees = survey.search_other_work_trees(&search, &starts);
        survey.add_named(workplace, &starts);
        self.follow_sources(&mut survey, &starts)?;
        for tree in other_trees.iter().chain([&starts.tree]) {
            git::mark_tracked(&mut survey.hits, tree);
        }
        Ok(survey)
    }

    fn search(&self, variables: &Env) -> Result<Search> {
        let site = Site { user_id: user_id(), variables: Environment::current().overlay(variables).pack() };
        self.recipe
            .call(|exports, store, this| exports.envsieve_sieve_files().call_search_for(store, this, &site))
    }

    /// Adds the files that the shell's start-up files source, directly or indirectly.
    fn follow_sources(&self, survey: &mut Survey, starts: &Starts) -> Result<()> {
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
                survey.look_at(&place, starts);
            }
        }
    }

    pub(crate) fn judge_files(&self, hits: &[Hit], known: &[Secret], given: &Env) -> Result<FileVerdict> {
        let found: Vec<FoundFile> = hits.iter().map(|hit| hit.file.clone()).collect();
        let given: wit::Environment = Environment::from(given).pack();
        Ok(self.recipe.call(|exports, store, this| {
            exports.envsieve_sieve_files().call_judge(store, this, &found, known, &given)
        })??)
    }
}

impl Env {
    /// The variables of the readable dotenv files directly in `folder`. Examples, like `.env.example`, are
    /// skipped.
    pub fn from_dotenv_files_in(folder: &Path) -> Result<Self> {
        let (policy, workplace) = (
            Policy::default()?,
            Workplace { folder: Some(Path::new(".").join(folder)), ..Workplace::default() },
        );
        let starts = Starts::new(&workplace, &Self::default());
        let found = walk::files_in(&policy.search(&Self::default())?, &starts.folder).into_iter();
        let dotenv = found.filter(|(_, kind)| *kind == FileKind::Dotenv);
        let hits: Vec<_> = dotenv.filter_map(|(path, kind)| Hit::at(path, kind, None, &starts)).collect();
        Ok(Self::unpack(&policy.judge_files(&hits, &[], &Self::default())?.variables.packed))
    }
}

impl Survey {
    fn add(&mut self, path: PathBuf, kind: FileKind, selected_by: Option<&String>, starts: &Starts) {
        // Add a start-up file only once, even if several others source it.
        if kind != FileKind::Shell || !self.hits.iter().any(|hit| hit.named == path && hit.file.kind == kind)
        {
            self.hits.extend(Hit::at(path, kind, selected_by.cloned(), starts));
        }
    }

    fn look_at(&mut self, place: &Place, starts: &Starts) {
        for (start, pattern) in starts.of(&place.path) {
            if place.kind == FileKind::SocketFolder && place.selected_by.is_none() {
                self.awaited.push((start.join(pattern), place.kind));
            }
            for path in expand(start, pattern.as_ref()) {
                if place.kind == FileKind::Filtered && path.is_dir() {
                    for entry in walkdir::WalkDir::new(path).into_iter().flatten() {
                        self.add(entry.into_path(), place.kind, None, starts);
                    }
                } else {
                    self.add(path, place.kind, place.selected_by.as_ref(), starts);
                }
            }
        }
    }

    fn search_work_tree(&mut self, search: &Search, starts: &Starts) {
        let found = walk::search(search, &starts.tree, &starts.folder);
        if !found.is_complete {
            self.notices.push(format!(
                "{} is no git repository, so only its first {} folders were searched for dotenv files",
                starts.tree.display(),
                walk::MOST_FOLDERS
            ));
        }
        for (path, kind) in found.files {
            self.add(path, kind, None, starts);
        }
    }

    /// Searches the repository's other work trees, and returns them. A new work tree has no dotenv file, so
    /// an agent may look in the main checkout, which is searched in full. There may be many linked work
    /// trees, so only their top folders are listed.
    fn search_other_work_trees(&mut self, search: &Search, starts: &Starts) -> Vec<PathBuf> {
        let (main, linked) = git::other_work_trees(&starts.tree);
        let in_main = main.iter().flat_map(|main| walk::search(search, main, main).files);
        for (path, kind) in in_main.chain(linked.iter().flat_map(|tree| walk::files_in(search, tree))) {
            if !self.hits.iter().any(|hit| hit.named == path) {
                self.add(path, kind, None, starts);
            }
        }
        main.into_iter().chain(linked).collect()
    }

    /// Adds the paths that the component's search cannot know: the workplace's, the work tree and the state
    /// folder.
    fn add_named(&mut self, workplace: &Workplace, starts: &Starts) {
        // Skip pipes: they have been read already, and leave nothing for the child to find.
        for file in workplace.env_files.iter().filter(|file| file.is_file()) {
            self.add(
                std::path::absolute(file).unwrap_or_else(|_| file.clone()),
                FileKind::Dotenv,
                None,
                starts,
            );
        }
        for pattern in &workplace.of_others {
            self.awaited.push((pattern.clone(), FileKind::OtherProject));
            for path in expand(Path::new(""), pattern) {
                self.add(path, FileKind::OtherProject, None, starts);
            }
        }
        let own = [starts.tree.clone()].into_iter().chain(git::main_repository(&starts.tree));
        for path in own.chain(workplace.own.iter().cloned()) {
            self.add(path, FileKind::Visible, None, starts);
        }
        if let Ok(state) = state_dir() {
            self.add(state, FileKind::State, None, starts);
        }
    }
}

/// `path` as a policy writes it, with forward slashes.
fn written(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn user_id() -> u32 {
    #[cfg(unix)]
    return rustix::process::geteuid().as_raw();
    #[cfg(not(unix))]
    0
}
