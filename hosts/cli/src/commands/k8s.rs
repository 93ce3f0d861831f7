use std::path::PathBuf;

use envsieve::kubernetes::{Containers, read_manifests};
use envsieve::{ErrorCode, Policy, Result, printable};
use serde_json::{Value, json};

use crate::options::{PolicyOptions, read};
use crate::ui::{self, BAD, BOLD, DIM};
use crate::{Outcome, yaml};

#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Example:\n  helm template chart | envsieve k8s check -")]
pub enum Command {
    /// Find every way by which a credential could reach a container
    #[command(after_help = "Example:\n  helm template chart | envsieve k8s check -")]
    Check {
        /// YAML or JSON files, folders of them, or - for standard input
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        common: Common,
    },
    /// Show what an agent may inherit from a server's pod
    #[command(after_help = "Example:\n  kubectl get pod server-0 -o yaml | envsieve k8s inherit -")]
    Inherit {
        /// A pod, or any workload that holds one
        server: PathBuf,
        /// The server's container [default: the first]
        #[arg(long, value_name = "NAME")]
        container: Option<String>,
        #[command(flatten)]
        common: Common,
    },
    /// Merge that into a Job or Pod, and check the result
    #[command(
        after_help = "Example:\n  envsieve k8s job --from server.yaml agent.yaml | kubectl create -f -"
    )]
    Job {
        template: PathBuf,
        /// The server's pod, or any workload that holds one
        #[arg(long, value_name = "SERVER")]
        from: PathBuf,
        /// The template's container [default: the first]
        #[arg(long, value_name = "NAME")]
        container: Option<String>,
        /// The server's container [default: the first]
        #[arg(long, value_name = "NAME")]
        from_container: Option<String>,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
pub struct Common {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyOptions,
}

impl Common {
    fn print(&self, manifest: &Value) -> Result<Outcome> {
        if self.json {
            ui::print_json(manifest)?;
        } else {
            ui::print(&yaml::render(manifest))?;
        }
        Ok(Outcome::Clean)
    }
}

impl Command {
    pub fn execute(self) -> Result<Outcome> {
        match self {
            Self::Check { files, common } => check(&common.policy.load()?, &files, common.json),
            Self::Inherit { server, container, common } => common
                .print(&json!(common.policy.load()?.inherit_from(read(&server)?, container.as_deref())?)),
            Self::Job { template, from, container, from_container, common } => {
                let containers = Containers { agent: container, server: from_container };
                match common.policy.load()?.job_from(read(&from)?, read(&template)?, &containers) {
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorCode::WorkloadRefused
                                | ErrorCode::AllowedButWithheld
                                | ErrorCode::MissingRequired
                        ) =>
                    {
                        ui::error(&error);
                        Ok(Outcome::Findings)
                    }
                    job => common.print(&job?),
                }
            }
        }
    }
}

fn check(policy: &Policy, files: &[PathBuf], as_json: bool) -> Result<Outcome> {
    let mut manifests = Vec::new();
    for file in files {
        manifests.extend(if file == "-" { vec![read(file)?] } else { read_manifests(file)? });
    }
    let files = manifests.len();
    let findings = policy.check_manifests(manifests)?;
    if as_json {
        ui::print_json(&std::collections::BTreeMap::from([("findings", &findings)]))?;
    } else {
        let paragraphs = findings.iter().map(|found| {
            let [file, object, path, message, fix] = [&found.file, &found.object, &found.path, &found.message, &found.fix].map(|text| printable(text));
            let (line, code) = (found.line, &found.code);
            format!("{BOLD}{file}:{line}{BOLD:#}: {BAD}{code}{BAD:#}: {message}\n  {DIM}in{DIM:#}  {object} {path}\n  {DIM}fix{DIM:#} {fix}\n")
        });
        ui::print(&paragraphs.collect::<String>())?;
        ui::notice(&format!("{} in {}", ui::count(findings.len(), "finding"), ui::count(files, "file")));
    }
    Ok(Outcome::clean_if(findings.is_empty()))
}
