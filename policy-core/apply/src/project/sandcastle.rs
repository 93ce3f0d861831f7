//! Sandcastle is a Node library that runs an agent in a sandbox. This module checks the variables that it
//! would pass on besides the grant, and writes the config file for its launchers.

use policy_rules::pattern::PatternSet;
use policy_rules::policy::Policy;
use policy_secrets::secret::label;
use policy_syntax::document::Input;
use policy_types::environment::Environment;
use policy_types::failure::{Problem, Result, refuse};
use policy_types::interface::{ErrorCode, SandcastleVariables, Secret};
use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};

use super::grant::secret_for_being_granted;
use super::manifest::ALWAYS_SKIPPED;
use super::open::OpenManifest;
use super::vercel::is_absent;
use crate::grant::secrets_of;
use crate::read;

const REFUSED: ErrorCode = ErrorCode::SandcastleRefused;

/// For a launcher that has only the config file: checks its variables, and returns what to mask. In
/// `environment`, the `launcher` variables are those from the config file.
pub fn adopt_config(
    policy: &Policy,
    variables: &SandcastleVariables,
    environment: &Environment,
) -> Result<Vec<Secret>> {
    check_variables(policy, &PatternSet::new(ALWAYS_SKIPPED.iter().copied(), true), variables)?;
    let granted = environment.unpack()?.into_iter().skip(environment.candidates as usize);
    let mut secrets = secrets_of(policy, environment)?;
    secrets.extend(granted.filter_map(|variable| secret_for_being_granted(policy, variable)));
    Ok(secrets)
}

/// Fails if Sandcastle would pass on a variable that it must not. `spoken_of` are the names that may
/// reach the agent only through the grant.
fn check_variables(policy: &Policy, spoken_of: &PatternSet, variables: &SandcastleVariables) -> Result<()> {
    let may_pass = |name: &[u8]| policy.decide_set_name(name).kept() && spoken_of.find(name).is_none();
    let granted: FxHashSet<_> = variables.granted.iter().map(String::as_bytes).collect();
    let mut problems = Vec::new();
    if let Some(file) = &variables.dotenv {
        for variable in read::dotenv(&file.name, &file.content, &Environment::default())?.unpack()? {
            let is_granted = granted.contains(variable.name);
            let why = match variable.value {
                value if is_granted && !is_absent(value) => {
                    "has a value on disk, beside the one that is granted"
                }
                // Sandcastle would read each of its lines as an assignment.
                value if value.contains(&b'\n') => "spans several lines",
                _ if is_granted || may_pass(variable.name) => continue,
                _ => "is not granted, and Sandcastle would pass it on all the same",
            };
            problems.push(
                Problem::new(format!("{} {why}", label(variable.name)))
                    .in_file(&file.name)
                    .help("remove its line"),
            );
        }
    }
    let in_sandbox: FxHashSet<_> = variables.sandbox_names.iter().collect();
    let agent = variables.agent_names.iter().map(|name| (name, in_sandbox.contains(name)));
    for (name, is_in_both) in agent.chain(variables.sandbox_names.iter().map(|name| (name, false))) {
        if is_in_both || granted.contains(name.as_bytes()) {
            let message = format!(
                "{} is given twice among the grant, agent.env and sandbox.env, which Sandcastle refuses",
                label(name)
            );
            problems.push(Problem::new(message).help("leave it in one place"));
        } else if !may_pass(name.as_bytes()) {
            let problem =
                Problem::new(format!("{} is in agent.env or sandbox.env, but is not granted", label(name)));
            problems.push(problem.help("list it under `set` in the base policy"));
        }
    }
    refuse(REFUSED, problems)
}

impl OpenManifest {
    /// Fails if Sandcastle would pass on more than the grant and the base policy allow.
    pub fn check_sandcastle(&self, variables: &SandcastleVariables) -> Result<()> {
        check_variables(&self.base, &self.manifest.names(), variables)
    }

    /// The config file's text: the caller's `fields`, a JSON object, with the grant as `agent.env`.
    pub fn sandcastle_config(&self, grant: &Environment, fields: &Input) -> Result<String> {
        let file = read::document(&fields.name, &fields.content, REFUSED)?;
        let document = file.json()?;
        let root = document.root();
        let own = |part: &str| root.at(&[part, "env"]).into_iter().flat_map(|env| env.entries());
        let [agent_names, sandbox_names] =
            ["agent", "sandbox"].map(|part| own(part).map(|entry| entry.key().to_owned()).collect());
        file.verdict()?;

        let mut env = Map::new();
        for variable in grant.unpack()? {
            let value = std::str::from_utf8(variable.value).map_err(|_| {
                Problem::new(format!("{} is not UTF-8, so JSON cannot hold it", label(variable.name)))
                    .fail(REFUSED)
            })?;
            env.insert(String::from_utf8_lossy(variable.name).into(), value.into());
        }
        let granted = env.keys().cloned().collect();
        self.check_sandcastle(&SandcastleVariables { granted, dotenv: None, agent_names, sandbox_names })?;

        let mut config =
            json!({ "agent": { "name": "claude-code", "env": env }, "sandbox": { "name": "docker" } });
        merge(&mut config, root.to_json());
        Ok(format!("{config:#}\n"))
    }
}

fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            for (key, value) in more {
                merge(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (_, Value::Null) => {}
        (into, more) => *into = more,
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{input, open};
    use super::*;

    #[test]
    fn sandcastles_env_file_may_name_a_granted_variable_but_hold_no_value_for_it() {
        let passes = |dotenv: &str| {
            let variables = SandcastleVariables {
                granted: vec!["A".into()],
                dotenv: Some(input(dotenv)),
                ..SandcastleVariables::default()
            };
            open(&[("A", "blocker"), ("B", "skip")]).check_sandcastle(&variables).is_ok()
        };
        assert_eq!(["A=", "A=1", "B=", "VERCEL_TOKEN="].map(passes), [true, false, false, false]);
    }
}
