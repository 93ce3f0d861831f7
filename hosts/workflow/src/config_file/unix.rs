//! The config file on Unix. It is removed when it is dropped. If a signal ends this process, a small helper
//! process removes it, and if the helper is killed too, the next run does. An empty, locked marker file shows
//! which config files are ours, and whether their owner is still alive.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use envsieve::{Error, ErrorCode, Result};
use nix::sys::stat::Mode;

const MEMORY: &str = "/dev/shm";
/// The file system types of tmpfs and ramfs, as `statfs` reports them.
#[cfg(target_os = "linux")]
const TMPFS_AND_RAMFS: [u32; 2] = [0x0102_1994, 0x8584_58f6];
const MARKER: &str = ".envsieve-run-";

pub(crate) struct ConfigFile {
    pub path: PathBuf,
    marker: PathBuf,
    _held: File,
    remover: Option<Child>,
    /// A FIFO's text, until it is served.
    unserved: Option<String>,
    /// Dropping this stops the thread that feeds a FIFO.
    feeder: Option<Sender<()>>,
    owner: u32,
}

fn has_memory_files() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::fs::statfs(MEMORY).is_ok_and(|system| TMPFS_AND_RAMFS.contains(&(system.f_type as u32)))
        && rustix::fs::access(MEMORY, rustix::fs::Access::WRITE_OK).is_ok();
    #[cfg(not(target_os = "linux"))]
    false
}

fn folder() -> PathBuf {
    if has_memory_files() { MEMORY.into() } else { std::env::temp_dir() }
}

fn config_path(folder: &Path, run_id: &str) -> PathBuf {
    folder.join(format!("sandcastle-config-{run_id}.json"))
}

/// Where the file of the run `run_id` is, or would be.
pub(crate) fn path_of(run_id: &str) -> PathBuf {
    config_path(&folder(), run_id)
}

/// Fails if anything is there already, a link included.
fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Removes the config files left behind by this user's runs that have died.
pub(crate) fn sweep() {
    let folder = folder();
    for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let Some(run_id) = name.to_str().and_then(|name| name.strip_prefix(MARKER)) else { continue };
        let is_ours = entry
            .metadata()
            .is_ok_and(|file| file.is_file() && file.uid() == rustix::process::geteuid().as_raw());
        let is_abandoned =
            |marker: &File| marker.try_lock().is_ok() && marker.metadata().is_ok_and(|file| file.nlink() > 0);
        if is_ours
            && let Ok(marker) = File::open(entry.path())
            && is_abandoned(&marker)
        {
            let _ = fs::remove_file(config_path(&folder, run_id));
            let _ = fs::remove_file(entry.path());
        }
    }
}

impl ConfigFile {
    pub(crate) fn create(run_id: &str, text: String) -> Result<Self> {
        let folder = folder();
        let (path, marker) = (config_path(&folder, run_id), folder.join(format!("{MARKER}{run_id}")));
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::AlreadyExists => {
                Error::new(ErrorCode::RunIdInUse, format!("{} exists", path.display()))
                    .help("give each run an id of its own")
            }
            _ => Error::io(ErrorCode::Io, "write", &path, &error),
        };
        if path.symlink_metadata().is_ok() {
            return Err(failed(io::ErrorKind::AlreadyExists.into()));
        }
        let held = loop {
            let held = create_private(&marker).and_then(|held| held.lock().map(|()| held)).map_err(failed)?;
            // Another run's sweep may have removed the marker before we locked it. If so, try again.
            if held.metadata()?.nlink() > 0 {
                break held;
            }
        };
        let remover = start_remover(&path, &marker).ok();
        let mut file = Self {
            path: path.clone(),
            marker,
            _held: held,
            remover,
            unserved: None,
            feeder: None,
            owner: std::process::id(),
        };
        if folder == *MEMORY && has_memory_files() {
            create_private(&path).and_then(|mut config| config.write_all(text.as_bytes())).map_err(failed)?;
        } else {
            make_fifo(&path).map_err(failed)?;
            file.unserved = Some(text);
        }
        Ok(file)
    }

    /// Starts feeding a FIFO, whose readers wait until then. Does nothing the second time.
    pub(crate) fn serve(&mut self) -> Result<()> {
        if let Some(text) = self.unserved.take() {
            let feeder = feed(&self.path, text);
            self.feeder =
                Some(feeder.map_err(|error| Error::io(ErrorCode::Io, "write", &self.path, &error))?);
        }
        Ok(())
    }
}

/// Starts a shell that removes both files when its input closes, which happens however this process ends.
fn start_remover(path: &Path, marker: &Path) -> io::Result<Child> {
    let script = r#"trap '' HUP INT TERM; read -r _; rm -f -- "$@""#;
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", script, "config-janitor"])
        .args([path, marker])
        .env_clear()
        .env("PATH", "/usr/bin:/bin");
    command
        .current_dir("/")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

fn make_fifo(path: &Path) -> io::Result<()> {
    Ok(nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?)
}

/// Serves `text` through a FIFO to each reader in turn. Once a reader has opened it, a new FIFO takes over
/// the path, so that the reader sees the end of the file and not the text a second time.
fn feed(path: &Path, text: String) -> io::Result<Sender<()>> {
    let ((stop, stopped), path) = (channel(), path.to_owned());
    envsieve::process::spawn_without_signals(move || {
        while stopped.recv_timeout(Duration::from_millis(10)) == Err(RecvTimeoutError::Timeout) {
            let Ok(mut reader) =
                File::options().write(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(&path)
            else {
                continue;
            };
            if reader.metadata().is_ok_and(|file| !file.is_file())
                && fs::remove_file(&path).and_then(|()| make_fifo(&path)).is_ok()
            {
                let _ = rustix::io::ioctl_fionbio(&reader, false).map(|()| reader.write_all(text.as_bytes()));
            }
        }
    })?;
    Ok(stop)
}

impl Drop for ConfigFile {
    fn drop(&mut self) {
        // A forked copy of the program does not own the file.
        if self.owner != std::process::id() {
            return;
        }
        self.feeder = None;
        let _ = fs::remove_file(&self.path);
        if let Some(remover) = &mut self.remover {
            let _ = remover.kill().and_then(|()| remover.wait());
        }
        let _ = fs::remove_file(&self.marker);
    }
}
