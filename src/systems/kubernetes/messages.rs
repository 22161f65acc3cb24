//! What schedulers, autoscalers, queues and admission say of a pod, in every release's wording.

use std::sync::LazyLock;

use regex::Regex;

use super::node::is_state_taint;
use crate::logline::pattern;
use crate::model::{Resource, quantity};

#[derive(Clone, Debug, PartialEq)]
pub enum SchedulerMessage {
    Refused(Refusal),
    Gated,
    ScaleUp,
    /// A pool that might hold the pod cannot grow.
    ScaleUpRefused {
        backoff: bool,
    },
    /// No pool that the autoscaler manages could hold the pod.
    NoPoolFits(Refusal),
    OverQuota {
        quota: String,
        overruns: Vec<Overrun>,
    },
    /// A quota or LimitRange refuses the pod as it is written, whatever else runs.
    Inadmissible(String),
    /// Admission refuses to create the pod, for a reason other than its size.
    NotAdmitted(Obstruction, String),
    Queued {
        by_kueue: bool,
        never: bool,
    },
    /// Its gang does not fit.
    Gang,
    /// The pod was bound, or its controller has created one.
    Succeeded,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstruction {
    SecurityPolicy,
    SitePolicy,
    WebhookDown,
    MissingObject,
    Namespace,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Refusal {
    pub nodes: Option<u32>,
    /// Each with how many nodes gave it. A reason about the whole pod has no count.
    pub reasons: Vec<(Reason, Option<u32>, String)>,
}

/// A node reports only its first failing check, so the later in this order, the nearer the pod came.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Other,
    NoNodes,
    Unhealthy,
    Cordoned,
    Taint,
    NodeAffinity,
    HostPort,
    DeviceClaim,
    PodAffinity,
    Spread,
    Volume,
    /// None where the message does not say of what.
    Insufficient(Option<Resource>),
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

/// The first that the lower-cased text contains decides.
const REASONS: [(&str, Reason); 27] = [
    ("volume", Reason::Volume),
    ("pvc", Reason::Volume),
    ("no available disk", Reason::Volume),
    ("nodiskconflict", Reason::Volume),
    ("free storage", Reason::Volume),
    ("too many pods", Reason::Insufficient(Some(Resource::Pods))),
    ("pod number exceeded", Reason::Insufficient(Some(Resource::Pods))),
    ("resource fit failed", Reason::Insufficient(None)),
    ("claim", Reason::DeviceClaim),
    ("device", Reason::DeviceClaim),
    ("topology spread", Reason::Spread),
    ("pod affinity", Reason::PodAffinity),
    ("anti-affinity", Reason::PodAffinity),
    ("interpodaffinity", Reason::PodAffinity),
    ("ports", Reason::HostPort),
    ("affinity", Reason::NodeAffinity),
    ("selector", Reason::NodeAffinity),
    ("hostname", Reason::NodeAffinity),
    ("node name", Reason::NodeAffinity),
    ("incompatible requirements", Reason::NodeAffinity),
    ("tolerate", Reason::Taint),
    ("unschedulable", Reason::Cordoned),
    ("not ready", Reason::Unhealthy),
    ("notready", Reason::Unhealthy),
    ("pressure", Reason::Unhealthy),
    ("unavailable network", Reason::Unhealthy),
    ("unknown conditions", Reason::Unhealthy),
];

impl SchedulerMessage {
    pub fn nodes_tried(&self) -> Option<u32> {
        match self {
            Self::Refused(refusal) => refusal.nodes,
            _ => None,
        }
    }
}

impl Reason {
    fn of(text: &str) -> Self {
        static INSUFFICIENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Insufficient (\S+)"));
        static TAINT: LazyLock<Regex> = LazyLock::new(|| pattern(r"taint \{([^:}]*)"));
        if let Some(found) = INSUFFICIENT.captures(text) {
            return Self::Insufficient(Some(Resource::named(
                &found[1].replace("CPU", "cpu").replace("Memory", "memory"),
            )));
        }
        match TAINT.captures(text) {
            Some(found) if found[1].ends_with("/unschedulable") => Self::Cordoned,
            Some(found) if is_state_taint(&found[1]) => Self::Unhealthy,
            Some(_) => Self::Taint,
            None => {
                let lower = text.to_lowercase();
                REASONS
                    .iter()
                    .find(|(known, _)| lower.contains(known))
                    .map_or(Self::Other, |entry| entry.1.clone())
            }
        }
    }

    /// The value of the `reason` label.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Insufficient(Some(Resource::Cpu)) => "insufficient_cpu",
            Self::Insufficient(Some(Resource::Memory)) => "insufficient_memory",
            Self::Insufficient(Some(Resource::Disk)) => "insufficient_disk",
            Self::Insufficient(Some(Resource::Pods)) => "too_many_pods",
            Self::Insufficient(_) => "insufficient_other",
            Self::Volume => "volume",
            Self::Spread => "spread",
            Self::PodAffinity => "pod_affinity",
            Self::DeviceClaim => "device_claim",
            Self::HostPort => "host_port",
            Self::NodeAffinity => "node_affinity",
            Self::Taint => "taint",
            Self::Cordoned => "cordoned",
            Self::Unhealthy => "unhealthy",
            Self::NoNodes => "no_nodes",
            Self::Other => "other",
        }
    }
}

