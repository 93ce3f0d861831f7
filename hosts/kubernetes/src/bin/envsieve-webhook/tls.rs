//! The serving certificate, which is read again when it is rotated.

use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock};
use std::time::Duration;

use envsieve::{Error, ErrorCode, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

#[derive(Debug)]
struct Current(RwLock<Arc<CertifiedKey>>);

impl ResolvesServerCert for Current {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().ok().map(|current| current.clone())
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn load(certificate: &Path, key: &Path) -> Result<Arc<CertifiedKey>> {
    // The parser's own message may quote a line of the key.
    let unreadable =
        |path: &Path| Error::new(ErrorCode::Unreadable, format!("cannot read {} as PEM", path.display()));
    let chain = CertificateDer::pem_file_iter(certificate)
        .and_then(Iterator::collect)
        .map_err(|_| unreadable(certificate))?;
    let private = PrivateKeyDer::from_pem_file(key).map_err(|_| unreadable(key))?;
    let pair = CertifiedKey::from_der(chain, private, &provider());
    pair.map(Arc::new).map_err(|error| {
        Error::new(ErrorCode::Unreadable, format!("the certificate and key are no pair: {error}"))
    })
}

pub fn acceptor(certificate: PathBuf, key: PathBuf) -> Result<TlsAcceptor> {
    let current = Arc::new(Current(RwLock::new(load(&certificate, &key)?)));
    let config =
        rustls::ServerConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
    let config =
        config.map_err(std::io::Error::other)?.with_no_client_auth().with_cert_resolver(current.clone());
    // Poll the files: the kubelet rotates a Secret by swapping a link, which file watchers miss.
    tokio::spawn(async move {
        let mut was_broken = false;
        loop {
            tokio::time::sleep(Duration::from_secs(2)).await;
            let loaded = load(&certificate, &key);
            match (&loaded, current.0.write()) {
                (Ok(pair), Ok(mut current)) if pair.cert != current.cert => {
                    *current = pair.clone();
                    eprintln!("envsieve-webhook: serving a new certificate");
                }
                (Err(error), _) if !was_broken => {
                    eprintln!("envsieve-webhook: keeping the old certificate: {error}")
                }
                _ => {}
            }
            was_broken = loaded.is_err();
        }
    });
    Ok(Arc::new(config).into())
}
