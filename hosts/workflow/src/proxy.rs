//! Chooses the proxy for a request. ureq's own choice is not used: it prefers `ALL_PROXY`, and connects
//! directly if that proxy is unusable.

use envsieve::Env;
use ureq::Proxy;

/// The proxy variables in curl's order: the scheme's own, then the general one.
const VARIABLES: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];

/// The proxy for an HTTPS request to `host`. One that cannot be used is an error that names its
/// variable, and never a reason to go direct.
pub(crate) fn for_host(host: &str, env: &Env) -> Result<Option<Proxy>, String> {
    let first_of = |names: &[&'static str]| {
        let mut set =
            names.iter().filter_map(|name| Some((*name, env.get(name)?.to_string_lossy().trim().to_owned())));
        set.find(|(_, value)| !value.is_empty())
    };
    let is_exempt = first_of(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| is_listed(host, &list));
    match first_of(&VARIABLES) {
        Some((name, address)) if !is_exempt => Proxy::new(&address)
            .map(Some)
            .map_err(|_| format!("{name} is not the address of an HTTP or SOCKS proxy")),
        _ => Ok(None),
    }
}

fn is_listed(host: &str, list: &str) -> bool {
    let host = format!(".{}", host.to_ascii_lowercase());
    list.to_ascii_lowercase().split([',', ' ']).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']);
        entry == "*" || (!domain.is_empty() && host.ends_with(&format!(".{domain}")))
    })
}
