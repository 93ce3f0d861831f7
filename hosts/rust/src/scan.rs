//! Looks through files for secrets that were left there.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use serde::{Serialize, Serializer};

use crate::redactor::Piece;
use crate::walk::{Walk, files_under};
use crate::{Error, ErrorCode, Leak, LeakCode, Redactor, Result, ScanReport, Secrets};

/// What a scan found, stored in 16 bytes per finding. It serializes as a [`ScanReport`] does.
#[derive(Debug, Default, Serialize)]
pub struct Scanned {
    /// Sorted by name.
    #[serde(rename = "findings", serialize_with = "serialize_leaks")]
    leaky: Vec<LeakyFile>,
    /// How many files were read.
    pub files: u64,
    /// How many bytes were read.
    pub bytes: u64,
    /// What could not be read, and so is not known to be clean.
    pub unreadable: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct LeakyFile {
    name: String,
    /// The names of the secrets found, each with whether it is a known secret or only an assignment.
    secrets: Vec<(String, bool)>,
    /// Each finding's line and its index into `secrets`, sorted by line and name.
    findings: Vec<(u64, usize)>,
}

impl LeakyFile {
    fn leaks(&self) -> impl Iterator<Item = Leak> + Clone {
        self.findings.iter().map(|&(line, secret)| {
            let (name, known) = &self.secrets[secret];
            let code = if *known { LeakCode::KnownSecret } else { LeakCode::Assignment };
            Leak { file: self.name.clone(), line, name: name.clone(), code }
        })
    }
}

fn serialize_leaks<S: Serializer>(leaky: &[LeakyFile], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(leaky.iter().flat_map(LeakyFile::leaks))
}

impl Scanned {
    /// The findings, sorted by file and line. Each is made when it is asked for.
    pub fn leaks(&self) -> impl Iterator<Item = Leak> + Clone {
        self.leaky.iter().flat_map(LeakyFile::leaks)
    }

    /// How many findings there are.
    pub fn count(&self) -> usize {
        self.leaky.iter().map(|file| file.findings.len()).sum()
    }
}

impl Secrets {
    /// Scans files and folders in parallel, hidden and git-ignored files included; `-` is standard
    /// input. Links inside a folder are not followed. `progress` gets the files and bytes so far.
    pub fn scan(&self, paths: &[PathBuf], progress: impl Fn(u64, u64) + Sync) -> Result<ScanReport> {
        let scanned = self.scan_compactly(paths, progress)?;
        let mut findings = Vec::with_capacity(scanned.count());
        findings.extend(scanned.leaks());
        let Scanned { files, bytes, unreadable, .. } = scanned;
        Ok(ScanReport { findings, files, bytes, unreadable })
    }

    /// As [`scan`](Self::scan), for when there may be millions of findings.
    pub fn scan_compactly(&self, paths: &[PathBuf], progress: impl Fn(u64, u64) + Sync) -> Result<Scanned> {
        for path in paths.iter().filter(|path| *path != "-") {
            path.metadata().map_err(|error| Error::io(ErrorCode::Unreadable, "read", path, &error))?;
        }
        let secrets = self.clone().mask_assignments(true);
        let walk = Mutex::new(paths.iter().flat_map(|path| files_under(path, Walk::Contained)));
        let (files, bytes) = (AtomicU64::new(0), AtomicU64::new(0));
        let work = || {
            let mut scanner = None;
            let mut report = Scanned::default();
            // A worker that panicked ends the whole scan when it is joined.
            let next_file = || walk.lock().unwrap_or_else(PoisonError::into_inner).next();
            while let Some(next) = next_file() {
                let scanner = match &mut scanner {
                    Some(scanner) => scanner,
                    None => scanner.insert(Scanner { redactor: secrets.redactor()?, buffer: Piece::boxed() }),
                };
                let count =
                    |more: usize| progress(files.load(Relaxed), bytes.fetch_add(more as u64, Relaxed));
                match next.and_then(|path| scanner.file(&path, &mut report.leaky, count)) {
                    Ok(()) => _ = files.fetch_add(1, Relaxed),
                    Err(error) if error.kind() == ErrorCode::Unreadable => {
                        report.unreadable.push(scanner.masked(&error.to_string())?)
                    }
                    Err(error) => return Err(error),
                }
            }
            Ok(report)
        };
        let parts: Vec<Result<Scanned>> = std::thread::scope(|scope| {
            let count = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(16));
            let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        let mut report =
            Scanned { files: files.into_inner(), bytes: bytes.into_inner(), ..Scanned::default() };
        for part in parts {
            let part = part?;
            report.leaky.extend(part.leaky);
            report.unreadable.extend(part.unreadable);
        }
        report.leaky.sort_unstable();
        report.leaky.dedup();
        report.unreadable.sort();
        Ok(report)
    }
}

struct Scanner {
    redactor: Redactor,
    buffer: Box<Piece>,
}

impl Scanner {
    /// Masks a path or a message, since a file's name may hold a secret too.
    fn masked(&mut self, text: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.redactor.redact(text.as_bytes())?).into_owned())
    }

    fn file(&mut self, path: &Path, leaky: &mut Vec<LeakyFile>, count: impl Fn(usize)) -> Result<()> {
        let unreadable = |error: io::Error| Error::io(ErrorCode::Unreadable, "read", path, &error);
        let mut source: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
        let (mut places, mut findings) = (HashMap::new(), Vec::new());
        let outcome = loop {
            let read = source.read(&mut self.buffer.0);
            let length = *read.as_ref().unwrap_or(&0);
            for seen in self.redactor.scan(&self.buffer.0[..length], length == 0)? {
                let next = places.len();
                findings.push((seen.line, *places.entry((seen.name, seen.known)).or_insert(next)));
            }
            count(length);
            if length == 0 {
                break read.map(drop).map_err(unreadable);
            }
        };
        if !findings.is_empty() {
            let mut secrets = vec![(String::new(), false); places.len()];
            for (secret, place) in places {
                secrets[place] = secret;
            }
            findings.sort_unstable_by_key(|&(line, secret)| (line, &secrets[secret]));
            findings.dedup();
            leaky.push(LeakyFile { name: self.masked(&path.to_string_lossy())?, secrets, findings });
        }
        outcome
    }
}
