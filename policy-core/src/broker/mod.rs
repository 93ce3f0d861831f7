//! The broker's decisions. The child holds a *stand-in*, a fake of each key, and the broker puts the real
//! value only into requests on that key's routes. This module does no I/O: the embedding program does.

mod analysis;
mod arrange;
mod cookies;
mod draft;
mod echo;
mod key;
mod route;
mod services;
mod session;
mod stand_in;
mod swap;
mod trust;

pub use draft::{entries_for, offer_for_origin};
pub(crate) use draft::{entry_for, known_routes};
pub use echo::notation;
pub use route::{Address, Route};
pub use session::Session;

use crate::policy::{Policy, Rule, Section};

/// The headers in which a stand-in is always swapped for its key. An entry's `headers` adds to them.
const CREDENTIAL_HEADERS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];

/// Headers that may never carry a key: they route or frame a request, or servers tend to store them.
const NEVER_CREDENTIALS: [&str; 10] = [
    "host",
    "cookie",
    "connection",
    "content-length",
    "content-type",
    "transfer-encoding",
    "upgrade",
    "proxy-authorization",
    "referer",
    "user-agent",
];

/// The canonical spelling of `item`, as the digest has it, or why it is not valid in this `section` of a
/// `[[broker]]` entry.
pub(crate) fn canonical(section: Section, item: &str) -> Result<String, &'static str> {
    let is_word = |separator: u8| {
        (1..=512).contains(&item.len())
            && item.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == separator || byte == b'_')
    };
    match section {
        Section::BrokerTo => item.parse::<Route>().map(|route| route.to_string()),
        Section::BrokerHeaders if !is_word(b'-') => Err("a header's name is letters, digits and `-`"),
        Section::BrokerHeaders => Some(item.to_ascii_lowercase())
            .filter(|header| !NEVER_CREDENTIALS.contains(&header.as_str()))
            .ok_or("this header cannot carry a key"),
        _ if is_word(b'_') => Ok(item.to_owned()),
        _ => Err("this takes one variable's exact name"),
    }
}

impl Policy {
    /// The names that have a `[[broker]]` entry and are not denied.
    pub(crate) fn brokered_names(&self) -> Vec<&str> {
        let mut names = self.patterns(Section::Broker);
        names.retain(|name| !self.lists(Section::Deny, name));
        names
    }

    /// The rules of `section` in the entries for `name`, each with the `ITEM` of its `NAME=ITEM` pattern.
    pub(crate) fn broker_rules(&self, section: Section, name: &str) -> Vec<(&Rule, &str)> {
        let (rules, prefix) = (self.rules(section), format!("{name}="));
        let from = rules.partition_point(|rule| rule.pattern < prefix);
        rules.iter().skip(from).map_while(|rule| Some((rule, rule.pattern.strip_prefix(&prefix)?))).collect()
    }

    /// The items of `section` in the entries for `name`, sorted, each once.
    pub(crate) fn broker_items(&self, section: Section, name: &str) -> Vec<&str> {
        let mut items: Vec<_> = self.broker_rules(section, name).into_iter().map(|(_, item)| item).collect();
        items.dedup();
        items
    }

    pub(crate) fn routes_of(&self, name: &str) -> Vec<Route> {
        self.broker_items(Section::BrokerTo, name).into_iter().map(Route::from_canonical).collect()
    }
}
