//! The variables that give a child its stand-ins, and send its requests to the broker.

use std::collections::BTreeMap;

use policy_rules::endpoint::Endpoint;
use policy_rules::policy::{Mask, Policy, Section};
use policy_rules::route::Route;
use policy_secrets::secret::shape;
use policy_syntax::url::{Address, Url};
use policy_types::environment::Variable;
use policy_types::interface::{Arrangement, BrokerSetup, ModelEndpoint, Secret};

use super::database;
use super::key::Key;
use super::model::is_base_url;
use super::services::{UNVERSIONED_BASE_URLS, is_for_model, service_of};
use super::session::{BrokerConfig, PROXY_USER};
use super::sources::Assigned;
use super::stand_in::{stand_in, token};
use super::{aws, git, preloads, trust};
use crate::files::stand_ins;
use crate::logins::StoredLogin;

const PROXY_VARIABLES: [&str; 7] =
    ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy", "NODE_USE_ENV_PROXY"];
const LOOPBACK: &str = "127.0.0.1";

pub(super) fn lookup<'a>(variables: &[Variable<'a>], name: &str) -> Option<&'a str> {
    let value = variables.iter().rfind(|variable| variable.name == name.as_bytes())?.value;
    std::str::from_utf8(value.trim_ascii()).ok().filter(|value| !value.is_empty())
}