impl Refusal {
    /// The reason on the nodes that came nearest to taking the pod. Of resources, that most often short.
    pub fn deciding(&self) -> Option<&(Reason, Option<u32>, String)> {
        self.reasons.iter().max_by_key(|(reason, nodes, _)| match reason {
            Reason::Insufficient(resource) => {
                (Reason::Insufficient(None), *nodes, std::cmp::Reverse(resource.clone()))
            }
            other => (other.clone(), *nodes, std::cmp::Reverse(None)),
        })
    }

    /// `3 Insufficient cpu, 1 node(s) had taint {a: b}, that the pod didn't tolerate.` or `Insufficient cpu (3), ...`.
    fn of_list(nodes: Option<u32>, list: &str) -> Self {
        static NEXT_ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|, )(\d+) "));
        static OLD_ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"([A-Z][^,:()]*) \((\d+)\)"));
        const TAILS: [&str; 3] = [" preemption:", " no new claims to deallocate", " still not schedulable"];
        let list = TAILS.iter().fold(list, |list, tail| list.split(tail).next().unwrap_or(list)).trim();
        let entry = |count: Option<u32>, text: &str| {
            let text = text.split(". ").next().unwrap_or(text).trim().trim_end_matches(['.', ';', '"']);
            (Reason::of(text), count, text.to_owned())
        };
        let mut reasons: Vec<_> = if list.starts_with(|first: char| first.is_ascii_digit()) {
            let counts = NEXT_ENTRY.captures_iter(list).map(|found| found[1].parse().ok());
            counts.zip(NEXT_ENTRY.split(list).skip(1)).map(|(count, text)| entry(count, text)).collect()
        } else {
            OLD_ENTRY.captures_iter(list).map(|found| entry(found[2].parse().ok(), &found[1])).collect()
        };
        if reasons.is_empty() && !list.is_empty() {
            reasons.push(entry(None, list));
        }
        Self { nodes, reasons }
    }
}

