use std::env;
use std::io::ErrorKind;
use std::path::PathBuf;

use envsieve::{Decision, Env, Environment, Error, ErrorCode, Policy, Reason, Result};
use envsieve_workflow::origin_of;

use crate::options::{EnvFiles, POLICY_FILE, read};
use crate::{masking, ui};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  envsieve policy init --preset claude-code@2")]
pub struct Init {
    #[command(flatten)]
    env: EnvFiles,
    /// Draft one that these workloads pass, such as the output of `kubectl get pods,jobs -o yaml`
    #[arg(long, value_name = "FILE", group = "cluster", conflicts_with = "env_file")]
    pod: Option<PathBuf>,
    /// Draft one that keeps this server pod's credentials from the Jobs that it launches
    #[arg(long, value_name = "SERVER", group = "cluster", conflicts_with = "env_file")]
    from: Option<PathBuf>,
    /// The server's container [default: the first]
    #[arg(long, value_name = "NAME", requires = "from", conflicts_with = "pod")]
    container: Option<String>,
    /// Use this preset whatever the environment shows
    #[arg(long, value_name = "NAME@N", value_delimiter = ',')]
    preset: Vec<String>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", visible_alias = "policy", default_value = POLICY_FILE)]
    output: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Init {
    pub fn execute(self) -> Result<()> {
        let is_for_machine = self.pod.is_none() && self.from.is_none();
        let mut dotenv = Env::default();
        if is_for_machine {
            dotenv = Env::from_dotenv_files_in(&self.output.with_file_name(""))?;
            masking::add_variables(&dotenv);
        }
        dotenv.extend(&self.env.variables()?);
        let text = match (&self.pod, &self.from) {
            (_, Some(server)) => Policy::starter_for_server(read(server)?, self.container, &self.preset)?,
            (Some(pod), None) => Policy::starter_for_workloads(read(pod)?, &self.preset)?,
            (None, None) => {
                let environment = Environment::current().set(&dotenv);
                // The offer is a convenience, so a repository that cannot be read only goes without it.
                let offer = match origin_of(".".as_ref()) {
                    Ok(Some(origin)) => Policy::offer_for_origin(&origin, &environment),
                    Ok(None) | Err(_) => Ok(String::new()),
                };
                Policy::starter_for_machine(environment, &self.preset)? + &offer?
            }
        };
        if self.output == *"-" {
            return ui::print(&text);
        }
        let save = if self.force { envsieve::save_file } else { envsieve::save_new_file };
        save(&self.output, text.as_bytes()).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                Error::new(ErrorCode::Usage, format!("{} exists", self.output.display()))
                    .help("--force replaces it")
            }
            _ => Error::io(ErrorCode::Io, "write", &self.output, &error),
        })?;
        let policy = Policy::parse(&text)?;
        super::trust::record(&envsieve::Trust::in_state_dir(&envsieve::state_dir()?), &self.output, &policy)?;
        if is_for_machine {
            mention_credentials(&policy.explain(Environment::current().overlay(&dotenv))?.decisions);
        }
        ui::notice("`envsieve explain` shows what it keeps; after an edit, run `envsieve policy trust`");
        Ok(())
    }
}

fn mention_credentials(decisions: &[Decision]) {
    let names = |is_wanted: fn(&Decision) -> bool| {
        let names: Vec<_> = decisions.iter().filter(|one| is_wanted(one)).map(|one| &*one.name).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    if let Some(names) = names(|one| one.reason == Reason::Brokered) {
        ui::notice(&format!("the agent can use these keys, but not read them: {names}"));
    }
    if let Some(names) = names(|one| one.reason == Reason::Brokered && env::var_os(&one.name).is_none()) {
        ui::notice(&format!("for {names}, name the dotenv file with `envsieve run --env-file`"));
    }
    if let Some(names) = names(|one| one.kept && one.secret) {
        ui::notice(&format!("the agent gets these credentials: {names}"));
    }
}
