//! The broker's decisions. The child holds a *stand-in*, a fake of each key, and the broker puts the real
//! value only into requests on that key's routes. This module does no I/O: the embedding program does.

mod analysis;
mod arrange;
mod cookies;
mod draft;
mod echo;
mod key;
mod route;
mod services;
mod session;
mod stand_in;
mod swap;
mod trust;

pub use arrange::arrange;
pub(crate) use arrange::is_from_broker;
pub use draft::{entries_for, offer_for_origin};
pub(crate) use draft::{entry_for, known_routes};
pub use echo::notation;
pub use route::{Address, Route};
pub use session::Session;
