//! Finds the program that a plan is to run.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, accessat, fstat};

use crate::Plan;

impl Plan {
    /// Where `program` is for a child that starts in `folder`: on the child's `PATH`, or on ours
    /// when the policy withholds it. Fails as `execvp` would.
    pub fn locate(&self, program: &OsStr, folder: Option<&Path>) -> io::Result<PathBuf> {
        let runnable = |path: PathBuf| {
            let from_here = folder.unwrap_or(Path::new("")).join(&path);
            if !from_here.metadata()?.is_file() {
                return Err(io::Error::from_raw_os_error(libc::EACCES));
            }
            accessat(CWD, &from_here, Access::EXEC_OK, AtFlags::empty())?;
            Ok(path)
        };
        if program.as_encoded_bytes().contains(&b'/') {
            return runnable(program.into());
        }
        let search = self.env.get("PATH").map(OsString::from).or_else(|| std::env::var_os("PATH"));
        let mut failure = libc::ENOENT;
        for place in std::env::split_paths(&search.unwrap_or_else(|| "/usr/bin:/bin".into())) {
            match runnable(Path::new(".").join(place).join(program)) {
                Ok(path) => return Ok(path),
                Err(error) if error.raw_os_error() == Some(libc::EACCES) && !program.is_empty() => {
                    failure = libc::EACCES
                }
                Err(_) => {}
            }
        }
        Err(io::Error::from_raw_os_error(failure))
    }
}

/// Whether two descriptors lead to one file, in which case one pipe must feed both to keep their order.
pub fn same_file(one: impl AsFd, other: impl AsFd) -> bool {
    matches!((fstat(one), fstat(other)), (Ok(one), Ok(other)) if (one.st_dev, one.st_ino) == (other.st_dev, other.st_ino))
}
