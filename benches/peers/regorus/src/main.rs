//! `regorus-peer REGO ENV_JSON`: prints the seconds that one filter takes, and the kept names.

use std::collections::BTreeMap;
use std::time::Instant;

use regorus::{Engine, Value};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, rego, env] = &std::env::args().collect::<Vec<_>>()[..] else { return Err("usage".into()) };
    let env: BTreeMap<String, String> = serde_json::from_slice(&std::fs::read(env)?)?;
    let mut engine = Engine::new();
    engine.add_policy_from_file(rego)?;
    let mut filter = || {
        let variables =
            env.iter().map(|(name, value)| (Value::from(name.as_str()), Value::from(value.as_str())));
        engine.set_input(Value::from(variables.collect::<BTreeMap<_, _>>()));
        engine.eval_rule("data.filter.kept".to_owned())
    };
    let mut rounds = Vec::new();
    for _ in 0..9 {
        let started = Instant::now();
        (0..200).try_for_each(|_| filter().map(drop))?;
        rounds.push(started.elapsed().as_secs_f64() / 200.0);
    }
    rounds.sort_by(f64::total_cmp);
    println!("{}", serde_json::json!({ "seconds": rounds[4], "answer": filter()? }));
    Ok(())
}
