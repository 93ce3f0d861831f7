//! Git's config files.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use gix_config::file::{Metadata, includes, init};
use gix_config::{File, Source};

use super::{MOST_READ, path_of};
use crate::{Result, Unreadable, access};

/// The settings of one config file.
#[derive(Default)]
pub struct Config(File);

impl Config {
    /// Reads the file at `path` without those that it includes. It is empty if git could not read it either.
    pub fn read(path: &Path) -> Result<Self> {
        let parse =
            |bytes: Vec<u8>| File::from_bytes_no_includes(&bytes, Metadata::api(), Default::default()).ok();
        Ok(Self(access::read(path, MOST_READ)?.and_then(parse).unwrap_or_default()))
    }

    /// Reads the file at `path` with all that it includes for the repository in `git_folder`. It fails unless
    /// the file is there and valid.
    pub fn with_includes(path: &Path, git_folder: Option<&Path>) -> Result<Self> {
        let unreadable = |why| Unreadable { path: path.to_owned(), error: io::Error::other(why) };
        let mut bytes =
            access::read(path, MOST_READ)?.ok_or_else(|| unreadable("it is no file that can be read"))?;
        let home = std::env::home_dir();
        let includes = includes::Options::follow(
            gix_config::path::interpolate::Context { home_dir: home.as_deref(), ..Default::default() },
            includes::conditional::Context { git_dir: git_folder, branch_name: None },
        );
        let options = init::Options {
            includes: includes::Options { err_on_missing_config_path: false, ..includes },
            ..Default::default()
        };
        // The parser's own message could quote a line, and a remote's URL may hold a token.
        let parsed = File::from_bytes_owned(&mut bytes, Metadata::from(Source::Local).at(path), options);
        parsed.map(Self).map_err(|_| unreadable("it is not a valid git configuration"))
    }

    /// The settings of this process's `GIT_CONFIG_COUNT` group.
    pub fn from_environment() -> Self {
        Self(File::from_env(Default::default()).ok().flatten().unwrap_or_default())
    }

    /// The value that counts for `key`, such as `core.bare`.
    pub fn last(&self, key: &str) -> Option<Vec<u8>> {
        self.0.string(key).map(Into::into)
    }

    pub(super) fn is_on(&self, key: &str) -> bool {
        matches!(self.0.boolean(key), Ok(Some(true)))
    }

    /// Each value of `name` in any `section`, in order, with its subsection.
    pub fn values(&self, section: &str, name: &str) -> Vec<(Option<Vec<u8>>, Vec<u8>)> {
        let mut values = Vec::new();
        for section in self.0.sections_by_name(section).into_iter().flatten() {
            let subsection = section.header().subsection_name().map(|name| name.to_vec());
            values.extend(section.values(name).into_iter().map(|value| (subsection.clone(), value.into())));
        }
        values
    }
}

/// Leaves out the settings, since a remote's URL may hold a token.
impl std::fmt::Debug for Config {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Config")
    }
}

/// Where a process whose environment is `variable` has git look outside its repository.
#[derive(Debug)]
pub struct GlobalFiles {
    /// The home folder, from which `~/` starts.
    pub home: Option<PathBuf>,
    /// The folder of the usual `config`, `ignore` and `attributes`.
    pub folder: Option<PathBuf>,
    /// The config files, the system's first. A later one overrides an earlier one.
    pub configs: Vec<PathBuf>,
}

impl GlobalFiles {
    /// `variable` gives the value of an environment's variable.
    pub fn new(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = absolute("HOME").or_else(|| absolute("USERPROFILE"));
        let folder = absolute("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(".config")));
        let folder = folder.map(|folder| folder.join("git"));
        // Git keeps the system's file under the prefix that it was installed in.
        let beside_git = || {
            let mut folders = std::env::split_paths(&variable("PATH")?).collect::<Vec<_>>().into_iter();
            let bin = folders.find(|bin| bin.is_absolute() && bin.join("git").is_file())?;
            Some(bin.with_file_name("etc/gitconfig")).filter(|path| path.is_file())
        };
        let system =
            absolute("GIT_CONFIG_SYSTEM").or_else(beside_git).unwrap_or_else(|| "/etc/gitconfig".into());
        let mut configs = Vec::from_iter(variable("GIT_CONFIG_NOSYSTEM").is_none().then_some(system));
        match variable("GIT_CONFIG_GLOBAL") {
            Some(chosen) => configs.push(chosen.into()),
            None => {
                configs.extend(folder.as_ref().map(|folder| folder.join("config")));
                configs.extend(home.as_ref().map(|home| home.join(".gitconfig")));
            }
        }
        Self { home, folder, configs }
    }

    /// The path that a setting's `value` names, which may start with `~/`.
    pub fn expanded(&self, value: &[u8]) -> PathBuf {
        match (value.strip_prefix(b"~/"), &self.home) {
            (Some(rest), Some(home)) => home.join(path_of(rest)),
            _ => path_of(value),
        }
    }
}
