//! The proxy that carries a child's requests for envsieve's broker.
//!
//! It decides nothing. A [`Judge`] rules on each request, and [`Settings`] says what to scrub from responses.
//! Programs use it through the `envsieve` crate. Its [`Client`] sends envsieve's own requests.

#![forbid(unsafe_code)]

mod authority;
mod body;
mod client;
mod coding;
mod exchange;
mod head;
mod judge;
mod link;
mod masking;
mod needle;
mod proxies;
mod roots;
mod scrub;
mod sieve;
mod target;
mod upstream;
mod verifier;

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

pub use hyper::http;
use rustls::crypto::CryptoProvider;
use tokio::sync::Notify;

use authority::Authority;
pub use client::Client;
use exchange::Shared;
pub use judge::{Destination, Forwarding, Judge, Label, Ruling};
pub use masking::{Filter, Masking, ToModel};
pub use needle::{Notation, Replacement};
pub use proxies::Parent;
pub use roots::{Roots, Trust};
use upstream::Upstream;
pub use upstream::is_loopback;

/// What a proxy is made from.
pub struct Settings {
    /// Where the child's requests arrive.
    pub listener: std::net::TcpListener,
    /// The hosts that the run's certificate authority may sign for. A name may start with `*.`.
    pub hosts: Vec<String>,
    /// What to find in responses, and what to show instead.
    pub replacements: Vec<Replacement>,
    /// The escapes and gaps that it may be written with.
    pub notation: Notation,
    /// The authorities to check servers against, as PEM.
    pub roots: Vec<u8>,
    /// The parent process's settings for proxies.
    pub parent: Parent,
    /// Rules on each request.
    pub judge: Arc<dyn Judge>,
}

/// A proxy that is ready to serve.
pub struct Proxy {
    runtime: tokio::runtime::Runtime,
    listener: tokio::net::TcpListener,
    shared: Arc<Shared>,
    stop: Stop,
}

/// Ends a proxy, and every connection that it has.
#[derive(Debug, Clone, Default)]
pub struct Stop(Arc<Notify>);

impl Stop {
    /// Makes [`Proxy::serve`] return.
    pub fn now(&self) {
        self.0.notify_one();
    }
}

impl Proxy {
    /// Makes a proxy. Also returns the authority that was made for this run, as PEM.
    pub fn new(settings: Settings) -> io::Result<(Self, String)> {
        let Settings { listener, hosts, replacements, notation, roots, parent, judge } = settings;
        let authority = Authority::new(&hosts)?;
        let certificate = roots::pem(authority.certificate());
        let upstream = Upstream::new(parent.proxies()?, roots);
        let needles = scrub::Needles::new(replacements, notation);
        let shared = Arc::new(Shared { judge, authority, upstream, needles });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
        listener.set_nonblocking(true)?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        Ok((Self { runtime, listener, shared, stop: Stop::default() }, certificate))
    }

    /// A handle with which another thread can end [`serve`](Self::serve).
    pub fn stop(&self) -> Stop {
        self.stop.clone()
    }

    /// Serves on this thread, until it is stopped.
    pub fn serve(self) {
        self.runtime.spawn(accept(self.listener, self.shared));
        self.runtime.block_on(self.stop.0.notified());
        // Do not wait for unfinished tasks: a DNS look-up cannot be cancelled, and nobody needs its answer.
        self.runtime.shutdown_background();
    }
}

async fn accept(listener: tokio::net::TcpListener, shared: Arc<Shared>) -> Infallible {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                // Without this, a streamed event would wait until the previous one had been acknowledged.
                let _ = stream.set_nodelay(true);
                tokio::spawn(exchange::serve(shared.clone(), Box::new(stream), None));
            }
            // Out of descriptors: the connection waits until another has ended.
            Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
fn crypto() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

impl std::fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Settings").field("hosts", &self.hosts).finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Proxy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Proxy").finish_non_exhaustive()
    }
}
