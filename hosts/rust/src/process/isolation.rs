//! Keeps a child from reading its ancestors' environments through `/proc`.

use std::io;

use crate::sandbox::wit::policies::Isolate;
use crate::{Error, ErrorCode, Result};

#[cfg(target_os = "linux")]
use super::linux::Mechanism;

#[cfg(not(target_os = "linux"))]
#[derive(Debug)]
enum Mechanism {}

#[cfg(not(target_os = "linux"))]
impl Mechanism {
    fn choose() -> Option<Self> {
        None
    }

    fn name(&self) -> &'static str {
        match *self {}
    }

    fn enter(&self) -> io::Result<()> {
        match *self {}
    }
}

/// Prepared in the parent, which stays unrestricted, and entered by the child.
#[derive(Debug)]
pub struct Isolation {
    pub(super) mode: Isolate,
    mechanism: Option<Mechanism>,
}

impl Isolation {
    pub(crate) fn prepare(mode: Isolate) -> Result<Self> {
        let mechanism = if mode == Isolate::Off { None } else { Mechanism::choose() };
        if mode == Isolate::Required && mechanism.is_none() {
            return Err(Error::new(
                ErrorCode::IsolationUnavailable,
                "the policy requires isolation, and this system offers none",
            )
            .help("it takes Linux with Landlock or user namespaces"));
        }
        Ok(Self { mode, mechanism })
    }

    /// `landlock`, `user-namespace`, `off` or `unavailable`.
    pub fn name(&self) -> &'static str {
        let without = if self.mode == Isolate::Off { "off" } else { "unavailable" };
        self.mechanism.as_ref().map_or(without, Mechanism::name)
    }

    pub(crate) fn notice(&self) -> Option<String> {
        (self.name() == "unavailable").then(|| {
            "no isolation on this system: the child may be able to read its parents' environments".to_owned()
        })
    }

    /// Isolates the calling process, which must have one thread, for good. It only makes system
    /// calls, so it is safe between `fork` and `exec`.
    pub fn enter(&self) -> io::Result<()> {
        self.mechanism.as_ref().map_or(Ok(()), Mechanism::enter)
    }
}
