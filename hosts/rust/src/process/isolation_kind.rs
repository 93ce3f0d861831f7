//! The ways in which Linux can hide other processes.

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) enum Kind {
    ScopedLandlock,
    UserNamespace,
    LandlockOverFiles,
}
