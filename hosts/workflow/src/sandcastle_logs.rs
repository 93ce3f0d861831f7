//! By default Sandcastle appends an agent's output to a file in `.sandcastle/logs`, and prints none of it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use envsieve::Input;

const FOLDER: &str = ".sandcastle/logs";
const MOST_READ: u64 = 64 << 10;
/// Caps the logs read at once, so that an agent cannot stall the end of its run by filling the folder.
const MOST_FILES: usize = 64;

/// For each folder of logs, how long each of its files was when it was last looked at.
#[derive(Default)]
pub(crate) struct SandcastleLogs(HashMap<PathBuf, HashMap<PathBuf, u64>>);

impl SandcastleLogs {
    /// Starts watching the logs of `tree`, unless they are watched already. What they hold now is skipped.
    pub(crate) fn watch(&mut self, tree: &Path) {
        self.0.entry(tree.join(FOLDER)).or_insert_with_key(|folder| lengths(folder));
    }

    /// As `watch`, but skips what the logs hold now even if `tree` is watched already.
    pub(crate) fn watch_afresh(&mut self, tree: &Path) {
        self.0.remove(&tree.join(FOLDER));
        self.watch(tree);
    }

    /// The end of what has been added to each log since it was last looked at.
    pub(crate) fn take_new(&mut self) -> Vec<Input> {
        let mut new = Vec::new();
        for (folder, known) in &mut self.0 {
            let current = lengths(folder);
            let changed = current.iter().filter(|(path, length)| known.get(*path) != Some(length));
            for (path, &length) in changed.take(MOST_FILES) {
                let start = match known.get(path) {
                    Some(&earlier) if earlier < length => earlier,
                    _ => 0,
                };
                // A log that has gone meanwhile shows nothing.
                if let Ok(content) = read_from(path, start.max(length.saturating_sub(MOST_READ))) {
                    new.push(Input::new(path.to_string_lossy(), content));
                }
            }
            *known = current;
        }
        new
    }
}

/// The length of each regular file in `folder`. Most work trees have no such folder, which gives none.
fn lengths(folder: &Path) -> HashMap<PathBuf, u64> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let length = |entry: std::fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        metadata.is_file().then(|| (entry.path(), metadata.len()))
    };
    entries.filter_map(length).collect()
}

fn read_from(path: &Path, start: u64) -> io::Result<Vec<u8>> {
    let mut options = File::options();
    // The file may have been replaced by a link or a pipe since it was listed.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let mut file = options.read(true).open(path)?;
    file.seek(SeekFrom::Start(start))?;
    let mut content = Vec::new();
    file.take(MOST_READ).read_to_end(&mut content)?;
    Ok(content)
}
