//! `tls_server_config`. Each new connection sees the certificate files as they are then.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::version::{TLS12, TLS13};
use rustls::{RootCertStore, ServerConfig};
use serde::Deserialize;
use tokio_rustls::TlsAcceptor;

use crate::http::crypto;
use crate::http::files::{Contents, Reloading, SettingsError};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TlsSettings {
    cert_file: PathBuf,
    key_file: PathBuf,
    client_ca_file: Option<PathBuf>,
    #[serde(default)]
    client_auth_type: ClientAuth,
    #[serde(default)]
    min_version: Version,
}

/// Go's names. Its two modes that take a certificate without verifying it are left out.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
enum ClientAuth {
    #[default]
    NoClientCert,
    VerifyClientCertIfGiven,
    RequireAndVerifyClientCert,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Version {
    #[default]
    Tls12,
    Tls13,
}

impl TlsSettings {
    pub(super) fn requires_certificate(&self) -> bool {
        self.client_auth_type == ClientAuth::RequireAndVerifyClientCert
    }

    pub(super) fn load(mut self, directory: &Path) -> Result<Arc<Reloading<TlsAcceptor>>, SettingsError> {
        let mut paths = Vec::new();
        for path in [&mut self.cert_file, &mut self.key_file].into_iter().chain(&mut self.client_ca_file) {
            *path = directory.join(&path);
            paths.push(path.clone());
        }
        Reloading::new(paths, move || self.acceptor())
    }

    fn acceptor(&self) -> Result<TlsAcceptor, SettingsError> {
        let versions: &[_] = match self.min_version {
            Version::Tls12 => &[&TLS13, &TLS12],
            Version::Tls13 => &[&TLS13],
        };
        let certificates = Contents::read("cert_file", &self.cert_file)?.certificates()?;
        let key = Contents::read("key_file", &self.key_file)?;
        let config = ServerConfig::builder_with_provider(crypto::provider().into())
            .with_protocol_versions(versions)
            .map_err(|error| SettingsError::new("min_version", error))?
            .with_client_cert_verifier(self.client_verifier()?)
            .with_single_cert(certificates, key.private_key()?)
            .map_err(|error| key.error(error))?;
        Ok(Arc::new(config).into())
    }

    fn client_verifier(&self) -> Result<Arc<dyn ClientCertVerifier>, SettingsError> {
        let bundle = match (self.client_auth_type, &self.client_ca_file) {
            (ClientAuth::NoClientCert, None) => return Ok(WebPkiClientVerifier::no_client_auth()),
            (ClientAuth::NoClientCert, Some(_)) => {
                return Err(SettingsError::new("client_ca_file", "has no effect without `client_auth_type`"));
            }
            (_, None) => return Err(SettingsError::new("client_auth_type", "needs `client_ca_file` too")),
            (_, Some(path)) => Contents::read("client_ca_file", path)?,
        };
        let mut roots = RootCertStore::empty();
        for certificate in bundle.certificates()? {
            roots.add(certificate).map_err(|error| bundle.error(error))?;
        }
        let mut verifier =
            WebPkiClientVerifier::builder_with_provider(roots.into(), crypto::provider().into());
        if !self.requires_certificate() {
            verifier = verifier.allow_unauthenticated();
        }
        verifier.build().map_err(|error| bundle.error(error))
    }
}
