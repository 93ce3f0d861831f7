//! Addresses and URLs that a request may be sent to. Whatever is outside their grammar is refused.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use super::after_scheme;

/// The port that an address leaves out.
pub const HTTPS_PORT: u16 = 443;

/// A host, in small letters and with brackets around an IPv6 address, and a port.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    /// A name or an IP address.
    pub host: String,
    /// Never 0.
    pub port: u16,
}

impl Address {
    /// Reads `HOST[:PORT]`.
    pub fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => {
                port.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
                (host, port.parse().ok().filter(|&port| port != 0)?)
            }
            _ => (text, default_port),
        };
        if let Some(inner) = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            return Some(Self { host: format!("[{}]", inner.parse::<Ipv6Addr>().ok()?), port });
        }
        let host = host.strip_suffix('.').unwrap_or(host);
        let is_label = |label: &str| {
            !label.is_empty()
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        (host.len() <= 253 && host.split('.').all(is_label))
            .then(|| Self { host: host.to_ascii_lowercase(), port })
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.host.trim_matches(['[', ']']).parse().ok()
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.ip().is_some_and(|ip| ip.is_loopback())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            HTTPS_PORT => out.write_str(&self.host),
            port => write!(out, "{}:{port}", self.host),
        }
    }
}

/// An `http://` or `https://` URL without a user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Url {
    /// Whether it is `https://`.
    pub is_tls: bool,
    /// Its host and port.
    pub address: Address,
    /// The path and the query.
    pub rest: String,
}

impl Url {
    pub fn parse(text: &str) -> Option<Self> {
        let (scheme, after) = text.split_at(text.len() - after_scheme(text.as_bytes())?.len());
        let is_tls = scheme.eq_ignore_ascii_case("https://");
        (is_tls || scheme.eq_ignore_ascii_case("http://")).then_some(())?;
        let (authority, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        let address = Address::parse(authority, if is_tls { HTTPS_PORT } else { 80 })?;
        Some(Self { is_tls, address, rest: rest.into() })
    }

    /// Whether a key may be sent to this URL: only over TLS, or to a loopback address.
    pub fn is_safe(&self) -> bool {
        self.is_tls || self.address.is_loopback()
    }
}
