//! The system calls that lay covers. Each is a bind mount of a file or folder on one tmpfs.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Gid, Mode, OFlags, Uid};
use rustix::io::Errno;
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags, fsconfig_create,
    fsconfig_set_string, fsmount, fsopen, move_mount, open_tree, unmount,
};

use super::{Cover, View};

/// Covers with every path prepared as a C string, since the process that lays them may only make system
/// calls.
pub(super) struct Mounts<'a>(Vec<Mount<'a>>);

struct Mount<'a> {
    cover: &'a Cover,
    target: Target,
    /// The name of this cover's file or folder on the tmpfs.
    entry: CString,
    /// For an original shown inside an emptied folder: the tmpfs entries to create, down to its mount point.
    way: Vec<CString>,
    /// For the read-only folder: what keeps the folders above it from being renamed.
    pins: Option<Pins>,
    /// For `View::Original`: a clone of the real file or folder, taken before any cover hides it.
    original: Option<OwnedFd>,
}

/// The path to mount on. `relative` starts at the child's folder, for when the child's user cannot search
/// that folder's parents.
struct Target {
    absolute: CString,
    relative: Option<CString>,
}

/// Keeps the child from renaming the folders above the state folder, which would move it out of the way.
///
/// A folder that is a mount point anywhere in a namespace cannot be renamed there. Mounting on those folders
/// in place would break hard links and renames across them. Instead, `top` is mounted a second time at the
/// state folder's path, the folders are made mount points in that view, and the state folder's cover hides
/// it.
struct Pins {
    top: CString,
    /// The folders' paths within the second view of `top`, the deepest first.
    folders: Vec<CString>,
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

impl<'a> Mounts<'a> {
    pub(super) fn new(covers: &'a [Cover], folder: Option<&Path>) -> io::Result<Self> {
        let mut mounts = Vec::new();
        for (position, cover) in covers.iter().enumerate() {
            let path = Path::new(&cover.path);
            let relative =
                folder.and_then(|folder| path.strip_prefix(folder).ok()).map(c_path).transpose()?;
            let way = if matches!(cover.view, View::Original { .. }) {
                way_to(path, &covers[..position])
            } else {
                Vec::new()
            };
            mounts.push(Mount {
                cover,
                target: Target { absolute: c_path(path)?, relative },
                entry: CString::new(position.to_string())?,
                way: way.iter().map(|entry| c_path(entry)).collect::<io::Result<_>>()?,
                pins: if cover.view == View::ReadOnly { Pins::above(path)? } else { None },
                original: None,
            });
        }
        Ok(Self(mounts))
    }

    /// Lays the covers in the calling process's mount namespace. It only makes system calls.
    pub(super) fn lay(&mut self) -> rustix::io::Result<()> {
        rustix::process::umask(Mode::empty());
        let store = new_tmpfs()?;
        for mount in &mut self.0 {
            mount.make_entries(store.as_fd())?;
            if matches!(mount.cover.view, View::Original { .. }) {
                mount.original = mount.target.with(|path| clone_tree(CWD, path))?;
            }
        }
        let mut is_attached = false;
        let mut clone_entry = |entry: &CStr| match clone_tree(store.as_fd(), entry) {
            // Before Linux 6.15, only an attached mount can be cloned. Attach the tmpfs on top of `/`, where
            // no absolute path leads to it.
            Err(Errno::INVAL) if !is_attached => {
                is_attached = true;
                attach(&store, c"/").and_then(|()| clone_tree(store.as_fd(), entry))
            }
            result => result,
        };
        for mount in &mut self.0 {
            mount.lay(&mut clone_entry)?;
        }
        if is_attached {
            rustix::process::fchdir(&store)?;
            unmount(c".", UnmountFlags::DETACH)?;
        }
        Ok(())
    }
}

/// The tmpfs entries on the way from the emptied folder that holds `path` down to `path` itself.
fn way_to(path: &Path, earlier: &[Cover]) -> Vec<PathBuf> {
    let around = earlier
        .iter()
        .enumerate()
        .rev()
        .find_map(|(position, cover)| Some((position, path.strip_prefix(&cover.path).ok()?)));
    let Some((position, rest)) = around else { return Vec::new() };
    let mut entry = PathBuf::from(position.to_string());
    let mut step = |name| {
        entry.push(name);
        entry.clone()
    };
    rest.iter().map(&mut step).collect()
}

impl Mount<'_> {
    fn make_entries(&self, store: BorrowedFd<'_>) -> rustix::io::Result<()> {
        let (mode, is_folder) =
            (Mode::from_raw_mode(self.cover.mode), self.cover.view == View::Original { is_folder: true });
        for (depth, entry) in self.way.iter().enumerate() {
            let is_file = !is_folder && depth + 1 == self.way.len();
            match if is_file {
                write_file(store, entry, mode, &[])
            } else {
                rustix::fs::mkdirat(store, entry, Mode::from_raw_mode(0o755))
            } {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(error) => return Err(error),
            }
        }
        match &self.cover.view {
            View::File(content) => write_file(store, &self.entry, mode, content)?,
            View::EmptyFolder | View::OwnFolder | View::ReadOnly => {
                rustix::fs::mkdirat(store, &self.entry, mode)?
            }
            View::Original { .. } => return Ok(()),
        }
        if let Some((user, group)) = self.cover.owner {
            // If the id is not mapped in the namespace, this fails and the child stays the owner.
            let _ = rustix::fs::chownat(
                store,
                &self.entry,
                Some(Uid::from_raw(user)),
                Some(Gid::from_raw(group)),
                AtFlags::empty(),
            );
        }
        Ok(())
    }

