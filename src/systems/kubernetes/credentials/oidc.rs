//! The `oidc` auth-provider, whose token kubectl refreshes and writes back to the kubeconfig.
//!
//! schedwatch does not refresh it: a refresh token may be single-use, and kubectl needs it.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use kube::config::AuthInfo;

/// The `exp` claim of the user's `id-token`, if there is such a token.
pub fn expiry(user: &AuthInfo) -> Option<Timestamp> {
    let provider = user.auth_provider.as_ref().filter(|provider| provider.name == "oidc")?;
    let claims = BASE64_URL_SAFE_NO_PAD.decode(provider.config.get("id-token")?.split('.').nth(1)?).ok()?;
    let seconds = serde_json::from_slice::<serde_json::Value>(&claims).ok()?["exp"].as_f64()?;
    Timestamp::from_second(seconds as i64).ok()
}

pub fn advice(expiry: Timestamp) -> String {
    format!(
        "the kubeconfig's OIDC token expired at {expiry}; run any kubectl command to refresh it, or move to \
         an exec plugin such as kubelogin"
    )
}
