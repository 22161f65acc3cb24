//! Blockers that rest on what Kubernetes says, for what the arithmetic cannot show.

use super::profile::SYSTEM;
use jiff::{SignedDuration, Timestamp};

use super::events::SchedulingEvent;
use super::messages::{Hindrance, Obstruction, QueueRefusal, Reason, Refusal, SchedulerMessage};
use super::quota;
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Ask, Blocker, Cause, Demand, Fix, Resource, words};

/// As long as cluster-autoscaler itself waits for a node.
const SCALE_UP_DEADLINE: SignedDuration = SignedDuration::from_mins(15);

pub const GATED: &str = "A scheduling gate holds it back on purpose.";
const NOT_PROVISIONED: &str = "A node was chosen, and its volume was not made in time. Run `kubectl describe pvc` on its \
                               claims, and read their provisioner's log.";
const DESCRIBE_CLAIMS: &str =
    "Run `kubectl describe pvc` on its claims: create or bind them, or give it a node where its volumes are.";
/// For the reasons that have a more exact fix than `DESCRIBE_CLAIMS`, by their lower-cased words.
const VOLUME_ADVICE: [(&[&str], &str); 4] = [
    (
        &["max volume count", "maxvolumecount"],
        "Those nodes have as many volumes attached as they may. Add a node, move other pods with volumes off \
         them, or give it fewer volumes.",
    ),
    (
        &["free storage"],
        "Ask for a smaller volume, or add storage for its class. `kubectl get csistoragecapacities -A` shows \
         where there is some.",
    ),
    (
        &["volume node affinity", "persistentvolume's node affinity", "volume zone", "volumezone"],
        "Its volume is tied to a zone or node, which `kubectl describe pv` shows. Give it a node there, or a new \
         claim of a class that binds with WaitForFirstConsumer.",
    ),
    (&["deadline exceeded", "timed out", "provisioning failed"], NOT_PROVISIONED),
];
pub const CORRECT_SELECTOR: &str =
    "Correct its node selector or affinity, or label the nodes that it is meant for.";

fn say(resource: &Resource, amount: i64) -> String {
    words::amount(SYSTEM, resource, amount)
}

