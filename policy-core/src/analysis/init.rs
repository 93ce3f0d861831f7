//! A first policy, drawn from an environment as it is today. It holds names, and never a value.

use std::collections::BTreeSet;

use crate::environment::Variable;
use crate::failure::Result;
pub use crate::interface::Sample;
use crate::kubernetes::with_one;
use crate::pattern;
use crate::policy::{Additions, Policy, Section, presets, quote};
use crate::secret::shape;
use crate::secret::taint::Taint;

/// The names that show a preset to be in use. A cloud's keys alone do not: they may be the server's.
const SIGNS: [(&str, &[&str]); 6] = [
    (
        "toolchains@1",
        &[
            "CARGO_HOME",
            "RUSTUP_HOME",
            "GOPATH",
            "GOCACHE",
            "NPM_CONFIG_CACHE",
            "NVM_DIR",
            "PYENV_ROOT",
            "PIP_CACHE_DIR",
            "JAVA_HOME",
            "VIRTUAL_ENV",
        ],
    ),
    ("claude-code@1", &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_*"]),
    ("codex@1", &["OPENAI_API_KEY", "CODEX_*"]),
    ("gemini@1", &["GEMINI_*"]),
    ("bedrock@1", &["CLAUDE_CODE_USE_BEDROCK", "AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_BEDROCK_*"]),
    ("vertex@1", &["CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_*", "GOOGLE_GENAI_USE_VERTEXAI"]),
];

/// `wanted` are presets to use whatever the sample shows.
pub fn starter(sample: &Sample, wanted: &[String], windows: bool) -> Result<String> {
    match sample {
        Sample::Environment(environment) => write(&environment.unpack()?, &[], wanted, windows),
        Sample::Pod((pod, container)) => with_one(pod, |workload| {
            let (mut variables, mut references) = (Vec::new(), Vec::new());
            for entry in workload.container(container.as_deref())?.list("env") {
                let target = entry
                    .at(&["valueFrom", "secretKeyRef"])
                    .map(|key| format!("{}/{}", key.required("name"), key.required("key")));
                variables.push(Variable {
                    name: entry.required("name").as_bytes(),
                    value: entry.word("value").unwrap_or_default().as_bytes(),
                });
                references.push(target);
            }
            write(&variables, &references, wanted, windows)
        }),
    }
}

/// `references` has the Secret and key, if any, that each variable is read from.
fn write(
    variables: &[Variable<'_>],
    references: &[Option<String>],
    wanted: &[String],
    windows: bool,
) -> Result<String> {
    let fitting = SIGNS
        .iter()
        .filter(|(_, signs)| variables.iter().any(|variable| pattern::listed(signs, variable.name)));
    let mut chosen: Vec<String> = presets::defaults(windows).map(String::from).into();
    for preset in fitting.map(|(preset, _)| *preset).chain(wanted.iter().map(String::as_str)) {
        chosen.extend((!chosen.iter().any(|known| known == preset)).then(|| preset.to_owned()));
    }
    let policy = Policy::built_in(&Additions { allow: Vec::new(), presets: chosen.clone() }, windows)?;

    let entries = variables
        .iter()
        .enumerate()
        .map(|(at, variable)| (*variable, references.get(at).and_then(Option::as_deref)));
    let (granted, others): (Vec<_>, Vec<_>) =
        entries.partition(|(variable, _)| policy.decide_name(variable.name).kept());
    let keys: BTreeSet<_> = granted
        .iter()
        .filter_map(|(_, key)| *key)
        .filter(|key| Section::SecretKeys.fault(key).is_none() && !key.contains('*'))
        .collect();
    let (secret, plain): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|(variable, key)| key.is_some() || policy.secrecy(*variable).is_some());

    // Denying a secret would take with it any granted variable that shares its value or its name.
    let taint = Taint::new(&policy, secret.iter().map(|(variable, _)| *variable), usize::MAX);
    let shared: BTreeSet<_> =
        granted.iter().flat_map(|(variable, _)| taint.all_carried_by(variable.value)).collect();
    let in_use: BTreeSet<_> =
        granted.iter().map(|(variable, _)| variable.name.to_ascii_uppercase()).collect();
    let (spared, denied): (Vec<_>, Vec<_>) = secret.into_iter().partition(|(variable, key)| {
        shared.contains(variable.name)
            || key.is_some_and(|key| keys.contains(key))
            || in_use.contains(&variable.name.to_ascii_uppercase())
    });

    let lines = |entries: &[(Variable<'_>, Option<&str>)], before: &str, after: &str| {
        let names = entries
            .iter()
            .filter(|(variable, _)| !shape::could_be_a_value(variable.name))
            .filter_map(|(variable, _)| std::str::from_utf8(variable.name).ok());
        let names: BTreeSet<_> = names
            .filter(|name| Section::Require.fault(name).is_none() && !["_", "SHLVL", "OLDPWD"].contains(name))
            .collect();
        names.into_iter().map(|name| format!("  {before}{},{after}\n", quote(name))).collect::<String>()
    };
    let list = |words: &mut dyn Iterator<Item = &str>| words.map(quote).collect::<Vec<_>>().join(", ");
    let mut text = format!(
        "# What an agent inherits. Anything that no rule allows is withheld; `envsieve explain` shows why.\n\
         version = 1\npresets = [{}]\n\n[env]\n\
         # For review: take the # off what the agent needs. `envsieve discover` finds what it reads.\nallow = [\n{}{}]\n\
         # These look like credentials. They cannot be allowed, nor passed on under another name.\ndeny = [\n{}]\n",
        list(&mut chosen.iter().map(String::as_str)),
        lines(&plain, "# ", ""),
        lines(&spared, "# ", "  # a secret that a granted variable shares"),
        lines(&denied, "", ""),
    );
    if !keys.is_empty() {
        text += &format!(
            "\n[kubernetes]\n# Where the granted variables are read from.\nsecret_keys = [{}]\n",
            list(&mut keys.into_iter())
        );
    }
    Ok(text)
}
