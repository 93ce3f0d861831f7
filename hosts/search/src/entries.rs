//! Lists one folder quickly.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Folder,
    Link,
    Other,
}

impl From<std::fs::FileType> for Shape {
    fn from(kind: std::fs::FileType) -> Self {
        match kind {
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Other,
        }
    }
}

/// Calls `visit` with each name in `folder`. This avoids std's `read_dir`, which allocates twice for each entry.
#[cfg(target_os = "linux")]
pub(crate) fn for_each_entry(folder: &Path, mut visit: impl FnMut(&OsStr, Shape)) -> io::Result<()> {
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{FileType, OFlags, RawDir};

    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let opened = rustix::fs::open(folder, flags, rustix::fs::Mode::empty())?;
    let mut buffer = [std::mem::MaybeUninit::uninit(); 32 << 10];
    let mut entries = RawDir::new(opened, &mut buffer);
    while let Some(entry) = entries.next().transpose()? {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        match entry.file_type() {
            _ if name == "." || name == ".." => {}
            FileType::Directory => visit(name, Shape::Folder),
            FileType::Symlink => visit(name, Shape::Link),
            FileType::Unknown => match folder.join(name).symlink_metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                metadata => visit(name, metadata?.file_type().into()),
            },
            _ => visit(name, Shape::Other),
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn for_each_entry(folder: &Path, mut visit: impl FnMut(&OsStr, Shape)) -> io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        visit(&entry.file_name(), entry.file_type()?.into());
    }
    Ok(())
}
