//! Masks envsieve's own messages. They repeat paths and arguments, and a slip may have put a secret in one.

use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use envsieve::{Env, Environment, Input, Policy, Result, Secrets};

/// What this process has learnt so far, beyond its own environment.
#[derive(Default)]
struct Known {
    variables: Env,
    policy: Option<Policy>,
    secrets: Option<Secrets>,
}

fn known() -> MutexGuard<'static, Known> {
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn add_variables(variables: &Env) {
    known().variables.extend(variables);
}

pub fn use_policy(policy: &Policy) {
    known().policy = Some(policy.clone());
}

/// The secrets of a run take the policy's place, whose instance is then free to be the redactor's.
pub fn use_secrets(secrets: &Secrets) {
    let mut known = known();
    (known.policy, known.secrets) = (None, Some(secrets.clone()));
}

/// A message may come before the command has read its `--env-file`s, or even understood its arguments.
fn variables_of_named_files() -> Env {
    let arguments: Vec<_> =
        std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let paths = arguments.windows(2).filter_map(|pair| match &*pair[0] {
        "--env-file" => Some(Path::new(&pair[1])),
        _ => pair[1].strip_prefix("--env-file=").map(Path::new),
    });
    let mut variables = Env::default();
    // A pipe can be read only once, and may keep us waiting.
    for path in paths.filter(|path| path.is_file()) {
        variables.extend(&Input::read(path).and_then(|file| Env::from_dotenv(&file)).unwrap_or_default());
    }
    variables
}

/// Fails if there is no redactor to be had, and then `text` must not be shown.
pub fn masked(text: &str) -> Result<String> {
    let known = known();
    let environment = Environment::current().beside(&known.variables).beside(&variables_of_named_files());
    let mut secrets = Policy::default()?.secrets(environment.clone())?;
    if let Some(policy) = &known.policy {
        secrets = secrets.and(policy.secrets(environment)?);
    }
    if let Some(more) = &known.secrets {
        secrets = secrets.and(more.clone());
    }
    Ok(String::from_utf8_lossy(&secrets.redactor()?.redact(text.as_bytes())?).into_owned())
}