/// Prepares the broker for one run. If several `keys` have the same name, the child's variable gets the
/// stand-in of the first. `logins` are those in the user's files, which may hold the same keys, and
/// `assigned` is what the work tree's dotenv files hold.
pub fn arrange(
    policy: &Policy,
    keys: &[Secret],
    logins: &[StoredLogin],
    assigned: &[Assigned<'_>],
    given: &[Variable<'_>],
    setup: &BrokerSetup,
) -> Arrangement {
    #[expect(clippy::expect_used, reason = "a host packs these from whole environments")]
    let [parent, of_agent] =
        [&setup.parent, &setup.agent_variables].map(|all| all.unpack().expect("an environment"));
    let mut config = BrokerConfig {
        token: token(&setup.seed),
        port: setup.port,
        seed: setup.seed.clone(),
        keys: keys.iter().map(|key| key_config(policy, key, &setup.seed)).collect(),
        models: setup.models.iter().map(|model| model.address.clone()).collect(),
        aws: Vec::new(),
    };
    share_routes(&mut config.keys, logins);
    let for_aws = aws::arrange(policy, &mut config, given, setup);
    let routes: Vec<_> =
        keys.iter().flat_map(|key| policy.routes_of(&key.name)).chain(for_aws.routes).collect();
    let mut variables = proxy_variables(&config, &routes, &setup.models, given);
    variables.extend(for_aws.variables);
    let mut files = for_aws.files;
    // Agents take a proxy, so a model's key alone changes nothing in how the project's own programs start.
    let of_models =
        keys.iter().filter(|key| is_for_model(&key.name)).flat_map(|key| policy.routes_of(&key.name));
    let of_models: Vec<_> = of_models.collect();
    let others: Vec<_> = routes.iter().filter(|route| !of_models.contains(route)).collect();
    for preloads::Preload { file, variable } in preloads::preloads(&others, given, &setup.folder) {
        files.push(file);
        variables.extend([variable]);
    }
    let bundles = trust::bundles(given, &parent, setup);
    let databases = database::arrange(
        database::Run { policy, given, parent: &parent, assigned, setup },
        &mut config.keys,
    );
    variables.extend(bundles.variables.into_iter().chain(databases.variables));
    let mut notices = databases.notices;
    for key in config.keys.iter().filter(|key| !database::is_for_databases_only(policy, key)) {
        let routes = policy.routes_of(&key.name);
        let pointed = policy.broker_items(Section::BrokerBaseUrl, &key.name);
        for &variable in pointed.iter().filter(|variable| !policy.lists(Section::Deny, variable)) {
            let set = lookup(given, variable).or_else(|| lookup(&parent, variable));
            match base(variable, set, &routes) {
                Some(url) => _ = variables.entry(variable.into()).or_insert_with(|| config.base_url(&url)),
                None => notices.push(off_its_routes(variable, &key.name)),
            }
        }
        let usual = service_of(&key.name).and_then(|service| service.base_url);
        if let Some(variable) = usual.filter(|variable| !pointed.contains(variable))
            && let Some(set) = lookup(given, variable)
            && base(variable, Some(set), &routes).is_none()
        {
            notices.push(off_its_routes(variable, &key.name));
        }
        if shape::is_weak(&key.value) && !routes.is_empty() && !policy.signs_for_aws(&key.name) {
            notices.push(format!(
                "{} is so short that ordinary text in a response may be taken for it",
                key.name
            ));
        }
    }
    for variable in setup.models.iter().filter_map(|model| model.variable.as_ref()) {
        #[expect(clippy::expect_used, reason = "the endpoint was made from this very variable")]
        let url = lookup(given, variable).and_then(Url::parse).expect("a base URL");
        variables.insert(variable.clone(), config.base_url(&url));
    }
    variables.extend(config.keys.iter().rev().map(|key| (key.name.clone(), key.stand_in.clone())));
    variables.extend(
        git::settings(&config.keys, logins, given, config.port).map(|all| (git::VARIABLE.into(), all)),
    );
    let mut hosts: Vec<_> = routes.into_iter().map(|route| route.address.host).collect();
    hosts.extend(config.models.iter().map(|address| Endpoint::new(address).certified_name()));
    hosts.extend(databases.hosts);
    hosts.sort();
    hosts.dedup();
    // With no key to be led astray, the broker reaches a server just as the child would have.
    let childs_own = if keys.is_empty() { [given, &of_agent].concat() } else { Vec::new() };
    let stand_ins = config.keys.iter().map(|key| key.stand_in.clone()).chain(databases.passwords);
    let stand_ins = stand_ins.chain([config.token.clone()]).collect();
    let in_copies = in_copies(&config.keys, logins);
    // A password such as `postgres` must not be replaced in what a registry answers.
    config.keys.retain(|key| !database::is_for_databases_only(policy, key));
    Arrangement {
        variables: variables.into_iter().collect(),
        config: config.to_bytes(),
        hosts,
        databases: databases.config,
        bundles: [bundles.files, databases.bundles].concat(),
        files,
        upstream: trust::upstream(&parent, &childs_own, &setup.configured),
        proxies: proxies_among(&childs_own),
        stand_ins,
        in_copies,
        notices,
    }
}

/// Two entries may hold the same stored login, as when git and npm have one token. A copy shows only one of their
/// stand-ins, so each gets the routes of both. The child holds both anyway.
fn share_routes(keys: &mut [Key], logins: &[StoredLogin]) {
    let routes_of = |key: &Key| {
        let is_stored = logins.iter().any(|login| login.secret.as_bytes() == key.value);
        let is_alike = |other: &&Key| {
            (&other.value, &other.headers, &other.also_in) == (&key.value, &key.headers, &key.also_in)
        };
        let others = keys.iter().filter(|other| is_stored && is_alike(other)).flat_map(|other| &other.routes);
        others.filter(|route| !key.routes.contains(route)).cloned().collect()
    };
    let shared: Vec<Vec<_>> = keys.iter().map(routes_of).collect();
    for (key, routes) in keys.iter_mut().zip(shared) {
        key.routes.extend(routes);
    }
}

/// What a copy shows for each key, and for each spelling of it among the `logins`.
fn in_copies(keys: &[Key], logins: &[StoredLogin]) -> Vec<(String, String)> {
    let mut entries = Vec::new();
    for key in keys {
        entries.push(stand_ins::entry(&key.name, &key.value, &key.stand_in));
        for login in logins.iter().filter(|login| login.secret.as_bytes() == key.value) {
            let (written, shown) = login.spelt(&key.stand_in);
            if written != login.secret {
                entries.push(stand_ins::entry(&key.name, written.as_bytes(), &shown));
            }
        }
    }
    entries
}

fn key_config(policy: &Policy, key: &Secret, seed: &[u8]) -> Key {
    let items = |section| policy.broker_items(section, &key.name).into_iter().map(String::from).collect();
    Key {
        name: key.name.clone(),
        value: key.value.trim_ascii().to_vec(),
        stand_in: stand_in(seed, &key.name, &key.value),
        routes: policy.routes_of(&key.name).iter().map(Route::to_string).collect(),
        headers: items(Section::BrokerHeaders),
        also_in: items(Section::BrokerAlsoIn),
    }
}

/// The variables that send to the broker each request for a key's `routes` or for one of the `models`.
fn proxy_variables(
    config: &BrokerConfig,
    routes: &[Route],
    models: &[ModelEndpoint],
    given: &[Variable<'_>],
) -> BTreeMap<String, String> {
    let has_loopback_route = routes.iter().any(|route| route.address.is_loopback());
    let models: Vec<_> = models.iter().filter(|model| model.variable.is_none()).collect();
    let addresses = routes.iter().map(|route| route.address.clone());
    let addresses: Vec<_> =
        addresses.chain(models.iter().map(|model| Endpoint::new(&model.address).0)).collect();
    // Entries of `NO_PROXY` that could cover one of these are dropped, or the child would bypass the broker
    // there. The broker still applies the whole list to its own connections.
    let is_in_the_way = |entry: &&str| addresses.iter().any(|address| may_exempt(entry, address));
    let list = lookup(given, "no_proxy").or_else(|| lookup(given, "NO_PROXY")).unwrap_or("");
    let (dropped, mut direct): (Vec<_>, Vec<_>) =
        list.split([',', ' ']).filter(|entry| !entry.is_empty()).partition(is_in_the_way);
    for local in ["localhost", LOOPBACK] {
        if !has_loopback_route && !is_in_the_way(&local) && !direct.contains(&local) {
            direct.push(local);
        }
    }
    let mut variables = BTreeMap::from([("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned())]);
    let mut set_both_cases = |name: &str, value: &str| {
        variables.extend([name.to_owned(), name.to_ascii_lowercase()].map(|name| (name, value.to_owned())));
    };
    let proxy = format!("http://{PROXY_USER}:{}@{LOOPBACK}:{}", config.token, config.port);
    set_both_cases("HTTPS_PROXY", &proxy);
    set_both_cases("NO_PROXY", &direct.join(","));
    // Without its entry, a plain request would go to the user's proxy, which it used to bypass.
    let plain_proxies = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
    let has_lost_entry =
        !dropped.is_empty() && plain_proxies.iter().any(|name| lookup(given, name).is_some());
    if has_loopback_route || has_lost_entry || models.iter().any(|model| model.is_plain) {
        set_both_cases("HTTP_PROXY", &proxy);
    }
    variables
}

/// Those of `variables` that choose a proxy.
fn proxies_among(variables: &[Variable<'_>]) -> Vec<(String, String)> {
    let known = ["https_proxy", "http_proxy", "all_proxy", "no_proxy"];
    let names = known.into_iter().flat_map(|name| [name.to_owned(), name.to_ascii_uppercase()]);
    names.filter_map(|name| Some((name.clone(), lookup(variables, &name)?.to_owned()))).collect()
}

/// Whether a broker set the variable `name`. `variables` is the environment of a running process.
pub fn is_from_broker(policy: &Policy, name: &[u8], variables: &[Variable<'_>]) -> bool {
    if policy.rules(Section::Broker).is_empty() && policy.mask() == Mask::Off {
        return false;
    }
    let is_one_of = |names: &[&str]| names.iter().any(|known| known.as_bytes() == name);
    let is_brokers = policy.decide_name(name).is_brokered()
        || trust::is_variable(name)
        || is_one_of(&[database::ROOT_VARIABLE])
        || is_base_url(name)
        || (preloads::is_variable(name) && !policy.rules(Section::Broker).is_empty())
        || (aws::is_variable(name) && !policy.aws_keys().is_empty())
        || is_one_of(&PROXY_VARIABLES)
        || is_one_of(&[git::VARIABLE])
        || policy.points_at_broker(name);
    let is_ours = |proxy: &str| proxy.starts_with(&format!("http://{PROXY_USER}:"));
    is_brokers && lookup(variables, "HTTPS_PROXY").is_some_and(is_ours)
}

fn off_its_routes(variable: &str, key: &str) -> String {
    format!("{variable} leads to no host among the routes of {key}, so only a stand-in would arrive there")
}

/// Whether some client could read an `entry` of `NO_PROXY` as covering `address`. Clients disagree, so this is
/// wider than any one matcher.
pub(super) fn may_exempt(entry: &str, address: &Address) -> bool {
    let entry = entry.to_ascii_lowercase();
    if entry.contains('/') {
        return address.ip().is_some();
    }
    let domain = entry.trim_start_matches(['*', '.']);
    let Some(named) = Address::parse(domain, address.port) else {
        return domain.is_empty() || address.ip().is_some();
    };
    let is_below_wildcard = address.host.rsplit_once('*').is_some_and(|(_, end)| named.host.ends_with(end));
    address.host.ends_with(&named.host) || is_below_wildcard
}

/// The upstream URL for the base-URL `variable`: the value that it was `set` to or, if it is unset, the
/// common prefix of the routes to one host. `None` if that value is unsafe or no route reaches its host.
fn base(variable: &str, set: Option<&str>, routes: &[Route]) -> Option<Url> {
    if let Some(set) = set {
        return Url::parse(set)
            .filter(|url| url.is_safe() && routes.iter().any(|route| route.reaches(&url.address)));
    }
    let first = routes
        .iter()
        .filter(|route| !route.address.host.starts_with('*'))
        .min_by_key(|route| &route.address)?;
    let mut folder = first.path.split('*').next()?;
    let is_shared = |folder: &str| {
        let mut there = routes.iter().filter(|route| route.address == first.address);
        folder.ends_with('/') && there.all(|route| route.path.starts_with(folder))
    };
    while !is_shared(folder) {
        folder = folder.get(..folder.len().checked_sub(1)?)?;
    }
    let before_version = ["/v1/", "/v1beta/"].into_iter().find_map(|version| folder.split_once(version));
    if let Some((before, _)) = before_version {
        let is_unversioned = UNVERSIONED_BASE_URLS.contains(&variable);
        let version = folder.get(before.len() + 1..)?.split('/').next()?;
        folder = folder.get(..before.len() + if is_unversioned { 0 } else { 1 + version.len() })?;
    }
    let is_tls = !first.address.is_loopback() || first.address.port == 443;
    Some(Url { is_tls, address: first.address.clone(), rest: folder.trim_end_matches('/').into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_that_is_not_set_starts_where_its_clients_expect() {
        for (variable, routes, expected) in [
            ("OPENAI_BASE_URL", "api.openai.com/v1/*", "/v1"),
            ("OPENAI_BASE_URL", "POST gw.test/ai/v1/chat/completions", "/ai/v1"),
            ("ANTHROPIC_BASE_URL", "api.anthropic.com/v1/*", ""),
            ("SHOP_URL", "shop.test/api/orders/*,shop.test/api/offers", "/api"),
        ] {
            let routes: Vec<_> = routes.split(',').map(Route::from_canonical).collect();
            assert_eq!(base(variable, None, &routes).unwrap().rest, expected);
        }
    }

    #[test]
    fn no_proxy_cannot_lead_round_the_broker() {
        let address = Address::parse("api.corp.test", 443).unwrap();
        for entry in ["*", ".corp.test", "*.CORP.test", "corp.test:443", "api.corp.test"] {
            assert!(may_exempt(entry, &address), "{entry}");
        }
        for entry in ["other.test", "10.0.0.0/8", "::1", "localhost"] {
            assert!(!may_exempt(entry, &address), "{entry}");
        }
    }
}
