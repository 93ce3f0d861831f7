//! Windows has no `fork`, no signals and no isolation.

use std::io;
use std::process::{Child, Command};

/// On Unix, the steps to take before a program runs. Here there are none.
#[derive(Debug, Default)]
pub struct Steps {}

impl Steps {
    /// Starts `command` as a child.
    pub fn spawn(self, mut command: Command) -> io::Result<Child> {
        command.spawn()
    }
}
