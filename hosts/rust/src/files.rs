//! Reading the files that the component judges.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::error::describe;
use crate::sandbox::wit::policies::PolicyFile;
use crate::sandbox::{Sandbox, wit};
use crate::{Error, ErrorCode, Result};

/// Past every limit that the component states, so that it can name the limit itself.
const MOST_READ: u64 = (64 << 20) + 1;
/// One more than the component accepts, for the same reason.
const MOST_SOURCES: usize = 65;

/// A file's name and bytes. `Debug` shows the name only.
#[derive(Clone)]
pub struct Input {
    pub name: String,
    pub content: Vec<u8>,
}

impl Input {
    pub fn new(name: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), content: content.into() }
    }

    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let content = File::open(path)
            .and_then(read_bounded)
            .map_err(|error| Error::io(ErrorCode::Unreadable, "read", path, &error))?;
        Ok(Self::new(path.to_string_lossy(), content))
    }

    /// `object` as JSON.
    pub fn from_object(name: &str, object: &impl serde::Serialize) -> Result<Self> {
        let unfit = |_| Error::new(ErrorCode::Usage, format!("the {name} cannot be written as JSON"));
        Ok(Self::new(name, serde_json::to_vec(object).map_err(unfit)?))
    }

    pub fn stdin() -> Result<Self> {
        Ok(Self::new("stdin", read_bounded(io::stdin())?))
    }
}

impl From<&Input> for wit::Input {
    fn from(input: &Input) -> Self {
        input.clone().into()
    }
}

impl From<Input> for wit::Input {
    fn from(Input { name, content }: Input) -> Self {
        Self { name, content }
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Input").field("name", &self.name).finish_non_exhaustive()
    }
}

fn read_bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut content = Vec::with_capacity(4096);
    reader.take(MOST_READ).read_to_end(&mut content)?;
    Ok(content)
}

/// Reads a policy file and everything that it extends, each file once.
pub(crate) fn policy_sources(path: &Path, sandbox: &mut Sandbox) -> Result<Vec<PolicyFile>> {
    let identity = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut files = vec![(path.to_owned(), identity(path))];
    let mut sources = Vec::new();
    let mut size = 0;
    while let Some((path, real)) = files.get(sources.len()).cloned().filter(|_| sources.len() < MOST_SOURCES)
    {
        let content = File::open(&path).and_then(read_bounded).map_err(|error| describe(&error));
        let mut extends = Vec::new();
        size += content.as_ref().map_or(0, Vec::len) as u64;
        if let Ok(content) = &content {
            for entry in sandbox
                .call(|exports, store| exports.envsieve_sieve_policies().call_extends_of(store, content))?
            {
                // A linked file's neighbours are those of its target.
                let next = if path.is_symlink() { &real } else { &path }.with_file_name("").join(entry);
                let real = identity(&next);
                let known = files.iter().position(|(_, known)| *known == real);
                extends.push(known.unwrap_or(files.len()) as u32);
                files.extend((known.is_none() && files.len() < MOST_SOURCES).then_some((next, real)));
            }
        }
        sources.push(PolicyFile { name: path.to_string_lossy().into_owned(), content, extends });
        if size >= MOST_READ {
            break;
        }
    }
    Ok(sources)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Walk {
    /// Every file, hidden and git-ignored ones too, but not what links lead to.
    Contained,
    /// What links lead to as well.
    Linked,
}

/// `path` itself, whatever it is, or the regular files below it in order.
pub(crate) fn files_under(path: &Path, walk: Walk) -> Box<dyn Iterator<Item = Result<PathBuf>> + Send> {
    if !path.is_dir() {
        return Box::new(std::iter::once(Ok(path.to_owned())));
    }
    let walk = walkdir::WalkDir::new(path).follow_links(walk == Walk::Linked).sort_by_file_name();
    Box::new(walk.into_iter().filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        Err(error) => Some(Err(Error::new(ErrorCode::Unreadable, error.to_string()))),
    }))
}

/// Where trust records and project locks are kept: `$XDG_STATE_HOME/envsieve`, which is
/// `~/.local/state/envsieve` by default, or `%APPDATA%\envsieve` on Windows.
pub fn state_dir() -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy()
        .map_err(|_| Error::new(ErrorCode::Io, "there is no home folder to keep state in"))?;
    Ok(base.state_dir().unwrap_or_else(|| base.data_dir()).join("envsieve"))
}
