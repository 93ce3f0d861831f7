//! The certificate authorities that the parent trusts.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::Parent;

/// Variables that each name a file of authorities for some clients.
const MORE_FILES: [&str; 5] =
    ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CODEX_CA_CERTIFICATE"];

pub(crate) fn is_variable(name: &str) -> bool {
    MORE_FILES.contains(&name) || matches!(name, "SSL_CERT_FILE" | "SSL_CERT_DIR")
}

/// Every authority that the parent trusts, as PEM. An unreadable file is skipped, as a client would skip it.
pub(crate) fn read(parent: &Parent) -> Vec<u8> {
    let mut all = if parent.get("SSL_CERT_FILE").is_some() { Vec::new() } else { of_the_system() };
    let named = ["SSL_CERT_FILE"].into_iter().chain(MORE_FILES).filter_map(|name| parent.get(name));
    let mut files: Vec<_> = named.map(PathBuf::from).collect();
    files.sort();
    files.dedup();
    for file in files {
        all.extend(certificates_in(&file));
    }
    for folder in parent.get("SSL_CERT_DIR").into_iter().flat_map(std::env::split_paths) {
        all.extend(as_pem(&rustls_native_certs::load_certs_from_paths(None, Some(&folder)).certs));
    }
    all
}

/// Only the certificates in `file`. It may also hold a private key, which must not reach the child.
fn certificates_in(file: &Path) -> Vec<u8> {
    as_pem(&rustls_native_certs::load_certs_from_paths(Some(file), None).certs)
}

fn of_the_system() -> Vec<u8> {
    // Copying the system's bundle file is much faster than loading the whole store.
    #[cfg(target_os = "linux")]
    let found =
        openssl_probe::probe().cert_file.and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
    #[cfg(not(target_os = "linux"))]
    let found = as_pem(&rustls_native_certs::load_native_certs().certs);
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

pub(crate) fn parse(pem: &[u8]) -> RootCertStore {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten());
    store
}
