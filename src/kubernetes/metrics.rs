//! The metric that only Kubernetes has.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::messages::{self, Told};
use super::pod::Unbound;
use crate::model::bounded::OTHER;
use crate::model::{Family, OVERFLOW, Sample};

const MAX_SERIES: usize = 780;

pub static PENDING_PODS: Family = Family::gauge(
    "schedwatch_kubernetes_pending_pods",
    &["namespace", "reason"],
    "Pods with no node, each once, under the reason that decides.",
);

/// Counts pods by namespace and reason.
#[derive(Default)]
pub struct Pending<'a> {
    counts: BTreeMap<(&'a str, &'static str), u32>,
    /// A job's pods are all told the same.
    reasons: HashMap<&'a str, &'static str>,
}

fn reason(told: Option<&Told>) -> &'static str {
    match told {
        Some(Told::Refused(refusal)) => refusal.deciding().map_or("other", |entry| entry.0.label()),
        Some(Told::Gated) => "gated",
        Some(Told::Queued { .. } | Told::Gang) => "queue",
        _ => "other",
    }
}

impl<'a> Pending<'a> {
    pub fn add_pod(&mut self, namespace: &'a str, pod: &'a Unbound) {
        let reason = match &pod.refusal {
            _ if !pod.gates.is_empty() => "gated",
            None => "not_attempted",
            Some((reason, _)) if &**reason == "SchedulingSkipped" => "queue",
            Some((_, message)) => {
                self.reasons.entry(message).or_insert_with(|| reason(messages::read(message).as_ref()))
            }
        };
        *self.counts.entry((namespace, reason)).or_default() += 1;
    }

    pub fn add_logged(&mut self, namespace: &'a str, told: Option<&Told>) {
        *self.counts.entry((namespace, reason(told))).or_default() += 1;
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
