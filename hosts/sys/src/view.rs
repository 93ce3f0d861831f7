//! What a mount shows.

#![expect(missing_debug_implementations, reason = "a file's content may be secret")]

use std::ffi::OsString;
use std::path::Path;

/// One thing to lay over a path.
#[derive(Clone, Copy)]
pub struct Mount<'a> {
    /// The path, with every link resolved.
    pub path: &'a Path,
    /// What is found there afterwards.
    pub view: &'a View,
    /// The permissions of a new file or folder.
    pub mode: u32,
    /// Its user and group. With `None`, the child owns it.
    pub owner: Option<(u32, u32)>,
    /// Whether its files are marked with the sticky bit.
    pub is_marked: bool,
}

/// What a child finds at a path.
#[derive(Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum View {
    /// A read-only file with this content.
    File(Vec<u8>),
    /// A folder with only its entries, and what later mounts show in it.
    Folder {
        /// Each comes after the folder that holds it.
        entries: Vec<(OsString, Entry)>,
        /// Whether the child may add to it.
        is_writable: bool,
    },
    /// The real file or folder, read-only. The folders above it cannot be moved.
    ReadOnly,
    /// The real thing, inside a folder that an earlier mount has emptied.
    Original {
        /// Whether it needs a folder to be mounted on, and not a file.
        is_folder: bool,
    },
    /// The real symbolic link, which cannot be replaced.
    Link,
}

/// One thing in a [`View::Folder`].
#[derive(Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Entry {
    /// A file's content and mode.
    File(Vec<u8>, u32),
    /// An empty folder.
    Folder,
    /// A symbolic link to this.
    Link(OsString),
}
