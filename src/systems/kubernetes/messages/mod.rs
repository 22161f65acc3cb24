//! What schedulers, autoscalers, queues and admission say of a pod, in every release's wording.

mod autoscalers;
mod bounds;
mod openings;
mod queues;
mod refusal;

pub use autoscalers::{Hindrance, mismatch};
use openings::Opening;
pub use openings::{OPENINGS, Obstruction};
pub use queues::QueueRefusal;
pub use refusal::{Reason, Refusal};

use crate::logline::Found;
use crate::model::{Resource, quantity, words};
use crate::source::paste::MessagePart;

#[derive(Clone, Debug, PartialEq)]
pub enum SchedulerMessage {
    Refused(Refusal),
    Gated,
    ScaleUp,
    /// A pool that might hold the pod cannot grow.
    ScaleUpRefused(Hindrance),
    /// No pool that the autoscaler manages could hold the pod.
    NoPoolFits(Refusal),
    OverQuota {
        quota: String,
        overruns: Vec<Overrun>,
    },
    /// A quota or LimitRange refuses the pod as it is written, whatever else runs.
    Inadmissible {
        why: String,
        advice: String,
    },
    /// Admission refuses to create the pod, for a reason other than its size.
    NotAdmitted(Obstruction, String),
    /// A batch queue has not admitted it.
    Queued(QueueRefusal),
    /// Its gang has not been placed.
    Gang {
        /// False if the scheduler has tried none of its pods on a node.
        was_tried: bool,
    },
    /// The pod was bound, its controller has created one, or its queue has admitted it.
    Succeeded,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Overrun {
    /// As the quota has it: `requests.cpu`.
    pub key: String,
    pub resource: Resource,
    pub requested: i64,
    pub used: i64,
    pub limit: i64,
}

impl SchedulerMessage {
    pub fn nodes_tried(&self) -> Option<u32> {
        match self {
            Self::Refused(refusal) => refusal.nodes,
            _ => None,
        }
    }
}

/// Where in `text` a message begins, and what it says.
pub fn find(text: &str) -> Option<(usize, SchedulerMessage)> {
    let opening = OPENINGS.find(text)?;
    // What keeps a gang's pods from the nodes says more than that it is a gang.
    let is_gang = |found: &Found<Opening>| *found.meaning == Opening::Gang;
    let detail = is_gang(&opening).then(|| OPENINGS.find_all(text).find(|inner| !is_gang(inner))).flatten();
    Some((opening.start, meaning(detail.as_ref().unwrap_or(&opening), text)))
}

/// What `text` has of a message, if anything.
pub fn part_in(text: &str) -> Option<MessagePart> {
    let first = OPENINGS.find_all(text).find(|found| !is_about_preemption(text, found.start))?;
    let is_detail = matches!(first.meaning, Opening::OneFlavor | Opening::TooFewPods);
    Some(if is_detail { MessagePart::Detail } else { MessagePart::Opening })
}

/// The scheduler ends a refusal with a second list, in the same words, of why preemption would not help.
pub fn is_about_preemption(text: &str, start: usize) -> bool {
    text[..start].trim_end().ends_with("preemption:")
}

/// Splits messages that have been run together. The first piece keeps whatever comes before its message.
pub fn split(text: &str) -> Vec<&str> {
    let mut openings = OPENINGS.find_all(text);
    let has_details = openings.next().is_some_and(|first| *first.meaning == Opening::Gang);
    let is_next = |found: &Found<Opening>| {
        found.meaning.stands_alone()
            && !(has_details && *found.meaning == Opening::Reasons)
            && !is_about_preemption(text, found.start)
    };
    let mut start = 0;
    let ends = openings.filter(is_next).map(|found| found.start).chain([text.len()]);
    ends.map(|end| &text[std::mem::replace(&mut start, end)..end]).collect()
}

fn meaning(opening: &Found<Opening>, text: &str) -> SchedulerMessage {
    use SchedulerMessage as Message;
    let (whole, rest) = (&text[opening.start..], &text[opening.end..]);
    let only = |reason| Message::Refused(Refusal::only(reason, opening.text().trim_end_matches(':')));
    match *opening.meaning {
        Opening::Reasons => Message::Refused(Refusal::of_list(opening.number("nodes"), rest)),
        Opening::NodeReason => Message::Refused(match opening.part("reason") {
            Some(reason) => Refusal::of_list(None, reason),
            None => Refusal::of_each_node(whole),
        }),
        Opening::NoRoom if opening.text().ends_with(':') => Message::Refused(Refusal::of_list(None, rest)),
        Opening::NoRoom => only(Reason::Insufficient(None)),
        Opening::NoNodes => only(Reason::NoNodes),
        Opening::UnboundClaim => only(Reason::Volume),
        Opening::VolumeNotBound => Message::Refused(Refusal::only(Reason::Volume, whole.trim_end())),
        Opening::ResourceAbsent => only(Reason::Absent),
        Opening::TooLarge => only(Reason::TooLarge),
        Opening::TooFewPods => only(Reason::TooFewPods),
        Opening::Gated => Message::Gated,
        Opening::Growing => Message::ScaleUp,
        Opening::NotGrowing => autoscalers::hindrance(rest)
            .map_or_else(|| Message::NoPoolFits(autoscalers::mismatch(rest)), Message::ScaleUpRefused),
        Opening::NotGrown(hindrance) => Message::ScaleUpRefused(hindrance),
        Opening::PoolAtLimit => Message::ScaleUpRefused(Hindrance::AtLimit),
        Opening::OverQuota => over_quota(rest),
        Opening::Inadmissible => inadmissible(whole),
        Opening::NotAdmitted(why) => {
            Message::NotAdmitted(why, words::clipped(whole.trim_end().trim_end_matches('.'), 500))
        }
        Opening::Flavors | Opening::OneFlavor => Message::Queued(queues::of_flavors(whole)),
        Opening::QueueAtLimit if opening.number::<f64>("asked") > opening.number("limit") => {
            Message::Queued(QueueRefusal::LimitTooLow)
        }
        Opening::QueueAtLimit => Message::Queued(QueueRefusal::Quota),
        Opening::Queued(refusal) => Message::Queued(refusal),
        Opening::Succeeded => Message::Succeeded,
        Opening::Gang => Message::Gang { was_tried: !queues::is_wholly_undetermined(whole) },
    }
}

pub fn read(text: &str) -> Option<SchedulerMessage> {
    find(text).map(|found| found.1)
}

/// The refusal ends with its first sentence, unless the next says that a request or limit is missing.
fn inadmissible(text: &str) -> SchedulerMessage {
    let mut stops = text.match_indices(". ").map(|stop| stop.0);
    let end = stops.find(|at| !text[at + 1..].trim_start().starts_with("No ")).unwrap_or(text.len());
    let why = text[..end].trim_end_matches(['.', '"']);
    SchedulerMessage::Inadmissible { why: why.into(), advice: bounds::advice(why) }
}

/// `team, requested: requests.cpu=2, used: requests.cpu=0, limited: requests.cpu=1`.
fn over_quota(text: &str) -> SchedulerMessage {
    let section = |label: &str| {
        let pairs =
            text.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next()).unwrap_or_default();
        pairs
            .trim_end_matches(|letter: char| !letter.is_alphanumeric())
            .split(',')
            .filter_map(|pair| pair.split_once('='))
            .collect::<Vec<_>>()
    };
    let (used, limited) = (section("used: "), section("limited: "));
    let overrun = |(key, requested): (&str, &str)| {
        let resource = quota_resource(key);
        let amount =
            |pairs: &[(&str, &str)]| quantity::parse(&resource, pairs.iter().find(|pair| pair.0 == key)?.1);
        let (requested, used, limit) =
            (quantity::parse(&resource, requested)?, amount(&used)?, amount(&limited)?);
        Some(Overrun { key: key.into(), resource, requested, used, limit })
    };
    let quota = text.split([',', ' ']).next().unwrap_or_default().into();
    SchedulerMessage::OverQuota {
        quota,
        overruns: section("requested: ").into_iter().filter_map(overrun).collect(),
    }
}

