//! Systems without mount namespaces, where nothing is covered.

use std::ffi::OsStr;
use std::io;
use std::sync::Arc;

use super::{Cover, Covers, Namespace};
use crate::process::Isolation;
use crate::{Env, Secrets};

pub(super) fn make(_: &[Cover], _: Option<&OsStr>, _: &Isolation) -> io::Result<Namespace> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn is_possible(_: &Isolation) -> io::Result<bool> {
    Ok(false)
}

/// Keeps a child's files covered while it runs.
#[derive(Debug)]
pub enum Watch {}

impl Watch {
    pub(in crate::process) fn new(
        _: &Covers,
        namespace: Arc<Namespace>,
        _: &Secrets,
        _: &Env,
    ) -> io::Result<Self> {
        match *namespace {}
    }

    /// Watches until the process `pid` has ended.
    pub fn start(self, _pid: u32) -> io::Result<Option<std::thread::JoinHandle<()>>> {
        match self {}
    }
}
