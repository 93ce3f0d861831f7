//! Looks through files for secrets that were left there.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::files::{Walk, files_under};
use crate::redactor::Piece;
use crate::{Error, ErrorCode, Leak, LeakCode, Redactor, Result, ScanReport, Secrets};

impl Secrets {
    /// Scans files and folders in parallel, hidden and git-ignored files included; `-` is standard
    /// input. Links inside a folder are not followed. `progress` gets the files and bytes so far.
    pub fn scan(&self, paths: &[PathBuf], progress: impl Fn(u64, u64) + Sync) -> Result<ScanReport> {
        for path in paths.iter().filter(|path| *path != "-") {
            path.metadata().map_err(|error| Error::io(ErrorCode::Unreadable, "read", path, &error))?;
        }
        let secrets = self.clone().mask_assignments(true);
        let walk = Mutex::new(paths.iter().flat_map(|path| files_under(path, Walk::Contained)));
        let (files, bytes) = (AtomicU64::new(0), AtomicU64::new(0));
        let work = || {
            let mut scanner = None;
            let mut report = empty_report();
            while let Some(next) = walk.lock().ok().and_then(|mut walk| walk.next()) {
                let scanner = match &mut scanner {
                    Some(scanner) => scanner,
                    None => scanner.insert(Scanner { redactor: secrets.redactor()?, buffer: Piece::boxed() }),
                };
                let count =
                    |more: usize| progress(files.load(Relaxed), bytes.fetch_add(more as u64, Relaxed));
                match next.and_then(|path| scanner.file(&path, &mut report.findings, count)) {
                    Ok(()) => drop(files.fetch_add(1, Relaxed)),
                    Err(error) if error.kind() == ErrorCode::Unreadable => {
                        report.unreadable.push(scanner.masked(&error.to_string())?)
                    }
                    Err(error) => return Err(error),
                }
            }
            Ok(report)
        };
        let parts: Vec<Result<ScanReport>> = std::thread::scope(|scope| {
            let count = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(16));
            let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        let mut report =
            ScanReport { files: files.into_inner(), bytes: bytes.into_inner(), ..empty_report() };
        for part in parts {
            let part = part?;
            report.findings.extend(part.findings);
            report.unreadable.extend(part.unreadable);
        }
        report.findings.sort_by(|a, b| (&a.file, a.line, &a.name).cmp(&(&b.file, b.line, &b.name)));
        report.findings.dedup();
        report.unreadable.sort();
        Ok(report)
    }
}

fn empty_report() -> ScanReport {
    ScanReport { findings: Vec::new(), files: 0, bytes: 0, unreadable: Vec::new() }
}

struct Scanner {
    redactor: Redactor,
    buffer: Box<Piece>,
}

impl Scanner {
    /// A file's name may hold a secret too.
    fn masked(&mut self, text: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.redactor.redact(text.as_bytes())?).into_owned())
    }

    fn file(&mut self, path: &Path, findings: &mut Vec<Leak>, count: impl Fn(usize)) -> Result<()> {
        let unreadable = |error: io::Error| Error::io(ErrorCode::Unreadable, "read", path, &error);
        let mut source: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
        let mut sightings = Vec::new();
        let outcome = loop {
            let read = source.read(&mut self.buffer.0);
            let length = *read.as_ref().unwrap_or(&0);
            sightings.extend(self.redactor.scan(&self.buffer.0[..length], length == 0)?);
            count(length);
            if length == 0 {
                break read.map(drop).map_err(unreadable);
            }
        };
        if !sightings.is_empty() {
            let file = self.masked(&path.to_string_lossy())?;
            findings.extend(sightings.into_iter().map(|seen| {
                let code = if seen.known { LeakCode::KnownSecret } else { LeakCode::Assignment };
                Leak { file: file.clone(), line: seen.line, name: seen.name, code }
            }));
        }
        outcome
    }
}