/// What a quota's key may have before the name of its resource.
pub const QUOTA_PREFIXES: [&str; 3] = ["requests.", "limits.", "count/"];

pub fn quota_resource(key: &str) -> Resource {
    Resource::named(QUOTA_PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)).unwrap_or(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(text: &str) -> &'static str {
        match read(text) {
            Some(SchedulerMessage::Refused(refusal)) => refusal.deciding().unwrap().0.label(),
            Some(SchedulerMessage::Gated) => "gated",
            Some(SchedulerMessage::OverQuota { overruns, .. }) if !overruns.is_empty() => "quota",
            Some(SchedulerMessage::Inadmissible { .. }) => "inadmissible",
            other => panic!("{text}: {other:?}"),
        }
    }

    #[test]
    fn each_row_reads_its_sample() {
        OPENINGS.assert_samples_match();
        autoscalers::NO_TYPE.assert_samples_match();
    }

    #[test]
    fn every_recorded_message_gives_its_scenario_s_reason() {
        let recorded = include_str!("../../../../tests/fixtures/kubernetes/messages.tsv");
        let rows = recorded.lines().skip(1).map(|row| row.splitn(3, '\t').collect::<Vec<_>>());
        for row in rows.filter(|row| !row[2].starts_with("bound to") && row[2] != "(no condition)") {
            let expected: &[&str] = match row[1] {
                "no-nodes" => &["no_nodes"],
                "cordoned" => &["cordoned"],
                "memory" => &["insufficient_memory"],
                "ephemeral-storage" => &["insufficient_disk"],
                "gpu" | "hugepages" => &["insufficient_other"],
                "too-many-pods" => &["too_many_pods"],
                "host-port" => &["host_port"],
                "scheduling-gate" => &["gated"],
                "quota-needs-request" | "limit-range-minimum" => &["inadmissible"],
                // Older schedulers check resources first, or report every failure.
                "taint-hides-cpu" => &["taint", "insufficient_cpu"],
                "topology-label-missing" => &["spread"],
                "node-affinity" | "node-selector" => &["node_affinity"],
                name if name.starts_with("taint") => &["taint"],
                name if name.starts_with("quota") => &["quota"],
                name if name.starts_with("dra-") => &["device_claim"],
                name if name.starts_with("pvc-") || name.starts_with("volume-") => &["volume"],
                name if name.contains("pod-a") => &["pod_affinity"],
                _ => &["insufficient_cpu"],
            };
            assert!(expected.contains(&label(row[2])), "{row:?} gave {}", label(row[2]));
        }
    }

    #[test]
    fn old_and_foreign_wordings_are_read() {
        for (text, expected) in [
            (
                "No nodes are available that match all of the following predicates:: Insufficient cpu (3), MatchNodeSelector (2).",
                "insufficient_cpu",
            ),
            (
                "pod (p) failed to fit in any node\nfit failure on node (n1): Insufficient Memory",
                "insufficient_memory",
            ),
            ("0/3 nodes are available: 3 PodToleratesNodeTaints.", "taint"),
            (
                "0/2 nodes are available: 2 node(s) had untolerated taint {node.kubernetes.io/disk-pressure: }.",
                "unhealthy",
            ),
            ("0/2 nodes are available: 2 node(s) had untolerated taint {volume-claim/ports: x}.", "taint"),
            (
                "2/2 tasks in gang unschedulable: pod group is not ready; 0/3 nodes are unavailable: 3 Insufficient cpu.",
                "insufficient_cpu",
            ),
        ] {
            assert_eq!(label(text), expected, "{text}");
        }
    }

    #[test]
    fn the_preemption_tail_is_not_counted() {
        let text = "0/2 nodes are available: 1 Insufficient nvidia.com/gpu, 1 node(s) were unschedulable. preemption: 0/2 nodes are available: 2 Insufficient cpu.";
        let Some(SchedulerMessage::Refused(refusal)) = read(text) else { panic!() };
        let gpu = Reason::Insufficient(Some(Resource::named("nvidia.com/gpu")));
        let reasons: Vec<_> = refusal.reasons.into_iter().map(|(reason, nodes, _)| (reason, nodes)).collect();
        assert_eq!((refusal.nodes, reasons), (Some(2), vec![(gpu, Some(1)), (Reason::Cordoned, Some(1))]));
    }
}
