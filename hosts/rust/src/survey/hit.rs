//! One thing that was found, and what is read of it.

use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Starts, written};
use crate::FileKind;
use crate::sandbox::wit::files::{FileShape, FoundFile};

/// One more than the component accepts, which then hides the file whole.
const MOST_READ: u64 = (8 << 20) + 1;

pub(crate) struct Hit {
    /// Where it was looked for.
    pub named: PathBuf,
    /// The same, with every link followed.
    pub real: PathBuf,
    /// As it was before it was read.
    pub metadata: Metadata,
    pub file: FoundFile,
}

/// Differs once a file has been saved.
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
    /// `None` if nothing is there that this user could get at.
    pub(super) fn at(
        named: PathBuf,
        kind: FileKind,
        selected_by: Option<String>,
        starts: &Starts,
    ) -> Option<Self> {
        let metadata = fs::metadata(&named).ok()?;
        let shape = shape_of(&metadata)?;
        if (kind == FileKind::Socket) != (shape == FileShape::Socket)
            && matches!(kind, FileKind::Socket | FileKind::Key)
        {
            return None;
        }
        let real = fs::canonicalize(&named).unwrap_or_else(|_| named.clone());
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
        let mut content = None;
        if shape == FileShape::File && is_read(kind) {
            content = read(&real, &metadata);
            // A file's owner can make it readable again.
            if content.is_none() && !is_ours(&metadata) {
                return None;
            }
        }
        let file = FoundFile {
            kind,
            selected_by,
            spellings,
            real: written(&real),
            shape,
            is_empty,
            is_tracked: false,
            content,
        };
        Some(Self { named, real, metadata, file })
    }

    /// A file that is known to need a cover, as it is now.
    #[cfg(target_os = "linux")]
    pub(crate) fn again(real: &Path, kind: FileKind) -> Option<Self> {
        let starts = Starts { homes: Vec::new(), folder: PathBuf::new(), tree: "/".into() };
        // No `expose` applied to it before, so none may now.
        Self::at(
            real.to_owned(),
            if kind == FileKind::Dotenv { FileKind::Filtered } else { kind },
            None,
            &starts,
        )
    }
}

fn is_read(kind: FileKind) -> bool {
    use FileKind::*;
    matches!(kind, Dotenv | Filtered | Shell | Settings | Store | Key)
}

fn read(path: &Path, metadata: &Metadata) -> Option<Vec<u8>> {
    let mut options = File::options();
    // It may have become a pipe since.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let mut content = Vec::with_capacity(metadata.len().min(MOST_READ) as usize + 1);
    options.read(true).open(path).ok()?.take(MOST_READ).read_to_end(&mut content).ok()?;
    Some(content)
}

/// `None` for a device: people link a history to `/dev/null`.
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
pub(super) fn is_ours(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::uid(metadata) == super::user_id();
    #[cfg(not(unix))]
    true
}
