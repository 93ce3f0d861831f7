//! Chooses the proxy for a request from the parent's variables, as curl does.

use std::ffi::OsString;
use std::io;

use hyper_util::client::proxy::matcher::{Builder, Matcher};

/// The parent's variables that choose a proxy.
#[derive(Clone, Default)]
pub struct Parent(pub Vec<(String, OsString)>);

impl Parent {
    /// Reads this process's own environment, and never a dotenv file: an agent may have written that file,
    /// and could use it to redirect a key.
    pub fn current() -> Self {
        Self::among(std::env::vars_os())
    }

    /// Picks the proxy variables out of a whole environment.
    pub fn among(variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        let named = variables
            .into_iter()
            .filter_map(|(name, value)| Some((name.into().into_string().ok()?, value.into())));
        Self(named.filter(|(name, _)| name.to_ascii_lowercase().ends_with("_proxy")).collect())
    }

    /// The proxies for both HTTPS and plain HTTP.
    pub(crate) fn proxies(&self) -> io::Result<Matcher> {
        Ok(self.for_https()?.http(self.address("http_proxy")?).build_lossy())
    }

    pub(crate) fn for_https(&self) -> io::Result<Builder> {
        // The matcher knows only commas and `.example.com`. People also write spaces and `*.example.com`.
        let list = self.get("no_proxy").map(|(_, list)| list).unwrap_or_default();
        let list = list.replace(' ', ",").replace("*.", ".");
        Ok(Matcher::builder().https(self.address("https_proxy")?).no(list))
    }

    /// The address in a scheme's `own` variable, or else in the general one. One that cannot be used is an
    /// error that names its variable, and never a reason to go direct.
    fn address(&self, own: &str) -> io::Result<String> {
        let Some((name, address)) = self.get(own).or_else(|| self.get("all_proxy")) else {
            return Ok(String::new());
        };
        // GNOME's settings leave out the version.
        let address = address.replacen("socks://", "socks5://", 1);
        match Matcher::builder().all(&address).build_strict() {
            Ok(_) => Ok(address),
            Err(_) => Err(io::Error::other(format!("{name} is not the address of an HTTP or SOCKS proxy"))),
        }
    }

    /// The name and value of a variable, unless it is blank. The lower-case name wins.
    fn get(&self, lower_case: &str) -> Option<(&str, String)> {
        [lower_case, &lower_case.to_ascii_uppercase()].into_iter().find_map(|wanted| {
            let (name, value) = self.0.iter().rfind(|(name, _)| name == wanted)?;
            let value = value.to_string_lossy().trim().to_owned();
            (!value.is_empty()).then_some((name.as_str(), value))
        })
    }
}

/// Shows names only, since a proxy's address may hold a password.
impl std::fmt::Debug for Parent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy_for(url: &str, variables: &[(&str, &str)]) -> Option<String> {
        let parent = Parent::among(variables.iter().copied());
        parent.proxies().unwrap().intercept(&url.parse().unwrap()).map(|proxy| proxy.uri().to_string())
    }

    #[test]
    fn no_proxy_is_read_as_people_write_it() {
        let is_direct =
            |url, list| proxy_for(url, &[("HTTPS_PROXY", "proxy.test"), ("NO_PROXY", list)]).is_none();
        for list in ["*", "corp.test", ".corp.test", "*.CORP.test", "a.test corp.test", "a.test, corp.test"] {
            assert!(is_direct("https://api.corp.test", list), "{list}");
        }
        assert!(is_direct("https://10.1.2.3", "10.0.0.0/8"));
        assert!(!is_direct("https://api.corp.test", "rp.test"));
        assert!(!is_direct("https://10.1.2.3", "2.3"));
    }

    #[test]
    fn a_blank_variable_does_not_hide_the_next() {
        let variables = [("https_proxy", " "), ("HTTPS_PROXY", "a.test"), ("ALL_PROXY", "socks://b.test")];
        assert_eq!(proxy_for("https://shop.test", &variables).unwrap(), "http://a.test/");
        assert_eq!(proxy_for("http://shop.test", &variables).unwrap(), "socks5://b.test/");
    }
}
