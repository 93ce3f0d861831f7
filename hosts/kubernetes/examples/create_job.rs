//! `create_job POLICY NAME`: launches an agent from the pod that this runs in.

use envsieve::{Error, ErrorCode, Policy};
use envsieve_kubernetes::Adapter;
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, policy, name] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(Error::new(ErrorCode::Usage, "create_job POLICY NAME").into());
    };
    let pod = json!({ "spec": { "restartPolicy": "Never", "containers": [{ "name": "agent", "image": "agent:1" }] } });
    let template =
        serde_json::from_value(json!({ "metadata": { "name": name }, "spec": { "template": pod } }))?;

    let adapter = Adapter::in_cluster(Policy::load(policy)?).await?;
    let job = adapter.create(&template).await?;
    println!("created {}", job.metadata.name.unwrap_or_default());
    Ok(())
}
