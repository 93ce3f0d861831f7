//! The launchers' config file, which holds values and so never touches a disk.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub(crate) use unix::{ConfigFile, path_of, sweep};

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
pub(crate) fn path_of(run_id: &str) -> std::path::PathBuf {
    std::env::temp_dir().join(format!("sandcastle-config-{run_id}.json"))
}

#[cfg(not(unix))]
pub(crate) fn sweep() {}
