//! A file, folder or socket that the survey found, with what was read from it.

use std::fs::{self, Metadata};
use std::path::PathBuf;
use std::time::SystemTime;

use super::{Starts, written};
use crate::sandbox::wit::files::{FileShape, FoundFile};
use crate::{FileKind, Result};
use envsieve_search::access::{self, if_there};
use envsieve_search::git::{Blobs, Repositories};

/// One byte more than the component accepts, so that it notices an oversized file and hides all of it.
const MOST_READ: u64 = (8 << 20) + 1;

pub(crate) struct Hit {
    /// The path at which it was looked for.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux covers"))]
    pub named: PathBuf,
    /// `named` with every link resolved.
    pub real: PathBuf,
    /// The metadata from before the content was read.
    pub metadata: Metadata,
    pub file: FoundFile,
}

/// A file's length, creation time and modification time, which show whether it has been saved since.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Version(u64, Option<SystemTime>, Option<SystemTime>);

impl Version {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        let since_1970 = |time: &SystemTime| *time >= SystemTime::UNIX_EPOCH;
        Self(
            metadata.len(),
            metadata.created().ok().filter(since_1970),
            metadata.modified().ok().filter(since_1970),
        )
    }
}

impl Hit {
    /// Reads what is at `named`. Returns `None` if nothing is there that this user could get at.
    pub(super) fn at(
        named: PathBuf,
        kind: FileKind,
        selected_by: Option<String>,
        starts: &Starts,
    ) -> Result<Option<Self>> {
        let Some(metadata) = if_there(&named, named.metadata())? else { return Ok(None) };
        let Some(shape) = shape_of(&metadata) else { return Ok(None) };
        let real = access::real(&named)?.unwrap_or_else(|| named.clone());
        let mut spellings = starts.spellings(&named);
        if real != named {
            spellings.extend(starts.spellings(&real));
        }
        let is_empty = match shape {
            FileShape::File => metadata.len() == 0,
            FileShape::Folder if kind == FileKind::Visible => false,
            FileShape::Folder => fs::read_dir(&real).is_ok_and(|mut entries| entries.next().is_none()),
            FileShape::Socket | FileShape::Other => false,
        };
        let content =
            if shape == FileShape::File && is_read(kind) { access::read(&real, MOST_READ)? } else { None };
        let file = FoundFile {
            kind,
            selected_by,
            spellings,
            real: written(&real),
            shape,
            is_empty,
            is_in_work_tree: false,
            is_ours: is_ours(&metadata),
            stored: None,
            content,
        };
        Ok(Some(Self { named, real, metadata, file }))
    }

    /// Adds what git has stored of this file, if it is tracked.
    pub(super) fn add_stored(&mut self, repositories: &mut Repositories, blobs: &mut Blobs) -> Result<()> {
        if self.file.content.is_some()
            && let Some(repository) = repositories.above(&self.real)?
        {
            self.file.stored = blobs.of(&repository, &self.real);
        }
        Ok(())
    }

    /// Reads a covered file again, after it has been saved.
    #[cfg(target_os = "linux")]
    pub(crate) fn again(path: &std::path::Path) -> Result<Option<Self>> {
        let starts = Starts { homes: Vec::new(), folder: PathBuf::new(), tree: "/".into() };
        let Some(mut hit) = Self::at(path.to_owned(), FileKind::Filtered, None, &starts)? else {
            return Ok(None);
        };
        hit.add_stored(&mut Repositories::default(), &mut Blobs::default())?;
        Ok(Some(hit))
    }
}

pub(super) fn is_read(kind: FileKind) -> bool {
    use FileKind::*;
    matches!(kind, Dotenv | Filtered | Shell | Settings | Store | Key)
}

/// Returns `None` for a device, since people link history files to `/dev/null`.
fn shape_of(metadata: &Metadata) -> Option<FileShape> {
    #[cfg(unix)]
    use std::os::unix::fs::FileTypeExt;

    match metadata.file_type() {
        kind if kind.is_file() => Some(FileShape::File),
        kind if kind.is_dir() => Some(FileShape::Folder),
        #[cfg(unix)]
        kind if kind.is_socket() => Some(FileShape::Socket),
        #[cfg(unix)]
        kind if kind.is_fifo() => Some(FileShape::Other),
        _ => None,
    }
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "there are no user ids"))]
pub(crate) fn is_ours(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::uid(metadata) == super::user_id();
    #[cfg(not(unix))]
    true
}
