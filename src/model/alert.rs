//! What identifies an alert.

use super::{Cause, Name, Severity, System};

/// An alert's identity, less `alertname` and the labels that say which cluster it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AlertKey {
    pub system: System,
    pub pool: Name,
    pub group: Name,
    pub team: Name,
    pub workload: Name,
    pub cause: Cause,
    pub severity: Severity,
}

impl AlertKey {
    pub const LABELS: [&str; 7] = ["system", "pool", "group", "team", "workload", "cause", "severity"];

    /// In the order of [`Self::LABELS`].
    pub fn values(&self) -> [&str; 7] {
        let Self { system, pool, group, team, workload, cause, severity } = self;
        [system.name, pool, group, team, workload, cause.into(), severity.into()]
    }
}
