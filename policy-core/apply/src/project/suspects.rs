//! Which variables an authentication failure points to. Without evidence, none is named.

use std::cmp::Reverse;

use policy_secrets::secret::name;

use super::category::category;
use super::manifest::{Criticality, Manifest};
use super::words::Words;

const MOST_NAMED: usize = 5;

/// Words of a name that say nothing of its service.
const GENERIC: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "auth",
    "bearer",
    "client",
    "code",
    "credentials",
    "error",
    "http",
    "key",
    "login",
    "new",
    "oauth",
    "pass",
    "password",
    "private",
    "request",
    "secret",
    "server",
    "service",
    "session",
    "test",
    "token",
    "uri",
    "url",
    "user",
];

/// The phrases in a service's error messages, and the words in the names of its variables.
struct Service {
    says: &'static [&'static str],
    named: &'static [&'static str],
}

const SERVICES: &[Service] = &[
    Service {
        says: &[
            "anthropic",
            "claude",
            "authentication_error",
            "x api key",
            "invalid bearer token",
            "run login",
            "authenticate api error",
        ],
        named: &["anthropic", "claude"],
    },
    Service {
        says: &["openai", "codex", "incorrect api key", "invalid_api_key"],
        named: &["openai", "codex"],
    },
    Service {
        says: &["gemini", "generativelanguage", "api key not valid", "api_key_invalid"],
        named: &["gemini", "google"],
    },
    Service { says: &["github", "gh", "bad credentials"], named: &["github", "gh"] },
    Service { says: &["invalid api key provided"], named: &["stripe"] },
    Service { says: &["invalid_auth", "token_revoked"], named: &["slack"] },
    Service { says: &["invalidclienttokenid", "invalidaccesskeyid", "expiredtoken"], named: &["aws"] },
    Service { says: &["wrongpass"], named: &["redis", "kv"] },
    Service {
        says: &[
            "for user",
            "postgres",
            "postgresql",
            "psql",
            "mysql",
            "mongoservererror",
            "sqlstate",
            "database",
        ],
        named: &["database", "db", "postgres", "pgpassword", "mysql", "mongo", "mongodb"],
    },
];

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    ServiceNamedNearby,
    WordingOfService,
    ServiceNamed,
    VariableNamed,
}

/// The `held` names, granted or inherited, with the strongest evidence. Blockers come first.
pub(super) fn likeliest(manifest: &Manifest, held: &[String], failures: &[Clues]) -> Vec<String> {
    let criticality =
        |name: &str| manifest.granted().find(|entry| entry.name == name).map(|entry| entry.criticality);
    let mut suspects = Vec::new();
    for name in held {
        if !opens_something(name) && criticality(name).is_none() {
            continue;
        }
        if let Some(evidence) = failures.iter().filter_map(|clues| clues.against(name, &manifest.slug)).max()
        {
            suspects.push((evidence, name));
        }
    }
    let strongest = suspects.iter().map(|(evidence, _)| *evidence).max();
    suspects.retain(|(evidence, _)| Some(*evidence) == strongest);
    suspects.sort_by_key(|(_, name)| Reverse(criticality(name) == Some(Criticality::Blocker)));
    suspects.into_iter().take(MOST_NAMED).map(|(_, name)| name.clone()).collect()
}

fn opens_something(name: &str) -> bool {
    let is_an_address = ["_URL", "_URI"].iter().any(|ending| name.ends_with(ending));
    name::read(name.as_bytes()).is_credential()
        || name.ends_with("_DSN")
        || (is_an_address && category(name) == "database")
}

/// A line that reports an authentication failure, read once for all names.
pub(super) struct Clues {
    line: String,
    words: Words,
    /// The words of the lines around it that hold a URL or the word "error".
    nearby: Words,
    /// The services whose phrases appear in the line.
    services: Vec<&'static Service>,
}

impl Clues {
    pub(super) fn new(line: &str, words: Words, nearby: &str) -> Self {
        let services = SERVICES.iter().filter(|service| words.has_any(service.says)).collect();
        Self { line: line.into(), words, nearby: Words::of(nearby), services }
    }

    fn against(&self, name: &str, slug: &str) -> Option<Evidence> {
        if self.line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name) {
            return Some(Evidence::VariableNamed);
        }
        if !opens_something(name) {
            return None;
        }
        let name = name.to_lowercase();
        // The words of the name that could identify a service. The project's slug is not one: it appears in
        // paths and addresses whichever service has failed.
        let telling: Vec<_> = name
            .split('_')
            .filter(|word| word.len() > 1 && !GENERIC.contains(word) && *word != slug)
            .collect();
        if self.words.has_any(&telling) {
            Some(Evidence::ServiceNamed)
        } else if self.services.iter().any(|service| service.named.iter().any(|word| telling.contains(word)))
        {
            Some(Evidence::WordingOfService)
        } else if self.services.is_empty() && self.nearby.has_any(&telling) {
            Some(Evidence::ServiceNamedNearby)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{input, open};

    fn named(inherited: &[&str], output: &str) -> Vec<String> {
        let granted = ["DATABASE_URL", "GEMINI_API_KEY", "GH_TOKEN", "SHOP_TOKEN", "STRIPE_SECRET_KEY"];
        let held: Vec<_> = granted.iter().chain(inherited).map(|name| name.to_string()).collect();
        open(&granted.map(|name| (name, "blocker"))).suspects(&held, &[input(output)]).unwrap()
    }

    #[test]
    fn a_variable_is_named_by_its_name_its_service_or_that_services_wording() {
        for (output, name) in [
            ("github: 401 Unauthorized for [redacted:SHOP_TOKEN]", "SHOP_TOKEN"),
            ("stripe: authentication_error", "STRIPE_SECRET_KEY"),
            ("HTTP 401: Bad credentials", "GH_TOKEN"),
            ("API key not valid", "GEMINI_API_KEY"),
            ("password authentication failed for user shop", "DATABASE_URL"),
            ("POST https://api.stripe.com/v1\n401 Unauthorized", "STRIPE_SECRET_KEY"),
        ] {
            assert_eq!(named(&[], output), [name], "{output}");
        }
    }

    #[test]
    fn an_inherited_keys_failure_is_not_blamed_on_a_granted_one() {
        let output = "see https://gemini.test\n401 authentication_error: invalid x-api-key";
        assert_eq!(named(&["ANTHROPIC_API_KEY", "ANTHROPIC_MODEL"], output), ["ANTHROPIC_API_KEY"]);
        assert!(named(&[], output).is_empty());
    }

    #[test]
    fn without_evidence_nothing_is_named() {
        assert!(named(&["PATH"], "asking gemini\n401 Unauthorized in PATH /srv/shop").is_empty());
    }
}
