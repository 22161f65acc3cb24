//! What each of the three systems provides, so that the agent, `explain` and `check` treat them alike.

use std::mem::discriminant;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use url::Url;

use crate::http::{Client, HttpError, redact};
use crate::logline::Log;
use crate::model::{Sample, Snapshot, System};

/// Everything learnt about one cluster, from its log and its API. No I/O.
pub trait Cluster: Default + Send + 'static {
    const SYSTEM: System;
    type Settings;

    fn read_log(&mut self, block: &[u8], log: &mut Log);

    /// False when the log is that of a standby master.
    fn log_is_active(&self) -> bool;

    /// Also forgets what has expired.
    fn snapshot(&mut self, settings: &Self::Settings, view: &View) -> Snapshot;

    /// Cheap enough to call whenever something has been read.
    fn counters(&self) -> Vec<Sample>;
}

/// The circumstances of a snapshot.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub now: Timestamp,
    /// Whether what the API last said can be relied on.
    pub api: bool,
    /// Whether a log is being read.
    pub log: bool,
    /// There will be no second look, so nothing can be held back for confirmation.
    pub once: bool,
}

/// Reads a cluster's API into its state.
pub trait Api: 'static {
    type Cluster: Cluster;

    fn poll(
        &mut self,
        cluster: &Arc<Mutex<Self::Cluster>>,
    ) -> impl Future<Output = Result<Contact, ApiError>>;

    /// For a single look: does not return while an optional input is still being read.
    fn poll_once(
        &mut self,
        cluster: &Arc<Mutex<Self::Cluster>>,
    ) -> impl Future<Output = Result<Contact, ApiError>> {
        self.poll(cluster)
    }

    /// Completes when the next poll should not wait for its turn, as when a watch has broken.
    fn needs_poll(&self) -> impl Future<Output = ()> {
        std::future::pending()
    }
}

/// Who answered a poll.
#[derive(Clone, Debug, Default)]
pub struct Contact {
    pub leader: String,
    pub version: Option<String>,
    /// Objects skipped since the last poll, because they could not be read.
    pub skipped: u64,
    /// What is still unreadable. The source counts as down, but the rest of its answer is used.
    pub partial: Option<String>,
    /// Remarks on how the API is being read.
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error("the reply from {url} {problem}")]
    Reply { url: String, problem: String },
    #[error("none of the configured masters leads: list every master ({0})")]
    NoLeader(String),
    /// A stream broke off. Trying again at once is in order.
    #[error("{0}")]
    Interrupted(String),
    #[error("{url} gave no complete reply within {after:?}")]
    Overdue { url: String, after: Duration, last_heard: Timestamp },
    /// A stated limit, by its label in the overflow counter.
    #[error("{message}")]
    PastLimit { limit: &'static str, message: String },
    #[error("{0}")]
    Other(String),
}

impl ApiError {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Http(HttpError::Status { status, .. }) => Some(*status),
            _ => None,
        }
    }

    /// The delay that the master named, in `Retry-After`.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Http(HttpError::Status { retry_after, .. }) => *retry_after,
            _ => None,
        }
    }

    /// Whether this user may not use the endpoint, or it does not exist. Asking again soon will not help.
    pub fn is_denial(&self) -> bool {
        matches!(self.status(), Some(403 | 404))
    }

    /// Of the failures met while looking for the leader, the one worth reporting.
    pub fn no_leader(mut failures: Vec<Self>, standbys: &[&Url]) -> Self {
        let kind = |error: &Self| match error {
            Self::Http(inner) => (discriminant(error), Some(discriminant(inner)), error.status()),
            _ => (discriminant(error), None, None),
        };
        // A master that names a delay must get it, whatever the others said.
        if let Some(at) = failures.iter().position(|failure| failure.retry_after().is_some()) {
            return failures.remove(at);
        }
        // When all fail alike, the trouble is not who leads.
        if standbys.is_empty()
            && failures.first().is_some_and(|first| failures.iter().all(|other| kind(other) == kind(first)))
        {
            return failures.remove(0);
        }
        let standbys = standbys.iter().map(|url| format!("{} is a standby", redact(url)));
        Self::NoLeader(standbys.chain(failures.iter().map(Self::to_string)).collect::<Vec<_>>().join("; "))
    }
}

/// A reader that panicked leaves counts a little off at worst, which is no reason to stop.
pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `path` below a base URL, which may itself have a path.
pub fn endpoint(base: &Url, path: &str, query: &[(&str, &str)]) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    url
}

pub async fn get_json<T: DeserializeOwned>(client: &Client, url: &Url) -> Result<T, ApiError> {
    Ok(get_json_with_skew(client, url).await?.0)
}

/// Also gives how far the master's clock is ahead of ours, if its reply is dated.
pub async fn get_json_with_skew<T: DeserializeOwned>(
    client: &Client,
    url: &Url,
) -> Result<(T, Option<SignedDuration>), ApiError> {
    let (body, skew) = match client.get_with_skew(url).await {
        // A kept-alive connection may have been closed unannounced, as Jetty's is after a 404.
        Err(HttpError::Transport { .. }) => client.get_with_skew(url).await?,
        outcome => outcome?,
    };
    let answer = serde_json::from_slice(&body).map_err(|error| {
        let problem = match body.trim_ascii_start().first() {
            Some(b'<') => "is HTML or XML, not JSON: is a proxy or login page in the way?".into(),
            _ => json_problem(&error),
        };
        ApiError::Reply { url: redact(url), problem }
    })?;
    Ok((answer, skew))
}

/// Says what is wrong without quoting the text, as serde would: it may hold a secret.
pub fn json_problem(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let what = match error.classify() {
        serde_json::error::Category::Eof => "is cut short",
        serde_json::error::Category::Data if message.starts_with("missing field") => {
            return format!("is not the expected answer: {message}");
        }
        serde_json::error::Category::Data => "has a value of an unexpected type",
        _ if message.starts_with("recursion limit") => "is nested more than 128 deep",
        _ => "is not valid JSON",
    };
    format!("{what} (line {}, column {})", error.line(), error.column())
}
