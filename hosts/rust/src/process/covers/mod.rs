//! Lays covers over the files that hold secrets, in a mount namespace of the child's own.
//!
//! The process that plans a child decides the [`Covers`]. The one that starts it makes the `namespace`,
//! and keeps `watch`, since the kernel drops a cover when its file is replaced from outside.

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

/// The kinds of file that have a copy.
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
    /// With no link in it.
    path: OsString,
    /// The links that lead to it. An editor may put a file in the place of one.
    links: Vec<OsString>,
    view: View,
    mode: u32,
    /// The user and the group, unless it is to be the child's own.
    owner: Option<(u32, u32)>,
    /// For a copy: how to make it again, and of which version of the file it is.
    source: Option<(Format, Version)>,
}

/// All that is laid over one child's files. `Debug` shows paths only.
#[derive(Default, serde::Serialize, serde::Deserialize)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux covers"))]
pub(super) struct Covers {
    /// A folder comes before what is in it.
    all: Vec<Cover>,
    /// Whatever comes to match one of these patterns is hidden too.
    awaited: Vec<OsString>,
    /// But not these.
    own: Vec<OsString>,
    /// The resolved policy, by which a copy is made again.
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
                // Planning would have gone on without them as well.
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
