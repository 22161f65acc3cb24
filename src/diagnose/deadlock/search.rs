//! Drops the jobs that can finish, one after another. Room only grows as they go, so each step looks only
//! at the nodes and caps that the last one freed.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::set::{DeadlockedSet, stuck_holdings};
use crate::fit::{CapacityIndex, RoomIndex, SizeIndex, caps, copies_in};
use crate::model::{Ask, Job, Resources};

/// Those of `candidates` that can never finish. `room_without` is what each node would have without them.
pub fn deadlocked(
    capacity: &CapacityIndex,
    candidates: &[usize],
    room_without: RoomIndex,
) -> Option<DeadlockedSet> {
    let jobs = &capacity.snapshot.jobs;
    let is_unplaced = |job: &usize| stuck_holdings(&jobs[*job]).any(|held| held.place.node().is_none());
    // A coordinator whose node is not known still holds room somewhere. First charge the nodes with what
    // must be those coordinators'. If one of them can finish, nobody knows which node that frees, so search
    // again without the charge, which can miss a deadlock but not invent one.
    let pinned = candidates
        .iter()
        .any(is_unplaced)
        .then(|| Search::run(capacity, candidates, less_unplaced(capacity, candidates, &room_without)));
    let Search { stuck, room, cap_use, .. } = pinned
        .filter(|search| candidates.iter().all(|job| search.stuck.contains(*job) || !is_unplaced(job)))
        .unwrap_or_else(|| Search::run(capacity, candidates, room_without.all().to_vec()));
    (!stuck.is_clear()).then(|| DeadlockedSet {
        jobs: stuck,
        room: RoomIndex::new(room),
        room_without,
        cap_use,
        members: Default::default(),
        under_caps: Default::default(),
    })
}

/// Each node's room, less the least that candidates with no known node hold there. If a node has 6 GB in use
/// that no placed holding explains, and other jobs' unplaced holdings total 2 GB, that is 4 GB.
fn less_unplaced(capacity: &CapacityIndex, candidates: &[usize], room: &RoomIndex) -> Vec<Resources> {
    let snapshot = &capacity.snapshot;
    let mut unexplained: Vec<_> = snapshot.nodes.iter().map(|node| node.held.clone()).collect();
    let mut of_others = Resources::default();
    for holding in snapshot.jobs.iter().flat_map(|job| &job.holdings) {
        match holding.place.node() {
            Some(node) => unexplained[node] -= &holding.resources,
            None => of_others += &holding.resources,
        }
    }
    let of_candidates = candidates.iter().flat_map(|job| stuck_holdings(&snapshot.jobs[*job]));
    of_candidates.filter(|held| held.place.node().is_none()).for_each(|held| of_others -= &held.resources);
    let theirs = |held: &Resources| held.less(&of_others).positive();
    room.all().iter().zip(&unexplained).map(|(room, held)| room.less(&theirs(held))).collect()
}

struct Search<'a> {
    capacity: &'a CapacityIndex,
    stuck: FixedBitSet,
    room: Vec<Resources>,
    cap_use: Vec<Resources>,
    /// Each distinct ask, with the jobs that make it.
    asks: Vec<(&'a Ask, Vec<usize>)>,
    /// For each job, how many more of its asks must fit: all of a gang's, and otherwise any one.
    unmet: Vec<usize>,
}

impl<'a> Search<'a> {
    fn run(capacity: &'a CapacityIndex, candidates: &[usize], room: Vec<Resources>) -> Self {
        let snapshot = &capacity.snapshot;
        let (cap_use, stuck) = (
            vec![Resources::default(); snapshot.caps.len()],
            FixedBitSet::with_capacity(snapshot.jobs.len()),
        );
        let unmet = vec![0; snapshot.jobs.len()];
        let mut search = Self { capacity, stuck, room, cap_use, asks: Vec::new(), unmet };
        let mut distinct = HashMap::default();
        for &at in candidates {
            let job = &snapshot.jobs[at];
            search.stuck.insert(at);
            search.move_holdings(job, |room, held| *room -= held, |used, held| *used += held);
            search.unmet[at] = if job.is_gang() { job.asks().len() } else { 1 };
            for ask in job.asks() {
                let key = (
                    ask.eligibility,
                    &ask.resources,
                    &ask.caps,
                    ask.least,
                    ask.one_per_node,
                    &ask.domain_rules,
                    ask.is_for_nodes(),
                    &ask.charge,
                );
                let place = *distinct.entry(key).or_insert_with(|| {
                    search.asks.push((ask, Vec::new()));
                    search.asks.len() - 1
                });
                search.asks[place].1.push(at);
            }
        }
        search.drop_those_that_finish();
        search
    }

