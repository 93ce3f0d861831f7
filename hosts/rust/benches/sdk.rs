//! Loading, deciding and redacting through the Rust SDK. `benches/compare` has the peers.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use envsieve::Policy;

const POLICY: &str = include_str!("../../../examples/paperclip/envsieve.toml");
const NAMES: &str = include_str!("../../../examples/paperclip/expected.json");

fn token(rng: &mut fastrand::Rng) -> String {
    (0..rng.usize(20..64)).map(|_| rng.alphanumeric()).collect()
}

fn deciding(criterion: &mut Criterion) {
    let rng = &mut fastrand::Rng::with_seed(1);
    let names: serde_json::Value = serde_json::from_str(NAMES).unwrap();
    let names = ["kept", "withheld"].into_iter().flat_map(|list| names[list].as_array().unwrap());
    let value = |name: &str, rng: &mut _| {
        let is_secret = ["KEY", "TOKEN", "SECRET", "SEED"].iter().any(|word| name.ends_with(word));
        if is_secret { token(rng) } else { format!("/srv/{}", name.to_lowercase()) }
    };
    let env: Vec<_> = names.filter_map(|name| name.as_str()).map(|name| (name, value(name, rng))).collect();
    let variables = || black_box(&env).iter().map(|(name, value)| (name, value));
    let policy = Policy::parse(POLICY).unwrap();
    criterion.bench_function("load", |bench| bench.iter(|| Policy::parse(black_box(POLICY)).unwrap()));
    criterion.bench_function("filter 57", |bench| bench.iter(|| policy.filter(variables()).unwrap()));
    criterion.bench_function("explain 57", |bench| bench.iter(|| policy.explain(variables()).unwrap()));
    criterion.bench_function("new redactor", |bench| bench.iter(|| policy.redactor(variables()).unwrap()));
}

fn redacting(criterion: &mut Criterion) {
    let rng = &mut fastrand::Rng::with_seed(2);
    let secrets: Vec<_> = (0..100).map(|index| (format!("S{index}_TOKEN"), token(rng))).collect();
    let prose = [
        include_str!("../../../LICENSE"),
        include_str!("../../../Cargo.lock"),
        include_str!("../src/redactor.rs"),
    ];
    let text = prose.concat().repeat(64).into_bytes();
    let mut group = criterion.benchmark_group("100 secrets");
    group.throughput(Throughput::Bytes(text.len() as u64));

    let mut writer = Policy::default().unwrap().redactor(secrets.clone()).unwrap().writer(std::io::sink());
    group.bench_function("envsieve", |bench| {
        bench.iter(|| std::io::Write::write_all(&mut writer, &text).unwrap())
    });
    // The peer only scans, and only for the raw form.
    let peer = aho_corasick::AhoCorasick::new(secrets.iter().map(|(_, value)| value)).unwrap();
    group.bench_function("aho-corasick", |bench| bench.iter(|| peer.find_iter(&text).count()));
}

criterion_group!(benches, deciding, redacting);
criterion_main!(benches);
