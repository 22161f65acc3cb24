//! What each group holds of its queue, and the gangs that have no pod because Volcano has not admitted them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::objects::Job;
use super::usage::{GroupUse, Volcano};
use super::{enqueue, gang, queues};
use crate::model::Confidence::Likely;
use crate::model::{Absence, Ask, Blocker, Cap, Cause, Demand, Name, QueueMove, Role, Scaling};
use crate::systems::kubernetes::demand::{AskBuilder, Context, Owners, Standings};
use crate::systems::kubernetes::group::Waiting;
use crate::systems::kubernetes::identity::Identity;
use crate::systems::kubernetes::kind::Kind;
use crate::systems::kubernetes::placement::Candidate;
use crate::systems::kubernetes::program::Program;
use crate::systems::kubernetes::settings::kubectl;

pub fn describe<'a>(
    context: &mut Context<'a>,
    (builder, owners): (&mut AskBuilder, &Owners<'a>),
    (volcano, all_caps): (&Volcano<'a>, &[Cap]),
    standings: &mut Standings,
) {
    let caps_of = |queue: &str| [volcano.pod_caps(queue), volcano.admission_caps(queue)].concat();
    let mut with_group = HashSet::default();
    for each in volcano.groups.values() {
        let namespace = each.key.split('/').next().unwrap_or_default();
        let owner =
            each.group.owner.as_ref().and_then(|(kind, name)| owners.find(context, namespace, kind, name));
        let of_pods = each.job.map(|job| &context.groups.jobs[job].identity);
        let Some(identity) = of_pods.or(owner.as_ref().map(|owner| &*owner.identity)) else { continue };
        with_group.insert(identity.key.clone());
        let standing = standings.of(identity);
        standing.caps.extend(caps_of(&each.group.queue));
        standing.joined = each.group.created.filter(|_| {
            each.group.min_member > 1
                || each.group.owner.as_ref().is_some_and(|owner| *owner.0 == *Kind::VolcanoJob.name())
        });
        let held = each.allocated.plus(&each.promised());
        if each.group.is_admitted() {
            let priorities = each.job.into_iter().flat_map(|job| context.groups.siblings_of(job));
            let reservation = standing.reservation.get_or_insert_default();
            reservation.resources += &held;
            reservation.priority = priorities.map(|siblings| siblings.template.priority).max().unwrap_or(0);
        } else if each.job.is_none() && standing.demand.is_none() {
            standing.demand = unadmitted(context, builder, (volcano, all_caps), identity, each).map(Box::new);
        }
    }
    let mut shared: HashMap<&str, Arc<[usize]>> = HashMap::default();
    for (key, job) in context.objects.all::<Job>(Kind::VolcanoJob) {
        if let (Some(joined), Some(moved)) = (job.created, job.moved) {
            let caps = shared.entry(&job.queue).or_insert_with(|| caps_of(&job.queue).into()).clone();
            standings.moves.push(QueueMove { joined, moved, caps });
        }
        let Some((namespace, name)) = key.split_once('/').filter(|_| !job.tasks.is_empty()) else { continue };
        let owner = owners.find(context, namespace, Kind::VolcanoJob.into(), name);
        if let Some(owner) =
            owner.filter(|owner| owner.job.is_none() && !with_group.contains(&owner.identity.key))
        {
            standings.of(&owner.identity).demand = without_group(context, volcano, key, job).map(Box::new);
        }
    }
}

fn of_job(key: &str, job: &Job) -> Demand {
    Demand {
        scaling: Scaling::Gang { minimum: job.minimum },
        wanted: job.replicas,
        since: job.created,
        rests_on: vec![Kind::VolcanoJob.input()],
        absence: Absence::unlisted(),
        confirm: kubectl("describe", Kind::VolcanoJob.into(), key),
        ..Demand::default()
    }
}

fn unadmitted<'a>(
    context: &mut Context<'a>,
    builder: &mut AskBuilder,
    (volcano, all_caps): (&Volcano, &[Cap]),
    identity: &Identity,
    group: &GroupUse,
) -> Option<Demand> {
    let job = context
        .objects
        .entry::<Job>(Kind::VolcanoJob, &identity.id)
        .filter(|_| *identity.kind == *Kind::VolcanoJob.name());
    if let Some((key, job)) = job {
        let mut demand = Demand { asks: asks(context, builder, identity, key, job), ..of_job(key, job) };
        gang::adapt(context, (volcano, all_caps), group, &mut demand);
        return (!demand.asks.is_empty()).then_some(demand);
    }
    // Kubernetes' own controllers make their pods without asking Volcano, so such a group is only left over.
    if identity.kind.parse().is_ok_and(|kind: Kind| kind != Kind::VolcanoJob) {
        return None;
    }
    let mut demand = Demand {
        scaling: Scaling::Gang { minimum: group.group.min_member },
        wanted: group.group.min_member,
        since: group.group.created,
        rests_on: [Kind::PodGroup, Kind::VolcanoQueue].map(Kind::input).into(),
        absence: Absence::unlisted(),
        confirm: kubectl("describe", "podgroup.scheduling.volcano.sh", group.key),
        blockers: Vec::from_iter(queues::unusable(context, volcano, &group.group.queue)),
        ..Demand::default()
    };
    let is_refused = enqueue::refuses(context, (volcano, all_caps), group.group, &mut demand);
    context.allow_for_unknown_objects(Program::Volcano, &mut demand);
    (is_refused || !demand.blockers.is_empty()).then_some(demand)
}

/// One for each task, until they make up its minimum. Tasks of one shape are one ask.
fn asks<'a>(
    context: &mut Context<'a>,
    builder: &mut AskBuilder,
    identity: &Identity,
    key: &'a Name,
    job: &'a Job,
) -> Vec<Ask> {
    let (mut asks, mut lacking) = (Vec::<Ask>::new(), job.minimum);
    for task in &job.tasks {
        let Some(unbound) = task.pod.unbound().filter(|_| lacking > 0) else { continue };
        let waiting = Waiting { key, pod: &task.pod, unbound, role: Role::Worker };
        let ask = builder.of_pod(context, identity, &Candidate::new(waiting, None)).ask;
        let ask = Ask { count: task.replicas, least: task.replicas.min(lacking), ..ask };
        lacking -= ask.least;
        match asks
            .iter_mut()
            .find(|known| (known.eligibility, &known.resources) == (ask.eligibility, &ask.resources))
        {
            Some(known) => {
                (known.count, known.least) = (known.count.saturating_add(ask.count), known.least + ask.least)
            }
            None => asks.push(ask),
        }
    }
    asks
}

fn without_group(context: &Context, volcano: &Volcano, key: &str, job: &Job) -> Option<Demand> {
    let unseen = (context.is_answer_overdue(job.created) && context.has_every(Kind::PodGroup)).then(|| {
        Blocker::new(Cause::NoScheduler, Likely, "Volcano has made no PodGroup for it.")
            .advise("Check that Volcano's controller manager is running.")
    });
    let blocker = queues::unusable(context, volcano, &job.queue).or(unseen)?;
    Some(Demand { blockers: vec![blocker], ..of_job(key, job) })
}