    fn lay(
        &mut self,
        clone_entry: &mut impl FnMut(&CStr) -> rustix::io::Result<OwnedFd>,
    ) -> rustix::io::Result<()> {
        let tree = match self.cover.view {
            View::Original { .. } => self.original.take(),
            View::ReadOnly => self.target.with(|path| clone_tree(CWD, path))?,
            _ => Some(clone_entry(&self.entry)?),
        };
        let Some(tree) = tree else { return Ok(()) };
        if !matches!(self.cover.view, View::Original { .. } | View::OwnFolder) {
            make_read_only(&tree)?;
        }
        if let Some(pins) = &self.pins {
            attach(&clone_tree(CWD, &pins.top)?, &self.target.absolute)?;
            for folder in &pins.folders {
                attach(&clone_entry(&self.entry)?, folder)?;
            }
        }
        self.target.with(|path| attach(&tree, path)).map(drop)
    }
}

impl Target {
    /// Runs `call` on the path. Returns `None` if nothing is there that the child could reach.
    fn with<T>(&self, call: impl Fn(&CStr) -> rustix::io::Result<T>) -> rustix::io::Result<Option<T>> {
        let result = match (call(&self.absolute), &self.relative) {
            (Err(Errno::ACCESS), Some(relative)) => call(relative),
            (result, _) => result,
        };
        match result {
            Err(Errno::NOENT | Errno::ACCESS) => Ok(None),
            result => result.map(Some),
        }
    }
}

impl Pins {
    /// Pins for up to two renamable folders above `state`, which are usually `.local/state` and `.local`.
    fn above(state: &Path) -> io::Result<Option<Self>> {
        let is_renamable = |folder: &&Path| {
            let parent = folder.parent().filter(|parent| parent.parent().is_some());
            parent.is_some_and(|parent| rustix::fs::access(parent, rustix::fs::Access::WRITE_OK).is_ok())
        };
        let renamable: Vec<_> = state.ancestors().skip(1).take(2).take_while(is_renamable).collect();
        let Some(top) = renamable.last().and_then(|highest| highest.parent()) else { return Ok(None) };
        let in_second_view = renamable
            .iter()
            .flat_map(|folder| folder.strip_prefix(top))
            .map(|rest| c_path(&state.join(rest)));
        Ok(Some(Self { top: c_path(top)?, folders: in_second_view.collect::<io::Result<_>>()? }))
    }
}

fn new_tmpfs() -> rustix::io::Result<OwnedFd> {
    let context = fsopen(c"tmpfs", FsOpenFlags::FSOPEN_CLOEXEC)?;
    // The source name marks the mount as ours, for `df`, `findmnt` and `covers_in_place`.
    fsconfig_set_string(&context, c"source", c"envsieve")?;
    fsconfig_create(&context)?;
    fsmount(
        &context,
        FsMountFlags::FSMOUNT_CLOEXEC,
        MountAttrFlags::MOUNT_ATTR_NOSUID | MountAttrFlags::MOUNT_ATTR_NODEV,
    )
}

fn write_file(store: BorrowedFd<'_>, name: &CStr, mode: Mode, mut content: &[u8]) -> rustix::io::Result<()> {
    let file = rustix::fs::openat(store, name, OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC, mode)?;
    while !content.is_empty() {
        content = &content[rustix::io::write(&file, content)?..];
    }
    Ok(())
}

fn clone_tree(from: BorrowedFd<'_>, path: &CStr) -> rustix::io::Result<OwnedFd> {
    open_tree(
        from,
        path,
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE,
    )
}

fn attach(tree: &OwnedFd, target: &CStr) -> rustix::io::Result<()> {
    move_mount(
        tree,
        c"",
        CWD,
        target,
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_SYMLINKS,
    )
}

fn make_read_only(tree: &OwnedFd) -> rustix::io::Result<()> {
    let change =
        libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    // SAFETY: reads an empty path, and `change` at its own size.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            tree.as_raw_fd(),
            c"".as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    };
    if result == 0 {
        Ok(())
    } else {
        Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO))
    }
}
