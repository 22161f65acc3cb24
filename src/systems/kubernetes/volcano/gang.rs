//! What Volcano's objects add to the demand of pods, whether those exist or are still a Job's templates.

use super::objects::{Job, Phase};
use super::usage::{GroupUse, Volcano};
use super::{enqueue, queues, room, share};
use crate::fit::caps;
use crate::model::Confidence::{Likely, Proven};
use crate::model::{
    Ask, Blocker, Cap, Cause, Demand, Evidence, Fix, NodeDetail, Resources, Role, Scaling, words,
};
use crate::systems::kubernetes::demand::{Context, FIRST_ATTEMPT};
use crate::systems::kubernetes::kind::Kind;
use crate::systems::kubernetes::placement::OWN_RULES;
use crate::systems::kubernetes::program::{Program, VOLCANO_SCHEDULER};
use crate::systems::kubernetes::settings::kubectl_patch;
use crate::systems::kubernetes::stored::workload::Workload;

/// The workers that a job must have before Volcano binds any more of its pods. None for a group of one.
pub fn gang_minimum(context: &Context, job: usize, group: &GroupUse) -> Option<u32> {
    let is_placed_coordinator = |role, has_node| role == Role::Coordinator && has_node;
    let coordinators = context
        .groups
        .pods_of(job)
        .filter(|(siblings, pod)| is_placed_coordinator(siblings.role, pod.outline.has_node));
    let counted = group.group.succeeded.saturating_add(coordinators.count() as u32);
    (group.group.min_member > 1).then(|| group.group.min_member.saturating_sub(counted).max(1))
}

/// Puts the asks under their queue's caps, and adds what else is in the group's way. Says whether anything of
/// Volcano's own is.
pub fn adapt(
    context: &mut Context,
    (volcano, all_caps): (&Volcano, &[Cap]),
    group: &GroupUse,
    demand: &mut Demand,
) -> bool {
    let queue = &*group.group.queue;
    demand.rests_on.extend([Kind::PodGroup, Kind::VolcanoQueue].map(Kind::input));
    if !group.group.is_admitted() || group.group.min_member > 1 && group.allocated.is_empty() {
        demand.queued = group.group.created;
    }
    demand.queue = Some(format!("Volcano queue {queue}").into());
    demand.minimum_setting =
        Some(if owning_job(context, group).is_some() { "spec.minAvailable" } else { "spec.minMember" });
    put_under_caps(&volcano.pod_caps(queue), demand);
    // Volcano filters nodes as kube-scheduler does.
    demand.asks.iter_mut().for_each(|ask| ask.unevaluated.retain(|what| *what != OWN_RULES));
    let before = demand.blockers.len();
    demand.blockers.extend(queues::unusable(context, volcano, queue));
    let is_unadmitted = enqueue::refuses(context, (volcano, all_caps), group.group, demand);
    too_few_members(context, group, demand);
    let refusing = |ask: &Ask| {
        ask.caps
            .iter()
            .copied()
            .find(|cap| caps::refuses_ask(&all_caps[*cap], ask, &all_caps[*cap].used).is_some())
    };
    match demand.asks.iter().find_map(refusing) {
        Some(cap)
            if volcano
                .queues
                .get(queue)
                .is_some_and(|own| !own.pod_caps.contains(&cap) && !own.admission_caps.contains(&cap)) =>
        {
            demand.doubt = Some(
                "A parent queue's limit holds only if the scheduler's configuration enables hierarchy."
                    .into(),
            );
        }
        None if !is_unadmitted && context.node_detail == NodeDetail::Full => {
            despite_room(context, volcano, group, demand)
        }
        _ => {}
    }
    if let Scaling::Gang { minimum } = demand.scaling
        && group.pods > minimum
        && !group.allocated.is_empty()
    {
        demand.evidence.push(Evidence::derived(
            "If it cannot work without every member, those that are placed hold their room idle. Raise its minimum \
             to all of them, so that Volcano places all or none.",
        ));
    }
    context.allow_for_unknown_objects(Program::Volcano, demand);
    demand.blockers.len() > before || group.group.phase != Phase::Unseen
}

