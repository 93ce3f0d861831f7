use std::io::ErrorKind;
use std::path::PathBuf;

use envsieve::{Env, Environment, Error, ErrorCode, Policy, Reason, Result};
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
        let mut dotenv = Env::default();
        if self.pod.is_none() && self.from.is_none() {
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
                let offer = origin_of(".".as_ref())
                    .ok()
                    .flatten()
                    .map(|origin| Policy::offer_for_origin(&origin, &environment));
                Policy::starter_for_machine(environment, &self.preset)?
                    + &offer.transpose()?.unwrap_or_default()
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
        if self.pod.is_none() && self.from.is_none() {
            let decisions = policy.explain(Environment::current().overlay(&dotenv))?.decisions;
            let brokered = decisions.iter().filter(|one| one.reason == Reason::Brokered);
            let brokered: Vec<_> = brokered.map(|one| &*one.name).collect();
            if !brokered.is_empty() {
                ui::notice(&format!(
                    "the agent can use these keys, but not read them: {}",
                    brokered.join(", ")
                ));
            }
            let only_in_files: Vec<_> =
                brokered.into_iter().filter(|name| std::env::var_os(name).is_none()).collect();
            if !only_in_files.is_empty() {
                ui::notice(&format!(
                    "for {}, name the dotenv file with `envsieve run --env-file`",
                    only_in_files.join(", ")
                ));
            }
            let granted: Vec<_> =
                decisions.into_iter().filter(|one| one.kept && one.secret).map(|one| one.name).collect();
            if !granted.is_empty() {
                ui::notice(&format!("the agent gets these credentials: {}", granted.join(", ")));
            }
        }
        ui::notice("`envsieve explain` shows what it keeps; after an edit, run `envsieve policy trust`");
        Ok(())
    }
}
