//! Where envsieve keeps what it must remember.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::{Error, ErrorCode, Result};

/// Where trust records and project locks are kept: `$XDG_STATE_HOME/envsieve`, which is
/// `~/.local/state/envsieve` by default, or `%APPDATA%\envsieve` on Windows.
pub fn state_dir() -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy()
        .map_err(|_| Error::new(ErrorCode::Io, "there is no home folder to keep state in"))?;
    Ok(base.state_dir().unwrap_or_else(|| base.data_dir()).join("envsieve"))
}