/// The cause that a scheduler's refusal gives by itself.
pub fn refused(refusal: &Refusal, ask: Option<&Ask>, waited: Option<SignedDuration>) -> Option<Blocker> {
    let (reason, count, text) = refusal.deciding()?;
    let by = match (count, refusal.nodes) {
        (Some(count), Some(nodes)) => format!(" by {count} of {}", words::count(nodes, "node")),
        (Some(count), None) => format!(" by {}", words::count(count, "node")),
        _ => String::new(),
    };
    let lasting = waited
        .filter(|span| span.as_secs() >= 60)
        .map(|span| format!(" for {}", words::duration(span)))
        .unwrap_or_default();
    let noun = ask.map_or("pod", |ask| ask.settings.noun());
    let plain = |cause, advice: &str| {
        Blocker::new(cause, Proven, format!("The {noun} has been refused{by}{lasting}: {text}."))
            .advise(advice)
    };
    let mut blocker = match reason {
        Reason::Insufficient(Some(Resource::Pods)) => plain(
            Cause::InsufficientResources,
            "Those nodes run as many pods as they may, whatever CPU and memory are free. Add a node, remove pods, \
             or raise the kubelet's maxPods as far as the node has addresses.",
        )
        .about(Resource::Pods),
        Reason::Insufficient(resource) => {
            let asked =
                resource.as_ref().zip(ask).map(|(resource, ask)| (resource, ask.resources.get(resource)));
            let summary = match asked.filter(|asked| asked.1 > 0) {
                Some((resource, asked)) => format!(
                    "The {noun} asks for {}, and has been refused{by}{lasting}.",
                    say(resource, asked)
                ),
                None => format!("The {noun} has been refused{by}{lasting}: {text}."),
            };
            let mut summary =
                format!("{summary} That alone does not show whether the nodes are too small or only full.");
            let is_barred = |entry: &(Reason, _, _)| matches!(entry.0, Reason::Taint | Reason::NodeAffinity);
            if matches!(resource, Some(Resource::Extended(_))) && refusal.reasons.iter().any(is_barred) {
                summary += " They may have none at all, if the nodes that do are those that a taint or selector rules out.";
            }
            Blocker {
                resource: resource.clone(),
                ..Blocker::new(Cause::InsufficientResources, Proven, summary)
            }
        }
        Reason::Absent => plain(
            Cause::ResourceAbsent,
            "Add a node that has the resource, check that its device plugin runs, or ask for another.",
        ),
        Reason::TooLarge => plain(Cause::RequestTooLarge, "Lower its request, or add a larger node."),
        Reason::Volume if text.contains("the object has been modified") => Blocker {
            confidence: Likely,
            ..plain(
                Cause::Volume,
                "The scheduler tries again by itself. If this recurs, find what else keeps writing to the claim.",
            )
        },
        Reason::Volume => plain(Cause::Volume, advice_on_volumes(text)),
        Reason::NoNodes | Reason::Unhealthy | Reason::Cordoned => plain(
            Cause::NoUsableNodes,
            "Run `kubectl get nodes`. Repair or uncordon them; do not schedule around a health check.",
        ),
        // Newer schedulers do not name the taint, and it may be a health taint.
        Reason::Taint => plain(
            Cause::Placement,
            "Look at the nodes' taints. One that sets a node aside can be tolerated; one that reports ill \
             health must be repaired.",
        ),
        Reason::NodeAffinity => plain(Cause::Placement, CORRECT_SELECTOR),
        Reason::HostPort => {
            plain(Cause::Placement, "Drop its hostPort, or add a node on which that port is free.")
        }
        Reason::PodAffinity | Reason::Spread => plain(
            Cause::Placement,
            "Relax the rule from required to preferred, or add a node that satisfies it.",
        ),
        Reason::DeviceClaim if text.contains("does not exist") || text.contains("not found") => plain(
            Cause::ResourceAbsent,
            "Create the claim or device class that it names, or install its driver.",
        ),
        Reason::DeviceClaim => plain(
            Cause::InsufficientResources,
            "The message is the same whether no such device exists or all are in use. Run `kubectl get \
             resourceclaims,resourceslices,deviceclasses -A` to tell which.",
        ),
        Reason::NotAllocated => Blocker {
            confidence: Likely,
            ..plain(
                Cause::Unknown,
                "YuniKorn has not allocated it yet. Compare its queue's use with that queue's maximum.",
            )
        },
        Reason::TooFewPods => Blocker {
            confidence: Likely,
            ..plain(
                Cause::GangDeadlock,
                "Its gang has fewer pods than its PodGroup's minMember. Find what keeps the rest from being created, \
                 such as a quota, or lower minMember.",
            )
        },
        Reason::Other if count.is_some() => Blocker {
            confidence: Likely,
            ..plain(
                Cause::Unknown,
                "Find the scheduler plugin or extender that gives this reason, and read its log.",
            )
        },
        Reason::Other => return None,
    };
    // A node gives only its first reason, so an unhealthy one has not been tried for the rest.
    let unhealthy = refusal.reasons.iter().filter(|entry| entry.0 == Reason::Unhealthy);
    let unhealthy = unhealthy.filter_map(|entry| entry.1).fold(0, u32::saturating_add);
    if unhealthy > 0 && *reason > Reason::Cordoned && count.is_some() && *count != refusal.nodes {
        let nodes = words::count(unhealthy, "unhealthy node");
        blocker.summary += &format!(" It might also go on {nodes}, once repaired.");
    }
    Some(blocker)
}

/// Whether it only says to look at the claims, so that their own events say more.
pub fn points_to_claims(fix: &Fix) -> bool {
    [DESCRIBE_CLAIMS, NOT_PROVISIONED].contains(&&*fix.text)
}

fn advice_on_volumes(reason: &str) -> &'static str {
    let reason = reason.to_lowercase();
    let row = VOLUME_ADVICE.iter().find(|(signs, _)| signs.iter().any(|sign| reason.contains(sign)));
    row.map_or(DESCRIBE_CLAIMS, |row| row.1)
}

/// Names the labels that a pod requires, in a blocker that only says that they do not match.
pub fn name_required_labels(blocker: &mut Blocker, required: &str) {
    if !required.is_empty() && blocker.fixes.iter().any(|fix| fix.text == CORRECT_SELECTOR) {
        blocker.summary += &format!(" It requires {}.", words::clipped(required, 300));
    }
}

