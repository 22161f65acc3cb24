//! What a peer should know: the alerts that fire, and those that have lately resolved. No I/O.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::Settings;
use super::alert::{Alert, Labels};
use crate::model::{Report, SourceKind, System};

/// How long Alertmanager keeps an alert that is not resent. A restarted agent may need a whole default budget
/// to find a stall again, and the alert must not lapse meanwhile.
pub(super) const LEASE: SignedDuration = SignedDuration::from_mins(20);

/// Runs from the last report, so the heartbeat also stops if the agent hangs.
pub(super) const HEARTBEAT_LEASE: SignedDuration = SignedDuration::from_mins(5);

/// The `for` of the rule of the same name.
pub(super) const BLIND_AFTER: SignedDuration = SignedDuration::from_mins(2);

pub(super) const MAX_ALERTS: usize = 5000;

pub(super) struct Outbox {
    settings: Arc<Settings>,
    entries: BTreeMap<Labels, Entry>,
    down_since: BTreeMap<(System, SourceKind), Timestamp>,
    first_and_last_report: Option<(Timestamp, Timestamp)>,
    /// Alerts that there was no room for, added up over all reports.
    pub overflow: u64,
}

struct Entry {
    alert: Alert,
    /// For a finding, the system that must be settled before it may resolve.
    system: Option<System>,
    started: Timestamp,
    resolved: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Posted {
    #[serde(flatten)]
    pub alert: Alert,
    pub starts_at: Timestamp,
    pub ends_at: Timestamp,
}

impl Outbox {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            entries: BTreeMap::new(),
            down_since: BTreeMap::new(),
            first_and_last_report: None,
            overflow: 0,
        }
    }

    /// Returns whether an alert began or resolved.
    pub fn observe(&mut self, report: &Report, now: Timestamp) -> bool {
        self.first_and_last_report = Some((self.first_and_last_report.map_or(now, |times| times.0), now));
        let mut firing = self.firing(report, now);
        let mut changed = false;
        for (labels, entry) in self.entries.iter_mut().filter(|(_, entry)| entry.resolved.is_none()) {
            if let Some((alert, _)) = firing.remove(labels) {
                entry.alert = alert;
            } else if entry.system.is_none_or(|system| report.settled.get(&system) == Some(&true)) {
                entry.resolved = Some(now.max(entry.started));
                changed = true;
            }
        }
        if self.entries.len() + firing.len() > MAX_ALERTS {
            self.make_room(firing.len());
        }
        for (labels, (alert, system)) in firing {
            if self.entries.len() < MAX_ALERTS || system.is_none() {
                self.entries.insert(labels, Entry { alert, system, started: now, resolved: None });
                changed = true;
            } else {
                self.overflow += 1;
            }
        }
        changed
    }

    /// Everything to send now. A resolution is repeated until the alert would have lapsed anyway.
    pub fn batch(&mut self, now: Timestamp) -> Vec<Posted> {
        self.entries.retain(|_, entry| entry.resolved.is_none_or(|at| now.duration_since(at) < LEASE));
        let heartbeat = self.first_and_last_report.map(|(first, last)| Posted {
            alert: Alert::heartbeat(&self.settings),
            starts_at: first.min(last),
            ends_at: last + HEARTBEAT_LEASE,
        });
        let alerts = self.entries.values().map(|entry| Posted {
            alert: entry.alert.clone(),
            starts_at: entry.started,
            ends_at: entry.resolved.unwrap_or(now + LEASE),
        });
        alerts.chain(heartbeat).collect()
    }

    fn firing(&mut self, report: &Report, now: Timestamp) -> BTreeMap<Labels, (Alert, Option<System>)> {
        let mut alerts = Vec::new();
        for (key, finding) in report.alerts() {
            let alert = Alert::of_finding(&self.settings, &key, finding, report.time.unwrap_or(now));
            alerts.push((alert, Some(key.system)));
        }
        let were_down = std::mem::take(&mut self.down_since);
        for source in report.sources.iter().filter(|source| !source.up) {
            let key = (source.system, source.source);
            let since = *self.down_since.entry(key).or_insert(*were_down.get(&key).unwrap_or(&now));
            if now.duration_since(since) >= BLIND_AFTER {
                alerts.push((Alert::of_blind_source(&self.settings, source), None));
            }
        }
        alerts.into_iter().map(|entry| (entry.0.labels.clone(), entry)).collect()
    }

    /// Forgets the oldest resolutions: unsent, they only take longer to lapse.
    fn make_room(&mut self, needed: usize) {
        let resolved =
            self.entries.iter().filter_map(|(labels, entry)| Some((entry.resolved?, labels.clone())));
        let mut resolved: Vec<_> = resolved.collect();
        resolved.sort();
        for (_, labels) in resolved.iter().take((self.entries.len() + needed).saturating_sub(MAX_ALERTS)) {
            self.entries.remove(labels);
        }
    }
}
