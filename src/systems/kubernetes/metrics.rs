//! Values for the metrics that only Kubernetes has.

use super::profile::PENDING_PODS;
use std::collections::BTreeMap;

use super::messages::SchedulerMessage;
use super::pod::Unbound;
use super::state::Kubernetes;
use crate::model::bounded::OTHER;
use crate::model::{OVERFLOW, Sample};

const MAX_SERIES: usize = 780;

/// Counts pods by namespace and reason.
#[derive(Default)]
pub struct Pending<'a> {
    counts: BTreeMap<(&'a str, &'static str), u32>,
}

fn reason(meaning: Option<&SchedulerMessage>) -> &'static str {
    match meaning {
        Some(SchedulerMessage::Refused(refusal)) => {
            refusal.deciding().map_or("other", |entry| entry.0.label())
        }
        Some(SchedulerMessage::Gated) => "gated",
        Some(SchedulerMessage::Queued(_) | SchedulerMessage::Gang { .. }) => "queue",
        _ => "other",
    }
}

impl<'a> Pending<'a> {
    pub fn add_pod(&mut self, namespace: &'a str, pod: &'a Unbound) {
        let reason = match pod.refusal_reason() {
            _ if !pod.gates.is_empty() => "gated",
            None => "not_attempted",
            Some("SchedulingSkipped") => "queue",
            Some(_) => reason(pod.meaning.as_deref()),
        };
        *self.counts.entry((namespace, reason)).or_default() += 1;
    }

    pub fn add_logged(&mut self, namespace: &'a str, meaning: Option<&SchedulerMessage>) {
        *self.counts.entry((namespace, reason(meaning))).or_default() += 1;
    }

    pub fn samples(self) -> Vec<Sample> {
        let mut counts: Vec<_> = self.counts.into_iter().collect();
        counts.sort_by_key(|entry| std::cmp::Reverse(entry.1));
        let merged =
            OVERFLOW.sample(["kubernetes_namespaces"], counts.len().saturating_sub(MAX_SERIES) as f64);
        let sample = |(at, ((namespace, reason), pods)): (usize, ((&str, &str), u32))| {
            PENDING_PODS.sample([if at < MAX_SERIES { namespace } else { OTHER }, reason], pods.into())
        };
        counts.into_iter().enumerate().map(sample).chain([merged]).collect()
    }
}

pub fn counters(cluster: &Kubernetes) -> Vec<Sample> {
    vec![OVERFLOW.sample(["kubernetes_objects"], (cluster.overflow + cluster.logged.overflow) as f64)]
}