/// Applies what autoscalers, queues and admission have said, oldest first, to a job's demand.
pub fn apply(events: &[&SchedulingEvent], once: bool, demand: &mut Demand) {
    let is_other = |event: &&&SchedulingEvent| !event.is_from_autoscaler() && !event.is_routine();
    // Volcano says that a gang is not ready whatever the reason, so its queue's own word comes first.
    let of_queue = events.iter().rfind(|event| matches!(event.meaning, Some(SchedulerMessage::Queued(_))));
    let other = events.iter().rfind(is_other);
    let other = of_queue
        .filter(|_| other.is_some_and(|last| matches!(last.meaning, Some(SchedulerMessage::Gang { .. }))))
        .or(other);
    for event in [events.iter().rfind(|event| event.is_from_autoscaler()), other].into_iter().flatten() {
        demand.evidence.push(event.quote.clone());
        event.meaning.iter().for_each(|meaning| apply_message(meaning, once, demand));
    }
    // A pool that has grown for one pod is at its maximum for the next.
    let triggers: Vec<_> =
        events.iter().filter(|event| event.meaning == Some(SchedulerMessage::ScaleUp)).collect();
    if triggers.is_empty() {
        return;
    }
    if has_scale_up_failed(events) {
        // The node that was ordered would have held it, whatever those that are there lack.
        let blocked = demand.blockers.iter_mut().filter(|blocker| blocker.cause == Cause::AutoscalerBlocked);
        blocked.for_each(|blocker| blocker.leads = true);
        demand.may_clear = true;
    } else {
        let deadline = triggers.iter().filter_map(|event| event.first).min().and_then(scale_up_deadline);
        demand.excuse.get_or_insert(("The autoscaler is adding a node for it.".into(), deadline));
        demand.needs_no_fix = true;
    }
}

/// Whether the autoscaler's last word is that a node did not come. `events` are the oldest first.
pub fn has_scale_up_failed(events: &[&SchedulingEvent]) -> bool {
    let last =
        events.iter().rfind(|event| event.is_from_autoscaler()).and_then(|event| event.meaning.as_ref());
    matches!(last, Some(SchedulerMessage::ScaleUpRefused(hindrance)) if *hindrance != Hindrance::AtLimit)
}

/// What a queue's own words come to, where its objects were not read or say otherwise.
pub fn not_queued(refusal: QueueRefusal) -> Blocker {
    let (cause, summary, advice) = match refusal {
        QueueRefusal::Quota | QueueRefusal::KueueQuotaInUse => (
            Cause::Quota,
            "Its queue has too little quota left to admit it.",
            "Raise the queue's quota, by the amount in the message if it has one, or wait for its other jobs.",
        ),
        QueueRefusal::LimitTooLow => (
            Cause::Quota,
            "It asks for more than its queue's whole limit, so waiting cannot help.",
            "Raise the limit of the queue that the message names, or ask for less.",
        ),
        QueueRefusal::NotPreemptible => (
            Cause::Quota,
            "It may not be preempted, so it must fit within its queue's own quota, and too little of that is left.",
            "Give it a preemptible priority class, raise the queue's quota, or wait for the queue's other jobs.",
        ),
        QueueRefusal::KueueQuotaTooSmall => (
            Cause::Quota,
            "Its queue could not admit it even if it were empty.",
            "Cover the resource in the ClusterQueue, raise its quota, or ask for less.",
        ),
        QueueRefusal::NoFlavorMatches => (
            Cause::Placement,
            "Kueue finds no flavor in its queue that its pods may use.",
            "Change its tolerations, node selector or topology request to match a flavor that the message names.",
        ),
        QueueRefusal::NoTopologyDomain => (
            Cause::Placement,
            "Kueue finds no usable node of its flavor with the labels of the topology.",
            "Give the flavor's nodes the label that the message names, or ask for another level.",
        ),
        QueueRefusal::TopologyFull => (
            Cause::InsufficientResources,
            "Its queue has the quota, but Kueue finds no domain of the topology with room for all its pods.",
            "Ask for a wider level of the topology or for fewer pods, or free the nodes of one domain.",
        ),
        QueueRefusal::Unusable => (
            Cause::QueueUnusable,
            "Kueue says that its queue is missing, is stopped or does not select its namespace.",
            "Create or restore the queue that the message names, or submit it to another.",
        ),
        QueueRefusal::ClusterOverused => (
            Cause::ClusterFull,
            "Volcano will not admit it while the whole cluster is overused by what runs and what it has admitted.",
            "Wait for other jobs, delete admitted gangs that cannot be placed, lower its minimum, or add nodes.",
        ),
    };
    Blocker::new(cause, Likely, summary).advise(advice)
}

