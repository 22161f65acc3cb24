//! Every job of the snapshot, with its demand if it has one.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::asks::AskBuilder;
use super::caps::Caps;
use super::context::{Context, MOST_NAMED};
use super::standing::{Owners, Standing, Standings};
use super::{pending, podless, queued, refused, running, said};
use crate::model::{Cap, Cause, Demand, Eligibilities, Holding, Job, Name, QueueMove, Role};
use crate::systems::kubernetes::identity::{Identity, POD, SPARK};
use crate::systems::kubernetes::kind::Kind;
use crate::systems::kubernetes::objects::{LabelSet, label};
use crate::systems::kubernetes::settings::kubectl;
use crate::systems::kubernetes::volcano::{self, Volcano};
use crate::systems::kubernetes::workloads::WorkloadKind;
use crate::systems::kubernetes::{karpenter, kueue};

/// A controller replaces a deleted pod within this, however short a trial makes the budgets.
const REPLACEMENT: SignedDuration = SignedDuration::from_secs(10);
const MOST_FORMER_NAMES: usize = 20;

/// The parts of a snapshot that come from its jobs.
pub struct Described {
    pub jobs: Vec<Job>,
    pub caps: Vec<Cap>,
    pub eligibilities: Eligibilities,
    pub queue_moves: Vec<QueueMove>,
    pub notes: Vec<String>,
    pub caveats: Vec<String>,
}

/// Each job, with the demand of whichever source first has one for it.
struct Jobs {
    /// One for each group of pods.
    with_pods: Vec<Job>,
    /// By the job's key.
    without_pods: BTreeMap<Name, (Identity, Option<Box<Demand>>)>,
    /// When the agent last saw a pod bound, by the key of its job.
    new_grants: HashMap<Name, Timestamp>,
}

impl Jobs {
    fn new(context: &Context, table: &[WorkloadKind]) -> Self {
        let mut new_grants = HashMap::default();
        for (template, bound) in &context.cluster.grants {
            let key = Identity::of_pod(template, table, context.objects).0.key;
            let latest = new_grants.entry(key).or_insert(*bound);
            *latest = (*bound).max(*latest);
        }
        let with_pods = Vec::with_capacity(context.groups.jobs.len());
        Self { with_pods, without_pods: BTreeMap::new(), new_grants }
    }

    /// Gives a job that has pods its demand. It is completed at once, while its pods are in the processor's cache.
    fn attach(&mut self, context: &Context, at: usize, mut demand: Box<Demand>) {
        let (group, job) = (&context.groups.jobs[at], &mut self.with_pods[at]);
        let new_grant = self.new_grants.get(&group.identity.key).copied();
        demand.last_grant = demand.last_grant.max(group.last_bound).max(new_grant);
        describe_pods(context, at, &mut demand);
        describe(context, &group.identity, &mut demand);
        // Workers do nothing until their coordinator is placed.
        if demand.asks.first().is_some_and(|ask| ask.role == Role::Coordinator) {
            job.workers = 0;
        }
        job.demand = Some(demand);
    }

    fn offer(&mut self, context: &Context, identity: &Identity, demand: Option<Box<Demand>>) {
        let Some(at) = context.groups.job_of(&identity.key) else {
            let entry = self.without_pods.entry(identity.key.clone());
            return match (&mut entry.or_insert_with(|| (identity.clone(), None)).1, demand) {
                (Some(known), Some(demand)) => add_to_gang(known, *demand),
                (slot @ None, demand) => *slot = demand,
                (Some(_), None) => {}
            };
        };
        let applies = |demand: &Demand| !(demand.only_if_impossible && context.groups.jobs[at].is_placed);
        match (&mut self.with_pods[at].demand, demand.filter(|demand| applies(demand))) {
            (Some(known), Some(demand)) => add_to_gang(known, *demand),
            (None, Some(demand)) => self.attach(context, at, demand),
            (_, None) => {}
        }
    }

    fn finish(self, context: &Context, standings: &mut Standings) -> Vec<Job> {
        let mut jobs = self.with_pods;
        let mut apply_standing = |job: &mut Job, identity: &Identity| {
            standings.jobs.remove(&identity.key).into_iter().for_each(|entry| add_standing(job, entry.1));
        };
        jobs.iter_mut()
            .zip(&context.groups.jobs)
            .for_each(|(job, group)| apply_standing(job, &group.identity));
        jobs.reserve_exact(self.without_pods.len());
        for (identity, mut demand) in self.without_pods.into_values() {
            demand.iter_mut().for_each(|demand| describe(context, &identity, demand));
            apply_standing(jobs.push_mut(Job { demand, ..identity.job() }), &identity);
        }
        jobs
    }
}

/// What refuses to create its pods is why a gang has too few.
fn add_to_gang(known: &mut Demand, later: Demand) {
    if known.blockers.iter().any(|blocker| blocker.cause == Cause::GangDeadlock) {
        known.blockers.extend(later.blockers);
    }
}

