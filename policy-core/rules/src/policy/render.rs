//! Writes a policy back as one file.

use super::{Isolate, Policy, Section};

/// A TOML string. Patterns hold no control character, so JSON's quoting is TOML's too.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Policy {
    /// A policy file with the same digest, and no presets, `extends`, reasons or tests.
    pub fn resolved(&self) -> String {
        let mut text = String::from("version = 1\n");
        let mut table = "";
        for section in Section::lists().filter(|section| !self.rules(*section).is_empty()) {
            if section.table() != table {
                table = section.table();
                text += &format!("\n[{table}]\n");
            }
            text += &format!("{} = [\n", section.key());
            for pattern in self.patterns(section) {
                text += &match pattern.split_once('=').filter(|_| section == Section::Sidecars) {
                    Some((name, rest)) => {
                        let (image, routes) = match rest.split_once('=') {
                            Some((image, route)) => (image, format!(", routes = [{}]", quote(route))),
                            None => (rest, String::new()),
                        };
                        format!("  {{ name = {}, image = {}{routes} }},\n", quote(name), quote(image))
                    }
                    None => format!("  {},\n", quote(pattern)),
                };
            }
            text += "]\n";
        }
        if self.isolate != Isolate::default() {
            text += &format!("\n[process]\nisolate = \"{}\"\n", self.isolate.as_str());
        }
        text + &self.resolved_broker()
    }
}
