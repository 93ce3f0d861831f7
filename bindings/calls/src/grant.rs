//! The calls on one run's secrets.

use envsieve::Result;
use envsieve_workflow::{Grant, LauncherNames};

use crate::Answer;
use crate::run::{self, Command};
use crate::values::{Text, paths};

#[derive(serde::Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub enum GrantCall {
    Describe,
    Env,
    ChildEnv,
    Redactor,
    ConfigFile { fields: serde_json::Value },
    CheckTree { tree: Text, names: LauncherNames },
    Spawn { command: Command },
    Report { tail: Text, exit_code: Option<i32> },
    CheckOutput { tail: Text, exit_code: Option<i32> },
    Watch { pid: u32 },
    Scan { paths: Vec<Text> },
    Close,
}

impl GrantCall {
    pub fn make(self, grant: &Grant) -> Result<Answer> {
        match self {
            Self::Describe => Answer::data(grant),
            Self::Env => Ok(Answer::Variables(grant.env().clone())),
            Self::ChildEnv => Ok(Answer::Variables(grant.child_env().clone())),
            Self::Redactor => Ok(Answer::Redactor(grant.secrets().redactor()?.into())),
            Self::ConfigFile { fields } => Ok(Answer::Words(vec![grant.config_file(&fields)?.into()])),
            Self::CheckTree { tree, names } => grant.check_tree(&tree.path(), names).and_then(Answer::data),
            Self::Spawn { command } => run::hand_off(command, |invocation| grant.plan(invocation)),
            Self::Report { tail, exit_code } => Answer::data(grant.report(&tail.0, exit_code)?),
            Self::CheckOutput { tail, exit_code } => Answer::data(grant.check_output(&tail.0, exit_code)?),
            Self::Watch { pid } => Answer::data(grant.watch(pid)?),
            Self::Scan { paths: given } => Answer::data(grant.scan(&paths(given))?),
            Self::Close => {
                grant.close();
                Answer::data(())
            }
        }
    }
}
