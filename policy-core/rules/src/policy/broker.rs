//! Reads `[[broker]]` entries, and writes them back. Each becomes a rule for its name, and a rule
//! `NAME=ITEM` for each route, header and base URL, so that entries add up as lists do.

use policy_types::failure::Problem;
use toml::de::DeTable;

use super::file::{Reader, Value};
use super::{Callbacks, Policy, Rule, Section, quote};
use crate::route::Route;

const KEYS: [&str; 5] = ["name", "to", "base_url", "headers", "reason"];
const EXAMPLE: &str = r#"[[broker]], then name = "OPENAI_API_KEY" and to = ["api.openai.com/v1/*"]"#;

/// The headers in which a stand-in is always swapped for its key. An entry's `headers` adds to them.
pub const CREDENTIAL_HEADERS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];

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
fn canonical(section: Section, item: &str, callbacks: Callbacks) -> Result<String, &'static str> {
    let is_word = |separator: u8| {
        (1..=512).contains(&item.len())
            && item.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == separator || byte == b'_')
    };
    match section {
        Section::BrokerTo => {
            Route::parse(item, |host| (callbacks.is_value)(host) || (callbacks.is_token)(host))
                .map(|route| route.to_string())
        }
        Section::BrokerHeaders if !is_word(b'-') => Err("a header's name is letters, digits and `-`"),
        Section::BrokerHeaders => Some(item.to_ascii_lowercase())
            .filter(|header| !NEVER_CREDENTIALS.contains(&header.as_str()))
            .ok_or("this header cannot carry a key"),
        _ if is_word(b'_') => Ok(item.to_owned()),
        _ => Err("this takes one variable's exact name"),
    }
}

impl Reader<'_> {
    pub(super) fn broker_entries(&mut self, value: &Value<'_>) {
        let Some(entries) = value.get_ref().as_array() else {
            return self.wrong_type(value, "each `broker` entry starts with [[broker]]", EXAMPLE);
        };
        for entry in entries {
            match entry.get_ref().as_table() {
                Some(table) => self.broker_entry(entry, table),
                None => self.wrong_type(entry, "a `broker` entry must be a table", EXAMPLE),
            }
        }
    }

    fn broker_entry(&mut self, entry: &Value<'_>, table: &DeTable<'_>) {
        for key in table.keys().filter(|key| !KEYS.contains(&&**key.get_ref())) {
            self.unknown_key(key.get_ref(), &key.span(), &KEYS);
        }
        let (Some(name), Some(to)) = (table.get("name"), table.get("to")) else {
            return self.wrong_type(entry, "a `broker` entry needs `name` and `to`", EXAMPLE);
        };
        if to.get_ref().as_array().is_some_and(|routes| routes.is_empty()) {
            self.wrong_type(to, "`to` needs a route", EXAMPLE);
        }
        let reason = table.get("reason").and_then(|reason| self.broker_text("reason", reason));
        let Some(mut named) = self.broker_rule(Section::Broker, name) else { return };
        named.reason = reason;

        let mut items: Vec<_> = self.list("to", to).iter().map(|route| (Section::BrokerTo, route)).collect();
        items.extend(table.get("base_url").map(|variable| (Section::BrokerBaseUrl, variable)));
        if let Some(headers) = table.get("headers") {
            items.extend(self.list("headers", headers).iter().map(|header| (Section::BrokerHeaders, header)));
        }
        for (section, item) in items {
            if let Some(rule) = self.broker_rule(section, item) {
                self.file.rules.push(Rule { pattern: format!("{}={}", named.pattern, rule.pattern), ..rule });
            }
        }
        self.file.rules.push(named);
    }

    fn broker_text(&mut self, key: &str, item: &Value<'_>) -> Option<String> {
        let text = item.get_ref().as_str().map(str::to_owned);
        if text.is_none() {
            self.wrong_type(item, &format!("`{key}` takes a string here"), EXAMPLE);
        }
        text
    }

    fn broker_rule(&mut self, section: Section, item: &Value<'_>) -> Option<Rule> {
        let text = self.broker_text(section.key(), item)?;
        let is_value = section != Section::BrokerTo && (self.callbacks.is_value)(text.as_bytes());
        let checked = if is_value {
            Err("this looks like a secret's value, not a name")
        } else {
            canonical(section, &text, self.callbacks)
        };
        let line = self.lines.number(item.span().start);
        match checked {
            Ok(pattern) => Some(Rule { section, pattern, file: self.name.clone(), line, reason: None }),
            Err(fault) => {
                self.report(&item.span(), Problem::new(format!("in `{}`, {fault}", section.key())));
                None
            }
        }
    }
}

impl Policy {
    /// The names that have a `[[broker]]` entry and are not denied.
    pub fn brokered_names(&self) -> Vec<&str> {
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
    pub fn broker_items(&self, section: Section, name: &str) -> Vec<&str> {
        let mut items: Vec<_> = self.broker_rules(section, name).into_iter().map(|(_, item)| item).collect();
        items.dedup();
        items
    }

    /// The routes on which the key `name` may be sent.
    pub fn routes_of(&self, name: &str) -> Vec<Route> {
        self.broker_items(Section::BrokerTo, name).into_iter().map(Route::from_canonical).collect()
    }

    /// The `[[broker]]` entries of [`resolved`](Self::resolved).
    pub(crate) fn resolved_broker(&self) -> String {
        let mut text = String::new();
        for name in self.patterns(Section::Broker) {
            let mut entry = format!("\n[[broker]]\nname = {}\n", quote(name));
            for section in [Section::BrokerTo, Section::BrokerHeaders] {
                let items = self.broker_items(section, name);
                if !items.is_empty() {
                    let lines: String = items.iter().map(|item| format!("  {},\n", quote(item))).collect();
                    entry += &format!("{} = [\n{lines}]\n", section.key());
                }
            }
            // An entry has one base URL, so a name with several takes as many entries.
            let variables = self.broker_items(Section::BrokerBaseUrl, name);
            if variables.is_empty() {
                text += &entry;
            }
            for variable in variables {
                text += &format!("{entry}base_url = {}\n", quote(variable));
            }
        }
        text
    }
}
