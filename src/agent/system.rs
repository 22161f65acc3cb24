//! One system's thread: it polls the API and diagnoses, each in a loop of its own, so that a
//! master that hangs delays no verdict.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::FutureExt;
use jiff::Timestamp;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::desk::{Desk, Judged};
use super::follow::Follower;
use crate::cluster::{Api, ApiError, Cluster, View, lock};
use crate::config::Config;
use crate::diagnose::{Clocks, SystemReport, Visibility, diagnose, track};
use crate::http::HttpError;
use crate::model::{OVERFLOW, SourceKind};
use crate::output::metrics::{self, families::DIAGNOSIS_DURATION};
use crate::sources::Sources;

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// How late a poll or a diagnosis may be before what it last said stops counting as fresh.
const GRACE: Duration = Duration::from_secs(45);

pub fn start<A: Api + Send>(
    sources: Sources<A>,
    config: watch::Receiver<Arc<Config>>,
    changed: Arc<Notify>,
) -> Result<Arc<Desk>> {
    let Sources { api, log, settings } = sources;
    let kinds = [api.as_ref().map(|_| SourceKind::Api), log.as_ref().map(|_| SourceKind::Log)];
    let desk = Arc::new(Desk::new(A::Cluster::SYSTEM, kinds.into_iter().flatten()));
    let cluster = Arc::new(Mutex::new(A::Cluster::default()));
    let (from_start, interval) = (config.borrow().from_start, config.borrow().interval.0.unsigned_abs());
    let thread = |job: &str| std::thread::Builder::new().name(format!("{}{job}", desk.system));

    if let Some(path) = log {
        let follower = Follower::new(path, from_start, cluster.clone(), desk.clone());
        thread("-log").spawn(|| follower.run())?;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let judge = Judge {
        cluster: cluster.clone(),
        desk: desk.clone(),
        config,
        settings,
        interval,
        clocks: Clocks::default(),
    };
    let shared = desk.clone();
    thread("").spawn(move || {
        let polling = async {
            if let Some(api) = api {
                keep_polling(api, &cluster, &shared, interval).await;
            }
        };
        runtime.block_on(async { tokio::join!(polling, judge.run(&changed)) })
    })?;
    Ok(desk)
}

async fn keep_polling<A: Api>(mut api: A, cluster: &Arc<Mutex<A::Cluster>>, desk: &Desk, interval: Duration) {
    let mut failures = 0;
    desk.overflow("reply_bytes", 0.0);
    loop {
        let began = Instant::now();
        let outcome = AssertUnwindSafe(api.poll(cluster)).catch_unwind().await;
        let outcome = outcome.unwrap_or_else(|_| Err(ApiError::Other("its reader panicked".into())));
        failures = if outcome.is_ok() { 0 } else { failures + 1 };
        let pause = match &outcome {
            // A slow master gets a rest, however long the poll took.
            Ok(_) => interval.saturating_sub(began.elapsed()).max(interval / 2),
            Err(ApiError::Interrupted(_)) if failures == 1 => interval.min(Duration::from_secs(1)),
            Err(_) => (interval * (1 << (failures - 1).min(2))).min(LONGEST_BACKOFF.max(interval)),
        };
        match &outcome {
            Err(ApiError::Http(HttpError::TooLarge { .. })) => desk.overflow("reply_bytes", 1.0),
            Err(ApiError::PastLimit { limit, .. }) => desk.overflow(limit, 1.0),
            _ => {}
        }
        desk.update(SourceKind::Api, |health| {
            health.errors += outcome.as_ref().map_or(1, |contact| contact.skipped);
            health.partial = outcome.as_ref().is_ok_and(|contact| contact.partial.is_some());
        });
        let outcome = outcome
            .map_err(|error| error.to_string())
            .and_then(|contact| contact.partial.map_or(Ok(true), Err));
        desk.conclude(SourceKind::Api, outcome, Instant::now() + pause + GRACE);
        desk.news.notify_one();
        sleep(pause).await;
    }
}

struct Judge<C: Cluster> {
    cluster: Arc<Mutex<C>>,
    desk: Arc<Desk>,
    config: watch::Receiver<Arc<Config>>,
    settings: fn(&Config) -> C::Settings,
    interval: Duration,
    clocks: Clocks,
}

impl<C: Cluster> Judge<C> {
    async fn run(mut self, changed: &Notify) {
        // Where there is an API, each poll brings news a little before this runs out.
        let polled = self.desk.sources().0.iter().any(|source| source.source == SourceKind::Api);
        let patience = if polled { self.interval * 5 / 4 } else { self.interval };
        loop {
            // After a panic the last result ages, and the board withdraws it.
            if let Ok(judged) = catch_unwind(AssertUnwindSafe(|| self.judge())) {
                self.desk.set_judged(judged);
                changed.notify_one();
            }
            let news = async {
                tokio::select! {
                    () = self.desk.news.notified() => {}
                    Ok(()) = self.config.changed() => {}
                }
            };
            timeout(patience, news).await.ok();
        }
    }

    fn judge(&mut self) -> Judged {
        let (began, now, config) = (Instant::now(), Timestamp::now(), self.config.borrow().clone());
        let (sources, complete) = self.desk.sources();
        let is_up = |kind| {
            sources.iter().any(|source| source.source == kind && source.up)
                || self.desk.is_partly_readable(kind)
        };
        let view = View { now, api: is_up(SourceKind::Api), log: is_up(SourceKind::Log), once: false };
        let snapshot = {
            let mut cluster = lock(&self.cluster);
            let snapshot = cluster.snapshot(&(self.settings)(&config), &view);
            self.desk.set_counters(cluster.counters());
            snapshot
        };

        let policy = config.policy();
        let down = sources.iter().map(|source| source.source).filter(|kind| !is_up(*kind)).collect();
        let visibility = Visibility { down, hidden: &snapshot.hidden, failed_over: snapshot.failed_over };
        let blocked = diagnose(&snapshot, &policy, now);
        self.clocks = track(std::mem::take(&mut self.clocks), blocked, &visibility, &policy, now);

        let mut gauges = metrics::of_snapshot(&snapshot, config.metrics.node_headroom);
        for dropped in gauges.extract_if(.., |sample| std::ptr::eq(sample.family, &OVERFLOW)) {
            self.desk.overflow(&dropped.labels[0], dropped.value);
        }
        let report = SystemReport::new(
            &snapshot,
            self.clocks.findings().cloned().collect(),
            sources,
            self.clocks.settled(),
        );
        gauges.push(DIAGNOSIS_DURATION.sample([<&str>::from(C::SYSTEM)], began.elapsed().as_secs_f64()));
        Judged { report, gauges, complete, good_until: Instant::now() + self.interval * 2 + GRACE }
    }
}
