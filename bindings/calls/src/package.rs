//! The calls that need no policy yet.

use envsieve::{Audit, Error, ErrorCode, Policy, Result};
use envsieve_workflow::{Projects, Settings};

use crate::values::{Text, Variables};
use crate::{Answer, Extras, Handle};

#[derive(serde::Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub enum PackageCall {
    Policy {
        source: PolicySource,
        audit_file: Option<Text>,
    },
    Starter {
        env: Variables,
        pod: Option<Text>,
        server: Option<Text>,
        container: Option<String>,
        presets: Vec<String>,
    },
    Projects {
        folder: Text,
        settings: Box<Settings>,
        env: Variables,
        audit_file: Option<Text>,
    },
    #[cfg(unix)]
    InheritedDescriptors,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PolicySource {
    Path(Text),
    Text(String),
    Snapshot(Text),
    BuiltIn,
}

impl PackageCall {
    pub fn make(self, Extras { other, audit, on_alert }: Extras) -> Result<Answer> {
        let audit = |file: Option<Text>| file.map(Text::path).map(Audit::file).or(audit);
        match self {
            Self::Policy { source, audit_file } => {
                let loaded = match source {
                    PolicySource::Path(path) => Policy::load(path.path()),
                    PolicySource::Text(text) => Policy::parse(&text),
                    PolicySource::Snapshot(snapshot) => Policy::restore(&snapshot.0),
                    PolicySource::BuiltIn => Policy::default(),
                };
                let policy = match audit(audit_file) {
                    Some(audit) => {
                        loaded.map_err(|error| audit.refused(None, None, error))?.with_audit(audit)
                    }
                    None => loaded?,
                };
                Ok(Answer::Handle(Handle::Policy(policy)))
            }
            Self::Starter { server: Some(server), container, presets, .. } => {
                Answer::data(Policy::starter_for_server(server.named("server"), container, &presets)?)
            }
            Self::Starter { pod: Some(_), container: Some(_), .. } => {
                Err(Error::new(ErrorCode::Usage, "`container` goes with `server`, and not with `pod`"))
            }
            Self::Starter { pod: Some(pod), presets, .. } => {
                Answer::data(Policy::starter_for_workloads(pod.named("pod"), &presets)?)
            }
            Self::Starter { env, presets, .. } => Answer::data(Policy::starter(&env.0, &presets)?),
            Self::Projects { folder, settings, env, audit_file } => {
                let policy = other.as_ref().map(Handle::policy).transpose()?.cloned();
                let settings =
                    Settings { policy, env: Some(env.0), audit: audit(audit_file), on_alert, ..*settings };
                Ok(Answer::Handle(Handle::Projects(Projects::open(folder.path(), settings)?)))
            }
            #[cfg(unix)]
            Self::InheritedDescriptors => Answer::data(envsieve::process::inherited_descriptors()),
        }
    }
}
