//! Starting children. Every host takes the same path: an [`Invocation`] and a policy give a [`Plan`], a
//! [`Launcher`] starts it, [`Relays`] mask the output, and an [`Epilogue`] audits the end of the run.

mod child;
#[cfg(unix)]
mod command;
mod covers;
#[cfg(unix)]
mod descriptors;
mod epilogue;
#[cfg(unix)]
mod handoff;
mod invocation;
mod isolation;
mod launcher;
mod plan;
mod relay;
mod relays;
mod stream;
mod wrapper;

pub use child::{Child, Stdio};
#[cfg(unix)]
pub use command::Command;
pub use covers::{Watch, can_cover};
#[cfg(unix)]
pub use envsieve_sys::descriptors::inherited_descriptors;
pub use envsieve_sys::{Steps, spawn_without_signals};
pub use epilogue::{Epilogue, Outcome};
#[cfg(unix)]
pub use handoff::{Caller, Handoff};
pub use invocation::{Invocation, find_program};
pub use isolation::Isolation;
pub use launcher::{Launcher, Servers};
pub use plan::Plan;
pub use relays::Relays;
pub use stream::{Pipe, Stream, duplicate, write_fully};
pub use wrapper::WrappedAgent;
