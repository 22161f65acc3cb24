//! The web config file. Keys of exporter-toolkit that are not implemented are refused, never ignored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use serde::Deserialize;
use tokio_rustls::TlsAcceptor;

use super::passwords::Passwords;
use super::tls::TlsSettings;
use crate::http::files::Reloading;

/// How the server protects itself. The default is plain HTTP, open to all.
#[derive(Clone, Default)]
pub struct WebConfig {
    pub(super) tls: Option<Arc<Reloading<TlsAcceptor>>>,
    pub(super) passwords: Option<Arc<Passwords>>,
    requires_certificate: bool,
}

/// A web config that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("loading the web config `{}`: {problem}", path.display())]
pub struct WebConfigError {
    path: PathBuf,
    problem: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    tls_server_config: Option<TlsSettings>,
    basic_auth_users: BTreeMap<String, String>,
}

impl WebConfig {
    /// Reads the file, if there is one. Relative paths in it start from its directory.
    pub fn load(path: Option<&Path>) -> Result<Self, WebConfigError> {
        let Some(path) = path else { return Ok(Self::default()) };
        let failed =
            |problem: &dyn fmt::Display| WebConfigError { path: path.into(), problem: problem.to_string() };

        let text = fs::read_to_string(path).map_err(|error| failed(&error))?;
        // A snippet of the file would put password hashes in the log.
        let file: File = serde_saphyr::from_str(&text).map_err(|error| failed(error.without_snippet()))?;

        let directory = path.parent().unwrap_or(path);
        Ok(Self {
            requires_certificate: file
                .tls_server_config
                .as_ref()
                .is_some_and(TlsSettings::requires_certificate),
            tls: file
                .tls_server_config
                .map(|tls| tls.load(directory))
                .transpose()
                .map_err(|error| failed(&error))?,
            passwords: Passwords::new(file.basic_auth_users).map_err(|error| failed(&error))?.map(Arc::new),
        })
    }

    /// Whether a client must show a password or a certificate.
    pub fn authenticates(&self) -> bool {
        self.passwords.is_some() || self.requires_certificate
    }

    /// `https` or `http`.
    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }
}

impl fmt::Debug for WebConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("WebConfig").field("tls", &self.tls).finish_non_exhaustive()
    }
}
