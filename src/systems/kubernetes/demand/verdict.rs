//! What the scheduler's own verdict on a pod, or the lack of one, adds to what was worked out.

use super::context::{Context, FIRST_ATTEMPT};
use crate::model::Confidence::{Likely, Proven};
use crate::model::{Ask, Blocker, Cause, Demand, Evidence, NodeDetail};
use crate::systems::kubernetes::events::SchedulingEvent;
use crate::systems::kubernetes::group::Waiting;
use crate::systems::kubernetes::messages::{QueueRefusal, Reason, Refusal, SchedulerMessage};
use crate::systems::kubernetes::placement::{DEVICES, VOLUMES};
use crate::systems::kubernetes::pod::DEFAULT_SCHEDULER;
use crate::systems::kubernetes::reported;

/// Limits of a node's storage that no object which is read shows.
const UNMODELLED_STORAGE: [&str; 2] = ["max volume count", "free storage"];

/// What the scheduler made of the pod, or that none has looked at it. `is_worked_out` says that its queue's and
/// gang's own objects have been used, so that their messages add nothing.
pub fn add(
    context: &Context,
    job: usize,
    lead: &Waiting,
    events: &[&SchedulingEvent],
    is_worked_out: bool,
    demand: &mut Demand,
) {
    let (pod, once) = (lead.unbound, context.view.once);

    let said = pod.refusal.as_ref().filter(|(_, message)| !message.is_empty());
    let said = said.map(|(_, message)| {
        (lead.unbound.meaning.as_deref().cloned(), Evidence::quoted(message, &context.source, None))
    });
    let heard = || {
        let refusal =
            events.iter().rfind(|event| matches!(event.meaning, Some(SchedulerMessage::Refused(_))))?;
        Some((refusal.meaning.clone(), refusal.quote.clone()))
    };
    let Some((meaning, quote)) = said.or_else(heard) else {
        if pod.refusal.is_none() && events.is_empty() && demand.blockers.is_empty() && !is_worked_out {
            demand.blockers.extend(unattempted(context, job, lead, demand.asks.first()));
        }
        let is_unblocked = |ask| context.node_detail != NodeDetail::Full || context.has_room(ask);
        if context.cluster.described && events.is_empty() && demand.asks.iter().all(is_unblocked) {
            demand.excuse = Some((
                "Its description has no event. It may be gated, or its events may have expired.".into(),
                None,
            ));
            demand.asks.iter_mut().for_each(|ask| ask.unevaluated.push("what describe does not show"));
        }
        return;
    };
    demand.evidence.push(quote);
    match meaning {
        _ if pod.refusal_reason() == Some("SchedulingSkipped") => {
            reported::apply_message(&SchedulerMessage::Queued(QueueRefusal::Quota), once, demand);
        }
        Some(SchedulerMessage::Refused(refusal)) => {
            let mut blocker = beyond_what_was_computed(context, refusal, demand);
            blocker
                .iter_mut()
                .for_each(|blocker| reported::name_required_labels(blocker, &pod.rules.required_labels()));
            demand.blockers.extend(blocker);
        }
        Some(SchedulerMessage::Queued(_) | SchedulerMessage::Gang { .. }) if is_worked_out => {}
        Some(other) => reported::apply_message(&other, once, demand),
        None => {}
    }
}

