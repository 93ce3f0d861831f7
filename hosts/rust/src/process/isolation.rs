//! Keeps a child from reading its ancestors' environments through `/proc`.

use std::io;

use envsieve_sys::{IsolationKind as Kind, Mechanism, choose_isolation};

use crate::sandbox::wit::policies::Isolate;
use crate::{Error, ErrorCode, Result};

/// How a child is isolated. The kind is chosen and audited before anything starts. The process that starts
/// the child must use that same kind, or fail.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Isolation {
    is_wanted: bool,
    kind: Option<Kind>,
    /// The mechanism that was made to test `kind`, kept so that it need not be made again.
    #[serde(skip)]
    tried: Option<Mechanism>,
}

impl Isolation {
    pub(super) fn choose(mode: Isolate, may_change_user: bool) -> Result<Self> {
        let is_wanted = mode != Isolate::Off;
        let (kind, tried) =
            if is_wanted { choose_isolation(may_change_user).map_err(cannot_isolate)? } else { (None, None) };
        if mode == Isolate::Required && kind.is_none() {
            let error = Error::new(
                ErrorCode::IsolationUnavailable,
                "the policy requires isolation, and this system offers none",
            );
            return Err(error.help("it takes Linux with Landlock or user namespaces"));
        }
        Ok(Self { is_wanted, kind, tried })
    }

    /// Whether the policy asks for isolation.
    pub fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    /// `landlock`, `user-namespace`, `off` or `unavailable`.
    pub fn name(&self) -> &'static str {
        match self.kind {
            Some(Kind::ScopedLandlock | Kind::LandlockOverFiles) => "landlock",
            Some(Kind::UserNamespace) => "user-namespace",
            None if self.is_wanted => "unavailable",
            None => "off",
        }
    }

    #[cfg(target_os = "linux")]
    pub(super) fn kind(&self) -> Option<Kind> {
        self.kind
    }

    /// The isolation still needed by a child already in a user namespace. Only scoped Landlock adds anything.
    #[cfg(target_os = "linux")]
    pub(super) fn within_user_namespace(self) -> Self {
        if self.kind == Some(Kind::ScopedLandlock) { self } else { Self { kind: None, tried: None, ..self } }
    }

    pub(super) fn notice(&self) -> Option<String> {
        let notice = "no isolation on this system: the child may be able to read its parents' environments";
        (self.is_wanted && self.kind.is_none()).then(|| notice.to_owned())
    }

    /// Makes the mechanism for the child to enter. The parent itself stays unrestricted.
    #[cfg_attr(windows, expect(dead_code, reason = "Windows has no step between `fork` and `exec`"))]
    pub(super) fn prepare(self) -> io::Result<Option<Mechanism>> {
        match self.tried {
            Some(tried) => Ok(Some(tried)),
            None => self.kind.map(Mechanism::new).transpose(),
        }
    }
}

fn cannot_isolate(error: io::Error) -> Error {
    Error::new(
        ErrorCode::IsolationUnavailable,
        format!("cannot isolate the child: {}", crate::error::describe(&error)),
    )
}
