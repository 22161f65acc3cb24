//! A controller or queue that cannot create pods. There is no pod to look at, only what was said.

use jiff::{SignedDuration, Timestamp};

use super::context::Context;
use super::rollout;
use crate::model::{Absence, Demand, Scaling};
use crate::systems::kubernetes::events::SchedulingEvent;
use crate::systems::kubernetes::identity::{Identity, UNNAMED_KIND};
use crate::systems::kubernetes::kind::Kind;
use crate::systems::kubernetes::messages::SchedulerMessage;
use crate::systems::kubernetes::settings::kubectl;
use crate::systems::kubernetes::stored::workload::Workload;
use crate::systems::kubernetes::workloads::ScalingKind;
use crate::systems::kubernetes::{quota, reported};

const RETRY_SLACK: SignedDuration = SignedDuration::from_secs(30);

/// `events` are about the job's controllers, the oldest first. `job` is its index, if it has any pod.
pub fn demand(
    context: &Context,
    identity: &Identity,
    job: Option<usize>,
    events: &[&SchedulingEvent],
) -> Option<Demand> {
    let mut refusals = events.iter().rev().filter(|event| event.meaning != Some(SchedulerMessage::Succeeded));
    let (last, lacking) =
        refusals.find_map(|event| Some((*event, still_lacks(context, identity, job, event)?)))?;
    let (namespace, controller) = last.about.split_once('/').unwrap_or(("", &last.about));
    let last_created = job.and_then(|job| context.groups.jobs[job].last_created);
    let first = events.iter().filter(|event| event.about == last.about).filter_map(|event| event.first).min();
    let mut demand = Demand {
        since: first.map(|first| first.max(last_created.unwrap_or(first))),
        wanted: lacking.unwrap_or(1),
        scaling: scaling(context, identity, job, lacking.unwrap_or(1)),
        rests_on: vec![if last.is_status { Kind::ReplicaSet.input() } else { Kind::Event.input() }],
        absence: Absence { returns_within: Some(SignedDuration::ZERO), ..Absence::unlisted() },
        confirm: kubectl("describe", &last.kind, &last.about).filter(|_| &*last.kind != UNNAMED_KIND),
        former_names: vec![controller.into()],
        former_keys: vec![last.about.clone()],
        ..Demand::default()
    };
    // Without the controller's own object, only its trying again shows that it still wants the pod.
    // A paste ends where it was cut, so nothing can be made of its silence.
    let mut is_confirmed =
        lacking.is_some() || context.view.once && !context.cluster.listed.contains(&Kind::Pod);
    let Some(SchedulerMessage::OverQuota { quota: name, overruns }) = &last.meaning else {
        is_confirmed |= context.view.once
            && matches!(
                last.meaning,
                Some(
                    SchedulerMessage::Queued(_)
                        | SchedulerMessage::Gang { .. }
                        | SchedulerMessage::Refused(_)
                )
            );
        // Kueue does not repeat itself, but a Job that is still suspended is still refused.
        let is_suspended = |job: &Workload| job.suspension().is_some();
        is_confirmed |=
            &*last.kind == "Workload" && identity.object(context.objects).is_some_and(is_suspended);
        demand.last_grant = context.last_admission_to(namespace).filter(|_| last.is_from_queue());
        // With no pod in the input, what was said of its group is all that there is.
        if let Some(SchedulerMessage::Refused(refusal)) = &last.meaning
            && context.view.once
            && context.objects.pods.is_empty()
        {
            demand.blockers.extend(reported::refused(refusal, None, None));
            demand.evidence.push(last.quote.clone());
        }
        // Volcano goes on saying that a gang is not ready while its queue says why.
        let of_queue = events.iter().copied().rfind(|event| {
            matches!(event.meaning, Some(SchedulerMessage::Queued(_)))
                && event.about == last.about
                && context.is_recent(event)
        });
        let is_only_a_gang = context.view.once && matches!(last.meaning, Some(SchedulerMessage::Gang { .. }));
        reported::apply(
            &[of_queue.filter(|_| is_only_a_gang).unwrap_or(last)],
            context.view.once,
            &mut demand,
        );
        return (!demand.blockers.is_empty()
            && (is_confirmed || is_still_retried(context, demand.since, last)))
        .then_some(demand);
    };
    let known =
        quota::find(context.objects, namespace, name).filter(|(kind, _)| context.cluster.is_available(*kind));
    let overruns = match known.filter(|_| !overruns.is_empty()) {
        Some((_, quota)) => Some(quota::still_over(quota, overruns)).filter(|still| !still.is_empty())?,
        None => overruns.clone(),
    };
    // A quota that is not among those listed may be a cluster's quota, or may have been deleted.
    let may_be_deleted =
        known.is_none() && context.cluster.knows_all(Kind::ResourceQuota) && !context.view.once;
    let is_deleted_controller =
        lacking.is_none() && last.kind.parse().is_ok_and(|kind| context.cluster.knows_all(kind));
    if (may_be_deleted || !is_confirmed && (!context.view.once || is_deleted_controller))
        && !is_still_retried(context, demand.since, last)
    {
        return None;
    }
    let owner = known.filter(|(kind, _)| *kind == Kind::ResourceQuota).map(|_| namespace);
    let blocker = quota::refusal(name, owner, &overruns, demand.wanted);
    let rolling = job.zip(blocker.fixes.first()).and_then(|(job, raise)| {
        rollout::waiting_for_quota(context, job, controller, (name, &overruns), raise.clone())
    });
    demand.blockers.extend(rolling.into_iter().chain([blocker]));
    demand.last_grant = context.last_admission_to(namespace);
    demand.evidence.push(last.quote.clone());
    Some(demand)
}

