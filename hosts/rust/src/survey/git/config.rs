//! One of git's config files.

use std::path::Path;

use gix_config::file::Metadata;

use super::MOST_READ;
use crate::Result;
use crate::survey::access;

/// The settings of one file, without those that it includes. `None` if it is missing, or git would refuse it.
pub(crate) struct Config(Option<gix_config::File>);

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let parse = |bytes: Vec<u8>| {
            gix_config::File::from_bytes_no_includes(&bytes, Metadata::api(), Default::default()).ok()
        };
        Ok(Self(access::read(path, MOST_READ)?.and_then(parse)))
    }

    /// The value that counts for `key`, such as `core.bare`.
    pub(crate) fn last(&self, key: &str) -> Option<Vec<u8>> {
        Some(self.0.as_ref()?.string(key)?.into())
    }

    pub(super) fn is_on(&self, key: &str) -> bool {
        self.0.as_ref().is_some_and(|file| matches!(file.boolean(key), Ok(Some(true))))
    }

    /// The paths of the files that it includes, on any condition.
    pub(crate) fn included(&self) -> Vec<Vec<u8>> {
        let sections = |name| self.0.as_ref().and_then(|file| file.sections_by_name(name));
        let sections = ["include", "includeIf"].into_iter().filter_map(sections).flatten();
        sections.flat_map(|section| section.values("path")).map(Into::into).collect()
    }
}
