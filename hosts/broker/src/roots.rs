//! Reads certificate authorities.

use std::collections::HashMap;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_native_certs::{load_certs_from_paths, load_native_certs};

/// Where systems keep their roots. The libraries that know this too let `SSL_CERT_FILE` override it.
const SYSTEM_BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// A set of certificate authorities.
#[derive(Debug)]
pub struct Trust<'a> {
    /// Whether the system's are among them.
    pub has_system_roots: bool,
    /// Each is the path of a file or a folder, or PEM text.
    pub sources: &'a [String],
}

/// Reads sets of authorities, and each of their sources only once.
#[derive(Debug, Default)]
pub struct Roots {
    system: Option<Vec<u8>>,
    sources: HashMap<String, Vec<u8>>,
}

impl Roots {
    /// The authorities of `trust`, as PEM. An unreadable source adds none.
    pub fn read(&mut self, trust: &Trust<'_>) -> Vec<u8> {
        let mut all = Vec::new();
        if trust.has_system_roots {
            all.extend_from_slice(self.system.get_or_insert_with(of_the_system));
        }
        for source in trust.sources {
            all.extend_from_slice(
                self.sources.entry(source.clone()).or_insert_with(|| certificates_in(source)),
            );
        }
        all
    }
}

/// Only the certificates in `source`. It may also hold a private key, which must not reach the child.
fn certificates_in(source: &str) -> Vec<u8> {
    let path = Path::new(source);
    as_pem(&if path.is_dir() {
        load_certs_from_paths(None, Some(path)).certs
    } else if path.is_file() {
        let text = std::fs::read(path).unwrap_or_default();
        parse(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text))
    } else {
        parse(source.as_bytes())
    })
}

fn of_the_system() -> Vec<u8> {
    let is_overridden = ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|name| std::env::var_os(name).is_some());
    // Copying the system's bundle file is much faster than loading the whole store.
    let found = if cfg!(target_os = "linux") || is_overridden {
        SYSTEM_BUNDLES.iter().find_map(|file| std::fs::read(file).ok()).unwrap_or_default()
    } else {
        as_pem(&load_native_certs().certs)
    };
    if found.is_empty() {
        as_pem(webpki_root_certs::TLS_SERVER_ROOT_CERTS)
    } else {
        [&found, &b"\n"[..]].concat()
    }
}

fn as_pem(certificates: &[CertificateDer<'_>]) -> Vec<u8> {
    certificates.iter().flat_map(|certificate| pem(certificate).into_bytes()).collect()
}

pub(crate) fn pem(certificate: &[u8]) -> String {
    let lines: String = certificate.chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}

pub(crate) fn parse(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_certificates_of_a_source_are_passed_on() {
        let certificate = pem(&[7; 100]);
        let key = pem(b"made up").replace("CERTIFICATE", "PRIVATE KEY");
        let sources = [format!("{key}{certificate}"), "/no/such/file".into()];
        let found = Roots::default().read(&Trust { has_system_roots: false, sources: &sources });
        assert_eq!(found, certificate.as_bytes());
    }
}
