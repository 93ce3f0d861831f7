//! Gathers what an agent can see of its surroundings, for the component to judge.

use std::fs;
use std::path::Path;

use crate::sandbox::wit::policies::Observation;
use crate::{Env, Environment, Policy, ProbeReport, Result};

const TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

impl Policy {
    /// Verifies this process from inside: what it received, what it should not have, and what else
    /// it can read.
    pub fn probe(&self) -> Result<ProbeReport> {
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
            let pid: u32 =
                entry.file_name().to_str()?.parse().ok().filter(|&pid| pid != std::process::id())?;
            readable_process(pid, &entry.path())
        });
        let observation = Observation {
            received: Environment::current().pack(),
            processes: processes.map(|(name, env)| (name, Environment::of(env).pack())).collect(),
            files: self.readable_files()?,
            tokens: fs::read(TOKEN).map(|token| (TOKEN.to_owned(), token)).into_iter().collect(),
        };
        Ok(self.call(|guest, store, this| guest.call_probe(store, this, &observation))??)
    }
}

fn readable_process(pid: u32, folder: &Path) -> Option<(String, Env)> {
    let environ = fs::read(folder.join("environ")).ok()?;
    let entries = environ.split(|&byte| byte == 0).filter_map(|entry| {
        let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        Some([name, b"\0", &value[1..], b"\0"].concat())
    });
    let command = fs::read_to_string(folder.join("comm")).unwrap_or_default();
    Some((format!("{pid} ({})", command.trim_end()), Env::unpack(&entries.collect::<Vec<_>>().concat())))
}
