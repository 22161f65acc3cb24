//! Every Workload, gathered under the job that it stands for.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::assignment::assign;
use super::objects::{ClusterQueue, Flavor, LocalQueue, Phase, QuotaReservation, Workload};
use super::queues::{Route, route};
use super::quota_tree::{Load, QuotaTree};
use super::waiting::{self, Head, InQueue};
use crate::model::{Absence, Cap, Cause, Demand, Evidence, Name, QueueMove, Resources, Role, Scaling, words};
use crate::systems::kubernetes::demand::{Context, Owner, Owners, Standings};
use crate::systems::kubernetes::identity::POD;
use crate::systems::kubernetes::kind::Kind;
use crate::systems::kubernetes::profile::SYSTEM;
use crate::systems::kubernetes::program::Program;
use crate::systems::kubernetes::settings::kubectl;
use crate::systems::kubernetes::store::Objects;
use crate::systems::kubernetes::workloads::ScalingKind;

const INPUTS: [Kind; 5] =
    [Kind::KueueWorkload, Kind::LocalQueue, Kind::ClusterQueue, Kind::Cohort, Kind::ResourceFlavor];

/// A Workload that has not finished.
struct Entry<'a> {
    key: &'a Name,
    workload: &'a Workload,
    owner: Owner<'a>,
    /// Only for one that stands in a queue.
    route: Option<Route<'a>>,
}

pub fn describe<'a>(
    context: &mut Context<'a>,
    owners: &Owners<'a>,
    caps: &mut Vec<Cap>,
    standings: &mut Standings,
) {
    let entry = |(key, workload): (&'a Name, &'a Workload)| {
        let (namespace, name) = key.split_once('/')?;
        let route = match &workload.phase {
            Phase::Finished(_) => return None,
            Phase::Queued(queued)
                if queued.is_active && queued.requeue_at.is_none_or(|at| at <= context.view.now) =>
            {
                Some(route(context, namespace, workload, queued))
            }
            _ => None,
        };
        let (kind, owner) = workload.owner.as_ref().map_or(("Workload", name), |(kind, name)| (kind, name));
        let owner = owners
            .find(context, namespace, kind, owner)
            .or_else(|| owners.of_pod_group(context, namespace, name))?;
        Some(Entry { key, workload, owner, route })
    };
    let mut entries: Vec<_> = context.objects.all(Kind::KueueWorkload).filter_map(entry).collect();
    // Times are whole seconds. Of two that joined together, Kueue has looked at the one that it puts first.
    entries.sort_by_cached_key(|entry| {
        let is_untried = matches!(&entry.workload.phase, Phase::Queued(queued) if queued.refusal.is_none());
        (Reverse(entry.workload.priority), entry.workload.joined, is_untried)
    });
    let (tree, first_cap) = (quota_tree(context, &entries), caps.len());
    caps.extend(tree.caps(first_cap));
    let last_moves = note_moves(context, (&tree, first_cap), standings);

    let mut heads: HashMap<&Name, (&Name, Option<Head>)> = HashMap::default();
    for (entry, waiting) in entries.iter().filter_map(|entry| Some((entry, entry.in_queue()?))) {
        if &*waiting.queue.spec.queueing_strategy == "StrictFIFO" {
            heads
                .entry(waiting.name)
                .and_modify(|(_, head)| {
                    head.iter_mut().for_each(|head| head.add_follower(context, &tree, waiting))
                })
                .or_insert_with(|| (entry.key, Head::new(context, &tree, waiting)));
        }
    }
    // A job's other Workloads can do nothing before its coordinator's.
    entries.sort_by_key(|entry| entry.owner.role != Role::Coordinator);
    for entry in &entries {
        let standing = standings.of(&entry.owner.identity);
        if let Some(reservation) = &entry.workload.reservation {
            standing.caps.extend(shares(&tree, reservation).map(|entry| first_cap + entry.0));
            let held = standing.reservation.get_or_insert_default();
            held.resources +=
                &reservation.usage.iter().map(|each| (each.resource.clone(), each.amount)).collect();
            held.priority = entry.workload.priority;
        }
        if let (Phase::Admitted { is_retry }, Some(reservation)) =
            (&entry.workload.phase, &entry.workload.reservation)
        {
            // Being admitted again and again, and evicted each time, is no progress.
            standing.admitted = standing.admitted.max(reservation.since.filter(|_| !is_retry));
            standing.preamble = standing
                .reservation
                .as_ref()
                .map(|held| preamble(context, entry, reservation, &held.resources));
        } else if standing.demand.is_none() {
            let behind =
                entry.in_queue().and_then(|own| heads.get(own.name)).filter(|head| head.0 != entry.key);
            let mut demand =
                entry.demand(context, (&tree, first_cap), behind.and_then(|head| head.1.as_ref()));
            // Which domain a move frees is not known, so any move in the queue counts.
            if demand.asks.iter().any(|ask| ask.is_for_nodes()) {
                demand.last_grant = entry.in_queue().and_then(|own| last_moves.get(own.name)).copied();
            }
            demand.shrink_to_fit();
            standing.demand = Some(Box::new(demand));
        }
    }
}

