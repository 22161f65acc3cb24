//! Certificates, keys and secrets that settings name, and that may be replaced while the agent runs.

use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// A setting that cannot be used. The message never quotes the contents of a file.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{setting}`: {problem}")]
pub struct SettingsError {
    setting: &'static str,
    problem: String,
}

impl SettingsError {
    pub(super) fn new(setting: &'static str, problem: impl Display) -> Self {
        Self { setting, problem: problem.to_string() }
    }
}

/// The contents of the file that a setting names.
pub(super) struct Contents<'a> {
    setting: &'static str,
    path: &'a Path,
    pub(super) bytes: Vec<u8>,
}

impl<'a> Contents<'a> {
    pub(super) fn read(setting: &'static str, path: &'a Path) -> Result<Self, SettingsError> {
        let mut contents = Self { setting, path, bytes: Vec::new() };
        contents.bytes = fs::read(path).map_err(|error| contents.error(error))?;
        Ok(contents)
    }

    pub(super) fn error(&self, problem: impl Display) -> SettingsError {
        SettingsError::new(self.setting, format_args!("reading `{}`: {problem}", self.path.display()))
    }

    /// One line of text, less the byte order mark and line ending that editors add.
    pub(super) fn secret(&self) -> Result<&str, SettingsError> {
        let text = str::from_utf8(&self.bytes).map_err(|_| self.error("not UTF-8"))?;
        match text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
            "" => Err(self.error("the file is empty")),
            secret if secret.contains(char::is_control) => Err(self.error("expected one line of text")),
            secret => Ok(secret),
        }
    }

    pub(super) fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, SettingsError> {
        let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&self.bytes).collect();
        certificates
            .ok()
            .filter(|found| !found.is_empty())
            .ok_or_else(|| self.error("expected PEM certificates"))
    }

    pub(super) fn private_key(&self) -> Result<PrivateKeyDer<'static>, SettingsError> {
        PrivateKeyDer::from_pem_slice(&self.bytes).map_err(|_| self.error("expected an unencrypted PEM key"))
    }
}

/// A value built from some files, and built again when they change.
pub(super) struct Reloading<T> {
    paths: Vec<PathBuf>,
    build: Box<dyn Fn() -> Result<T, SettingsError> + Send + Sync>,
    /// The files as last seen, and the last value that could be built.
    state: Mutex<(Vec<Option<Vec<u8>>>, T)>,
}

impl<T: Clone + Send + 'static> Reloading<T> {
    pub(super) fn new(
        paths: Vec<PathBuf>,
        build: impl Fn() -> Result<T, SettingsError> + Send + Sync + 'static,
    ) -> Result<Arc<Self>, SettingsError> {
        super::install_crypto();
        let state = Mutex::new((snapshot(&paths), build()?));
        Ok(Arc::new(Self { paths, build: Box::new(build), state }))
    }

    /// The value for the files as they are now. If they are unusable, as between writing a certificate and
    /// writing its key, the previous value stays.
    pub(super) async fn current(self: &Arc<Self>) -> T {
        if !self.paths.is_empty() {
            let this = Arc::clone(self);
            tokio::task::spawn_blocking(move || this.refresh()).await.ok();
        }
        self.state.lock().unwrap_or_else(PoisonError::into_inner).1.clone()
    }

    fn refresh(&self) {
        let files = snapshot(&self.paths);
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.0 == files {
            return;
        }
        state.0 = files;
        match (self.build)() {
            Ok(value) => {
                tracing::info!(files = ?self.paths, "reloaded TLS files");
                state.1 = value;
            }
            Err(error) => tracing::warn!(%error, "keeping the previous TLS files"),
        }
    }
}

impl<T> fmt::Debug for Reloading<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Reloading").field("paths", &self.paths).finish_non_exhaustive()
    }
}

/// Contents, not times: a Kubernetes secret volume swaps directories, and two writes may share a timestamp.
fn snapshot(paths: &[PathBuf]) -> Vec<Option<Vec<u8>>> {
    paths.iter().map(|path| fs::read(path).ok()).collect()
}
