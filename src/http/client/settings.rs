//! How to reach a server, as written in the config file.

use std::path::PathBuf;

use jiff::SignedDuration;
use reqwest::redirect::Policy;
use reqwest::{Certificate, ClientBuilder, Identity};
use serde::Deserialize;

use super::error::root_cause;
use crate::http::files::{Contents, SettingsError};

/// Limits, TLS and credentials for one set of servers. Secrets are always in files, never inline.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
#[serde(default, deny_unknown_fields)]
pub struct ClientSettings {
    /// The limit for a whole request, from credentials and connecting to the last byte.
    pub timeout: SignedDuration,
    /// The largest reply, after decompression.
    pub max_reply_bytes: u64,
    /// PEM certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// A PEM client certificate.
    pub cert_file: Option<PathBuf>,
    /// The PEM key of `cert_file`.
    pub key_file: Option<PathBuf>,
    /// The user for Basic authentication.
    pub username: Option<String>,
    /// Holds the password of `username`.
    pub password_file: Option<PathBuf>,
    /// Holds a bearer token.
    pub bearer_token_file: Option<PathBuf>,
    /// Authenticate by SPNEGO, with the process's Kerberos credentials.
    pub kerberos: bool,
}

impl Default for ClientSettings {
    fn default() -> Self {
        Self {
            timeout: SignedDuration::from_secs(10),
            max_reply_bytes: 256 << 20,
            ca_file: None,
            cert_file: None,
            key_file: None,
            username: None,
            password_file: None,
            bearer_token_file: None,
            kerberos: false,
        }
    }
}

impl ClientSettings {
    /// Every file that it names.
    pub fn paths(&mut self) -> [&mut Option<PathBuf>; 5] {
        let Self { ca_file, cert_file, key_file, password_file, bearer_token_file, .. } = self;
        [ca_file, cert_file, key_file, password_file, bearer_token_file]
    }

    pub(super) fn tls_files(&self) -> Vec<PathBuf> {
        [&self.ca_file, &self.cert_file, &self.key_file].into_iter().flatten().cloned().collect()
    }

    pub(super) fn transport(&self) -> Result<reqwest::Client, SettingsError> {
        let identity = self.identity()?;
        let builder = || {
            let builder = ClientBuilder::new()
                .user_agent(concat!("schedwatch/", env!("CARGO_PKG_VERSION")))
                .redirect(Policy::none())
                .no_proxy();
            identity.iter().cloned().fold(builder, ClientBuilder::identity)
        };

        // Trusting nobody leaves only the identity to go wrong, and still serves plain HTTP.
        let without_roots = builder()
            .tls_certs_only([])
            .build()
            .map_err(|error| SettingsError::new("cert_file", root_cause(&error)))?;
        let Some(path) = &self.ca_file else {
            // A bare image has no system certificates.
            return Ok(builder().build().unwrap_or(without_roots));
        };
        let bundle = Contents::read("ca_file", path)?;
        bundle.certificates()?;
        Certificate::from_pem_bundle(&bundle.bytes)
            .and_then(|roots| builder().tls_certs_only(roots).build())
            .map_err(|error| bundle.error(root_cause(&error)))
    }

    fn identity(&self) -> Result<Option<Identity>, SettingsError> {
        let (certificate, key) = match (&self.cert_file, &self.key_file) {
            (None, None) => return Ok(None),
            (Some(_), None) => return Err(SettingsError::new("cert_file", "needs `key_file` too")),
            (None, Some(_)) => return Err(SettingsError::new("key_file", "needs `cert_file` too")),
            (Some(certificate), Some(key)) => {
                (Contents::read("cert_file", certificate)?, Contents::read("key_file", key)?)
            }
        };
        certificate.certificates()?;
        key.private_key()?;
        let pem = [&certificate.bytes[..], &key.bytes].join(&b'\n');
        Identity::from_pem(&pem).map(Some).map_err(|error| certificate.error(root_cause(&error)))
    }
}
