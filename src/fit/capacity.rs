//! One snapshot's room, and the questions that many jobs ask of it. Equal asks share each answer.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::ask::{Axis, Fit};
use super::caps;
use super::memo::Memo;
use super::room::{RoomIndex, copies_in};
use crate::model::{
    Ask, CapList, DomainRule, Eligibility, EligibilityId, Job, Name, NodeDetail, NodeSet, Place, Resources,
    Role, Snapshot, node_set,
};

/// All of an ask that its fit depends on.
type FitKey = (EligibilityId, Resources, (u32, u32, bool), Vec<DomainRule>);

pub struct CapacityIndex {
    pub snapshot: Arc<Snapshot>,
    pub sizes: RoomIndex,
    /// Each node's room with only its permanent residents.
    pub empty: RoomIndex,
    /// The nodes that take work.
    pub healthy: NodeSet,
    free: RoomIndex,
    /// `free` less reserved room, such as a nominated pod's. One for each list in `Eligibilities::withheld`.
    free_less_withheld: Vec<OnceLock<RoomIndex>>,
    pools: BTreeMap<Name, NodeSet>,
    /// For each cap, what the caps under it keep for themselves. Empty if none keeps anything.
    kept_below: Vec<Resources>,
    /// Boxed, since a table of thousands of whole keys is mostly unused room.
    fits: Memo<Box<FitKey>, Arc<Fit>>,
    main_pools: Memo<EligibilityId, Option<Name>>,
}

impl CapacityIndex {
    pub fn new(snapshot: Arc<Snapshot>) -> Self {
        let (nodes, mut pools) = (&snapshot.nodes, BTreeMap::<Name, NodeSet>::new());
        let mut empty: Vec<_> = nodes.iter().map(|node| node.allocatable.clone()).collect();
        for holding in
            snapshot.jobs.iter().flat_map(|job| &job.holdings).filter(|held| held.role == Role::Resident)
        {
            holding.place.node().into_iter().for_each(|node| empty[node] -= &holding.resources);
        }
        for (at, node) in nodes.iter().enumerate() {
            pools.entry(node.pool.clone()).or_default().grow_and_insert(at);
        }
        let mut kept_below = Vec::new();
        for cap in snapshot.caps.iter().filter(|cap| !cap.kept.is_empty()) {
            kept_below.resize(snapshot.caps.len(), Resources::default());
            snapshot
                .caps_over(cap.parent.as_slice())
                .into_iter()
                .for_each(|above| kept_below[above] += &cap.kept);
        }
        Self {
            kept_below,
            sizes: RoomIndex::new(nodes.iter().map(|node| node.allocatable.clone()).collect()),
            empty: RoomIndex::new(empty),
            healthy: node_set(nodes.len(), (0..nodes.len()).filter(|at| nodes[*at].problem.is_none())),
            free: RoomIndex::present(nodes.iter().map(|node| node.free()).collect()),
            free_less_withheld: snapshot.eligibilities.withheld.iter().map(|_| OnceLock::new()).collect(),
            pools,
            fits: Memo::default(),
            main_pools: Memo::default(),
            snapshot,
        }
    }

    pub fn eligibility(&self, ask: &Ask) -> &Eligibility {
        &self.snapshot.eligibilities[ask.eligibility]
    }

    /// The room that is free for this ask.
    pub fn free(&self, ask: &Ask) -> &RoomIndex {
        self.eligibility(ask).withheld.map_or(&self.free, |id| {
            self.free_less_withheld[id.0]
                .get_or_init(|| self.free.less(&self.snapshot.eligibilities.withheld[id.0]))
        })
    }

