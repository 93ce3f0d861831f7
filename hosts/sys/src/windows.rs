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

/// Makes this process ignore Ctrl-C. The child acts on it, and we must stay to pass its last output on.
pub fn outlive_ctrl_c() {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    }
    extern "system" fn handled(_: u32) -> i32 {
        1
    }
    // SAFETY: the handler does nothing.
    unsafe { SetConsoleCtrlHandler(handled, 1) };
}
