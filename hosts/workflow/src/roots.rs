//! The certificate authorities that a request trusts.

use std::path::{Path, PathBuf};

use envsieve::Env;
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use ureq::tls::{Certificate, RootCerts};

/// Mozilla's roots, the system's, and those that the environment names, as an inspecting proxy needs.
pub(crate) struct Roots {
    file: Option<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Roots {
    pub(crate) fn of(env: &Env) -> Self {
        let variable = |name| env.get(name).filter(|value| !value.is_empty());
        Self {
            file: variable("SSL_CERT_FILE").map(PathBuf::from),
            folders: variable("SSL_CERT_DIR").into_iter().flat_map(std::env::split_paths).collect(),
        }
    }

    /// A system need not have roots of its own, but a file that the user names must hold some.
    pub(crate) fn load(&self) -> Result<RootCerts, String> {
        let mut roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.to_vec();
        roots.extend(load_native_certs().certs);
        if let Some(file) = &self.file {
            let named = load_certs_from_paths(Some(file), None).certs;
            if named.is_empty() {
                return Err("SSL_CERT_FILE is not a readable file of PEM certificates".into());
            }
            roots.extend(named);
        }
        for folder in &self.folders {
            roots.extend(load_certs_from_paths(None::<&Path>, Some(folder)).certs);
        }
        Ok(roots.iter().map(|root| Certificate::from_der(root).to_owned()).into())
    }
}
