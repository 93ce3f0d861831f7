//! The laws that every policy obeys, on seeded random policies and environments.

use std::collections::BTreeMap;

use fastrand::Rng;
use policy_core::environment::Environment;
use policy_core::grant::filter;
use policy_core::policy::Policy;

struct World {
    allow: Vec<String>,
    deny: Vec<String>,
    variables: Vec<(String, String)>,
    extra: String,
}

fn word(rng: &mut Rng, alphabet: &str) -> String {
    (0..rng.usize(1..5))
        .filter_map(|_| rng.choice(alphabet.as_bytes()))
        .map(|&byte| char::from(byte))
        .collect()
}

fn worlds() -> impl Iterator<Item = World> {
    let values = [
        "1",
        "() { :; }",
        "Zr8Kq2Lm9Xw4",
        "x Zr8Kq2Lm9Xw4 y",
        "WnI4S3EyTG05WHc0",
        "/usr/bin",
        "violet-anchor-19",
    ];
    (0..1500).map(move |seed| {
        let rng = &mut Rng::with_seed(seed);
        let mut patterns = |most| (0..rng.usize(0..most)).map(|_| word(rng, "ABa_**")).collect();
        let (allow, deny) = (patterns(6), patterns(3));
        let variables: BTreeMap<_, _> =
            (0..12).map(|_| (word(rng, "ABa_"), values[rng.usize(..values.len())].to_owned())).collect();
        let variables = variables.into_iter().collect();
        World { allow, deny, variables, extra: word(rng, "ABa_*") }
    })
}

fn policy(allow: &[String], deny: &[String]) -> Policy {
    Policy::parse(&format!("version = 1\n[env]\nallow = {allow:?}\ndeny = {deny:?}")).unwrap()
}

impl World {
    fn kept(&self, allow: &[String], deny: &[String]) -> Vec<u8> {
        filter(&policy(allow, deny), &Environment::of(self.variables.clone())).unwrap()
    }

    fn plus_extra(&self, rules: &[String]) -> Vec<String> {
        rules.iter().chain([&self.extra]).cloned().collect()
    }
}

fn naive_match(pattern: &[u8], name: &[u8]) -> bool {
    match pattern.split_first() {
        None => name.is_empty(),
        Some((b'*', rest)) => (0..=name.len()).any(|skipped| naive_match(rest, &name[skipped..])),
        Some((first, rest)) => name.first() == Some(first) && naive_match(rest, &name[1..]),
    }
}

fn any_match(patterns: &[String], name: &str, fold: fn(&str) -> String) -> bool {
    patterns.iter().any(|pattern| naive_match(fold(pattern).as_bytes(), fold(name).as_bytes()))
}

#[test]
fn nothing_is_kept_by_default() {
    for world in worlds() {
        assert!(!world.kept(&[], &world.deny).contains(&1));
    }
}

#[test]
fn a_plain_value_is_kept_exactly_when_allowed_and_not_denied() {
    let mut kept_some = 0;
    for world in worlds() {
        for ((name, value), kept) in world.variables.iter().zip(world.kept(&world.allow, &world.deny)) {
            let passes = any_match(&world.allow, name, str::to_owned)
                && !any_match(&world.deny, name, str::to_uppercase);
            assert!(if value == "1" { (kept == 1) == passes } else { kept == 0 || passes }, "{name}");
            kept_some += u32::from(kept);
        }
    }
    assert!(kept_some > 1000);
}

#[test]
fn order_and_repeats_change_neither_a_decision_nor_the_digest() {
    for mut world in worlds() {
        let mixed = |rules: &[String]| rules.iter().rev().chain(rules).cloned().collect::<Vec<_>>();
        let (allow, deny) = (mixed(&world.allow), mixed(&world.deny));
        assert_eq!(policy(&allow, &deny).digest(), policy(&world.allow, &world.deny).digest());
        let before = world.kept(&world.allow, &world.deny);
        world.variables.reverse();
        assert!(world.kept(&allow, &deny).iter().rev().eq(&before));
    }
}

#[test]
fn a_new_allow_removes_nothing() {
    for world in worlds() {
        let after = world.kept(&world.plus_extra(&world.allow), &world.deny);
        assert!(
            world.kept(&world.allow, &world.deny).iter().zip(after).all(|(&before, after)| before <= after)
        );
    }
}

#[test]
fn a_new_deny_grants_nothing() {
    for world in worlds() {
        let after = world.kept(&world.allow, &world.plus_extra(&world.deny));
        assert!(
            world.kept(&world.allow, &world.deny).iter().zip(after).all(|(&before, after)| before >= after)
        );
    }
}

#[test]
fn a_resolved_policy_has_its_sources_digest() {
    for world in worlds() {
        let source = policy(&world.allow, &world.deny);
        assert_eq!(Policy::parse(&source.resolved()).unwrap().digest(), source.digest());
    }
}

#[test]
fn a_nul_or_an_equals_sign_cannot_smuggle_a_variable_in() {
    let open = Policy::parse("version = 1\nenv = { allow = ['*'], deny = ['B'] }").unwrap();
    assert_eq!(
        filter(&open, &Environment::of([("A", "x\0B\0y")])).unwrap_err().code.as_str(),
        "invalid-environment"
    );
    assert_eq!(filter(&open, &Environment::of([("B=x", "y"), ("", "z"), ("A", "")])).unwrap(), [0, 0, 1]);
}

#[test]
fn on_windows_names_match_in_any_case() {
    let policy = Policy::built_in(&Default::default(), true).unwrap();
    assert_eq!(
        filter(&policy, &Environment::of([("PATH", "x"), ("systemroot", "x"), ("HOME", "x")])).unwrap(),
        [1, 1, 0]
    );
}