fn not_grown(hindrance: Hindrance, demand: &mut Demand) -> Blocker {
    let read_the_log = "Read the autoscaler's log: most often the cloud's quota or stock has run out.";
    let (summary, advice) = match hindrance {
        Hindrance::AtLimit => (
            "The autoscaler would add a node for it, but the pool or the cluster is at its maximum.",
            "Raise the maximum size or the limit that the message names. More nodes cost money.",
        ),
        Hindrance::BackingOff => {
            ("The autoscaler failed to add a node for it, and is backing off.", read_the_log)
        }
        Hindrance::Failed => {
            ("The autoscaler ordered a node for it, and the cloud did not deliver one.", read_the_log)
        }
        Hindrance::CloudQuota => (
            "The autoscaler ordered a node for it, and the cloud refused: a quota of the project is used up.",
            "Raise the project's quota in that region. It may be that of GPUs, CPUs, disks or addresses.",
        ),
        Hindrance::NoOffering => (
            "An instance type would hold it, but the cloud has no offering of it, such as spot stock, just now.",
            "Allow more instance types, zones or capacity types, or wait for the cloud's stock.",
        ),
    };
    if hindrance != Hindrance::AtLimit {
        demand.doubt =
            Some("The autoscaler will try again, and may add a node unlike any that is there now.".into());
    }
    // In the other cases the autoscaler names a pool without having tried the pod on it.
    let would_hold_it =
        matches!(hindrance, Hindrance::Failed | Hindrance::CloudQuota | Hindrance::NoOffering);
    demand.may_clear |= would_hold_it;
    Blocker { leads: would_hold_it, ..Blocker::new(Cause::AutoscalerBlocked, Likely, summary).advise(advice) }
}

fn no_pool_fits(refusal: &Refusal) -> Blocker {
    match refusal.deciding() {
        Some((Reason::Insufficient(Some(device @ Resource::Extended(name))), ..)) => Blocker::new(
            Cause::InsufficientResources,
            Likely,
            format!("No kind of node that the autoscaler can add has enough {name}, or it is not known to have any."),
        )
        .about(device.clone())
        .advise(format!(
            "Add a pool whose nodes have that much {name}. If there is one and it has no nodes, declare {name} in \
             its labels or tags, since the autoscaler has no node to learn it from."
        )),
        Some((Reason::Insufficient(resource), _, text)) => {
            let needed = text.find(" (").map_or("", |at| &text[at..]);
            let summary = format!("No kind of node that the autoscaler can add is large enough for it{needed}.");
            let blocker = Blocker::new(Cause::RequestTooLarge, Likely, summary)
                .advise("Lower its request, or add a pool of larger nodes.");
            Blocker { resource: resource.clone(), ..blocker }
        }
        Some((Reason::Other, _, text)) => Blocker::new(
            Cause::AutoscalerBlocked,
            Likely,
            format!("The autoscaler will not add a node for it: {}.", words::clipped(text, 300)),
        ),
        None => {
            Blocker::new(Cause::AutoscalerBlocked, Likely, "The autoscaler will not add a node for it.")
        }
        Some((.., text)) => Blocker::new(
            Cause::Placement,
            Likely,
            format!("No kind of node that the autoscaler can add would take it: {}.", words::clipped(text, 300)),
        )
        .advise("Change the pod's selector, affinity or tolerations to suit a node pool, or give a pool what it asks for."),
    }
}

