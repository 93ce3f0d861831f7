//! The `[[broker]]` entries of a first policy.

use policy_apply::broker::model::codex_provider;
use policy_apply::broker::services::{GITHUB_KEYS, Purpose, SERVICES, Use, service_of};
use policy_rules::decision::PLACEHOLDER;
use policy_rules::policy::quote;
use policy_rules::route::Route;
use policy_secrets::secret::{label, shape};
use policy_syntax::url::{self, Login};
use policy_types::environment::{Environment, Variable};
use policy_types::failure::{Problem, Result};
use policy_types::interface::ErrorCode;

/// What a first policy says of a well-known key.
pub(crate) struct Drafted {
    /// If true, `text` is a `[[broker]]` entry. If false, it is a comment that says why there is none.
    pub is_brokered: bool,
    pub text: String,
}

/// The entry for `key`, if it is brokered by default. The base URL is looked up in `beside`, the variables
/// with the same owner (user or application). `is_granted` says that a preset would give the child the key.
pub(crate) fn entry_for(key: Variable<'_>, beside: &[Variable<'_>], is_granted: bool) -> Option<Drafted> {
    let name = std::str::from_utf8(key.name).ok()?;
    let service = service_of(name)?;
    let is_wanted = match service.purpose {
        Purpose::Agent => is_granted,
        Purpose::Application => true,
        Purpose::Account => false,
    };
    // A weak value is not worth brokering: it is likely a dummy for a local server that accepts any key.
    if !is_wanted || shape::is_weak(key.value.trim_ascii()) || key.value == PLACEHOLDER {
        return None;
    }
    let used = match service.in_use(beside) {
        Ok(used) => used,
        Err(why) => {
            return Some(Drafted {
                is_brokered: false,
                text: format!("\n# {name} is not brokered: {why}.\n"),
            });
        }
    };
    let mut text = entry(name, &used);
    if let (None, Some(variable)) = (used.base_url, service.base_url) {
        text += &format!("# base_url = {}  # for clients that ignore proxies\n", quote(variable));
    }
    Some(Drafted { is_brokered: true, text })
}

/// The key that Codex's `config` sends to a gateway, if it is among the user's `variables`, and its entry.
pub(crate) fn entry_for_codex<'a>(config: &[u8], variables: &[Variable<'a>]) -> Option<(&'a str, Drafted)> {
    let (name, url) = codex_provider(config)?;
    let key = variables.iter().rfind(|variable| variable.name == name.as_bytes())?;
    let is_plain_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if shape::is_weak(key.value.trim_ascii()) || !is_plain_name {
        return None;
    }
    let service = service_of("OPENAI_API_KEY")?;
    let variable = service.base_url?.as_bytes();
    let mut used = Use { routes: Vec::new(), base_url: None };
    // Other programs go by the variable, which Codex ignores.
    if service.keys.contains(&&*name) && variables.iter().any(|one| one.name == variable) {
        used = service.in_use(variables).unwrap_or(used);
    }
    let as_variable = Variable { name: variable, value: url.as_bytes() };
    let drafted = match service.in_use(&[as_variable]) {
        Ok(Use { routes, .. }) => {
            used.routes.extend(routes);
            used.routes.dedup();
            Drafted { is_brokered: true, text: entry(&name, &used) }
        }
        Err(_) => {
            let why = "the base URL in Codex's config.toml is not a plain https:// or loopback address";
            Drafted { is_brokered: false, text: format!("\n# {name} is not brokered: {why}.\n") }
        }
    };
    Some((std::str::from_utf8(key.name).ok()?, drafted))
}

fn entry(name: &str, used: &Use) -> String {
    let routes: Vec<_> = used.routes.iter().map(|route| quote(route)).collect();
    let mut text = format!("\n[[broker]]\nname = {}\nto = [{}]\n", quote(name), routes.join(", "));
    if let Some(variable) = used.base_url {
        text += &format!("base_url = {}\n", quote(variable));
    }
    text
}

