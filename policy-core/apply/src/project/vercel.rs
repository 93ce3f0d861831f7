//! Vercel's replies, and its CLI's JSON listing. They hold values, so no error quotes them.

use policy_rules::decision::PLACEHOLDER;
use policy_syntax::document::Input;
use policy_types::environment::Environment;
use policy_types::failure::{Problem, Result};
use policy_types::interface::{Coverage, ErrorCode, Listing, Located, ValueAddress};
use policy_types::text;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::open::OpenManifest;

const MAX_BYTES: usize = 32 << 20;
const INVALID: ErrorCode = ErrorCode::InvalidListing;

/// One variable at Vercel.
pub(super) struct Record {
    fields: Value,
    is_shared: bool,
}

/// The records of a whole listing.
pub(super) struct Records {
    /// The team's shared variables come first, so that a project's own variable of the same name replaces
    /// them.
    all: Vec<Record>,
    /// Whether the pages themselves say that there is more.
    pub is_cut_short: bool,
    pub coverage: Coverage,
}

fn parse(input: &Input) -> Result<Value> {
    serde_json::from_str(text::decode(&input.name, &input.content, MAX_BYTES, INVALID)?)
        .map_err(|error| Problem::new("not valid JSON").at(&input.name, error.line() as u32).fail(INVALID))
}

fn field<'a>(record: &'a Value, key: &str) -> Option<&'a str> {
    record.get(key)?.as_str()
}

impl Record {
    pub(super) fn is_write_only(&self) -> bool {
        is_write_only(&self.fields)
    }

    fn targets(&self) -> impl Iterator<Item = &str> {
        let targets = match self.fields.get("target") {
            Some(Value::Array(several)) => several.as_slice(),
            Some(one) => std::slice::from_ref(one),
            None => &[],
        };
        targets.iter().filter_map(Value::as_str)
    }
}

fn is_write_only(record: &Value) -> bool {
    field(record, "type") == Some("sensitive") || field(record, "visibility") == Some("secret")
}

/// Whether `value` is empty or `[SENSITIVE]`, which the Vercel CLI writes for a value that it could not read.
pub(super) fn is_absent(value: &[u8]) -> bool {
    value.is_empty() || value == PLACEHOLDER
}

impl Records {
    pub(super) fn read(listing: &Listing) -> Result<Self> {
        let mut records = Self { all: Vec::new(), is_cut_short: false, coverage: listing.coverage };
        records.add_pages(&listing.shared_pages, true)?;
        records.add_pages(&listing.pages, false)?;
        Ok(records)
    }

    fn add_pages(&mut self, pages: &[Input], is_shared: bool) -> Result<()> {
        let mut has_next = false;
        for page in pages {
            let mut reply = parse(page)?;
            has_next = reply.pointer("/pagination/next").is_some_and(|next| !next.is_null());
            self.is_cut_short |=
                reply.get("hiddenProductionEnvCount").and_then(Value::as_u64).is_some_and(|count| count > 0);
            let records = match reply.get_mut(if is_shared { "data" } else { "envs" }) {
                Some(Value::Array(records)) => std::mem::take(records),
                _ => vec![reply],
            };
            if records.iter().any(|record| field(record, "key").is_none()) {
                let problem = Problem::new("this is no listing of variables").in_file(&page.name);
                return Err(problem
                    .help("expected the output of `vercel env ls --format json`")
                    .fail(INVALID));
            }
            self.all.extend(records.into_iter().map(|fields| Record { fields, is_shared }));
        }
        self.is_cut_short |= has_next;
        Ok(())
    }

    /// Whether the listing has every variable of every target, so that an unlisted name does not exist.
    pub(super) fn is_complete(&self) -> bool {
        self.coverage == Coverage::Everything && !self.is_cut_short
    }

    /// The records by name and target. Overrides for a single git branch are left out.
    pub(super) fn by_name_and_target(&self) -> FxHashMap<(&str, &str), &Record> {
        let mut found = FxHashMap::default();
        for record in &self.all {
            if let Some(name) = field(&record.fields, "key")
                && field(&record.fields, "gitBranch").is_none_or(str::is_empty)
            {
                found.extend(record.targets().map(|target| ((name, target), record)));
            }
        }
        found
    }
}

impl OpenManifest {
    /// Looks up `wanted` in Vercel's listing, and nothing that the manifest does not grant.
    pub fn locate(&self, listing: &Listing, wanted: &[String]) -> Result<Located> {
        let records = Records::read(listing)?;
        let records = records.by_name_and_target();
        let wanted: FxHashSet<_> = wanted.iter().collect();
        let (mut fetch, mut plain, mut lists_all) = (Vec::new(), Vec::new(), true);
        for entry in self.manifest.granted().filter(|entry| wanted.contains(&entry.name)) {
            let Some(Record { fields, is_shared }) = records.get(&(&*entry.name, entry.target)) else {
                lists_all = false;
                continue;
            };
            if is_write_only(fields) {
                continue;
            }
            if let (Some("plain"), Some(value)) = (field(fields, "type"), field(fields, "value")) {
                plain.push((&entry.name, value));
            } else if let Some(id) = field(fields, "id") {
                fetch.push(ValueAddress {
                    name: entry.name.clone(),
                    id: id.to_owned(),
                    is_shared: *is_shared,
                });
            }
        }
        let plain = Environment::of(plain);
        // This refuses a value with a NUL byte, which would become a variable of its own.
        plain.unpack()?;
        Ok(Located { fetch, plain, lists_all })
    }
}

/// The value in the reply for one record, unless it is write-only or still ciphertext.
pub fn value_of(name: &str, reply: &Input) -> Result<Option<String>> {
    let record = parse(reply)?;
    if field(&record, "key") != Some(name) {
        return Err(Problem::new(format!("the reply for {name} is about something else"))
            .in_file(&reply.name)
            .fail(INVALID));
    }
    let is_ciphertext =
        record.get("decrypted") == Some(&Value::Bool(false)) && field(&record, "type") != Some("plain");
    Ok(field(&record, "value").filter(|_| !is_write_only(&record) && !is_ciphertext).map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::{input, open};
    use super::*;

    #[test]
    fn a_projects_own_variable_takes_the_place_of_a_shared_one() {
        let record = |key: &str, id: &str| json!({ "key": key, "id": id, "target": ["production"] });
        let listing = Listing {
            pages: vec![input(json!({ "envs": [record("A", "own")] }))],
            shared_pages: vec![input(json!({ "data": [record("A", "team-a"), record("B", "team-b")] }))],
            coverage: Coverage::Everything,
        };
        let located =
            open(&[("A", "blocker"), ("B", "blocker")]).locate(&listing, &["A".into(), "B".into()]).unwrap();
        let found: Vec<_> = located.fetch.iter().map(|address| (&*address.id, address.is_shared)).collect();
        assert_eq!((found, located.lists_all), (vec![("own", false), ("team-b", true)], true));
    }

    #[test]
    fn ciphertext_and_write_only_values_are_missing() {
        let value =
            |more: &str| value_of("A", &input(format!(r#"{{"key": "A", "value": "x"{more}}}"#))).unwrap();
        assert_eq!(value("").as_deref(), Some("x"));
        assert_eq!([r#", "decrypted": false"#, r#", "type": "sensitive""#].map(value), [None, None]);
    }
}
