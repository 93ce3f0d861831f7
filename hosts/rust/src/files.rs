//! Reading the files that the component judges.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::error::describe;
use crate::sandbox::Sandbox;
use crate::sandbox::wit::policies::Source;
use crate::{Error, Result};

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
            .map_err(|error| Error::io("unreadable", "read", path, &error))?;
        Ok(Self::new(path.to_string_lossy(), content))
    }

    pub fn stdin() -> Result<Self> {
        Ok(Self::new("stdin", read_bounded(io::stdin())?))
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
pub(crate) fn policy_sources(path: &Path, sandbox: &mut Sandbox) -> Result<Vec<Source>> {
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
        sources.push(Source { name: path.to_string_lossy().into_owned(), content, extends });
        if size >= MOST_READ {
            break;
        }
    }
    Ok(sources)
}

/// Where trust records and project locks are kept: `$XDG_STATE_HOME/envsieve`, which is
/// `~/.local/state/envsieve` by default, or `%APPDATA%\envsieve` on Windows.
pub fn state_dir() -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy()
        .map_err(|_| Error::new("io", "there is no home folder to keep state in"))?;
    Ok(base.state_dir().unwrap_or_else(|| base.data_dir()).join("envsieve"))
}