    /// Its eligible nodes, and those barred only until other work ends, as when a host port is in use.
    pub fn nodes_in_time(&self, ask: &Ask) -> Cow<'_, NodeSet> {
        let eligibility = self.eligibility(ask);
        match eligibility.barred_for_now() {
            later if later.is_clear() => Cow::Borrowed(&eligibility.nodes),
            later => Cow::Owned(&eligibility.nodes | &(&later & &self.healthy)),
        }
    }

    pub fn fit(&self, ask: &Ask) -> Arc<Fit> {
        let key = (
            ask.eligibility,
            ask.resources.clone(),
            (ask.least, ask.placed, ask.one_per_node),
            ask.domain_rules.clone(),
        );
        self.fits.get(Box::new(key), || {
            Arc::new(Fit::new(ask, &self.eligibility(ask).nodes, self.free(ask), &self.empty))
        })
    }

    pub fn scarcest(&self, ask: &Ask) -> Option<(Axis, i64)> {
        let fit = self.fit(ask);
        fit.scarcest(ask, &self.eligibility(ask).nodes, self.free(ask))
            .map(|(axis, best)| (axis.clone(), best))
    }

    /// Do N of these fit? How many of its count could be placed now, on the nodes and under every cap.
    pub fn copies(&self, ask: &Ask) -> u32 {
        let under_caps = self
            .snapshot
            .caps_over(&ask.caps)
            .into_iter()
            .map(|cap| caps::copies(&self.snapshot.caps[cap], &ask.resources, &self.taken(ask, cap)));
        self.free(ask).copies(ask, &self.eligibility(ask).nodes, under_caps.fold(ask.count, u32::min))
    }

    /// What a cap over `ask` cannot give it: what is in use, and what other caps under it keep for themselves.
    pub fn taken(&self, ask: &Ask, cap: usize) -> Cow<'_, Resources> {
        let caps = &self.snapshot.caps;
        let Some(kept) = self.kept_below.get(cap).filter(|kept| !kept.is_empty()) else {
            return Cow::Borrowed(&caps[cap].used);
        };
        let is_below = |own: &usize| self.snapshot.caps_over(caps[*own].parent.as_slice()).contains(&cap);
        let own: Resources =
            self.snapshot.caps_over(&ask.caps).into_iter().filter(is_below).map(|own| &caps[own].kept).sum();
        Cow::Owned(caps[cap].used.plus(&kept.less(&own)))
    }

    /// How many of `ask` its nodes and caps could hold if they had nothing on them but the coordinator of
    /// `job`. Counting stops at `enough`.
    pub fn copies_when_alone(&self, job: &Job, ask: &Ask, enough: u32) -> u32 {
        let snapshot = &self.snapshot;
        let coordinators = || job.holdings.iter().filter(|held| held.role == Role::Coordinator);
        let (own, own_caps): (Resources, _) =
            (coordinators().map(|held| &*held.resources).sum(), snapshot.caps_over(&job.caps));
        let under = |cap: usize| {
            let used = if own_caps.contains(&cap) { &own } else { &Resources::default() };
            caps::copies(&snapshot.caps[cap], &ask.resources, used)
        };
        let enough = snapshot.caps_over(&ask.caps).into_iter().map(under).fold(enough, u32::min);
        if snapshot.node_detail == NodeDetail::NoNodes {
            return enough;
        }
        let nodes = self.nodes_in_time(ask);
        let displaced = coordinators().filter_map(|held| {
            let room = self.empty.on(held.place.node().filter(|node| nodes.contains(*node))?);
            Some(copies_in(ask, room).saturating_sub(copies_in(ask, &room.less(&held.resources))))
        });
        let displaced = displaced.fold(0, u32::saturating_add);
        self.empty.copies(ask, &nodes, enough.saturating_add(displaced)).saturating_sub(displaced)
    }

    /// The caps that refuse it now.
    pub fn refusing_caps(&self, ask: &Ask) -> CapList {
        let refuses =
            |cap: &usize| caps::refuses_ask(&self.snapshot.caps[*cap], ask, &self.taken(ask, *cap)).is_some();
        self.snapshot.caps_over(&ask.caps).into_iter().filter(refuses).collect()
    }

    /// The pool with most of the nodes that `ask` may use. It labels an alert, so it must not follow the
    /// free room, the health of nodes, or what runs on them.
    pub fn main_pool(&self, ask: &Ask) -> Option<Name> {
        let eligibility = self.eligibility(ask);
        if self.pools.len() == 1 && !eligibility.nodes.is_clear() {
            return self.pools.keys().next().cloned();
        }
        self.main_pools.get(ask.eligibility, || {
            let nodes = &(&eligibility.nodes | &eligibility.unusable) | &eligibility.barred_for_now();
            let sizes =
                self.pools.iter().map(|(pool, members)| (members.intersection_count(&nodes), Reverse(pool)));
            sizes.filter(|entry| entry.0 > 0).max().map(|entry| entry.1.0.clone())
        })
    }

    /// Whether something at `place` may be on one of `nodes`.
    pub fn overlaps(&self, place: &Place, nodes: &NodeSet) -> bool {
        match place {
            Place::Node(node) => nodes.contains(*node),
            Place::Pool(pool) => self.pools.get(&**pool).is_some_and(|members| !members.is_disjoint(nodes)),
            Place::Unknown => true,
        }
    }
}
