//! The metrics that only YARN has.

use std::collections::BTreeMap;

use super::answers::Answers;
use super::{Yarn, queues};
use crate::model::bounded::{OTHER, Tally, UNKNOWN};
use crate::model::{Family, Name, OVERFLOW, Sample};

const BY_QUEUE: &[&str] = &["queue"];

pub static REQUESTED: Family = Family::gauge(
    "schedwatch_yarn_containers_requested",
    BY_QUEUE,
    "Containers that live applications want now: those running and those pending.",
);
pub static RUNNING: Family = Family::gauge(
    "schedwatch_yarn_containers_running",
    BY_QUEUE,
    "Containers that live applications hold, application masters included.",
);
pub static PENDING: Family = Family::gauge(
    "schedwatch_yarn_containers_pending",
    BY_QUEUE,
    "Containers that are asked for and still owed: the shortfall.",
);
pub static ALLOCATED: Family = Family::counter(
    "schedwatch_yarn_containers_allocated_total",
    BY_QUEUE,
    "Containers granted, application masters included. From JMX, or else the log.",
);
pub static RELEASED_UNUSED: Family = Family::counter(
    "schedwatch_yarn_containers_released_unused_total",
    BY_QUEUE,
    "Containers handed back without being started: the surplus. Only the log shows these.",
);

pub fn counters(yarn: &Yarn) -> Vec<Sample> {
    let by_queue = yarn.tally.iter().flat_map(|(queue, [allocated, released])| {
        let released = yarn.has_log.then(|| RELEASED_UNUSED.sample([queue.clone()], *released as f64));
        released.into_iter().chain([ALLOCATED.sample([queue.clone()], *allocated as f64)])
    });
    let overflows = [("yarn_queue_counters", yarn.tally.overflow), ("yarn_applications", yarn.apps.overflow)];
    by_queue.chain(overflows.map(|(limit, count)| OVERFLOW.sample([limit], count as f64))).collect()
}

/// Summed over applications. Where those do not show it, from JMX; failing that, left out.
pub fn gauges(yarn: &Yarn, answers: &Answers) -> Vec<Sample> {
    let summable = (!answers.hides_asks() && yarn.hiding < 2).then_some([0.0; 2]);
    let leaves = queues::tree(answers).into_iter().filter(|queue| queue.is_leaf);
    let mut sums: BTreeMap<Name, _> = leaves.map(|queue| (queue.path, summable)).collect();
    for app in answers.apps.iter().filter(|app| app.is_live()) {
        let sum = sums.entry(yarn.path(&app.queue.0).unwrap_or_else(|| UNKNOWN.into())).or_insert(summable);
        let add = |[running, pending]: [f64; 2]| {
            Some([running + f64::from(app.running()?), pending + f64::from(app.owed()?)])
        };
        *sum = sum.filter(|_| !app.is_hidden()).and_then(add);
    }
    let by_jmx = |queue: &str| {
        let bean = answers.beans.iter().flatten().find(|bean| *bean.queue == *queue)?;
        Some([bean.allocated_containers.0?, bean.pending_containers.0?])
    };
    let mut known: Vec<_> =
        sums.into_iter().filter_map(|(queue, sum)| Some((sum.or_else(|| by_jmx(&queue))?, queue))).collect();
    // Idle queues are the first to be merged.
    known.sort_by_key(|(sum, _)| *sum == [0.0; 2]);
    let merged = known.len().saturating_sub(Tally::<2>::MAX_LABELS);
    let mut samples = vec![OVERFLOW.sample(["yarn_queue_gauges"], merged as f64)];
    for (at, ([running, pending], queue)) in known.into_iter().enumerate() {
        let queue = if at < Tally::<2>::MAX_LABELS { queue } else { OTHER.into() };
        let values = [(&REQUESTED, running + pending), (&RUNNING, running), (&PENDING, pending)];
        samples.extend(values.map(|(family, value)| family.sample([queue.clone()], value)));
    }
    samples
}
