//! Saves a user's file whole or not at all, so that a full disk or a crash costs nothing.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// As [`fs::write`], but a reader sees the old content or the new, and a failure leaves the old.
///
/// A link stays a link, and the file keeps its mode and its owner. A pipe, a device or `/dev/stdout` is
/// simply written to. The folder must exist.
pub fn save_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let Some(target) = behind_links(path)? else { return fs::write(path, content) };
    // Opening it first refuses a file that is read-only, which a rename would not.
    let mut old = match File::options().write(true).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return replace(&target, content, None),
        opened => opened?,
    };
    let metadata = old.metadata()?;
    if !metadata.is_file() {
        return old.write_all(content);
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&metadata) > 1 {
        return overwrite(&old, content);
    }
    match replace(&target, content, Some(&old)) {
        Err(error) if cannot_be_replaced(&error) => overwrite(&old, content),
        result => result,
    }
}

/// As [`save_file`], but fails with [`ErrorKind::AlreadyExists`] if anything is at `path`.
pub fn save_new_file(path: &Path, content: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    written_beside(path, content, None)?.persist_noclobber(path)?;
    Ok(())
}

/// Where the links at `path` lead, even if nothing is there yet. `None` if they lead to an open descriptor,
/// whose holder would not see a file that took its place.
fn behind_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd")) {
            return Ok(None);
        }
        if !path.is_symlink() {
            return Ok(Some(path));
        }
        path = folder.join(path.read_link()?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn replace(target: &Path, content: &[u8], old: Option<&File>) -> io::Result<()> {
    written_beside(target, content, old)?.persist(target)?;
    Ok(())
}

/// Whether the error says that the folder is closed to us, that the file is another user's, or that the file
/// is a mount point, as in a container.
fn cannot_be_replaced(error: &io::Error) -> bool {
    use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};

    // `chown` calls an owner invalid if our user namespace does not map it.
    matches!(error.kind(), PermissionDenied | InvalidInput | ReadOnlyFilesystem | ResourceBusy)
}

/// A file in the folder of `target` that holds `content`, on the disk. It is removed if it is dropped.
fn written_beside(target: &Path, content: &[u8], old: Option<&File>) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if old.is_some() { 0o600 } else { 0o666 });
    let new = tempfile::Builder::new().make_in(target.with_file_name(""), |path| options.open(path))?;
    if let Some(old) = old {
        copy_rights(old, new.as_file())?;
    }
    new.as_file().write_all(content)?;
    new.as_file().sync_all()?;
    Ok(new)
}

fn copy_rights(old: &File, new: &File) -> io::Result<()> {
    let wanted = old.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};

        let given = new.metadata()?;
        if (given.uid(), given.gid()) != (wanted.uid(), wanted.gid()) {
            fchown(new, Some(wanted.uid()), Some(wanted.gid()))?;
        }
    }
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{XattrFlags, fgetxattr, fsetxattr};
        use rustix::io::Errno;

        // Without its access list, the file would give its group what only the users in that list had.
        let (name, mut list) = (c"system.posix_acl_access", vec![0; 64 << 10]);
        match fgetxattr(old, name, &mut list[..]) {
            Err(Errno::NODATA | Errno::NOTSUP) => {}
            length => fsetxattr(new, name, &list[..length?], XattrFlags::empty())?,
        }
    }
    new.set_permissions(wanted.permissions())
}

/// Writes in place a file that no other can stand in for. The part that needs more room goes first, so that a
/// full disk is met while the old content is whole.
fn overwrite(mut file: &File, content: &[u8]) -> io::Result<()> {
    let old_length = file.seek(SeekFrom::End(0))?;
    let (start, growth) = content.split_at(old_length.min(content.len() as u64) as usize);
    if let Err(error) = file.write_all(growth).and_then(|()| file.sync_all()) {
        file.set_len(old_length)?;
        return Err(error);
    }
    file.rewind()?;
    file.write_all(start)?;
    file.set_len(content.len() as u64)?;
    file.sync_all()
}
