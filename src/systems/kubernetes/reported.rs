//! Blockers that rest on what Kubernetes says, for what the arithmetic cannot show.

use super::profile::SYSTEM;
use jiff::{SignedDuration, Timestamp};

use super::events::SchedulingEvent;
use super::messages::{Obstruction, Reason, Refusal, SchedulerMessage};
use super::quota;
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Ask, Blocker, Cause, Demand, Resource, words};

/// As long as cluster-autoscaler itself waits for a node.
const SCALE_UP_DEADLINE: SignedDuration = SignedDuration::from_mins(15);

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
    Some(match reason {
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
            let summary =
                format!("{summary} That alone does not show whether the nodes are too small or only full.");
            Blocker {
                resource: resource.clone(),
                ..Blocker::new(Cause::InsufficientResources, Proven, summary)
            }
        }
        Reason::Volume => plain(
            Cause::Volume,
            "Run `kubectl describe pvc` on its claims: create or bind them, or give it a node where its \
             volumes are.",
        ),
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
        Reason::NodeAffinity => plain(
            Cause::Placement,
            "Correct its node selector or affinity, or label the nodes that it is meant for.",
        ),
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
        Reason::Other => return None,
    })
}

/// Applies what autoscalers, queues and admission have said, oldest first, to a job's demand.
pub fn apply(events: &[&SchedulingEvent], once: bool, demand: &mut Demand) {
    let is_autoscaler = |event: &&&SchedulingEvent| {
        matches!(
            event.meaning,
            Some(
                SchedulerMessage::ScaleUp
                    | SchedulerMessage::ScaleUpRefused { .. }
                    | SchedulerMessage::NoPoolFits(_)
            )
        )
    };
    let is_other = |event: &&&SchedulingEvent| {
        !is_autoscaler(event)
            && !matches!(event.meaning, Some(SchedulerMessage::Refused(_) | SchedulerMessage::Succeeded))
    };
    for event in [events.iter().rfind(is_autoscaler), events.iter().rfind(is_other)].into_iter().flatten() {
        demand.evidence.push(event.quote.clone());
        event.meaning.iter().for_each(|meaning| apply_message(meaning, once, demand));
    }
    // A pool that has grown for one pod is at its maximum for the next.
    let triggers: Vec<_> =
        events.iter().filter(|event| event.meaning == Some(SchedulerMessage::ScaleUp)).collect();
    if !triggers.is_empty() {
        let deadline = triggers.iter().filter_map(|event| event.first).min().and_then(scale_up_deadline);
        demand.excuse.get_or_insert(("The autoscaler is adding a node for it.".into(), deadline));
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
            demand.excuse.get_or_insert(("A scheduling gate holds it back on purpose.".into(), None));
            return;
        }
        // The autoscaler names a pool that is at its limit without trying the pod on it.
        SchedulerMessage::ScaleUpRefused { backoff: false } => Blocker::new(
            Cause::AutoscalerBlocked,
            Likely,
            "The autoscaler would add a node for it, but the pool is at its maximum.",
        )
        .advise("Raise the pool's maximum size or limits. More nodes cost money."),
        SchedulerMessage::ScaleUpRefused { backoff: true } => {
            demand.doubt = Some(
                "The autoscaler will try again, and may add a node unlike any that is there now.".into(),
            );
            Blocker::new(
                Cause::AutoscalerBlocked,
                Likely,
                "The autoscaler failed to add a node for it, and is backing off.",
            )
            .advise("Read the autoscaler's log: most often the cloud's quota or stock has run out.")
        }
        SchedulerMessage::NoPoolFits(_) if !demand.asks.is_empty() || !demand.blockers.is_empty() => return,
        SchedulerMessage::NoPoolFits(refusal) => match refusal.deciding() {
            Some((Reason::Insufficient(resource), ..)) => {
                let summary = "No kind of node that the autoscaler can add is large enough for it.";
                let blocker = Blocker::new(Cause::RequestTooLarge, Likely, summary)
                    .advise("Lower its request, or add a pool of larger nodes.");
                Blocker { resource: resource.clone(), ..blocker }
            }
            Some((Reason::Other, ..)) | None => {
                Blocker::new(Cause::AutoscalerBlocked, Likely, "The autoscaler will not add a node for it.")
            }
            Some((.., text)) => Blocker::new(
                Cause::Placement,
                Likely,
                format!("No kind of node that the autoscaler can add would take it: {text}."),
            ),
        },
        SchedulerMessage::OverQuota { quota, overruns } => {
            quota::refusal(quota, None, overruns, demand.wanted.max(1))
        }
        SchedulerMessage::NotAdmitted(why, text) => not_admitted(*why, text),
        SchedulerMessage::Inadmissible(why) => {
            Blocker::new(Cause::Quota, Proven, format!("Its pod cannot be created as it is written: {why}."))
                .impossible()
                .advise(
                    "Set the request or limit that the message names, within the bounds of the namespace's \
                     LimitRange and quotas.",
                )
        }
        SchedulerMessage::Queued { never: true, .. } if once => {
            Blocker::new(Cause::Quota, Likely, "Its queue could not admit it even if it were empty.")
                .impossible()
                .advise("Cover the resource in the ClusterQueue, raise its quota, or ask for less.")
        }
        SchedulerMessage::Queued { by_kueue, .. } => {
            if *by_kueue {
                demand.excuse.get_or_insert(("Kueue holds it until its queue has quota.".into(), None));
            }
            Blocker::new(Cause::Quota, Likely, "Its queue has too little quota left to admit it.").advise(
                "Raise the queue's quota by the amount that the message names, or wait for its other jobs.",
            )
        }
        SchedulerMessage::Gang => Blocker::new(
            Cause::InsufficientResources,
            Likely,
            "Its pods start together or not at all, and there is not room for them all.",
        )
        .advise("Lower the gang's minimum size or its requests, or add nodes."),
    };
    demand.blockers.push(blocker);
}
