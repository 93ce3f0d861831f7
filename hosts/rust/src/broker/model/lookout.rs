//! Learns the secrets of files that are saved during a run. It compares times before each request, so it
//! works on any system, and a save that precedes a request cannot be missed as a late event could.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Site, read};
use crate::sandbox::wit::model::AgentFile;
use crate::survey::Version;
use crate::{Env, Policy, Result, Secrets, Workplace};

/// A file's time is that of the system's last tick, so a save this soon before a look may hide another.
const TICK: Duration = Duration::from_millis(20);

pub(super) struct Lookout {
    policy: Policy,
    workplace: Workplace,
    given: Env,
    /// For the files that a run's survey finds, and the folders that it searches.
    surveyed: Versions,
    /// These change often, and each is quick to read again by itself.
    agent_files: Vec<(AgentFile, Versions)>,
}

/// What some paths were like when they were last read. `None` if that is not known.
#[derive(Default)]
struct Versions(Option<Vec<(PathBuf, Option<Version>)>>);

impl Versions {
    /// Call it after the paths have been read, with the time at which that `began`.
    fn of(mut paths: Vec<PathBuf>, began: SystemTime) -> Self {
        paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        paths.dedup();
        let with_version = |path: PathBuf| {
            let metadata = path.metadata().ok();
            let saved = metadata.as_ref().and_then(|metadata| metadata.modified().ok());
            let is_unsure = saved.is_some_and(|saved| (began - TICK..SystemTime::now()).contains(&saved));
            (!is_unsure).then(|| (path, metadata.as_ref().map(Version::of)))
        };
        Self(paths.into_iter().map(with_version).collect())
    }

    fn are_current(&self) -> bool {
        let is_same =
            |(path, version): &(PathBuf, _)| path.metadata().ok().as_ref().map(Version::of) == *version;
        self.0.as_ref().is_some_and(|all| all.iter().all(is_same))
    }
}

impl Lookout {
    pub(super) fn new(policy: Policy, site: &Site) -> Result<Self> {
        let wanted = policy.recipe.call(|exports, store, _| {
            exports.envsieve_sieve_model().call_files_with_secrets(store, &site.pack())
        })?;
        Ok(Self {
            policy,
            workplace: Workplace {
                folder: Some(Path::new(&site.folder).into()),
                env_files: site.env_files.iter().map(PathBuf::from).collect(),
                ..Workplace::default()
            },
            given: Env::unpack(&site.given),
            surveyed: Versions::default(),
            agent_files: wanted.into_iter().map(|file| (file, Versions::default())).collect(),
        })
    }

    /// Has `learn` take the secrets of each file that may have been saved since it last did.
    pub(super) fn look(&mut self, mut learn: impl FnMut(&Secrets) -> Result<()>) -> Result<()> {
        let Self { policy, workplace, given, surveyed, agent_files } = self;
        let mut learn = |found| learn(&Secrets::new(found, policy.recipe.memory));
        if !surveyed.are_current() {
            let began = SystemTime::now();
            let survey = policy.survey(&policy.search(given)?, workplace, given)?;
            learn(policy.judge_files(&survey.hits, &[], given, true)?.secrets)?;
            let files = survey.hits.into_iter().filter(|hit| hit.file.content.is_some()).map(|hit| hit.named);
            *surveyed = Versions::of(files.chain(survey.searched).collect(), began);
        }
        for (wanted, versions) in agent_files.iter_mut().filter(|(_, versions)| !versions.are_current()) {
            let (began, mut paths) =
                (SystemTime::now(), vec![envsieve_search::before_wildcard(wanted.path.as_ref())]);
            for file in read(wanted)? {
                learn(policy.recipe.call(|exports, store, this| {
                    exports.envsieve_sieve_model().call_secrets_in(store, this, &file)
                })?)?;
                paths.push(file.path.into());
            }
            *versions = Versions::of(paths, began);
        }
        Ok(())
    }
}