/// Where in `text` a message begins, and what it says.
pub fn find(text: &str) -> Option<(usize, SchedulerMessage)> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?<list>\b0/(?<nodes>\d+) nodes are (?:un)?available:|all nodes are unavailable:",
            r"|No nodes are available that match all of the (?:following )?predicates::?|fit failure summary on nodes :",
            r"|fit failure on node \([^)]*\):)",
            r"|(?<none>no nodes available to schedule pods|no nodes are registered to the cluster)",
            r#"|(?<claim>persistentvolumeclaim \\?"[^"]*" not found|pod has unbound (?:immediate )?PersistentVolumeClaims)"#,
            r"|(?<gated>Scheduling is blocked due to non-empty scheduling gates)",
            r"|(?<growing>[Pp]od triggered scale-up|Pod should schedule on)",
            r"|(?<not_growing>[Pp]od didn't trigger scale-up(?: \([^)]*\))?:?|Failed to schedule pod,)",
            r"|(?<quota>exceeded quota: )",
            r"|(?<inadmissible>failed quota: |(?:minimum|maximum) \S+ usage per (?:Container|Pod|PersistentVolumeClaim) is ",
            r"|\S+ max limit to request ratio per |insufficient quota to match these scopes",
            r#"|spec\.\S+\.resources\.requests\S*: Invalid value: \S+ must be less than or equal to )"#,
            r#"|(?<security>violates PodSecurity \\?"|unable to validate against any security context constraint)"#,
            r#"|(?<policy>admission webhook \S+ denied the request|ValidatingAdmissionPolicy \S+ with binding \S+ denied request)"#,
            r"|(?<webhook>failed calling webhook )",
            r"|(?<missing>error looking up service account |no PriorityClass with name |pod rejected: RuntimeClass )",
            r"|(?<namespace>unable to create new content in namespace |pod node label selector conflicts with its (?:namespace|project))",
            r#"|(?<prebind>running PreBind plugin \\?"VolumeBinding)"#,
            r"|(?<kueue>couldn't assign flavors to pod set)",
            r"|(?<queue>queue resource quota insufficient|resource in cluster is overused|does not fit in queue|exceeds queue quota)",
            r"|(?<capacity>request is waiting for cluster resources)",
            r"|(?<succeeded>Successfully assigned \S+ to |Created pod: )",
            r"|(?<gang>\d+/\d+ tasks in gang unschedulable|pod group is not ready)",
        ))
    });
    let found = OPENING.captures(text)?;
    let (opening, is) = (found.get(0)?, |name| found.name(name).is_some());
    let (whole, rest) = (&text[opening.start()..], &text[opening.end()..]);
    let only = |reason| {
        SchedulerMessage::Refused(Refusal {
            nodes: None,
            reasons: vec![(reason, None, opening.as_str().into())],
        })
    };
    let not_admitted = |why| {
        SchedulerMessage::NotAdmitted(
            why,
            crate::model::words::clipped(whole.trim_end().trim_end_matches('.'), 500),
        )
    };
    let meaning = match () {
        () if is("list") => SchedulerMessage::Refused(Refusal::of_list(
            found.name("nodes").and_then(|nodes| nodes.as_str().parse().ok()),
            rest,
        )),
        () if is("prebind") => SchedulerMessage::Refused(Refusal {
            nodes: None,
            reasons: vec![(Reason::Volume, None, whole.trim_end().into())],
        }),
        () if is("security") => not_admitted(Obstruction::SecurityPolicy),
        () if is("policy") => not_admitted(Obstruction::SitePolicy),
        () if is("webhook") => not_admitted(Obstruction::WebhookDown),
        () if is("missing") => not_admitted(Obstruction::MissingObject),
        () if is("namespace") => not_admitted(Obstruction::Namespace),
        () if is("none") => only(Reason::NoNodes),
        () if is("claim") => only(Reason::Volume),
        () if is("capacity") => only(Reason::Insufficient(None)),
        () if is("succeeded") => SchedulerMessage::Succeeded,
        () if is("gated") => SchedulerMessage::Gated,
        () if is("growing") => SchedulerMessage::ScaleUp,
        () if is("not_growing") => not_growing(rest),
        () if is("quota") => over_quota(rest),
        () if is("inadmissible") => {
            SchedulerMessage::Inadmissible(whole.split(". ").next()?.trim_end_matches(['.', '"']).into())
        }
        () if is("kueue") => SchedulerMessage::Queued {
            by_kueue: true,
            never: rest.contains("unavailable in ClusterQueue") || rest.contains("maximum capacity"),
        },
        () if is("queue") => SchedulerMessage::Queued { by_kueue: false, never: false },
        () => {
            let detail = OPENING.captures_iter(rest).find(|inner| inner.name("gang").is_none());
            detail.and_then(|inner| read(&rest[inner.get(0)?.start()..])).unwrap_or(SchedulerMessage::Gang)
        }
    };
    Some((opening.start(), meaning))
}

pub fn read(text: &str) -> Option<SchedulerMessage> {
    find(text).map(|found| found.1)
}

fn not_growing(reasons: &str) -> SchedulerMessage {
    let backoff = reasons.contains("backoff") || reasons.contains("not ready for scale-up");
    if backoff
        || ["size reached", "limit reached", "limits reached", "exceed limits"]
            .iter()
            .any(|text| reasons.contains(text))
    {
        return SchedulerMessage::ScaleUpRefused { backoff };
    }
    let mut refusal = Refusal::of_list(None, reasons);
    if reasons.contains("no instance type") {
        refusal.reasons = vec![(Reason::Insufficient(None), None, "no instance type is large enough".into())];
    }
    SchedulerMessage::NoPoolFits(refusal)
}

/// `team, requested: requests.cpu=2, used: requests.cpu=0, limited: requests.cpu=1`.
fn over_quota(text: &str) -> SchedulerMessage {
    let section = |label: &str| {
        let pairs =
            text.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next()).unwrap_or_default();
        pairs
            .trim_end_matches([',', '.', '"', '\\'])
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

pub fn quota_resource(key: &str) -> Resource {
    Resource::named(
        ["requests.", "limits.", "count/"].iter().find_map(|prefix| key.strip_prefix(prefix)).unwrap_or(key),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(text: &str) -> &'static str {
        match read(text) {
            Some(SchedulerMessage::Refused(refusal)) => refusal.deciding().unwrap().0.label(),
            Some(SchedulerMessage::Gated) => "gated",
            Some(SchedulerMessage::OverQuota { overruns, .. }) if !overruns.is_empty() => "quota",
            Some(SchedulerMessage::Inadmissible(_)) => "inadmissible",
            other => panic!("{text}: {other:?}"),
        }
    }

    #[test]
    fn every_recorded_message_gives_its_scenario_s_reason() {
        let recorded = include_str!("../../../tests/fixtures/kubernetes/messages.tsv");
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