fn preamble(context: &Context, entry: &Entry, reservation: &QuotaReservation, held: &Resources) -> String {
    let admitted = format!("Kueue has admitted it to ClusterQueue {}", reservation.cluster_queue);
    match entry.owner.job.is_some_and(|job| context.groups.jobs[job].is_placed) {
        true => format!("{admitted}."),
        false => format!("{admitted}, where it holds {} of quota idle.", words::amounts(SYSTEM, held)),
    }
}

/// Each share that a reservation uses, with how much.
fn shares<'a>(tree: &QuotaTree<'a>, reservation: &'a QuotaReservation) -> impl Iterator<Item = (usize, i64)> {
    reservation.usage.iter().filter_map(|each| {
        Some((tree.share_of(&reservation.cluster_queue, &each.flavor, &each.resource)?, each.amount))
    })
}

/// A queue's own count allows for reclaimed pods, and for Workloads that the input leaves out.
fn as_queues_count(objects: &Objects) -> QuotaTree<'_> {
    let mut tree = QuotaTree::new(objects);
    for (name, queue) in objects.all::<ClusterQueue>(Kind::ClusterQueue) {
        for each in queue.reserved.iter().flatten() {
            tree.share_of(name, &each.flavor, &each.resource)
                .into_iter()
                .for_each(|share| tree.charge(share, Load::Present, each.amount));
        }
    }
    tree
}

/// The flavors that a queued Workload would be given, each with the index of its pod set.
pub fn flavors_for<'a>(objects: &'a Objects, namespace: &str, name: &str) -> Vec<(usize, &'a Flavor)> {
    let choices = || {
        let workload = objects.named::<Workload>(Kind::KueueWorkload, namespace, name)?;
        let local = objects.named::<LocalQueue>(Kind::LocalQueue, namespace, &workload.local_queue)?;
        let (name, queue) = objects.entry(Kind::ClusterQueue, &local.cluster_queue)?;
        let (Phase::Queued(queued), mut tree) = (&workload.phase, as_queues_count(objects)) else {
            return None;
        };
        tree.add_up();
        Some(assign(objects, &tree, (name, queue), &queued.pod_sets).ok()?.choices)
    };
    choices().into_iter().flatten().filter_map(|choice| Some((choice.pod_set, choice.flavor?))).collect()
}

fn quota_tree<'a>(context: &Context<'a>, entries: &[Entry<'a>]) -> QuotaTree<'a> {
    let (objects, mut tree) = (context.objects, as_queues_count(context.objects));
    for (entry, reservation) in
        entries.iter().filter_map(|entry| Some((entry, entry.workload.reservation.as_ref()?)))
    {
        let queue = objects.get::<ClusterQueue>(Kind::ClusterQueue, &reservation.cluster_queue);
        let is_uncounted = queue.is_some_and(|queue| queue.reserved.is_none());
        let lasts = entry.owner.role == Role::Coordinator
            && entry.owner.job.is_some_and(|job| context.groups.jobs[job].workers == 0);
        for (share, amount) in shares(&tree, reservation).collect::<Vec<_>>() {
            tree.charge(share, Load::Present, if is_uncounted { amount } else { 0 });
            tree.charge(share, Load::Lasting, if lasts { amount } else { 0 });
        }
    }
    tree.add_up();
    tree
}

/// Each admission and each end shows that a queue moves, in whichever flavor. Gives each queue's latest.
fn note_moves<'a>(
    context: &Context<'a>,
    (tree, first_cap): (&QuotaTree<'a>, usize),
    standings: &mut Standings,
) -> HashMap<&'a Name, Timestamp> {
    let mut caps_of: HashMap<&str, Vec<usize>> = HashMap::default();
    for (at, queue) in tree.queues() {
        caps_of.entry(queue).or_default().push(first_cap + at);
    }
    let caps_of: HashMap<_, Arc<[usize]>> =
        caps_of.into_iter().map(|(queue, caps)| (queue, caps.into())).collect();
    let mut latest = HashMap::default();
    for (_, workload) in context.objects.all::<Workload>(Kind::KueueWorkload) {
        let (Some(reservation), Some(joined)) = (&workload.reservation, workload.joined) else { continue };
        let ended = if let Phase::Finished(ended) = workload.phase { ended } else { None };
        if let (Some(moved), Some(caps)) =
            (ended.max(reservation.since), caps_of.get(&*reservation.cluster_queue))
        {
            standings.moves.push(QueueMove { joined, moved, caps: caps.clone() });
            latest
                .entry(&reservation.cluster_queue)
                .and_modify(|known| *known = moved.max(*known))
                .or_insert(moved);
        }
    }
    latest
}

