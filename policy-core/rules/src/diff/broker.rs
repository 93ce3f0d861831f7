//! `[[broker]]` entries in `policy diff` and `policy check`.

use policy_syntax::url::Address;
use policy_types::failure::Result;
use policy_types::interface::{LintCode, RuleChange};

use crate::diff::sets::{Budget, FRESH, most_general};
use crate::policy::{CREDENTIAL_HEADERS, Policy, Rule, Section};
use crate::route::Route;

impl Route {
    /// Whether this route matches every request that `other` matches.
    fn covers(&self, other: &Self) -> bool {
        let address = Address { host: most_general(&other.address.host), port: other.address.port };
        self.matches(other.method.as_deref().unwrap_or(FRESH), &address, &most_general(&other.path))
    }

    /// A request on this route, and on none of `others`.
    fn example_outside(&self, others: &[Self]) -> Option<String> {
        if others.iter().any(|other| other.covers(self)) {
            return None;
        }
        let any_method = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", FRESH];
        let methods = self.method.as_deref().map_or(any_method.to_vec(), |method| vec![method]);
        ["example", "x", "0", FRESH].into_iter().find_map(|filling| {
            let address = Address { host: self.address.host.replace('*', filling), port: self.address.port };
            let path = self.path.replace('*', filling);
            let is_new = |method: &&&str| !others.iter().any(|other| other.matches(method, &address, &path));
            Some(format!("{} {address}{path}", methods.iter().find(is_new)?).replace(FRESH, "…"))
        })
    }
}

impl Policy {
    /// Whether the child can get the real value of `name`, and not just a stand-in.
    fn hands_over(&self, name: &str) -> bool {
        self.decide_set_name(name.as_bytes()).kept()
    }

    /// The changes that let a brokered key go somewhere that `old` did not allow.
    pub(crate) fn broker_widenings(&self, old: &Self, budget: &Budget) -> Result<Vec<RuleChange>> {
        let mut changes = Vec::new();
        let mut add = |section: Section, rule: String, example: String| {
            changes.push(RuleChange { section: section.path().into(), rule, example });
        };
        let were_brokered = old.brokered_names();
        for name in were_brokered.iter().filter(|name| self.hands_over(name)) {
            add(Section::Broker, (*name).into(), format!("{name} itself, in place of a stand-in"));
        }
        // Brokering a key that the child used to hold widens nothing: the child could send it anywhere.
        for name in self.brokered_names().into_iter().filter(|name| !old.decide_name(name.as_bytes()).kept())
        {
            let was_brokered = were_brokered.binary_search(&name).is_ok();
            let before = if was_brokered { old.routes_of(name) } else { Vec::new() };
            for route in self.routes_of(name) {
                budget.spend(8 * before.len())?;
                if let Some(example) = route.example_outside(&before) {
                    add(Section::BrokerTo, format!("{name}={route}"), example);
                }
            }
            let known = old.broker_items(Section::BrokerHeaders, name);
            for header in self.broker_items(Section::BrokerHeaders, name) {
                if known.binary_search(&header).is_err() && !CREDENTIAL_HEADERS.contains(&header) {
                    add(Section::BrokerHeaders, format!("{name}={header}"), format!("{header}: {name}"));
                }
            }
        }
        Ok(changes)
    }

    /// Entries and routes that do nothing.
    pub fn broker_lints(&self, budget: &Budget) -> Result<Vec<(LintCode, &Rule, String)>> {
        let mut lints = Vec::new();
        for rule in self.rules(Section::Broker) {
            if let Some(deny) = self.rule(Section::Deny, &rule.pattern) {
                let message =
                    format!("brokers nothing, since {} is denied at {}", deny.pattern, deny.source());
                lints.push((LintCode::ShadowedBroker, rule, message));
            }
        }
        for name in self.brokered_names() {
            let rules = self.broker_rules(Section::BrokerTo, name).into_iter();
            let routes: Vec<_> = rules.map(|(rule, route)| (rule, Route::from_canonical(route))).collect();
            for (position, (rule, route)) in routes.iter().enumerate() {
                budget.spend(routes.len())?;
                // Of two equivalent routes, the later is reported as redundant.
                let is_wider = |(at, (_, other)): &(usize, &(&Rule, Route))| {
                    other.covers(route) && (*at < position || !route.covers(other))
                };
                if let Some((_, (by, other))) = routes.iter().enumerate().find(is_wider) {
                    lints.push((
                        LintCode::RedundantRoute,
                        *rule,
                        format!("is covered by {other} at {}", by.source()),
                    ));
                }
            }
        }
        Ok(lints)
    }
}
