//! The agent's one report, put together from each system's latest diagnosis.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::{Notify, watch};

use super::desk::{Desk, Judged};
use crate::cluster::lock;
use crate::diagnose::{SystemReport, assemble};
use crate::model::{Name, OVERFLOW, Report, Sample, Sight, Snapshot};
use crate::output::metrics::{self, families::RELOAD_SUCCESSFUL};

/// How often to look for a system whose thread has stopped.
const WATCHDOG: Duration = Duration::from_secs(10);

pub struct Board {
    desks: Vec<Arc<Desk>>,
    pub reports: watch::Sender<Arc<Report>>,
    pub config_is_current: AtomicBool,
    gauges: Mutex<Arc<[Sample]>>,
    overflows: Mutex<BTreeMap<Name, f64>>,
    /// Present if alerts are sent directly.
    unsent_alerts: Option<Arc<AtomicU64>>,
}

fn is_fresh(judged: &Judged) -> bool {
    Instant::now() < judged.good_until
}

impl Board {
    pub fn new(desks: Vec<Arc<Desk>>, unsent_alerts: Option<Arc<AtomicU64>>) -> Self {
        let board = Self {
            desks,
            reports: watch::Sender::default(),
            config_is_current: AtomicBool::new(true),
            gauges: Mutex::default(),
            overflows: Mutex::default(),
            unsent_alerts,
        };
        board.publish();
        board
    }

    pub async fn keep_current(self: Arc<Self>, changed: Arc<Notify>) {
        loop {
            let notified = tokio::time::timeout(WATCHDOG, changed.notified()).await.is_ok();
            if notified || !self.is_healthy() {
                let board = self.clone();
                if tokio::task::spawn_blocking(move || board.publish()).await.is_err() {
                    return;
                }
            }
        }
    }

    /// Whether every system is still being diagnosed. A blind agent is healthy: a restart would not help it.
    pub fn is_healthy(&self) -> bool {
        self.desks.iter().all(|desk| desk.judged().is_none_or(|judged| is_fresh(&judged)))
    }

    /// Whether the published report rests on an attempt at every source.
    pub fn is_ready(&self) -> bool {
        self.reports.borrow().complete
    }

    pub fn exposition(&self) -> String {
        let mut parts = vec![lock(&self.gauges).clone()];
        parts.extend(self.desks.iter().flat_map(|desk| desk.live_samples()));
        let reloaded =
            RELOAD_SUCCESSFUL.sample::<Name>([], self.config_is_current.load(Ordering::Relaxed).into());
        let unsent = self.unsent_alerts.as_ref().map(|unsent| unsent.load(Ordering::Relaxed) as f64);
        parts.push(
            unsent
                .map(|unsent| OVERFLOW.sample(["direct_alerts"], unsent))
                .into_iter()
                .chain([reloaded])
                .collect(),
        );
        metrics::encode(parts.iter().flat_map(|part| part.iter()), process_metrics())
    }

    fn publish(&self) {
        let (mut gauges, mut complete) = (Vec::new(), true);
        let parts = self.desks.iter().map(|desk| {
            let judged = desk.judged();
            complete &= judged.as_ref().is_some_and(|judged| judged.complete);
            match judged {
                Some(judged) if is_fresh(&judged) => {
                    gauges.extend_from_slice(&judged.gauges);
                    judged.report.clone()
                }
                Some(judged) => judged.report.outdated("schedwatch has stopped diagnosing this system"),
                None => SystemReport::new(
                    &Snapshot::new(desk.system, Sight::NoNodes),
                    Vec::new(),
                    desk.sources().0,
                    false,
                )
                .outdated("not read yet"),
            }
        });
        let mut report = assemble(parts, Some(Timestamp::now()));
        report.complete = complete;
        gauges.extend(metrics::of_report(&report));
        for dropped in gauges.iter_mut().filter(|sample| std::ptr::eq(sample.family, &OVERFLOW)) {
            let mut overflows = lock(&self.overflows);
            let total = overflows.entry(dropped.labels[0].clone()).or_default();
            *total += dropped.value;
            dropped.value = *total;
        }
        *lock(&self.gauges) = gauges.into();
        self.reports.send_replace(Arc::new(report));
    }
}

#[cfg(target_os = "linux")]
fn process_metrics() -> Vec<prometheus::proto::MetricFamily> {
    use prometheus::core::Collector;
    use prometheus::process_collector::ProcessCollector;
    static PROCESS: std::sync::LazyLock<ProcessCollector> =
        std::sync::LazyLock::new(ProcessCollector::for_self);
    PROCESS.collect()
}

#[cfg(not(target_os = "linux"))]
fn process_metrics() -> Vec<prometheus::proto::MetricFamily> {
    Vec::new()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{SourceKind, System, Verdict};
    use crate::output::metrics::families::HEADROOM;

    #[test]
    fn a_system_that_is_no_longer_diagnosed_does_not_look_fresh() {
        let desk = Arc::new(Desk::new(System::Yarn, [SourceKind::Api].into_iter()));
        desk.conclude(SourceKind::Api, Ok(true), Instant::now() + WATCHDOG);
        let judge = |good_until| {
            let report =
                SystemReport::new(&Snapshot::new(System::Yarn, Sight::Full), vec![], desk.sources().0, true);
            let gauges = vec![HEADROOM.sample(["yarn", "default", "cpu", "cores"], 1.0)];
            desk.set_judged(Judged { report, gauges, complete: true, good_until });
            let board = Board::new(vec![desk.clone()], None);
            let verdict = board.reports.borrow().verdict;
            (verdict, board.is_healthy(), board.exposition().contains("schedwatch_headroom{"))
        };
        assert_eq!(judge(Instant::now() + WATCHDOG), (Verdict::Clear, true, true));
        assert_eq!(judge(Instant::now()), (Verdict::CannotTell, false, false));
    }

    #[test]
    fn a_reader_that_stops_reporting_counts_as_down() {
        let desk = Desk::new(System::Yarn, [SourceKind::Log].into_iter());
        desk.conclude(SourceKind::Log, Ok(true), Instant::now());
        std::thread::sleep(Duration::from_millis(1));
        assert!(!desk.sources().0[0].up);
    }
}