    fn move_holdings(
        &mut self,
        job: &Job,
        on_node: fn(&mut Resources, &Resources),
        under_cap: fn(&mut Resources, &Resources),
    ) {
        let caps = self.capacity.snapshot.caps_over(&job.caps);
        for holding in stuck_holdings(job) {
            holding
                .place
                .node()
                .into_iter()
                .for_each(|node| on_node(&mut self.room[node], &holding.resources));
            caps.iter().for_each(|cap| under_cap(&mut self.cap_use[*cap], &holding.resources));
        }
    }

    fn drop_those_that_finish(&mut self) {
        let (capacity, snapshot, at_first) =
            (self.capacity, &self.capacity.snapshot, RoomIndex::new(self.room.clone()));
        let has_room = |at: &usize| {
            let ask = self.asks[*at].0;
            !ask.is_for_nodes() || at_first.holds(ask, &capacity.nodes_in_time(ask))
        };
        let (mut with_room, without): (Vec<_>, Vec<_>) = (0..self.asks.len()).partition(has_room);
        let mut without_room = FixedBitSet::with_capacity(self.asks.len());
        without_room.extend(without);
        let (mut refused_by, sizes) = (vec![Vec::new(); snapshot.caps.len()], OnceCell::new());

        while !with_room.is_empty() {
            let (mut freed_nodes, mut freed_caps) = (BTreeSet::new(), BTreeSet::new());
            for at in std::mem::take(&mut with_room) {
                let ask = self.asks[at].0;
                let refuses =
                    |cap: &usize| caps::refuses_ask(&snapshot.caps[*cap], ask, &self.cap_use[*cap]).is_some();
                if let Some(cap) = snapshot.caps_over(&ask.caps).into_iter().find(refuses) {
                    refused_by[cap].push(at);
                    continue;
                }
                for job in self.finishing_with(at) {
                    self.move_holdings(job, |room, held| *room += held, |used, held| *used -= held);
                    freed_nodes.extend(stuck_holdings(job).filter_map(|held| held.place.node()));
                    freed_caps.extend(snapshot.caps_over(&job.caps));
                }
            }
            freed_caps.into_iter().for_each(|cap| with_room.append(&mut refused_by[cap]));
            for node in freed_nodes {
                let sizes = sizes.get_or_init(|| {
                    SizeIndex::new(&self.asks.iter().map(|entry| &entry.0.resources).collect::<Vec<_>>())
                });
                for at in sizes
                    .fitting(&self.room[node], &without_room)
                    .ones()
                    .filter(|at| self.fits_with(self.asks[*at].0, node))
                {
                    without_room.remove(at);
                    with_room.push(at);
                }
            }
        }
    }

    /// The jobs that can finish now that this ask can be met.
    fn finishing_with(&mut self, ask: usize) -> Vec<&'a Job> {
        let mut finishing = Vec::new();
        for job in std::mem::take(&mut self.asks[ask].1) {
            let unmet = &mut self.unmet[job];
            if std::mem::replace(unmet, unmet.saturating_sub(1)) == 1 {
                self.stuck.remove(job);
                finishing.push(&self.capacity.snapshot.jobs[job]);
            }
        }
        finishing
    }

    /// Whether enough of `ask` fit, given that one does on `node`.
    fn fits_with(&self, ask: &Ask, node: usize) -> bool {
        let nodes = self.capacity.nodes_in_time(ask);
        let copies =
            || nodes.ones().fold(0u32, |sum, node| sum.saturating_add(copies_in(ask, &self.room[node])));
        nodes.contains(node) && (ask.least <= 1 || copies() >= ask.least)
    }
}
