//! Masks envsieve's own messages. They repeat paths and arguments, and a slip may have put a secret in one.

use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use envsieve::{Env, Environment, Input, Policy, Result, Secrets};

/// The sources of secrets that this process has loaded so far, beyond its own environment.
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

/// Masks with a run's secrets from now on. The policy is dropped so that the redactor can reuse its instance.
pub fn use_secrets(secrets: &Secrets) {
    let mut known = known();
    (known.policy, known.secrets) = (None, Some(secrets.clone()));
}

/// The variables of each `--env-file` on the command line. They are read here because an error may be printed
/// before the command has read those files, or even parsed its arguments.
fn variables_of_named_files() -> Env {
    let arguments: Vec<_> =
        std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let paths = arguments.windows(2).filter_map(|pair| match &*pair[0] {
        "--env-file" => Some(Path::new(&pair[1])),
        _ => pair[1].strip_prefix("--env-file=").map(Path::new),
    });
    let mut variables = Env::default();
    // Skip pipes: a pipe can be read only once, and reading it may block.
    for path in paths.filter(|path| path.is_file()) {
        variables.extend(&Input::read(path).and_then(|file| Env::from_dotenv(&file)).unwrap_or_default());
    }
    variables
}

/// Masks every known secret in `text`. If this fails, `text` must not be shown.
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
