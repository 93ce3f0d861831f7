//! Per-project secrets from Vercel for unattended agents: each run gets its own project's reviewed
//! variables and no other secret, and none of them touches a disk.
//!
//! ```no_run
//! use envsieve_workflow::{Projects, RunRequest, Settings};
//!
//! let projects = Projects::open(".harness", Settings::default())?;
//! let grant = projects.resolve_for_run(RunRequest::new("shop", "r1"))?;
//! let launcher = grant.config_file(&serde_json::json!({}))?;
//! # Ok::<(), envsieve::Error>(())
//! ```
//!
//! The rules are the component's. This crate does the reading, fetching, locking and notifying.

#![forbid(unsafe_code)]

mod alerts;
mod config_file;
mod folder;
mod grant;
mod harness;
mod http;
mod launcher_files;
mod layout;
mod listen;
mod lock_period;
mod locks;
mod manifests;
mod projects;
mod reporter;
mod resolve;
mod reviewed;
mod sandcastle_logs;
#[cfg(unix)]
mod stop;
mod telegram;
mod vercel;

pub use alerts::AlertCallback;
pub use envsieve::{Alert, AlertType, Linted, Lock, ManifestChange};
pub use grant::{Grant, LauncherNames};
pub use layout::origin_of;
pub use lock_period::LockPeriod;
pub use locks::LockOn;
pub use manifests::Update;
pub use projects::{Projects, Settings};
pub use resolve::RunRequest;
