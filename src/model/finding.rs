//! One job's diagnosis, as the JSON API gives it.

use jiff::Timestamp;
use serde::Serialize;

use super::{AlertKey, Amounts, Cause, Confidence, Name, NodeReport, Resource, Severity, State, System};

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// Stable while the job waits, equal on every agent, and safe in a URL.
    pub id: String,
    /// Other ids by which links may know it.
    #[serde(skip)]
    pub former_ids: Vec<String>,
    pub system: System,
    pub cause: Cause,
    pub state: State,
    pub confidence: Confidence,
    /// Set exactly while the finding should alert.
    pub severity: Option<Severity>,
    /// The alert that it had before its labels changed. Both fire for a while, so that there is no gap.
    #[serde(skip)]
    pub former_alert: Option<Box<AlertKey>>,
    /// An input that it rests on cannot be read; this is the last that was seen.
    pub stale: bool,
    /// The reason given by the ignore rule or annotation that keeps it from alerting.
    pub ignored: Option<String>,
    pub pool: Name,
    pub team: Option<Name>,
    pub job: Option<JobRef>,
    /// The job's name without its per-run suffix.
    pub workload: String,
    pub waiting: Vec<Name>,
    pub since: Option<Timestamp>,
    pub resource: Option<Resource>,
    pub summary: String,
    /// What one pod, container or task asks for, where that is known.
    pub asked: Option<Amounts>,
    #[serde(skip)]
    pub shortfall: Option<Shortfall>,
    /// The eligible nodes that come nearest to holding the ask, nearest first.
    pub closest: Vec<NodeReport>,
    pub evidence: Vec<Evidence>,
    pub holders: Vec<Holder>,
    pub fixes: Vec<Fix>,
    /// A read-only command that shows the same thing.
    pub confirm: Option<String>,
}

impl Finding {
    /// The labels of its alert, while it should alert.
    pub fn alert(&self) -> Option<AlertKey> {
        Some(AlertKey {
            severity: self.severity?,
            system: self.system,
            pool: self.pool.to_string(),
            group: self.group().to_owned(),
            team: self.team.as_deref().unwrap_or_default().to_owned(),
            workload: self.workload.clone(),
            cause: self.cause,
        })
    }

    pub fn group(&self) -> &str {
        self.job.as_ref().map_or("", |job| &job.group)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct JobRef {
    pub id: Name,
    pub name: Name,
    pub group: Name,
    pub kind: Option<Name>,
}

/// The two numbers in an alert's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub resource: Resource,
    pub asked: i64,
    /// On the roomiest eligible node, or under the cap that refuses the ask.
    pub best_free: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Evidence {
    pub text: String,
    /// A file's name, `api` or `log`; none for schedwatch's own arithmetic.
    pub source: Option<Name>,
    pub line: Option<u64>,
    pub time: Option<Timestamp>,
}

impl Evidence {
    pub fn derived(text: impl Into<String>) -> Self {
        Self { text: text.into(), source: None, line: None, time: None }
    }

    pub fn quoted(text: &str, source: &Name, time: Option<Timestamp>) -> Self {
        Self { text: super::words::clipped(text, 600), source: Some(source.clone()), line: None, time }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Holder {
    /// The job's id.
    pub job: Name,
    pub name: Name,
    pub held: Amounts,
    pub since: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Fix {
    pub text: String,
    /// What the person types.
    pub setting: Option<String>,
    /// The largest effective request that fits now.
    pub lower_to: Option<Amounts>,
}

impl Fix {
    pub fn advice(text: impl Into<String>) -> Self {
        Self { text: text.into(), setting: None, lower_to: None }
    }

    pub fn setting(text: impl Into<String>, setting: impl Into<String>) -> Self {
        Self { setting: Some(setting.into()), ..Self::advice(text) }
    }
}