fn not_admitted(why: Obstruction, text: &str) -> Blocker {
    let blocker =
        Blocker::new(Cause::AdmissionRefused, Proven, format!("Its pods cannot be created: {text}."));
    match why {
        Obstruction::SecurityPolicy => blocker.impossible().advise(
            "Set in its pod template what the message asks for. Relaxing the namespace's security level \
             instead weakens every pod in it.",
        ),
        Obstruction::SitePolicy => blocker.impossible().advise(
            "Change its pod template as the message asks, or ask the policy's owners for an exception.",
        ),
        Obstruction::WebhookDown => {
            blocker.advise("Repair the webhook that the message names. The workload is not at fault.")
        }
        Obstruction::MissingObject => blocker
            .impossible()
            .advise(format!("Create what is missing, or correct its name in the pod template: {text}.")),
        Obstruction::Permission => Blocker {
            summary: "Its pods cannot be created: the service account that makes them may not manage pods."
                .into(),
            ..blocker.advise(
                "Bind that service account to a role that may. For Spark, name the account in \
                 spark.kubernetes.authenticate.driver.serviceAccountName.",
            )
        },
        Obstruction::Namespace => {
            blocker.advise("Submit it in another namespace, or make its node selector agree with this one's.")
        }
    }
}

pub fn scale_up_deadline(began: Timestamp) -> Option<Timestamp> {
    began.checked_add(SCALE_UP_DEADLINE).ok()
}

pub fn apply_message(meaning: &SchedulerMessage, once: bool, demand: &mut Demand) {
    let blocker = match meaning {
        SchedulerMessage::Refused(_) | SchedulerMessage::ScaleUp | SchedulerMessage::Succeeded => return,
        SchedulerMessage::Gated => {
            demand.excuse.get_or_insert((GATED.into(), None));
            return;
        }
        SchedulerMessage::ScaleUpRefused(hindrance) => not_grown(*hindrance, demand),
        SchedulerMessage::NoPoolFits(refusal) if !demand.asks.is_empty() || !demand.blockers.is_empty() => {
            // The nodes that there are may still hold it, so this only adds to the scheduler's word.
            let Blocker { summary, fixes, .. } = no_pool_fits(refusal);
            let is_open =
                |known: &&mut Blocker| known.cause == Cause::InsufficientResources && known.fixes.is_empty();
            if let Some(known) = demand.blockers.iter_mut().find(is_open).filter(|_| once) {
                (known.summary, known.fixes) = (format!("{} {summary}", known.summary), fixes);
            }
            return;
        }
        SchedulerMessage::NoPoolFits(refusal) => no_pool_fits(refusal),
        SchedulerMessage::OverQuota { quota, overruns } => {
            quota::refusal(quota, None, overruns, demand.wanted.max(1))
        }
        SchedulerMessage::NotAdmitted(why, text) => not_admitted(*why, text),
        SchedulerMessage::Inadmissible { why, advice } => {
            Blocker::new(Cause::Quota, Proven, format!("Its pod cannot be created as it is written: {why}."))
                .impossible()
                .advise(advice)
        }
        SchedulerMessage::Queued(
            refusal @ (QueueRefusal::KueueQuotaTooSmall | QueueRefusal::LimitTooLow),
        ) if once => not_queued(*refusal).impossible(),
        SchedulerMessage::Queued(refusal) => {
            // Events do not show whether the queue moves.
            if matches!(refusal, QueueRefusal::KueueQuotaInUse | QueueRefusal::KueueQuotaTooSmall) {
                demand.excuse.get_or_insert(("Kueue holds it until its queue has quota.".into(), None));
            }
            not_queued(*refusal)
        }
        SchedulerMessage::Gang { was_tried: false } => Blocker::new(
            Cause::Unknown,
            Likely,
            "Volcano has not tried its pods on any node. Most often its queue has not let it in.",
        )
        .advise("Run `kubectl describe podgroup` for its phase and events, and compare its queue's use with its limits."),
        SchedulerMessage::Gang { was_tried: true } => Blocker::new(
            Cause::InsufficientResources,
            Likely,
            "Its pods start together or not at all, and they cannot all be placed. The message does not say why: \
             most often there is not room for them all.",
        )
        .advise(
            "Describe one of its pods for the reason. If room is short, lower the gang's minimum size or its \
             requests, or add nodes.",
        ),
    };
    demand.blockers.push(blocker);
}
