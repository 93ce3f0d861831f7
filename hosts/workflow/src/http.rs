//! HTTP with time-outs and bounded retries. URLs and replies may hold secrets, so no error shows one.

use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use envsieve::{Env, Error, ErrorCode, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::{Request, Response, Uri};
use ureq::{Agent, Proxy};

use crate::proxy;
use crate::roots::Roots;

const ATTEMPTS: u32 = 4;
const TIMEOUT: Duration = Duration::from_secs(20);
/// The longest `Retry-After` to wait for; a longer one fails at once. Vercel's rate limits are per minute.
const LONGEST_WAIT: Duration = Duration::from_secs(65);
const MOST_READ: u64 = 32 << 20;

/// `text` as one segment of a path, or one value of a query.
pub(crate) fn encode(text: &str) -> String {
    const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b':');
    utf8_percent_encode(text, KEPT).to_string()
}

pub(crate) struct Endpoint {
    name: &'static str,
    base: String,
    /// The proxy to use, or why the configured proxy cannot be used.
    proxy: Result<Option<Proxy>, String>,
    /// The authorities to trust. `None` for plain HTTP.
    roots: Option<Roots>,
    agent: OnceLock<Result<Agent, String>>,
    /// The earliest time for the next request. It is shared, so that a `Retry-After` holds for every thread.
    not_before: Mutex<Instant>,
}

pub(crate) struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
}

impl Endpoint {
    pub(crate) fn new(name: &'static str, url: &str, env: &Env) -> Result<Self> {
        let unfit = || {
            Error::new(
                ErrorCode::Usage,
                format!("the address of {name} must be https://, or http:// on loopback"),
            )
        };
        let uri: Uri = url.parse().map_err(|_| unfit())?;
        let host = uri.host().ok_or_else(unfit)?.trim_matches(['[', ']']);
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        if !(uri.scheme_str() == Some("https") || (uri.scheme_str() == Some("http") && is_loopback)) {
            return Err(unfit());
        }
        Ok(Self {
            name,
            base: url.to_owned(),
            proxy: if is_loopback { Ok(None) } else { proxy::for_host(host, env) },
            roots: (uri.scheme_str() == Some("https")).then(|| Roots::of(env)),
            agent: OnceLock::new(),
            not_before: Mutex::new(Instant::now()),
        })
    }

    fn not_before(&self) -> MutexGuard<'_, Instant> {
        self.not_before.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes the HTTP client, or says why the environment's proxy or roots cannot be used.
    fn new_agent(&self) -> Result<Agent, String> {
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds with a C compiler alone"
        )]
        let crypto = rustls::crypto::ring::default_provider();
        let mut tls = ureq::tls::TlsConfig::builder().unversioned_rustls_crypto_provider(crypto.into());
        if let Some(roots) = &self.roots {
            tls = tls.root_certs(roots.load()?);
        }
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0)
            // A connection kept for later would be shared with a process forked meanwhile.
            .max_idle_connections(0)
            .user_agent(concat!("envsieve/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(TIMEOUT));
        Ok(config.proxy(self.proxy.clone()?).build().into())
    }

    /// Sends a GET, or a POST if there is a `body`, with retries. Returns the last reply, whatever its
    /// status.
    pub(crate) fn send(
        &self,
        code: ErrorCode,
        path: &str,
        bearer: Option<&str>,
        body: Option<&serde_json::Value>,
    ) -> Result<Reply> {
        let failed = |why: &str| Error::new(code, format!("cannot reach {}: {why}", self.name));
        let agent = self.agent.get_or_init(|| self.new_agent()).as_ref().map_err(|why| failed(why))?;
        let url = if path.is_empty() {
            self.base.clone()
        } else {
            format!("{}{path}", self.base.trim_end_matches('/'))
        };
        let mut attempt = 0;
        loop {
            attempt += 1;
            let not_before = *self.not_before();
            std::thread::sleep(not_before.saturating_duration_since(Instant::now()));
            let mut request = Request::builder().uri(&url);
            if let Some(token) = bearer {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            let response = match body {
                Some(body) => request
                    .method("POST")
                    .header("content-type", "application/json")
                    .body(body.to_string())
                    .map(|request| agent.run(request)),
                None => request.body(()).map(|request| agent.run(request)),
            };
            let response =
                response.map_err(|_| failed("its token holds a character that HTTP cannot carry"))?;
            let asked = response.as_ref().ok().and_then(retry_after);
            let reply = response.and_then(|mut response| {
                Ok(Reply {
                    status: response.status().as_u16(),
                    body: response.body_mut().with_config().limit(MOST_READ).read_to_vec()?,
                })
            });
            let is_worth_retrying =
                reply.as_ref().map_or(true, |reply| reply.status == 429 || reply.status >= 500);
            let wait = asked.unwrap_or(Duration::from_millis(100) * 3u32.pow(attempt - 1));
            if !is_worth_retrying || attempt == ATTEMPTS || wait > LONGEST_WAIT {
                return reply.map_err(|error| failed(&describe(&error)));
            }
            let mut not_before = self.not_before();
            *not_before = (*not_before).max(Instant::now() + wait);
        }
    }
}

fn retry_after<T>(response: &Response<T>) -> Option<Duration> {
    let header = response.headers().get("retry-after")?.to_str().ok()?;
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
        let left = date.duration_since(jiff::Timestamp::now());
        Some(left.max(jiff::SignedDuration::ZERO).unsigned_abs())
    };
    header.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until_date)
}

fn describe(error: &ureq::Error) -> String {
    match error {
        ureq::Error::Io(error) => error.to_string(),
        ureq::Error::Timeout(_) => "no answer in time".into(),
        ureq::Error::HostNotFound => "its host was not found".into(),
        ureq::Error::BodyExceedsLimit(_) => "the reply is over the limit of 32 MiB".into(),
        _ => "the connection failed".into(),
    }
}
