//! The launchers' config file, which holds values and so never touches a disk.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub(crate) use unix::{ConfigFile, sweep};

#[cfg(not(unix))]
pub(crate) struct ConfigFile {
    pub path: std::path::PathBuf,
}

#[cfg(not(unix))]
impl ConfigFile {
    pub(crate) fn create(_: &str, _: String) -> envsieve::Result<Self> {
        Err(envsieve::Error::new(
            envsieve::ErrorCode::Unsupported,
            "this system has neither memory-backed files nor FIFOs",
        )
        .help("pass the grant's `env` on"))
    }
}

#[cfg(not(unix))]
pub(crate) fn sweep() {}
