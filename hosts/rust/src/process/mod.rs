//! Starting children: isolation, and the relay that redacts their output.

#[cfg(unix)]
mod command;
#[cfg(unix)]
mod descriptors;
#[cfg(unix)]
mod handoff;
mod isolation;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(unix)]
mod program;
mod relay;

#[cfg(unix)]
pub use command::{Child, Command, Stdio};
#[cfg(unix)]
pub use descriptors::inherited_descriptors;
#[cfg(unix)]
pub use handoff::Handoff;
pub use isolation::Isolation;
#[cfg(unix)]
pub use program::same_file;
pub use relay::{Relay, Relays};