/// None if the refusal is over. Otherwise, how many pods the controller lacks, if its object is known.
fn still_lacks(
    context: &Context,
    identity: &Identity,
    job: Option<usize>,
    event: &SchedulingEvent,
) -> Option<Option<u32>> {
    let name = event.about.split_once('/').map_or("", |parts| parts.1);
    let is_read = |kind: &Kind| context.cluster.is_available(*kind);
    // While events cannot be read, the last one may be out of date.
    if !event.is_status && !is_read(&Kind::Event) {
        return None;
    }
    // A Job that is no longer suspended has been admitted, whatever its Workload's last event says.
    let is_resumed = |job: &Workload| job.suspension().is_none();
    if &*event.kind == "Workload"
        && identity.object(context.objects).is_some_and(is_resumed)
        && &*identity.kind == "Job"
    {
        return None;
    }
    let object = event
        .kind
        .parse()
        .ok()
        .filter(is_read)
        .and_then(|kind| context.objects.get::<Workload>(kind, &event.about));
    let pods = job.into_iter().flat_map(|job| context.groups.pods_of(job));
    let (mut existing, mut last_created) = (0, None);
    for (_, member) in pods.filter(|(siblings, _)| object.is_none() || *siblings.template.owner.1 == *name) {
        (existing, last_created) =
            (existing + u32::from(!member.pod.is_terminating()), last_created.max(member.pod.created()));
    }
    // Times are whole seconds, and a controller creates pods until one is refused.
    let is_overtaken = !event.is_status && event.quote.time.is_some_and(|last| Some(last) < last_created);
    match object.and_then(|object| Some((object, object.wanted?))) {
        _ if is_overtaken => None,
        Some((object, _)) if !event.uid.is_empty() && !object.uid.is_empty() && event.uid != object.uid => {
            None
        }
        Some((_, wanted)) => wanted
            .checked_sub(existing)
            .filter(|lacking| *lacking > 0 && (event.is_status || context.is_recent(event)))
            .map(Some),
        None => context.is_recent(event).then_some(None),
    }
}

/// A controller doubles its pause between tries. A longer silence means that it has been changed or deleted.
fn is_still_retried(context: &Context, first: Option<Timestamp>, last: &SchedulingEvent) -> bool {
    first.zip(last.quote.time).is_none_or(|(first, last)| {
        context.view.now.duration_since(last) <= last.duration_since(first) / 4 * 5 + RETRY_SLACK
    })
}

fn scaling(context: &Context, identity: &Identity, job: Option<usize>, lacking: u32) -> Scaling {
    match (identity.scaling, job) {
        (ScalingKind::Replicated, _) => Scaling::Replicated,
        (ScalingKind::Gang, Some(job)) => {
            let stated = context.groups.gang_minimum(job);
            Scaling::Gang { minimum: stated.unwrap_or(context.groups.jobs[job].workers + lacking) }
        }
        _ => Scaling::Elastic,
    }
}