/// The message is partial and may be minutes old, so it decides only what the objects cannot.
fn beyond_what_was_computed(context: &Context, mut refusal: Refusal, demand: &mut Demand) -> Option<Blocker> {
    let (ask, is_explained) = (demand.asks.first_mut()?, !demand.blockers.is_empty());
    let bars_more = |(reason, nodes, _): &(Reason, Option<u32>, String)| {
        let barred = || context.eligibilities[ask.eligibility].barred(None).iter().map(|entry| entry.1).sum();
        *reason == Reason::NodeAffinity && nodes.is_some_and(|nodes| nodes as usize > barred())
    };
    let unseen_affinity = context.cluster.described && refusal.reasons.iter().any(bars_more);
    ask.unevaluated.extend(unseen_affinity.then_some("its node affinity, which describe does not show"));
    if refusal.reasons.iter().any(|(.., text)| UNMODELLED_STORAGE.iter().any(|limit| text.contains(limit))) {
        ask.unevaluated.push("how many volumes, or how much storage, each node can take");
    }
    let waited = demand.since.map(|since| context.view.now.duration_since(since));
    if context.node_detail != NodeDetail::Full {
        return reported::refused(&refusal, Some(ask), waited).filter(|_| !is_explained);
    }
    let is_short = refusal.reasons.iter().any(|entry| matches!(entry.0, Reason::Insufficient(_)));
    refusal.reasons.retain(|(reason, ..)| {
        matches!(
            reason,
            Reason::Volume | Reason::Spread | Reason::PodAffinity | Reason::DeviceClaim | Reason::TooFewPods
        ) || unseen_affinity && *reason == Reason::NodeAffinity
    });
    let blocker = reported::refused(&refusal, Some(ask), waited).filter(|_| !is_explained)?;
    if ask.unevaluated.is_empty() {
        let summary = format!(
            "By the objects it fits now, but the scheduler's last word, which may be out of date, differs. \
             {}",
            blocker.summary
        );
        return context.has_room(ask).then_some(Blocker { confidence: Likely, summary, ..blocker });
    }
    let whole_pod = refusal.reasons.iter().any(|entry| entry.1.is_none() || entry.1 == refusal.nodes);
    if whole_pod || !is_short {
        return (whole_pod || context.has_room(ask)).then_some(blocker);
    }
    let summary = format!(
        "The nodes that its other rules allow are short of room, and those with room are ruled out. {}",
        blocker.summary
    );
    context.has_room(ask).then_some(Blocker {
        cause: Cause::InsufficientResources,
        confidence: Likely,
        summary,
        ..blocker
    })
}

fn unattempted(context: &Context, job: usize, lead: &Waiting, ask: Option<&Ask>) -> Option<Blocker> {
    let (scheduler, pod) = (context.scheduler_of(job), lead.unbound);
    let is_known = scheduler == DEFAULT_SCHEDULER || context.schedulers.contains_key(scheduler);
    let age = pod.ungated.or(pod.since).map(|since| context.view.now.duration_since(since));
    let is_open = |what| is_known && ask.is_some_and(|ask| ask.unevaluated.contains(&what));
    // YuniKorn writes nothing on a pod that is queued for room.
    let may_be_queued =
        is_known && scheduler != DEFAULT_SCHEDULER && ask.is_some_and(|ask| !context.has_room(ask));
    // A pod with no age is from a manifest, which would not show a scheduler's word.
    let is_new = age.is_none_or(|age| is_known && age < FIRST_ATTEMPT);
    if lead.is_held_back() || may_be_queued {
        return None;
    } else if is_open(VOLUMES) && (!is_new || pod.nominated.is_some()) {
        let summary = "It has no node and no refusal, as while the scheduler waits for a volume to be made \
                       on the node that it has chosen.";
        let advice = "Run `kubectl describe pvc` on its claims, and check that their provisioner is running.";
        return Some(Blocker::new(Cause::Volume, Likely, summary).advise(advice));
    } else if is_new || pod.nominated.is_some() {
        return None;
    } else if is_open(DEVICES) {
        let summary = "The scheduler has not looked at it, as happens while a resource claim that it names \
                       does not exist.";
        return Some(
            Blocker::new(Cause::ResourceAbsent, Likely, summary)
                .advise("Run `kubectl get resourceclaims` in its namespace."),
        );
    }
    // A scheduler that has bound pods may only be far behind.
    let summary = format!("No scheduler has looked at it. It names {scheduler}.");
    let blocker = Blocker::new(Cause::NoScheduler, if is_known { Likely } else { Proven }, summary);
    Some(
        blocker
            .advise(format!("Start or repair {scheduler}, or submit it again with another schedulerName.")),
    )
}
