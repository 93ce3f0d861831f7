//! Reads one request a line, and answers it through the Rust SDK.

use std::io;

use envsieve::kubernetes::{Containers, JobOptions};
use envsieve::{Env, Input, Policy, Result};
use envsieve_workflow::{Projects, RunRequest};
use serde_json::{Map, Value, json};

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn variables(object: &Value) -> Env {
    object.as_object().into_iter().flatten().map(|(name, value)| (name, text(value))).collect()
}

fn object(env: &Env) -> Value {
    let entries =
        env.iter().map(|(name, value)| (name.to_string_lossy().into(), json!(value.to_string_lossy())));
    entries.collect::<Map<_, _>>().into()
}

fn answer(request: &Value) -> Result<Value> {
    let policy = request["policy"].as_str().map_or_else(Policy::default, Policy::load)?;
    let policy = match request["pin"].as_str() {
        Some(pin) => policy.pin(pin)?,
        None => policy,
    };
    let env = variables(&request["env"]);
    let input = |key: &str| Input::new(key, text(&request[key]));
    Ok(match text(&request["call"]) {
        "digest" => json!(policy.digest()),
        "filter" => object(&policy.filter(&env)?),
        "explain" => json!(policy.explain(&env)?),
        "spawn" => {
            let mut command = policy.command("/usr/bin/env");
            for (name, value) in &variables(&request["set"]) {
                command.set(name, value);
            }
            let output = command.candidates(&env).output()?;
            let mut lines: Vec<_> =
                String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect();
            lines.sort();
            json!(lines)
        }
        "redact" => {
            let mut redactor =
                policy.secrets(&env)?.mask_assignments(request["assignments"] == true).redactor()?;
            let mut output = Vec::new();
            for chunk in request["chunks"].as_array().into_iter().flatten() {
                output.extend(if chunk.is_null() {
                    redactor.idle()
                } else {
                    redactor.push(text(chunk).as_bytes())
                }?);
            }
            output.extend(redactor.finish()?);
            json!(String::from_utf8_lossy(&output))
        }
        "inherit" => json!(policy.inherit_from(input("server"), request["container"].as_str())?),
        "job" => {
            let [agent, server] =
                ["container", "server_container"].map(|key| request[key].as_str().map(str::to_owned));
            let texts = request["text"].as_object().into_iter().flatten();
            let text = texts.map(|(name, value)| (name.clone(), text(value).into())).collect();
            policy.job_from(
                input("server"),
                input("template"),
                JobOptions { containers: Containers { agent, server }, text },
            )?
        }
        "check" => json!(policy.check_manifests(vec![input("workload")])?),
        "inspect" => {
            let exempt =
                request["exempt"].as_array().into_iter().flatten().map(|entry| text(entry).to_owned());
            json!(policy.inspect_manifests(vec![input("workload")], &exempt.collect::<Vec<_>>())?)
        }
        "project" => {
            let projects = Projects::open(
                text(&request["dir"]),
                serde_json::from_value(request["settings"].clone()).unwrap(),
            )?;
            let run = RunRequest::new(text(&request["slug"]), text(&request["run_id"]));
            let grant =
                projects.resolve_for_run(RunRequest { values: variables(&request["values"]), ..run })?;
            let command = request["command"].as_array().into_iter().flatten().map(text);
            json!(grant.run(command, Some(text(&request["workdir"]).as_ref()))?.0.code())
        }
        "starter" if request["server"].is_string() => {
            json!(Policy::starter_for_server(input("server"), None, &[])?)
        }
        "starter" if request["pod"].is_string() => json!(Policy::starter_for_workloads(input("pod"), &[])?),
        "starter" => json!(Policy::starter(&env, &[])?),
        "lint" => json!(policy.check()?),
        "diff" => json!(policy.diff(&Policy::parse(text(&request["newer"]))?)?),
        "discover" => json!(policy.discover(&[text(&request["folder"]).into()])?),
        "compile" => json!(std::fs::write(text(&request["output"]), policy.compile()?)?),
        "hook" => json!(policy.claude_code_hook(
            request["event"].to_string().into(),
            &(&env).into(),
            policy.secrets(&env)?
        )?),
        other => panic!("unknown call {other}"),
    })
}

fn main() -> io::Result<()> {
    for line in io::stdin().lines() {
        match answer(&serde_json::from_str(&line?)?) {
            Ok(result) => println!("{}", json!({ "result": result })),
            Err(error) => println!("{}", json!({ "error": error.code(), "message": error.to_string() })),
        }
    }
    Ok(())
}
