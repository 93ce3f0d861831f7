//! The folder of files that make the child's clients trust the run's certificate authority.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use envsieve_broker::Roots;

use super::{configured, ini};
use crate::sandbox::wit::broker as wit;

/// A set of certificate authorities, in a form that can be handed to another process.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Trust {
    has_system_roots: bool,
    sources: Vec<String>,
}

impl Trust {
    /// Relative paths start at `base`.
    pub(super) fn new(trust: wit::Trust, base: &Path) -> Self {
        let placed = |source: String| {
            if source.contains("-----BEGIN") { source } else { base.join(source).to_string_lossy().into() }
        };
        Self {
            has_system_roots: trust.has_system_roots,
            sources: trust.sources.into_iter().map(placed).collect(),
        }
    }

    pub(super) fn read(&self, roots: &mut Roots) -> Vec<u8> {
        roots
            .read(&envsieve_broker::Trust { has_system_roots: self.has_system_roots, sources: &self.sources })
    }
}

/// Dropping it removes the folder.
#[derive(Debug)]
pub(super) struct Folder(PathBuf);

impl Folder {
    /// Makes the folder at `path`, with each of `bundles` and wget's settings.
    pub(super) fn create(
        path: &Path,
        bundles: &[(String, Trust)],
        roots: &mut Roots,
        authority: &str,
    ) -> io::Result<Self> {
        create_folder(path)?;
        let folder = Self(path.into());
        create_folder(&path.join("wget"))?;
        for (file, trust) in bundles {
            create_file(file.as_ref(), &[&trust.read(roots), authority.as_bytes()].concat())?;
        }
        create_file(&path.join("wgetrc"), wgetrc(&path.join("wget")).as_bytes())?;
        Ok(folder)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

/// The system's settings for wget, less those that may hold a credential, and then the run's. The run's name
/// both a file and a folder, so that one is left if the user's settings or options override the other.
fn wgetrc(roots: &Path) -> String {
    let system = ini::text(&configured::system_wgetrc());
    let is_kept = |line: &&str| {
        let line = line.trim().to_ascii_lowercase();
        !line.starts_with('#') && !["passw", "header", "@"].iter().any(|sign| line.contains(sign))
    };
    let kept: String = system.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect();
    format!("{kept}ca_directory = {0}\nca_certificate = {0}/roots.pem\n", roots.display())
}

/// Everything here is world-readable: it holds no secret, and the child may run as another user.
fn create_folder(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
        std::fs::DirBuilder::new().mode(0o755).create(path)?;
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755))
    }
    #[cfg(not(unix))]
    std::fs::create_dir(path)
}

fn create_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = std::fs::File::create_new(path)?;
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    file.write_all(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_holds_its_bundles_until_it_is_dropped_and_is_never_shared() {
        let scratch = tempfile::tempdir().unwrap();
        let (path, bundle) = (scratch.path().join("run"), scratch.path().join("run/roots.pem"));
        let bundles =
            [(bundle.to_string_lossy().into(), Trust { has_system_roots: false, sources: Vec::new() })];
        let create = || Folder::create(&path, &bundles, &mut Roots::default(), "authority");
        let folder = create().unwrap();
        assert_eq!(create().unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(std::fs::read_to_string(bundle).unwrap(), "authority");
        drop(folder);
        assert!(!path.exists());
    }
}
