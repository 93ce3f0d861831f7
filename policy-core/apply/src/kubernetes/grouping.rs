//! Reports once what a controller and each of its pods have in common.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Finding;
use super::object::Object;
use super::violation::Violation;

/// How many owners are followed upwards, as from a pod to its Job to a CronJob. The limit also ends a cycle.
const LONGEST_CHAIN: usize = 4;

/// An object's namespace, which is empty if it names none, and its title.
type ObjectId = (String, String);

/// The findings of one file.
#[derive(Default)]
pub(super) struct Grouping {
    owners: FxHashMap<ObjectId, ObjectId>,
    /// Each object that has findings.
    objects: Vec<(ObjectId, Vec<Finding>)>,
}

impl Grouping {
    pub(super) fn add(&mut self, object: Object<'_>, violations: &[Violation<'_>]) {
        if violations.is_empty() {
            return;
        }
        let (namespace, title) = (object.metadata("namespace").unwrap_or("").to_owned(), object.title());
        let findings = violations.iter().map(|violation| violation.finding(object.node, &title)).collect();
        let id = (namespace.clone(), title);
        if let Some(owner) = object.owner_title() {
            self.owners.insert(id.clone(), (namespace, owner));
        }
        self.objects.push((id, findings));
    }

    pub(super) fn finish(self) -> Vec<Finding> {
        let Self { owners, objects } = self;
        let top_owner =
            |id| std::iter::successors(owners.get(id), |id| owners.get(*id)).take(LONGEST_CHAIN).last();
        let mut kept: Vec<Finding> = Vec::new();
        // Each finding's index in `kept`, by top owner, message and how many times the same object has
        // already had that message.
        let mut positions = FxHashMap::default();
        // Objects without an owner go first, so that a finding is shown on the template, where it is fixed.
        let (owned, free): (Vec<_>, Vec<_>) = objects.iter().partition(|(id, _)| owners.contains_key(id));
        for (id, findings) in free.into_iter().chain(owned) {
            let owner = top_owner(id);
            let mut seen = FxHashMap::<_, u32>::default();
            for finding in findings {
                let times = *seen.entry(&finding.message).and_modify(|times| *times += 1).or_insert(0);
                match positions.entry((owner.unwrap_or(id), &finding.message, times)) {
                    #[expect(clippy::indexing_slicing, reason = "the position was taken as it was pushed")]
                    Entry::Occupied(first) if owner.is_some() => {
                        let first: &mut Finding = &mut kept[*first.get()];
                        first.repeats += 1;
                    }
                    entry => {
                        entry.or_insert(kept.len());
                        kept.push(Finding {
                            owner: owner.map(|(_, title)| title.clone()),
                            ..finding.clone()
                        });
                    }
                }
            }
        }
        kept
    }
}
