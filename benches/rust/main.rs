//! `bench-runner filter POLICY ENV`, `redact SECRETS TEXT CHUNK`, `mask SECRETS BODY` or `spawn ours|own ENV`:
//! prints the median seconds, and the answer.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use envsieve::{Masker, Policy};
use serde_json::json;

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

fn variables(path: &str) -> Fallible<BTreeMap<String, String>> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

fn median(calls: u32, mut work: impl FnMut() -> envsieve::Result<()>) -> Fallible<f64> {
    let mut rounds = Vec::new();
    for _ in 0..5 {
        let started = Instant::now();
        (0..calls).try_for_each(|_| work())?;
        rounds.push(started.elapsed().as_secs_f64() / f64::from(calls));
    }
    rounds.sort_by(f64::total_cmp);
    Ok(rounds[2])
}

fn main() -> Fallible<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (seconds, answer) = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["filter", policy, env] => {
            let (policy, env) = (Policy::load(policy)?, variables(env)?);
            let kept: BTreeMap<_, _> = policy
                .filter(&env)?
                .iter()
                .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
                .collect();
            (median(10_000, || policy.filter(black_box(&env)).map(drop))?, json!(kept))
        }
        ["redact", secrets, text, chunk] => {
            let (mut redactor, text, chunk) =
                (Policy::default()?.redactor(variables(secrets)?)?, std::fs::read(text)?, chunk.parse()?);
            let markers =
                redactor.redact(&text)?.windows(10).filter(|window| window == b"[redacted:").count();
            (
                median(1, || {
                    text.chunks(chunk)
                        .try_for_each(|chunk| redactor.push(chunk).map(|shown| drop(black_box(shown))))
                })?,
                json!(markers),
            )
        }
        ["mask", secrets, body] => {
            let secrets = Policy::default()?.secrets(variables(secrets)?)?;
            let (mut masker, body) = (Masker::new(&secrets, &[], Path::new("."))?, std::fs::read(body)?);
            let (mut masked, mut rounds) = (Vec::new(), Vec::new());
            for _ in 0..50 {
                masked.clone_from(&body);
                let started = Instant::now();
                masker.mask_request(&mut masked)?;
                rounds.push(started.elapsed().as_secs_f64());
            }
            rounds.sort_by(f64::total_cmp);
            (rounds[25], json!(masked.windows(18).filter(|window| window == b"[redacted:SERVICE_").count()))
        }
        #[cfg(unix)]
        ["spawn", kind, env] => {
            let (policy, env) = (Policy::default()?, variables(env)?);
            let spawn = || match kind {
                "ours" => policy.command("true").candidates(&env).output(),
                _ => Ok(std::process::Command::new("true").env_clear().envs(&env).output()?),
            };
            (median(30, || spawn().map(drop))?, json!(spawn()?.status.code()))
        }
        _ => return Err("usage".into()),
    };
    println!("{}", json!({ "seconds": seconds, "answer": answer }));
    Ok(())
}
