//! A file that the component judges.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::sandbox::wit;
use crate::{Error, ErrorCode, Result};

/// Larger than every limit of the component's, so that the component is the one to report an oversized input.
pub(crate) const MOST_READ: u64 = (64 << 20) + 1;

/// A file's name and bytes. `Debug` shows the name only.
#[derive(Clone)]
pub struct Input {
    /// The name to show in messages.
    pub name: String,
    /// The file's bytes, unchanged.
    pub content: Vec<u8>,
}

impl Input {
    /// An input whose bytes are in memory already.
    pub fn new(name: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), content: content.into() }
    }

    /// Reads a file or a pipe.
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

    /// Reads standard input to its end.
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

pub(crate) fn read_bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut content = Vec::with_capacity(4096);
    reader.take(MOST_READ).read_to_end(&mut content)?;
    Ok(content)
}
