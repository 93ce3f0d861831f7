//! Tells a path that is not there from one that could not be looked at. Only the first may be passed over.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

/// A path that could not be looked at, although something may be there.
#[derive(Debug)]
pub struct Unreadable {
    /// The file or folder.
    pub path: PathBuf,
    /// The system's reason.
    pub error: io::Error,
}

/// What every call that looks at a path returns.
pub type Result<T> = std::result::Result<T, Unreadable>;

impl From<Unreadable> for io::Error {
    fn from(Unreadable { path, error }: Unreadable) -> Self {
        Self::new(error.kind(), format!("cannot read {}: {error}", path.display()))
    }
}

/// Whether `error` says that nothing is at a path that this user, and so the child, could get at.
fn is_absence(error: &io::Error) -> bool {
    #[cfg(unix)]
    if error.raw_os_error() == Some(libc::ELOOP) {
        return true;
    }
    // The last is a FUSE file system whose server has gone.
    use ErrorKind::{InvalidFilename, NotADirectory, NotConnected, NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | NotADirectory | PermissionDenied | InvalidFilename | NotConnected)
}

/// The `result` of a call on `path`, or `None` if nothing is there to be had. Any other error, such as a lack
/// of descriptors or of memory, is a refusal.
pub fn if_there<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if is_absence(&error) => Ok(None),
        Err(error) => Err(Unreadable { path: path.to_owned(), error }),
    }
}

/// Whether anything is at `path`, once links are followed.
pub fn exists(path: &Path) -> Result<bool> {
    Ok(if_there(path, path.metadata())?.is_some())
}

/// Whether anything is at `path`, for a caller that needs proof: a link that leads nowhere counts, and a
/// folder that is closed is an error.
pub fn is_present(path: &Path) -> Result<bool> {
    match path.symlink_metadata() {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(false),
        Err(error) => Err(Unreadable { path: path.to_owned(), error }),
    }
}

/// `path` with every link resolved, if something is there.
pub fn real(path: &Path) -> Result<Option<PathBuf>> {
    if_there(path, path.canonicalize())
}

/// The first `most` bytes of the regular file at `path`.
pub fn read(path: &Path, most: u64) -> Result<Option<Vec<u8>>> {
    let mut options = File::options();
    // An earlier child may have left a pipe here, which must not hold up the start.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let mut read = || {
        let file = options.read(true).open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(ErrorKind::NotFound.into());
        }
        let mut content = Vec::with_capacity(metadata.len().min(most) as usize + 1);
        file.take(most).read_to_end(&mut content)?;
        Ok(content)
    };
    if_there(path, read())
}

/// The entries of `folder`, or none if it is not there.
pub fn entries(folder: &Path) -> Result<Vec<std::fs::DirEntry>> {
    let listed = folder.read_dir().and_then(Iterator::collect);
    Ok(if_there(folder, listed)?.into_iter().flat_map(Vec::into_iter).collect())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_few_errors_mean_that_nothing_is_there() {
        let outcome = |errno| if_there::<()>(Path::new("a"), Err(io::Error::from_raw_os_error(errno)));
        for errno in [libc::ENOENT, libc::ENOTDIR, libc::EACCES, libc::ELOOP, libc::ENAMETOOLONG] {
            assert!(matches!(outcome(errno), Ok(None)));
        }
        for errno in [libc::EMFILE, libc::ENFILE, libc::ENOMEM, libc::EIO, libc::EAGAIN, libc::ESTALE] {
            assert!(outcome(errno).is_err());
        }
    }
}