impl<'a> Entry<'a> {
    fn in_queue(&self) -> Option<InQueue<'a, '_>> {
        let (Some(Route::To(name, queue)), Phase::Queued(queued)) = (&self.route, &self.workload.phase)
        else {
            return None;
        };
        let Owner { identity, role, noun, .. } = &self.owner;
        Some(InQueue { name, queue, workload: self.workload, queued, identity, role: *role, noun })
    }

    fn demand(
        &self,
        context: &mut Context<'a>,
        tree: (&QuotaTree<'a>, usize),
        behind: Option<&Head>,
    ) -> Demand {
        let mut demand = Demand {
            queued: self.workload.joined,
            rests_on: INPUTS.map(Kind::input).into(),
            absence: Absence::unlisted(),
            confirm: kubectl("describe", "workload", self.key),
            ..Demand::default()
        };
        match (&self.workload.phase, &self.workload.reservation) {
            (Phase::Checking { check, message }, Some(reservation)) => {
                (demand.since, demand.last_grant) = (reservation.since, reservation.since);
                waiting::for_check(context, &reservation.cluster_queue, (check, message), &mut demand);
            }
            (Phase::Queued(queued), _) => {
                demand.since = queued.since;
                demand.evidence.extend(
                    queued.refusal.iter().map(|said| Evidence::quoted(&said.1, &context.source, None)),
                );
                self.count_workers(
                    context,
                    queued.pod_sets.iter().fold(0, |sum, each| each.count.saturating_add(sum)),
                    &mut demand,
                );
                match (&self.route, self.in_queue().filter(|_| !queued.pod_sets.is_empty())) {
                    (_, Some(in_queue)) => waiting::for_quota(context, tree, in_queue, behind, &mut demand),
                    (Some(Route::Unusable(blocker)), _) => demand.blockers.push((**blocker).clone()),
                    (Some(route), _) => {
                        waiting::from_message(context, queued, matches!(route, Route::Unknown), &mut demand)
                    }
                    (None, _) => {
                        demand.blockers.extend(waiting::set_aside(self.key, queued, context.view.now))
                    }
                }
            }
            _ => {}
        }
        // An excuse keeps its budget from running meanwhile.
        if let Some(suspended) = demand.blockers.first().filter(|blocker| blocker.cause == Cause::Suspended) {
            demand.excuse = Some((suspended.summary.clone(), None));
        }
        context.allow_for_unknown_objects(Program::Kueue, &mut demand);
        demand
    }

    fn count_workers(&self, context: &Context<'a>, pods: u32, demand: &mut Demand) {
        let waiting = self.owner.job.into_iter().flat_map(|job| context.groups.waiting_in(job));
        demand.waiting = waiting.map(|each| each.key.clone()).collect();
        demand.waiting.sort_unstable();
        demand.wanted = pods.max(demand.waiting.len() as u32);
        let is_of_one_pod = pods == 1 && self.workload.owner.as_ref().is_some_and(|owner| &*owner.0 == POD);
        demand.scaling = match self.owner.identity.scaling {
            ScalingKind::Replicated => Scaling::Replicated,
            _ if is_of_one_pod || self.owner.job.is_some_and(|job| context.groups.jobs[job].workers > 0) => {
                Scaling::Elastic
            }
            _ => Scaling::Gang { minimum: pods },
        };
    }
}
