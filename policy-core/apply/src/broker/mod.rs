//! The broker's decisions. The child holds a *stand-in*, a fake of each key, and the broker puts the real
//! value only into requests on that key's routes. This module does no I/O: the embedding program does.

mod arrange;
mod cookies;
mod echo;
mod key;
pub mod services;
mod session;
mod stand_in;
mod swap;
mod trust;

pub use arrange::arrange;
pub use arrange::is_from_broker;
pub use echo::notation;
pub use session::Session;
