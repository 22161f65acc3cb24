//! Failed requests, in words that are safe to show on the status page.

use std::error::Error;
use std::time::Duration;

use reqwest::StatusCode;
use url::Url;

use super::certificate;

/// Why a request failed. The message is complete, and holds no credential and nothing from a reply's body.
///
/// Every URL in it has been through [`redact`].
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages explain the fields")]
pub enum HttpError {
    /// Any answer but 2xx. `location` is where a redirect pointed.
    #[error("requesting {url}: {}", describe(*status, location.as_deref()))]
    Status { url: String, status: u16, location: Option<String>, retry_after: Option<Duration> },
    #[error("requesting {url}: the reply is larger than `max_reply_bytes` ({limit})")]
    TooLarge { url: String, limit: u64 },
    #[error("requesting {url}: no complete reply within `timeout` ({after:?})")]
    Timeout { url: String, after: Duration },
    /// Name lookup, connection, TLS or framing.
    #[error("requesting {url}: {}", with_advice(cause))]
    Transport { url: String, cause: String },
    /// Nothing was sent, because the credentials could not be had.
    #[error("authenticating to {url}: {cause}")]
    Credentials { url: String, cause: String },
}

impl HttpError {
    /// Whether either end refused the other's certificate. The message then says what to do.
    pub fn is_about_a_certificate(&self) -> bool {
        matches!(self, Self::Transport { cause, .. } if certificate::advice(cause).is_some())
    }

    pub(super) fn transport(url: &Url, error: reqwest::Error) -> Self {
        Self::Transport { url: redact(url), cause: root_cause(&error.without_url()) }
    }
}

/// A URL without the parts that may hold a secret: user, password, query and fragment.
pub fn redact(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// The outer layers say only "error sending request".
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn with_advice(cause: &str) -> String {
    certificate::advice(cause).map_or_else(|| cause.into(), |advice| format!("{cause}; {advice}"))
}

fn describe(status: u16, location: Option<&str>) -> String {
    let reason = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
    let advice = match (status, location) {
        (401, _) => "; check the credentials".to_owned(),
        (403, _) => "; check this user's permissions".to_owned(),
        (300..=399, Some(location)) => format!("; not following the redirect to {location}"),
        _ => String::new(),
    };
    format!("HTTP {status} {}{advice}", reason.unwrap_or("(unknown status)"))
}
