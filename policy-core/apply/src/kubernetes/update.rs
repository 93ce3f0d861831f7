//! What an update adds to a workload. Denying what was there already would block the removal of a
//! finalizer for ever.

use policy_rules::policy::Policy;
use policy_syntax::document::Node;
use rustc_hash::{FxHashMap, FxHashSet};

use super::pod::violations_of;
use super::violation::{Breach, Violation};
use super::workload::Workload;

/// What makes a violation the same one in the old and the new object.
fn identity<'a>(violation: &Violation<'a>) -> (Option<&'a str>, Breach<'a>) {
    (violation.container.and_then(|container| container.word("name")), violation.breach.clone())
}

/// The volumes that newly added containers mount. Such a container gains access even to an old volume.
fn gained_volumes<'a>(new: Workload<'a>, old: Workload<'a>) -> FxHashSet<&'a str> {
    let known: FxHashSet<_> = old.containers().filter_map(|container| container.word("name")).collect();
    let is_added = |container: &Node<'a>| container.word("name").is_none_or(|name| !known.contains(name));
    let mounts = new.containers().filter(is_added).flat_map(|added| added.list("volumeMounts"));
    mounts.filter_map(|mount| mount.word("name")).collect()
}

pub(super) fn added_violations<'a>(
    policy: &Policy,
    new: Workload<'a>,
    old: Workload<'a>,
) -> Vec<Violation<'a>> {
    let mut violations = violations_of(policy, new, None);
    if violations.is_empty() {
        return violations;
    }
    let mut before = FxHashMap::<_, usize>::default();
    for violation in violations_of(policy, old, None) {
        *before.entry(identity(&violation)).or_insert(0) += 1;
    }
    let gained = gained_volumes(new, old);
    violations.retain(|violation| match before.get_mut(&identity(violation)) {
        Some(count @ 1..) => {
            *count -= 1;
            new.volume_of(violation.node).is_some_and(|volume| gained.contains(volume))
        }
        _ => true,
    });
    violations
}
