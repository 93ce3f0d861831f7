//! What the proxy asks, and the answers that it can act on.

use hyper::http::request::Parts;
use hyper::http::{HeaderMap, StatusCode, Uri};

/// A server.
#[derive(Debug, Clone)]
pub struct Destination {
    /// An IPv6 address has its brackets.
    pub host: String,
    /// Its TCP port.
    pub port: u16,
    /// Whether it is spoken to in TLS.
    pub is_tls: bool,
}

impl Destination {
    /// As `Host` has it.
    pub(crate) fn authority(&self) -> String {
        let usual = if self.is_tls { 443 } else { 80 };
        if self.port == usual { self.host.clone() } else { format!("{}:{}", self.host, self.port) }
    }

    pub(crate) fn uri(&self, target: &str) -> std::io::Result<Uri> {
        let scheme = if self.is_tls { "https" } else { "http" };
        format!("{scheme}://{}:{}{target}", self.host, self.port).parse().map_err(std::io::Error::other)
    }
}

/// A request as a record may hold it.
#[derive(Debug, Clone, Default)]
pub struct Label {
    /// The keys that it carries.
    pub names: Vec<String>,
    /// Empty if the request could not be read, as are the host and the path.
    pub method: String,
    /// With its port, unless that is 443.
    pub host: String,
    /// Without its query.
    pub path: String,
}

/// A request to send on. The values of its headers that hold keys are marked as sensitive.
#[derive(Debug)]
pub struct Forwarding {
    /// Where to.
    pub destination: Destination,
    /// The path and the query.
    pub target: String,
    /// All of them.
    pub headers: HeaderMap,
    /// Whether the response is to be scrubbed.
    pub is_listed: bool,
    /// For what the judge is told afterwards.
    pub label: Label,
}

/// What is to become of a request.
#[derive(Debug)]
pub enum Ruling {
    /// Answer with this status, and say why.
    Refuse(StatusCode, String),
    /// Carry this tunnel's bytes unread.
    Tunnel(Destination),
    /// Stand in for this tunnel's server, and ask about each request in it.
    Open(Destination),
    /// Send it on.
    Forward(Box<Forwarding>),
}

/// Makes every decision, and hears what came of it.
pub trait Judge: Send + Sync {
    /// `tunnel` is the opened one that the request came through. The judge may take `head`'s headers.
    fn rule(&self, tunnel: Option<&Destination>, head: &mut Parts) -> Ruling;
    /// A listed host answered a request with `status`.
    fn answered(&self, label: &Label, status: StatusCode);
    /// The proxy gave up on a request for a listed host, or on one that it could not read.
    fn failed(&self, label: &Label, why: &str);
}