/// `holdings` are those of each group of pods.
pub fn describe_jobs(mut context: Context, holdings: Vec<Vec<Holding>>, table: &[WorkloadKind]) -> Described {
    let (groups, mut builder, mut caps) = (context.groups, AskBuilder::new(&context), Caps::default());
    let (owners, mut standings, mut notes) = (Owners::default(), Standings::default(), Vec::new());
    kueue::describe(&mut context, &owners, &mut caps.made, &mut standings);
    let volcano = Volcano::new(&context, &mut caps.made);
    volcano::describe(&mut context, (&mut builder, &owners), (&volcano, &caps.made), &mut standings);
    caps.made.extend(karpenter::caps(context.objects));

    let mut jobs = Jobs::new(&context, table);
    for (at, (group, holdings)) in groups.jobs.iter().zip(holdings).enumerate() {
        let over = caps.over(&context, groups.lead_template(at));
        jobs.with_pods.push(Job { holdings, workers: group.workers, caps: over, ..group.identity.job() });
        let standing = standings.jobs.get(&group.identity.key).map(|entry| &entry.1);
        let is_queued = standing.is_some_and(|standing| standing.demand.is_some())
            && groups.waiting_in(at).all(|pod| pod.is_held_back());
        if !is_queued
            && let Some(mut demand) = pending::demand(&mut context, &mut builder, (&volcano, &caps.made), at)
        {
            queued::allow_for_gates(&context, at, standing.is_some(), &mut demand);
            jobs.attach(&context, at, Box::new(demand));
        }
    }
    for (identity, standing) in standings.jobs.values_mut() {
        jobs.offer(&context, identity, standing.demand.take());
    }
    // A Job that Kueue has suspended is offered last, since its Workload's events say why it waits.
    let idle = podless::idle_workloads(&mut context, &mut builder, &standings, &mut notes);
    let (in_a_queue, idle): (Vec<_>, Vec<_>) = idle.into_iter().partition(|entry| entry.2);
    idle.into_iter()
        .for_each(|(identity, demand, _)| jobs.offer(&context, &identity, Some(Box::new(demand))));
    let failures = said::replica_failures(&context);
    for (identity, job, events) in said::by_job(&mut context, &failures).into_values() {
        let demand = match events.last() {
            Some(last) if &*last.kind == POD => Some(podless::of_messages_alone(&context, &events)),
            _ => refused::demand(&context, &identity, job, &events),
        };
        demand.into_iter().for_each(|demand| jobs.offer(&context, &identity, Some(Box::new(demand))));
    }
    in_a_queue
        .into_iter()
        .for_each(|(identity, demand, _)| jobs.offer(&context, &identity, Some(Box::new(demand))));
    for at in 0..groups.jobs.len() {
        if let Job { demand: None, caps: over, .. } = &jobs.with_pods[at]
            && let Some(demand) = running::demand(&mut context, at, over, &caps.made)
        {
            jobs.attach(&context, at, Box::new(demand));
        }
    }

    let (jobs, caveats) = (jobs.finish(&context, &mut standings), queued::unread_programs(&context));
    Described {
        jobs,
        caps: caps.made,
        eligibilities: context.eligibilities,
        queue_moves: standings.moves,
        notes,
        caveats,
    }
}

fn add_standing(job: &mut Job, standing: Standing) {
    job.caps.extend(standing.caps);
    job.caps.sort_unstable();
    job.caps.dedup();
    job.holdings
        .iter_mut()
        .filter(|_| standing.joined.is_some())
        .for_each(|holding| holding.asked = standing.joined.into());
    if let Some(demand) = &mut job.demand {
        demand.last_grant = demand.last_grant.max(standing.admitted);
        let is_past_its_queue =
            demand.asks.iter().all(|ask| !ask.awaits_admission) && demand.queued.is_none();
        demand.preamble = demand.preamble.take().or(standing.preamble.filter(|_| is_past_its_queue));
    }
    job.reservation = standing.reservation;
}

/// What rules and links may know the job by, from its pods.
fn describe_pods(context: &Context, job: usize, demand: &mut Demand) {
    let (identity, pods) =
        (&context.groups.jobs[job].identity, context.groups.pods_of(job).map(|entry| entry.1));
    if let Some(member) = pods.clone().min_by_key(|member| (!member.outline.has_detail, member.key)) {
        demand.labels = member.pod.template.labels.clone();
        demand.member_labels = member.pod.own_labels().map(|(key, value)| (key, value.into())).collect();
    }
    demand.opt_out =
        pods.filter_map(|member| member.pod.detail.as_ref()).find_map(|detail| detail.opt_out.clone());
    demand.confirm = demand.confirm.take().or_else(|| kubectl("describe", POD, demand.waiting.first()?));
    demand.absence.returns_within =
        Some(if &*identity.kind == POD { SignedDuration::ZERO } else { REPLACEMENT });
    if &*identity.kind != POD {
        demand.absence.successor_shown_by = (&*identity.kind != SPARK).then(|| Kind::Event.input());
        for siblings in context.groups.siblings_of(job).take(MOST_FORMER_NAMES) {
            let template = siblings.template;
            let by_spark = label(&template.labels, "spark-app-name");
            demand.former_names.extend(
                [&template.owner.1]
                    .into_iter()
                    .chain(by_spark)
                    .filter(|name| **name != identity.name)
                    .cloned(),
            );
            // A Spark job's own key is that of its executors' owner.
            let is_own_key = identity.id.split_once('/') == Some((&template.namespace, &template.owner.1));
            demand.former_keys.extend(
                (template.owner.1 != identity.name && !is_own_key)
                    .then(|| [&*template.namespace, &template.owner.1].join("/").into()),
            );
        }
    }
}

fn describe(context: &Context, identity: &Identity, demand: &mut Demand) {
    let of_volcano = || {
        context
            .objects
            .get::<volcano::objects::Job>(identity.kind.parse().ok()?, &identity.id)?
            .opt_out
            .clone()
    };
    demand.opt_out = demand
        .opt_out
        .take()
        .or_else(|| identity.object(context.objects)?.opt_out.clone())
        .or_else(of_volcano);
    demand.group_labels =
        context.objects.get::<LabelSet>(Kind::Namespace, &identity.namespace).cloned().unwrap_or_default();
    (demand.workload, demand.absence.is_retried) = (identity.workload.clone(), identity.is_retried);
    demand.waiting.truncate(MOST_NAMED);
    demand.shrink_to_fit();
}