fn owning_job<'a>(context: &Context<'a>, group: &GroupUse) -> Option<&'a Job> {
    let ((kind, name), (namespace, _)) = (group.group.owner.as_ref()?, group.key.split_once('/')?);
    context.objects.named(kind.parse().ok()?, namespace, name)
}

/// None of a gang is bound until all of it can be, so its shapes are charged together.
fn put_under_caps(caps: &[usize], demand: &mut Demand) {
    let is_mixed_gang = matches!(demand.scaling, Scaling::Gang { .. })
        && demand.asks.iter().filter(|ask| ask.least > 0).count() > 1;
    let whole: Resources =
        demand.asks.iter().flat_map(|ask| ask.charge().iter().collect::<Vec<_>>()).collect();
    if is_mixed_gang && demand.asks.iter().any(|ask| ask.least < ask.count) {
        demand.doubt = Some("Which of its pods make up its minimum is Volcano's choice.".into());
    }
    for ask in &mut demand.asks {
        ask.caps = caps.into();
        ask.charge = is_mixed_gang.then(|| Box::new(whole.clone()));
    }
}

fn too_few_members(context: &Context, group: &GroupUse, demand: &mut Demand) {
    let (minimum, members) = (group.group.min_member, group.pods.saturating_add(group.group.succeeded));
    let Some(job) = group.job.filter(|_| members < minimum && group.group.phase != Phase::Running) else {
        return;
    };
    let job = &context.groups.jobs[job];
    let wanted = job
        .identity
        .object(context.objects)
        .filter(|_| !group.is_shared)
        .and_then(|object: &Workload| object.wanted);
    let is_for_good =
        owning_job(context, group).map(|job| job.replicas).or(wanted).is_some_and(|wanted| wanted < minimum);
    let all_made_by = job.last_created.and_then(|last| last.checked_add(FIRST_ATTEMPT).ok());
    if !is_for_good && all_made_by.is_some_and(|by| context.view.now < by) {
        demand.excuse.get_or_insert(("Its pods are still being made.".into(), all_made_by));
    }
    let summary = format!(
        "Its PodGroup has a minMember of {minimum}, but it has only {}, so Volcano binds none of them.",
        words::count(members, "pod")
    );
    let patch = serde_json::json!({"spec": {"minMember": members}});
    let lower = Fix::setting(
        format!("Lower the PodGroup's minMember to {members}, if it can work with that many."),
        format!("spec.minMember={members}"),
    )
    .with_command(
        kubectl_patch("podgroup.scheduling.volcano.sh", group.key, &patch)
            .filter(|_| group.group.owner.is_none()),
    );
    let blocker = Blocker::new(Cause::GangDeadlock, if is_for_good { Proven } else { Likely }, summary)
        .fix(lower)
        .advise(format!("Have its controller make {minimum} pods, or find out why it cannot."));
    demand.blockers.push(if is_for_good { blocker.impossible() } else { blocker });
}

/// For pods that no cap refuses.
fn despite_room(context: &Context, volcano: &Volcano, group: &GroupUse, demand: &mut Demand) {
    let Some(first) = demand
        .asks
        .first()
        .filter(|_| demand.blockers.is_empty() && room::for_each_shape(context, &demand.asks))
    else {
        return;
    };
    let is_passed_over = context.is_answer_overdue(demand.since) && group.group.phase == Phase::Inqueue;
    let is_unpacked = first.charge.is_some() && (is_passed_over || !room::may_pack(context, &demand.asks));
    let unpacked = is_unpacked.then(|| {
        let summary = "Each of its kinds of pod has room, but not all of them together.";
        Blocker::new(Cause::InsufficientResources, Likely, summary)
            .advise("Lower its minimum or its requests, or add nodes.")
    });
    demand.last_grant =
        demand.last_grant.max(unpacked.as_ref().and_then(|_| context.last_binding_by(VOLCANO_SCHEDULER)));
    demand.blockers.extend(share::refusal(volcano, &group.group.queue, first).or(unpacked));
}
