//! Vercel's replies, and its CLI's JSON listing. They hold values, so no error quotes them.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::manifest::Manifest;
use crate::decision::PLACEHOLDER;
use crate::document::Input;
use crate::environment::Environment;
use crate::failure::{Problem, Result};
use crate::interface::ErrorCode;
use crate::interface::Located;
use crate::text;

const MAX_BYTES: usize = 32 << 20;
const INVALID: ErrorCode = ErrorCode::InvalidListing;

pub(super) struct Listing {
    records: Vec<Value>,
    /// If not, a name's absence says nothing.
    pub is_complete: bool,
}

fn parse(input: &Input) -> Result<Value> {
    serde_json::from_str(text::decode(&input.name, &input.content, MAX_BYTES, INVALID)?)
        .map_err(|error| Problem::new("not valid JSON").at(&input.name, error.line() as u32).fail(INVALID))
}

fn field<'a>(record: &'a Value, key: &str) -> Option<&'a str> {
    record.get(key)?.as_str()
}

pub(super) fn is_write_only(record: &Value) -> bool {
    field(record, "type") == Some("sensitive") || field(record, "visibility") == Some("secret")
}

/// The Vercel CLI writes these in place of a value that it could not read.
pub(super) fn is_absent(value: &[u8]) -> bool {
    value.is_empty() || value == PLACEHOLDER
}

impl Listing {
    pub(super) fn read(input: &Input) -> Result<Self> {
        let mut reply = parse(input)?;
        let has_more = reply.pointer("/pagination/next").is_some_and(|next| !next.is_null());
        let hides =
            reply.get("hiddenProductionEnvCount").and_then(Value::as_u64).is_some_and(|count| count > 0);
        let records = reply
            .get_mut("envs")
            .and_then(Value::as_array_mut)
            .map(std::mem::take)
            .unwrap_or_else(|| vec![reply]);
        if !records.iter().all(|record| field(record, "key").is_some() && record.as_object().is_some()) {
            let problem = Problem::new("this is no listing of variables").in_file(&input.name);
            return Err(problem.help("expected the output of `vercel env ls --format json`").fail(INVALID));
        }
        Ok(Self { records, is_complete: !has_more && !hides })
    }

    /// By name and target. An override for one branch is not the target's value.
    pub(super) fn records(&self) -> FxHashMap<(&str, &str), &Value> {
        let shared =
            self.records.iter().filter(|record| field(record, "gitBranch").is_none_or(str::is_empty));
        let by_target = shared.flat_map(|record| {
            let targets = record
                .get("target")
                .map(|one| one.as_array().map_or(std::slice::from_ref(one), Vec::as_slice));
            targets
                .into_iter()
                .flatten()
                .filter_map(move |target| Some(((field(record, "key")?, target.as_str()?), record)))
        });
        by_target.collect()
    }
}

/// Looks up `wanted`, and nothing that the manifest does not grant.
pub(super) fn locate(manifest: &Manifest, listing: &Input, wanted: &[String]) -> Result<Located> {
    let listing = Listing::read(listing)?;
    let (records, wanted) = (listing.records(), wanted.iter().collect::<rustc_hash::FxHashSet<_>>());
    let (mut fetch, mut plain) = (Vec::new(), Vec::new());
    for entry in manifest.granted().filter(|entry| wanted.contains(&entry.name)) {
        let Some(record) = records.get(&(&*entry.name, entry.target)).filter(|record| !is_write_only(record))
        else {
            continue;
        };
        match field(record, "value").filter(|_| field(record, "type") == Some("plain")) {
            Some(value) => plain.push((&entry.name, value)),
            None => fetch.extend(field(record, "id").map(|id| (entry.name.clone(), id.to_owned()))),
        }
    }
    let plain = Environment::of(plain);
    plain.unpack()?;
    Ok(Located { fetch, plain })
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
