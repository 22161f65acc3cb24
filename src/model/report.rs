//! Everything schedwatch concludes at one moment. Metrics, pages and alerts are views of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use strum::Display;

use super::{AlertKey, Finding, Name, NodeReport, Resource, SourceKind, System};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub verdict: Verdict,
    /// When it was made; for saved files, the newest time in them.
    pub time: Option<Timestamp>,
    /// The worst first.
    pub findings: Vec<Arc<Finding>>,
    pub nodes: Vec<Arc<NodeReport>>,
    /// The same figures as the capacity metrics.
    #[serde(skip)]
    pub pools: Vec<PoolReport>,
    pub sources: Vec<SourceReport>,
    /// What input would settle an open question.
    pub missing: Vec<String>,
    /// Remarks on the input: what was passed over, cut short or ambiguous.
    pub notes: Vec<String>,
    /// Whether every source has been tried.
    #[serde(skip)]
    pub complete: bool,
    /// Per watched system: whether a missing finding means resolved. False while blind or just started.
    #[serde(skip)]
    pub settled: BTreeMap<System, bool>,
}

impl Report {
    /// The findings that should alert now. Of those that share their labels, the oldest speaks.
    pub fn alerts(&self) -> BTreeMap<AlertKey, &Finding> {
        let mut alerts: BTreeMap<AlertKey, &Finding> = BTreeMap::new();
        for finding in &self.findings {
            for key in finding.alert().into_iter().chain(finding.former_alert.as_deref().cloned()) {
                let speaker = alerts.entry(key).or_insert(finding);
                if (finding.since, &finding.id) < (speaker.since, &speaker.id) {
                    *speaker = finding;
                }
            }
        }
        alerts
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Stuck,
    Degraded,
    #[default]
    CannotTell,
    Clear,
}

#[derive(Clone, Debug)]
pub struct PoolReport {
    pub system: System,
    pub name: Name,
    /// Each resource that any of its nodes has. One that only unusable nodes have is all zero.
    pub resources: BTreeMap<Resource, Headroom>,
}

/// One resource on the usable nodes of one pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Headroom {
    pub allocatable: i64,
    /// None when the input does not show what the nodes hold.
    pub free: Option<FreeRoom>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FreeRoom {
    pub total: i64,
    pub most_on_one_node: i64,
}

#[derive(Clone, Debug, Serialize)]
pub struct SourceReport {
    pub system: System,
    pub source: SourceKind,
    pub up: bool,
    /// False beside a standby master.
    pub active: bool,
    pub last_success: Option<Timestamp>,
    pub error: Option<String>,
}
