//! The markers that this run has put into requests, and the bytes that each replaced.

use std::collections::{BTreeMap, BTreeSet};

use policy_secrets::redact::Hit;

use super::marker;

pub(super) struct Issued {
    /// The name of the secret.
    pub name: String,
    /// What stands between `[redacted:` and `]`.
    pub label: String,
    pub bytes: Vec<u8>,
    /// False if the bytes only look like a secret, so that the child may have made them up.
    pub is_known: bool,
}

#[derive(Default)]
pub(super) struct IssuedMarkers {
    pub all: Vec<Issued>,
    by_bytes: BTreeMap<Vec<u8>, u32>,
    by_label: BTreeMap<String, u32>,
    /// How many markers each name has.
    counts: BTreeMap<String, u32>,
}

impl IssuedMarkers {
    /// The number of the marker for `bytes`. A name may have several values, parts and forms, and a marker must
    /// tell which it replaced. So the first that is sent is `NAME`, and the next `NAME#2`.
    pub(super) fn issue(&mut self, &Hit { name, is_known, .. }: &Hit<'_>, bytes: &[u8]) -> u32 {
        if let Some(&number) = self.by_bytes.get(bytes) {
            return number;
        }
        let (number, plain) = (self.all.len() as u32, marker::plain_label(name));
        let count = self.counts.entry(plain.clone()).and_modify(|count| *count += 1).or_insert(1);
        let label = if *count == 1 { plain } else { format!("{plain}#{count}") };
        self.by_bytes.insert(bytes.to_vec(), number);
        self.by_label.insert(label.clone(), number);
        self.all.push(Issued { name: name.to_owned(), label, bytes: bytes.to_vec(), is_known });
        number
    }

    pub(super) fn with_label(&self, label: &str) -> Option<&Issued> {
        self.by_label.get(label).map(|&number| &self.all[number as usize])
    }

    pub(super) fn with_bytes(&self, bytes: &[u8]) -> Option<&Issued> {
        self.by_bytes.get(bytes).map(|&number| &self.all[number as usize])
    }

    pub(super) fn names(&self) -> BTreeSet<&String> {
        self.all.iter().map(|issued| &issued.name).collect()
    }
}