/// The entries that broker these well-known keys, through the gateways that `environment` names.
pub fn entries_for(names: &[String], environment: &Environment) -> Result<String> {
    let variables = environment.unpack()?;
    let entry_of = |name: &String| {
        let used = match service_of(name) {
            Some(service) => service.in_use(&variables),
            None => {
                let known: Vec<_> = SERVICES.iter().flat_map(|service| service.keys).copied().collect();
                Err(format!("the well-known keys are {}", known.join(", ")))
            }
        };
        used.map(|used| entry(name, &used)).map_err(|why| {
            Problem::new(format!("no routes are known for {}: {why}", label(name)))
                .help("write a [[broker]] entry for it in envsieve.toml")
                .fail(ErrorCode::Usage)
        })
    };
    names.iter().map(entry_of).collect()
}

/// The routes that a granted key could be brokered to, if it is a well-known one.
pub(crate) fn known_routes(key: Variable<'_>, beside: &[Variable<'_>]) -> Option<Vec<String>> {
    let service = service_of(std::str::from_utf8(key.name).ok()?)?;
    service.in_use(beside).ok().filter(|_| !shape::is_weak(key.value)).map(|used| used.routes)
}

/// `OWNER/NAME`, if `remote` is a repository at GitHub. The rest of the URL is dropped: it may hold a token.
fn github_repository(remote: &str) -> Option<&str> {
    let remote = remote.trim().as_bytes();
    let address = url::after_scheme(remote).unwrap_or(remote);
    let place = Login::of(address).map_or(address, |login| login.place);
    let (host, path) = str::from_utf8(place).ok()?.split_once([':', '/'])?;
    let repository = path.trim_matches('/').trim_end_matches(".git");
    let is_plain = repository.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    let is_one =
        repository.split('/').count() == 2 && format!("github.com/{repository}").parse::<Route>().is_ok();
    (host.eq_ignore_ascii_case("github.com") && is_plain && is_one).then_some(repository)
}

/// A comment that offers to broker the GitHub token of `environment` for the repository at `origin` alone.
pub fn offer_for_origin(origin: &str, environment: &Environment) -> Result<String> {
    let variables = environment.unpack()?;
    let is_set =
        |name: &&&str| variables.iter().any(|one| one.name == name.as_bytes() && !one.value.is_empty());
    let (Some(name), Some(repository)) = (GITHUB_KEYS.iter().find(is_set), github_repository(origin)) else {
        return Ok(String::new());
    };
    Ok(format!(
        r#"
# To let the agent work on this repository alone: take the # off, and take {name} and its copies out of `deny`.
# [[broker]]
# name = "{name}"
# to = [
#   "github.com/{repository}.git/*",
#   "github.com/{repository}/info/*",
#   "POST github.com/{repository}/git-*",
#   "GET api.github.com/repos/{repository}",
#   "api.github.com/repos/{repository}/*",
#   "GET api.github.com/user",
#   # "POST api.github.com/graphql",  # `gh pr` and `gh issue` need it, but it reaches every repository
# ]
"#
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_read_from_each_form_of_remote() {
        for remote in [
            "git@github.com:acme/shop.git\n",
            "https://me:made-up@GitHub.com/acme/shop/",
            "ssh://git@github.com/acme/shop",
        ] {
            assert_eq!(github_repository(remote), Some("acme/shop"));
        }
        for remote in [
            "https://github.com.test/acme/shop",
            "https://github.com/acme/*",
            "https://github.com/../a",
            "git@github.com:a/b\"\nc",
        ] {
            assert_eq!(github_repository(remote), None, "{remote}");
        }
    }
}

#[test]
fn only_a_remote_whose_host_is_github_is_offered() {
    for remote in ["git@github.com:a/b.git", "https://x:to/ken@github.com/a/b", "ssh://git@github.com/a/b/\n"]
    {
        assert_eq!(github_repository(remote), Some("a/b"), "{remote}");
    }
    assert_eq!(github_repository("https://git.test/x@github.com/a/b"), None);
}
