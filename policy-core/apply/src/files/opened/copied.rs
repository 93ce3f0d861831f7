//! Stand-ins and dummies that the child copies into a dotenv file, as with `cp .env .env.local`. Outside the run
//! one would take the real value's place, so its line is saved as a note. The child still sees what it wrote.

use policy_rules::policy::Section;
use policy_types::environment::Variable;
use policy_types::failure::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Viewer;
use super::entries::{Entries, Entry};
use crate::files::dotenv::note;
use crate::files::stand_ins::StandIns;

impl Viewer<'_> {
    /// `merged` with a note for each line that gives a made-up value, unless `real` has that line already.
    pub(super) fn without_stand_ins(&self, merged: Vec<u8>, real: &[u8]) -> Result<Vec<u8>> {
        let (Some(entries), real) = (Entries::read(&merged), Entries::read(real)) else { return Ok(merged) };
        let old: FxHashSet<_> = real.iter().flat_map(Entries::iter).map(|entry| entry.text).collect();
        let mut copied = self.made_up(&entries)?;
        copied.retain(|(_, entry)| !old.contains(entry.text));
        if copied.is_empty() {
            return Ok(merged);
        }
        Ok(entries.with(copied.into_iter().map(|(name, entry)| (entry.range, note(name)))))
    }

    /// `shown` with the lines of `written` that were saved as notes, unless `real` has a value for one by now.
    pub(super) fn with_stand_ins(&self, shown: Vec<u8>, real: &[u8], written: &[u8]) -> Result<Vec<u8>> {
        let Some(written) = Entries::read(written) else { return Ok(shown) };
        let copied = self.made_up(&written)?;
        let mut lines: FxHashMap<_, _> =
            copied.iter().map(|(name, entry)| (note(name), entry.text)).collect();
        let real = if lines.is_empty() { None } else { Entries::read(real) };
        for name in real.iter().flat_map(Entries::iter).filter_map(|entry| entry.name()) {
            lines.remove(&note(name));
        }
        let Some(entries) = real.filter(|_| !lines.is_empty()).and_then(|_| Entries::read(&shown)) else {
            return Ok(shown);
        };
        Ok(entries.with(entries.iter().filter_map(|entry| Some((entry.range, *lines.get(entry.text)?)))))
    }

    /// The assignments whose values were made up for the child, each with its name.
    fn made_up<'e>(&self, entries: &'e Entries) -> Result<Vec<(&'e str, Entry<'e>)>> {
        let given = self.given.unpack()?;
        let stand_ins = StandIns::among(&given);
        let is_made_up = |Variable { name, .. }: &&Variable<'_>| {
            self.policy.decide_name(name).is_dummy()
                || self.policy.lists(Section::Broker, name)
                || self.policy.points_at_broker(name)
        };
        let own: FxHashSet<_> = given.iter().filter(is_made_up).map(|own| (own.name, own.value)).collect();
        let if_made_up = |entry: Entry<'e>| {
            let (name, value) = entry.setting()?;
            let is_own = own.contains(&(name.as_bytes(), value.as_bytes()));
            (is_own || stand_ins.is_in(value.as_bytes())).then_some((name, entry))
        };
        Ok(entries.iter().filter_map(if_made_up).collect())
    }
}
