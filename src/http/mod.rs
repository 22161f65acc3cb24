//! HTTP in both directions: a careful client for masters and Alertmanagers, and the server that scrapers meet.

mod client;
mod files;
pub mod headers;
pub mod server;
#[cfg(test)]
pub(crate) mod testing;

pub use client::{Client, ClientSettings, HttpError, redact};
pub use files::SettingsError;

/// Call before building any TLS client: several crates bring rustls, so it cannot pick a provider itself.
pub fn install_crypto() {
    // Failure means that one is in place.
    crypto().install_default().ok();
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is what the Kubernetes client links"
)]
fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
