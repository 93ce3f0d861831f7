//! The files in which an agent can still read a secret.

use std::collections::BTreeSet;

use policy_rules::policy::Policy;
use policy_secrets::secret::label;
use policy_secrets::secret::shape::is_random;
use policy_syntax::dotenv::DotenvFile;
use policy_types::environment::Variable;
use policy_types::interface::{
    CoveredFile, Diagnosis, DiagnosisCode, Examination, FileKind, FilePlace, FileReason, SeenFile,
};

use super::{diagnosis, holds_secret};
use crate::probe::can_be_read;

const UNTRACK: &str =
    "`git rm --cached` the file and ignore it, and rotate each secret that was ever committed";

const NEEDS_COVERS: &str = "covers need Linux with user namespaces, and an `isolate` that is not \"off\"";

/// `remedy`, which relies on a cover, or else what it takes to have covers.
pub(super) fn if_covers_work(seen: &Examination, remedy: &'static str) -> &'static str {
    if seen.can_cover && seen.isolation != "off" { remedy } else { NEEDS_COVERS }
}

/// A finding for each reason why `run` refuses to start on a system that cannot cover.
pub(super) fn refusals(seen: &Examination) -> impl Iterator<Item = Diagnosis> {
    let remedy = seen.refusals.iter().find_map(|(_, help)| help.as_deref()).unwrap_or(NEEDS_COVERS);
    seen.refusals.iter().map(move |(why, _)| {
        diagnosis(DiagnosisCode::SecretFile, "run", format!("refuses to start: {why}"), remedy)
    })
}

fn is_git_config(path: &str) -> bool {
    path.ends_with(".git/config")
}

/// The files whose secrets can still be read because no cover (a mount that filters or hides a file) applies.
fn uncovered(seen: &Examination) -> impl Iterator<Item = &CoveredFile> {
    seen.uncovered.iter().filter(|file| match file.kind {
        FileKind::State | FileKind::SocketFolder | FileKind::Socket => false,
        // A path under `hide` is listed even when it is covered, so it counts only where there are no covers.
        FileKind::Hidden => file.reason == FileReason::IsolationOff || !seen.can_cover,
        _ => true,
    })
}

/// A note on each file that the policy leaves open on purpose.
pub(super) fn left_open(seen: &Examination) -> Vec<Diagnosis> {
    let note = |file: &CoveredFile| {
        let remedy = match file.reason {
            FileReason::Exposed => "if the agent does not need it, take it out of `expose`",
            FileReason::Selected => {
                "the policy lists a variable that selects it; to close it, add it to `hide`"
            }
            _ => return None,
        };
        Some(diagnosis(DiagnosisCode::SecretFile, &file.path, can_be_read(&file.withheld), remedy))
    };
    uncovered(seen).filter_map(note).collect()
}

pub(super) fn readable_files(
    policy: &Policy,
    seen: &Examination,
    received: &[Variable<'_>],
) -> Vec<Diagnosis> {
    let mut judged: BTreeSet<_> = left_open(seen).into_iter().map(|note| note.name).collect();
    let read = seen.files.iter().filter(|file| judged.insert(file.path.clone()));
    let mut findings: Vec<_> = read.filter_map(|file| in_file(policy, file, seen, received)).collect();
    for file in uncovered(seen).filter(|file| !judged.contains(&file.path)) {
        let (code, remedy) = match file.reason {
            FileReason::Tracked => (DiagnosisCode::TrackedSecret, UNTRACK),
            _ => (DiagnosisCode::SecretFile, NEEDS_COVERS),
        };
        findings.push(diagnosis(code, &file.path, can_be_read(&file.withheld), remedy));
    }
    findings
}

fn in_file(
    policy: &Policy,
    file: &SeenFile,
    seen: &Examination,
    received: &[Variable<'_>],
) -> Option<Diagnosis> {
    let names = if is_git_config(&file.path) {
        git_credentials(&file.content)
    } else {
        dotenv_secrets(policy, file, received)
    };
    let (code, remedy) = match file.place {
        _ if names.is_empty() => return None,
        FilePlace::Elsewhere => {
            (DiagnosisCode::OtherProject, if_covers_work(seen, "add its folder to `hide` under [files]"))
        }
        _ if is_git_config(&file.path) => {
            (DiagnosisCode::GitConfig, "take the credential out, and use a credential helper or SSH")
        }
        FilePlace::Tracked => (DiagnosisCode::TrackedSecret, UNTRACK),
        FilePlace::Untracked => (
            DiagnosisCode::SecretFile,
            if_covers_work(seen, "add it to `filter` under [files], or move it out of the work tree"),
        ),
    };
    Some(diagnosis(code, &file.path, can_be_read(&Vec::from_iter(names)), remedy))
}

/// The names of the secrets in a dotenv file that the agent is not meant to have. A name that the policy
/// keeps is the agent's own in the work tree, but not in another project.
fn dotenv_secrets(policy: &Policy, file: &SeenFile, received: &[Variable<'_>]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for assignment in DotenvFile::read("", &String::from_utf8_lossy(&file.content), is_random).assignments() {
        let variable = Variable { name: assignment.name.as_bytes(), value: assignment.value.as_bytes() };
        let is_agents = received.iter().any(|given| given.value == variable.value)
            || (file.place != FilePlace::Elsewhere && policy.decide_inherited_name(variable.name).kept());
        if !is_agents && holds_secret(policy, variable) {
            names.insert(label(variable.name));
        }
    }
    names
}

/// The keys of a git config that hold a credential, such as a remote's `url` or an `extraheader`.
fn git_credentials(config: &[u8]) -> BTreeSet<String> {
    let text = String::from_utf8_lossy(config);
    // A section's own name may be a URL too, as in `[url "https://…"]`.
    let entries = text
        .lines()
        .filter_map(|line| line.split_once(if line.trim_start().starts_with('[') { '"' } else { '=' }));
    let entries = entries
        .map(|(key, value)| (key.trim_matches([' ', '\t', '[']), value.trim_matches([' ', '\t', '"', ']'])));
    let is_secret = |&(key, value): &(&str, &str)| {
        key != "signingkey" && policy_secrets::secret::looks_secret(key.as_bytes(), value.as_bytes())
    };
    entries.filter(is_secret).map(|(key, _)| format!("a credential in `{}`", label(key))).collect()
}
