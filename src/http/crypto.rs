//! The one TLS provider that clients and the server use.

/// Call before building any TLS client: several crates bring rustls, so it cannot pick a provider itself.
pub fn install_crypto() {
    // Failure means that one is in place.
    provider().install_default().ok();
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is what the Kubernetes client links"
)]
pub fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
