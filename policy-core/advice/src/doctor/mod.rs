//! Reports what an agent can still reach on a machine, with remedies. The report holds names, never values.

mod files;
mod model;

use std::collections::BTreeSet;

use policy_apply::broker::is_from_broker;
use policy_rules::pattern;
use policy_rules::policy::{Policy, Section};
use policy_secrets::secret::{label, secrecy};
use policy_types::environment::Variable;
use policy_types::failure::Result;
use policy_types::interface::{Diagnosis, DiagnosisCode, DoctorReport, Examination, ExposureCode};

use crate::init::known_routes;
use files::readable_files;

/// Sockets through which an agent can get around the policy, and what each lets it do.
const SOCKETS: [(&[&str], &str); 7] = [
    (
        &[
            "*/docker.sock",
            "*/podman.sock",
            "*/containerd.sock",
            "*/crio.sock",
            "*/lxd/unix.socket",
            "*/incus/unix.socket",
        ],
        "starts containers, which can read any file and any other container's environment",
    ),
    (
        &["/run/user/*/bus", "/run/user/*/systemd/private"],
        "starts processes outside the policy, with your environment",
    ),
    (&["*/tmux-*/*", "*/screen/S-*"], "starts a shell outside the policy, with your environment"),
    (&["*/cc-daemon-*/control.sock"], "starts Claude Code outside the policy, with your environment"),
    (&["*/cc-socks/*", "*/cc-socks-*/*"], "takes messages for a Claude Code that is outside the policy"),
    (
        &["*/codex-daemon-*/*", "*/app-server-control/*"],
        "leads to Codex's daemon, which runs commands outside the policy, with your environment",
    ),
    (
        &["*/ssh-*/agent.*", "*/.ssh/agent/*", "*/keyring/ssh", "*ssh-agent*", "*/S.gpg-agent*"],
        "signs with your keys",
    ),
];

fn diagnosis(
    code: DiagnosisCode,
    name: impl Into<String>,
    message: impl Into<String>,
    remedy: &str,
) -> Diagnosis {
    Diagnosis { code, name: name.into(), message: message.into(), remedy: remedy.into() }
}

/// Judges what a process that was started under this policy could see.
pub fn diagnose(policy: &Policy, seen: &Examination) -> Result<DoctorReport> {
    let received = seen.received.unpack()?;
    let (mut findings, mut notes) = (Vec::new(), Vec::new());
    match isolation(&seen.isolation) {
        Ok(note) => notes.push(note),
        Err(finding) => findings.push(finding),
    }
    if !seen.is_trusted {
        let remedy = "review it, then run `envsieve policy trust`";
        findings.push(diagnosis(
            DiagnosisCode::UntrustedPolicy,
            "envsieve.toml",
            "is not trusted, so `run` refuses it",
            remedy,
        ));
    }
    let (model_findings, model_notes) = model::diagnoses(&seen.model);
    findings.extend(model_findings);
    notes.extend(model_notes);
    findings.extend(files::refusals(seen));
    findings.extend(brought_back(policy, seen, &received)?);
    findings.extend(readable_files(policy, seen, &received));
    notes.extend(files::left_open(seen));
    findings.extend(from_probe(seen));
    findings.extend(seen.sockets.iter().filter_map(|path| socket(path, seen)));
    for (file, why) in &seen.hook_faults {
        let remedy = "mend that, or put envsieve on PATH and run `envsieve hook claude-code --install` again";
        findings.push(diagnosis(DiagnosisCode::BrokenHook, file, format!("has a hook, but {why}"), remedy));
    }
    let granted = received.iter().filter(|variable| {
        holds_secret(policy, **variable) && !is_from_broker(policy, variable.name, &received)
    });
    for variable in granted {
        let (name, message) = (label(variable.name), "is granted, so the agent can read it");
        notes.push(if let Some(routes) = known_routes(*variable, &received) {
            let remedy = format!("add a [[broker]] entry for it, with to = {routes:?} or narrower routes");
            let message = format!("{message}, and it could be brokered");
            diagnosis(DiagnosisCode::CouldBeBrokered, name, message, &remedy)
        } else {
            let remedy = "give it a [[broker]] entry, or add it to `deny` if the agent does not need it";
            diagnosis(DiagnosisCode::GrantedKey, name, message, remedy)
        });
    }
    Ok(DoctorReport { policy: policy.digest(), isolation: seen.isolation.clone(), findings, notes })
}

fn holds_secret(policy: &Policy, variable: Variable<'_>) -> bool {
    !variable.value.is_empty() && secrecy(policy, variable).is_some()
}

