//! Blockers that rest on what Kubernetes says, for what the arithmetic cannot show.

use jiff::{SignedDuration, Timestamp};

use super::events::Notice;
use super::messages::{Overrun, Reason, Refusal, Told};
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Ask, Blocker, Cause, Demand, Fix, Resource, System, quantity, words};

/// As long as cluster-autoscaler itself waits for a node.
const SCALE_UP_DEADLINE: SignedDuration = SignedDuration::from_mins(15);

fn say(resource: &Resource, amount: i64) -> String {
    words::amount(System::Kubernetes, resource, amount)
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
    let noun = ask.map_or("pod", |ask| ask.terms.noun());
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
            "Run `kubectl describe pvc` on its claims: create or bind them, or give it a node where its volumes are.",
        ),
        Reason::NoNodes | Reason::Unhealthy | Reason::Cordoned => plain(
            Cause::NoUsableNodes,
            "Run `kubectl get nodes`. Repair or uncordon them; do not schedule around a health check.",
        ),
        // Newer schedulers do not name the taint, and it may be a health taint.
        Reason::Taint => plain(
            Cause::Placement,
            "Look at the nodes' taints. One that sets a node aside can be tolerated; one that reports ill health must be repaired.",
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
        Reason::DeviceClaim => plain(
            Cause::ResourceAbsent,
            "Run `kubectl describe resourceclaim`, and check that the device class and its driver exist.",
        ),
        Reason::Other => return None,
    })
}

/// A pod that was never created, because it would take its namespace past a quota.
pub fn over_quota(quota: &str, overruns: &[Overrun]) -> Blocker {
    let Some(Overrun { key, resource, requested, used, limit }) =
        overruns.iter().max_by_key(|each| each.requested > each.limit)
    else {
        return Blocker::new(Cause::Quota, Proven, format!("Quota {quota} refuses to create its pods."))
            .advise("Run `kubectl describe resourcequota` in its namespace.");
    };
    let summary = format!(
        "Its pod cannot be created: it asks for {}, but quota {quota} allows {key}={}, with {} in use.",
        say(resource, *requested),
        quantity::format(resource, *limit),
        quantity::format(resource, *used)
    );
    let raised = |each: &Overrun| {
        format!(
            "spec.hard.{}={}",
            each.key,
            quantity::format(&each.resource, each.used.saturating_add(each.requested))
        )
    };
    let settings: Vec<_> = overruns.iter().map(raised).collect();
    let blocker = Blocker::new(Cause::Quota, Proven, summary)
        .short(resource, *requested, limit.saturating_sub(*used))
        .fix(Fix::setting(
            format!("Raise quota {quota}, so that one more such pod is admitted."),
            settings.join(" "),
        ));
    if requested > limit { blocker.impossible() } else { blocker }
}

/// Applies what autoscalers, queues and admission have said, oldest first, to a job's demand.
pub fn apply(notices: &[&Notice], once: bool, demand: &mut Demand) {
    let is_autoscaler = |notice: &&&Notice| {
        matches!(notice.told, Some(Told::ScaleUp | Told::ScaleUpRefused { .. } | Told::NoPoolFits(_)))
    };
    let is_other = |notice: &&&Notice| {
        !is_autoscaler(notice) && !matches!(notice.told, Some(Told::Refused(_) | Told::Succeeded))
    };
    for notice in [notices.iter().rfind(is_autoscaler), notices.iter().rfind(is_other)].into_iter().flatten()
    {
        demand.evidence.push(notice.quote.clone());
        notice.told.iter().for_each(|told| apply_told(told, once, demand));
    }
    // A pool that has grown for one pod is at its maximum for the next.
    let triggers: Vec<_> = notices.iter().filter(|notice| notice.told == Some(Told::ScaleUp)).collect();
    if !triggers.is_empty() {
        let deadline = triggers.iter().filter_map(|notice| notice.first).min().and_then(scale_up_deadline);
        demand.excuse.get_or_insert(("The autoscaler is adding a node for it.".into(), deadline));
    }
}

pub fn scale_up_deadline(began: Timestamp) -> Option<Timestamp> {
    began.checked_add(SCALE_UP_DEADLINE).ok()
}

pub fn apply_told(told: &Told, once: bool, demand: &mut Demand) {
    let blocker = match told {
        Told::Refused(_) | Told::ScaleUp | Told::Succeeded => return,
        Told::Gated => {
            demand.excuse.get_or_insert(("A scheduling gate holds it back on purpose.".into(), None));
            return;
        }
        // The autoscaler names a pool that is at its limit without trying the pod on it.
        Told::ScaleUpRefused { backoff: false } => Blocker::new(
            Cause::AutoscalerBlocked,
            Likely,
            "The autoscaler would add a node for it, but the pool is at its maximum.",
        )
        .advise("Raise the pool's maximum size or limits. More nodes cost money."),
        Told::ScaleUpRefused { backoff: true } => {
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
        Told::NoPoolFits(_) if !demand.asks.is_empty() || !demand.blockers.is_empty() => return,
        Told::NoPoolFits(refusal) => match refusal.deciding() {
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
        Told::OverQuota { quota, overruns } => over_quota(quota, overruns),
        Told::Inadmissible(why) => {
            Blocker::new(Cause::Quota, Proven, format!("Its pod cannot be created as it is written: {why}."))
                .impossible()
                .advise("Set the request or limit that the message names, within the namespace's bounds.")
        }
        Told::Queued { never: true, .. } if once => {
            Blocker::new(Cause::Quota, Likely, "Its queue could not admit it even if it were empty.")
                .impossible()
                .advise("Cover the resource in the ClusterQueue, raise its quota, or ask for less.")
        }
        Told::Queued { by_kueue, .. } => {
            if *by_kueue {
                demand.excuse.get_or_insert(("Kueue holds it until its queue has quota.".into(), None));
            }
            Blocker::new(Cause::Quota, Likely, "Its queue has too little quota left to admit it.").advise(
                "Raise the queue's quota by the amount that the message names, or wait for its other jobs.",
            )
        }
        Told::Gang => Blocker::new(
            Cause::InsufficientResources,
            Likely,
            "Its pods start together or not at all, and there is not room for them all.",
        )
        .advise("Lower the gang's minimum size or its requests, or add nodes."),
    };
    demand.blockers.push(blocker);
}
