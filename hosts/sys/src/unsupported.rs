//! Systems that have neither Landlock nor namespaces.

use std::io;

use crate::IsolationKind;

/// Only Linux has one.
#[derive(Debug)]
pub enum Mechanism {}

/// Only Linux has one.
#[derive(Debug)]
pub enum Namespace {}

/// Finds no isolation.
pub fn choose_isolation(_: bool) -> io::Result<(Option<IsolationKind>, Option<Mechanism>)> {
    Ok((None, None))
}

impl Mechanism {
    /// Always fails.
    pub fn new(_: IsolationKind) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