/// Reports the withheld secrets and denied names that a shell's start-up files set again.
fn brought_back(policy: &Policy, seen: &Examination, received: &[Variable<'_>]) -> Result<Vec<Diagnosis>> {
    let mut names = BTreeSet::new();
    for shell in seen.shells.iter().flatten() {
        for variable in shell.unpack()? {
            let is_given =
                received.iter().any(|given| (given.name, given.value) == (variable.name, variable.value));
            let is_denied = !variable.value.is_empty() && policy.lists(Section::Deny, variable.name);
            let is_withheld = !policy.decide_inherited_name(variable.name).kept();
            if !is_given && is_withheld && (is_denied || holds_secret(policy, variable)) {
                names.insert(label(variable.name));
            }
        }
    }
    let remedy =
        "set it by a plain assignment, which envsieve can filter, or not in your shell's start-up files";
    let message = "is withheld, but comes back through your shell's start-up files";
    let mut findings: Vec<_> =
        names.into_iter().map(|name| diagnosis(DiagnosisCode::LoginShell, name, message, remedy)).collect();
    if seen.shells.iter().any(Option::is_none) {
        let message = "did not answer, so what it brings back is not known";
        let remedy = "see that `$SHELL -l -c env` and `$SHELL -i -c env` end without a terminal";
        findings.push(diagnosis(DiagnosisCode::LoginShell, "SHELL", message, remedy));
    }
    Ok(findings)
}

/// A note if there is isolation, and a finding if not.
fn isolation(name: &str) -> std::result::Result<Diagnosis, Diagnosis> {
    let say = |message, remedy| diagnosis(DiagnosisCode::Isolation, name, message, remedy);
    let lacking = |remedy| Err(say("so the agent can read other processes' environments", remedy));
    match name {
        "off" => lacking("take `isolate = \"off\"` out of the policy"),
        "unavailable" => {
            lacking("run the agent on Linux with Landlock or user namespaces, or in a container")
        }
        _ => Ok(say(
            "keeps the agent from other processes",
            "to refuse a system without it, set `isolate = \"required\"`",
        )),
    }
}

fn from_probe(seen: &Examination) -> Vec<Diagnosis> {
    let remedy = "`envsieve explain` shows the rule; `envsieve probe` checks again from inside";
    let findings = seen.probe.findings.iter().filter(|found| found.code != ExposureCode::ReadableFile);
    findings.map(|found| diagnosis(DiagnosisCode::Probe, &found.name, &found.message, remedy)).collect()
}

fn socket(path: &str, seen: &Examination) -> Option<Diagnosis> {
    let (_, what) = SOCKETS
        .iter()
        .find(|(patterns, _)| patterns.iter().any(|one| pattern::matches(one.as_bytes(), path.as_bytes())))?;
    let remedy = files::if_covers_work(seen, "add it to `hide` under [files]");
    Some(diagnosis(DiagnosisCode::OpenSocket, path, format!("is open, and {what}"), remedy))
}

#[cfg(test)]
mod tests {
    use policy_types::environment::Environment;
    use policy_types::interface::{FilePlace, SeenFile};

    use super::*;

    const TOKEN: &str = "Zr8Kq2Lm9Xw4Tb7Yc1Vd";

    fn findings(seen: Examination) -> Vec<(DiagnosisCode, String)> {
        let policy = Policy::parse("version = 1\nenv.allow = ['AGENT_KEY']").unwrap();
        let report =
            diagnose(&policy, &Examination { isolation: "landlock".into(), is_trusted: true, ..seen })
                .unwrap();
        report
            .findings
            .into_iter()
            .map(|found| (found.code, format!("{} {}", found.name, found.message)))
            .collect()
    }

    fn file(path: &str, place: FilePlace, content: &str) -> Examination {
        let files = vec![SeenFile { path: path.into(), place, content: content.into() }];
        Examination { files, ..Examination::default() }
    }

    #[test]
    fn a_kept_name_is_the_agents_own_only_in_the_work_tree() {
        let content = format!("AGENT_KEY={TOKEN}\nnot an assignment\nPORT=3000");
        assert_eq!(findings(file(".env", FilePlace::Tracked, &content)), []);
        let found = findings(file(".env", FilePlace::Elsewhere, &content));
        assert_eq!(found, [(DiagnosisCode::OtherProject, ".env can be read, and holds AGENT_KEY".into())]);
    }

    #[test]
    fn a_git_config_is_reported_for_a_credential_alone() {
        let count = |config: &str| findings(file(".git/config", FilePlace::Untracked, config)).len();
        let plain = "[remote \"origin\"]\n\turl = git@git.test:acme/shop.git\n[user]\n\tsigningkey = 4AEE18F83AFDEB23\n[credential]\n\thelper = store";
        assert_eq!(count(plain), 0);
        assert_eq!(count(&format!("\turl = https://dev:{TOKEN}@git.test/shop")), 1);
        assert_eq!(count(&format!("[url \"https://dev:{TOKEN}@git.test/\"]")), 1);
        assert_eq!(count(&format!("\textraheader = AUTHORIZATION: basic {TOKEN}")), 1);
    }

    #[test]
    fn of_what_a_shell_adds_only_secrets_are_reported() {
        let shells = vec![Some(Environment::of([("NVM_DIR", "/opt/nvm"), ("NPM_TOKEN", TOKEN)]))];
        let found = findings(Examination { shells, ..Examination::default() });
        assert!(matches!(&found[..], [(DiagnosisCode::LoginShell, text)] if text.starts_with("NPM_TOKEN ")));
    }
}
