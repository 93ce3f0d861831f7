//! Covers the files that hold secrets, in a mount namespace of the child's own. A cover is a mount over a
//! path, which shows the child something else there, such as a copy without the secrets.
//!
//! The process that plans a child decides the [`Covers`]. The process that starts the child makes the
//! `namespace`. It also runs the `watch`, since the kernel drops a cover when its file is replaced from
//! outside.

#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod namespace;
mod planning;
#[cfg(not(target_os = "linux"))]
mod unsupported;
#[cfg(target_os = "linux")]
mod watch;

use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;

#[cfg(target_os = "linux")]
pub(super) use namespace::Namespace;
#[cfg(not(target_os = "linux"))]
pub(super) use unsupported::Namespace;
#[cfg(not(target_os = "linux"))]
pub use unsupported::{Watch, can_cover};
#[cfg(target_os = "linux")]
pub use {namespace::can_cover, watch::Watch};

use super::{Invocation, Isolation};
use crate::survey::Version;
use crate::{Error, ErrorCode, FileKind, Result};

/// What a child finds at a path.
#[derive(Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
enum View {
    /// A read-only file with this content.
    File(Vec<u8>),
    /// A read-only folder that is empty, but for what later covers show in it.
    EmptyFolder,
    /// An empty folder that the child may write to.
    OwnFolder,
    /// The real folder, read-only.
    ReadOnly,
    /// The real thing, inside a folder that an earlier cover has emptied.
    Original { is_folder: bool },
}

/// The kinds of file that are covered with a filtered copy.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
enum Format {
    Dotenv,
    Shell,
    Settings,
}

impl Format {
    fn of(kind: FileKind) -> Option<Self> {
        match kind {
            FileKind::Dotenv | FileKind::Filtered => Some(Self::Dotenv),
            FileKind::Shell => Some(Self::Shell),
            FileKind::Settings => Some(Self::Settings),
            _ => None,
        }
    }
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Cover {
    /// The path to cover, with every link resolved.
    path: OsString,
    /// The links that lead to `path`. They are watched too, since an editor may replace a link with a file.
    links: Vec<OsString>,
    view: View,
    mode: u32,
    /// The owning user and group. With `None`, the child owns the cover.
    owner: Option<(u32, u32)>,
    /// For a filtered copy: the file's format, and the version that was copied, so that it can be made again.
    source: Option<(Format, Version)>,
}

/// All that is laid over one child's files. `Debug` shows paths only.
#[derive(Default, serde::Serialize, serde::Deserialize)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux covers"))]
pub(super) struct Covers {
    /// A folder comes before what is in it.
    all: Vec<Cover>,
    /// Path patterns to watch. A file that appears at one while the child runs is hidden too.
    awaited: Vec<OsString>,
    /// Paths that stay visible even if they match `awaited`.
    own: Vec<OsString>,
    /// The resolved policy's text, used to filter a file again after it is saved.
    rules: String,
    /// Whether any cover keeps a secret from the child.
    guards_secrets: bool,
    #[serde(skip)]
    namespace: Option<Arc<Namespace>>,
}

impl Covers {
    pub(super) fn need_watching(&self) -> bool {
        self.guards_secrets
    }

    /// The namespace with these covers, which is made on the first call.
    pub(super) fn namespace(
        &mut self,
        invocation: &Invocation,
        isolation: &Isolation,
    ) -> Result<Option<Arc<Namespace>>> {
        if self.namespace.is_none() && (self.guards_secrets || !self.all.is_empty()) {
            match Namespace::new(&self.all, invocation.folder.as_deref(), isolation) {
                Ok(namespace) => self.namespace = Some(Arc::new(namespace)),
                // No cover guards a secret, so run without covers, as planning does when they cannot be made.
                Err(_) if !self.guards_secrets => self.all.clear(),
                Err(error) => {
                    let message = format!(
                        "cannot cover the files that hold secrets: {}",
                        crate::error::describe(&error)
                    );
                    return Err(Error::new(ErrorCode::SecretFileReadable, message)
                        .help("the user that the child runs as must be allowed user namespaces"));
                }
            }
        }
        Ok(self.namespace.clone())
    }
}

impl fmt::Debug for Covers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.all.iter().map(|cover| &cover.path)).finish()
    }
}
